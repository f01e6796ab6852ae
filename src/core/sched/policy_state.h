/* What the scheduler's own files share. */
#pragma once

#include "core/assoc/accounts.h"
#include "core/sched/queue.h"
#include "core/sched/scheduler.h"
#include "core/sched/timeline.h"
#include "core/select/node_filter.h"

/* A job that has nodes, as it is counted. */
typedef struct running_job {
	const job *job;
	timeline_span *span;
	struct assoc_qos *assoc_qos;
	tres_vector used, licenses;
	double rate; /* of its usage, while that adds up */
} running_job;

struct policy {
	policy_settings settings;
	GTree *by_weight; /* from a weight to the bitset of the nodes that have it */
	account_tree accounts;
	job_queue queue;
	timeline timeline; /* of the core's available resources */
	timeline_span *nest_end;
	GPtrArray *noticed;

	int64_t born_us;
	uint64_t cpus;            /* of all nodes */
	bitset unusable;          /* as the last survey found them */
	uint64_t cluster_version; /* rises when a job that had nowhere to run may have, or the
				     reverse */
	uint64_t changes;         /* rises with anything that could change the plan */

	GArray *heads; /* the ids of the jobs for which the last pass kept resources */
	struct plan *plan;
	scheduler_statistics stats;
};

/* policy.c */
/* Notes nodes that have come or gone. */
void policy_note_unusable(core *self);
/* Notes nodes that have changed in size. */
void policy_count_cpus(core *self);
void running_job_free(void *data);

/* pending_reason.c: what keeps a job from a partition whatever the load is, or REASON_NONE. */
job_reason job_obstacle(const candidate *leader);
job_reason partition_obstacle(const candidate *target);
/* `where` may be NULL. */
bool partition_check_time_limit(const partition *where, int64_t limit_s, GError **error);
/* The time limit that it starts with, unless backfill lowers it. */
int64_t job_full_limit_s(const candidate *tried);
/* The nodes of which the jobs of a class could have a part; empty if too few are in service. */
const bitset *class_usable_nodes(core *self, job_class *jobs);
/* A queued job's class in the partition where it stands best, and why it waits there. */
job_class *job_best_class(core *self, const job *leader, job_reason *reason);

/* priority.c */
/* What a class's jobs have from size, partition, QOS and nice. */
double priority_base(const core *self, const job *leader, const partition *where);
rank priority_rank(core *self, const job_class *jobs, const queue_entry *first);
/* Orders the classes of a group as their ranks do, and does not change with time. */
double priority_in_group(const core *self, const job_class *jobs, const queue_entry *first);
group_kind priority_kind(const core *self, const queue_entry *first);
bool priority_has_age(const core *self);

/* licenses.c. The lists are interned. */
void licenses_configure(core *self, const char *former, const char *list);
/* Refuses a job that asks for what the cluster does not have. */
bool licenses_admit(const core *self, const job *target, GError **error);
/* Adds those of a list that has been admitted, or is the config's. */
void licenses_count(tres_vector *counts, const char *list);

/* forecast.c */
void plan_free(struct plan *made);
