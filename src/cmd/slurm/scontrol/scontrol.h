/* What scontrol's files share. A handler gets the words after its keyword, reports its own errors,
 * and returns whether it succeeded. */
#pragma once

#include "cmd/common/listing/listing.h"
#include "cmd/common/output.h"

typedef struct {
	client *link;
	arena *pool;
	const char *clusters;
	char **words;
	bool one_line, details, quiet, json;
} scontrol;

typedef bool scontrol_handler(scontrol *self, char **words);

scontrol_handler show_jobs, show_steps;
scontrol_handler show_nodes, show_partitions, show_config, show_reservations, show_licenses;
scontrol_handler ping_controller, show_completing;
scontrol_handler show_hostnames, show_hostlist, show_hostlist_sorted;
scontrol_handler hold_jobs, user_hold_jobs, release_jobs, requeue_jobs, requeue_hold_jobs;
scontrol_handler suspend_jobs, resume_jobs, notify_job, write_batch_script;
scontrol_handler top_jobs, wait_for_job;
scontrol_handler create_records, update_records, delete_records, reconfigure;

/* Sends a request that acts on jobs, and reports each job that it failed for. */
bool act_on_jobs(scontrol *self, Message *request);
/* Adds the ids in a list with commas to an id_list. Steps are refused. */
flag_setter add_job_ids;
/* Makes a request mean the jobs that have one of these ids, and those that have one of the names.
 * The controller finds the latter. */
void set_targets(const job_filter *named, arena *pool, Target ***targets, size_t *count,
		 JobFilter **filter);
#define TARGETS_IN(body) &(body)->targets, &(body)->n_targets, &(body)->filter

/* A row in scontrol's spelling, about nothing yet. */
row record_row(const scontrol *self);

void record_print_rows(const scontrol *self, const json_form *form, const record_part *parts,
		       const GArray *rows);

/* A remark, which Slurm prints on standard output even if it is bad news. --quiet drops it,
 * and --json moves it to standard error. */
void record_say(const scontrol *self, const char *format, ...) G_GNUC_PRINTF(2, 3);
