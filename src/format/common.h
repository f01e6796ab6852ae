/* The values that the job, step and accounting tables share. Where a row has a step and a step has
 * such a value of its own, it is the step's. */
#pragma once

#include "format/field.h"

/* What accounting calls a job: one that is completing already has its outcome. */
uint32_t job_settled_state(const JobRecord *job);
/* Puts a job's steps in the order of their ids, with the batch script first. */
void job_sort_steps(JobRecord *job);

int64_t row_start_us(const row *at);
int64_t row_end_us(const row *at);
/* A step that runs is suspended when its job is. */
uint32_t row_state(const row *at);
int64_t row_suspended_s(const row *at);
/* Without the time in suspension. */
int64_t row_elapsed_s(const row *at);
/* From when the job was eligible until it started. */
int64_t row_waited_s(const row *at);
uint32_t row_cpus(const row *at);
/* For user_us and system_us: a step's own, or the sums over a job's steps. */
Usage row_cpu_usage(const row *at);

/* Totals over all nodes. */
typedef struct {
	uint64_t cpus, nodes, gpus, memory_mb;
	const char *gpu_types; /* with any GPUs, their part of TRES (format/gpus.h) */
} resources;

resources row_requested(const row *at);
/* For a job that has not started, what it needs at least. */
resources row_allocated(const row *at);

cell common_id(const row *at);     /* 48+1, 48+1.batch, 12_3 */
cell common_raw_id(const row *at); /* 49, 49.batch */
cell common_name(const row *at);
cell common_user(const row *at);
cell common_group(const row *at);
cell common_comment(const row *at);
cell common_container(const row *at);
cell common_reason(const row *at);
cell common_restarts(const row *at);
cell common_derived_exit_code(const row *at);
cell common_elapsed(const row *at);
cell common_nodelist(const row *at);
cell common_nodes(const row *at);
cell common_cpus(const row *at);
cell common_tasks(const row *at);
cell common_distribution(const row *at); /* of a step */
/* "cpu=4,mem=2G,node=2,billing=4,gres/gpu=2"; with no billing for a step. */
cell common_tres(const row *at);
cell resources_cell(const row *at, resources amounts, bool billed);
