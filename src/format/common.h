/* The values that the job, step and accounting tables share. Where a row has a step and a step has
 * such a value of its own, it is the step's. */
#pragma once

#include "core/job/usage.h"
#include "format/field.h"

/* What accounting calls a job: one that is completing already has its outcome. */
uint32_t job_settled_state(const JobRecord *job);
/* Puts a job's steps in the order of their ids, with the batch script first. */
void job_sort_steps(JobRecord *job);

typedef cell cell_getter(const row *at);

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
} row_totals;

row_totals row_requested(const row *at);
/* For a job that has not started, what it needs at least. */
row_totals row_allocated(const row *at);

cell common_id(const row *at);     /* 48+1, 48+1.batch, 12_3 */
cell common_raw_id(const row *at); /* 49, 49.batch */
cell_getter common_name, common_user, common_group, common_comment, common_container, common_reason,
	common_restarts, common_derived_exit_code, common_elapsed, common_nodelist, common_nodes,
	common_cpus, common_tasks;
cell common_distribution(const row *at); /* of a step */
/* "cpu=4,mem=2G,node=2,billing=4,gres/gpu=2"; with no billing for a step. */
cell common_tres(const row *at);
cell resources_cell(const row *at, row_totals amounts, bool billed);

/* array.c */

/* These have no value for a job that is in no array. */
cell array_job(const row *at);
cell array_tasks(const row *at); /* "3", or "4-9%2", cut to the style's length */
cell array_throttle(const row *at);
/* For a job that is in one: "12_3" or "12_[4-9%2]". */
cell array_id(const row *at);

/* Calls `visit` for each task of a record of several, or else once. A row lasts for the call. */
void array_each_task(const row *at, void (*visit)(const row *at, void *context), void *context);

/* gpus.c */

/* "gres:gpu:a100:2" */
cell_getter asked_gpus, asked_gpus_per_node, asked_gpus_per_socket, asked_gpus_per_task,
	asked_cpus_per_gpu, asked_memory_per_gpu;
cell asked_gpu_bind(const row *at); /* "gpu:closest" */

/* The fewest that the job can have. */
uint64_t gpus_requested(const JobRecord *job);

/* "gpu:a100:2(S:0)", and "gpu:a100:1(IDX:1)". No value for a node with none. */
cell gpus_of_node(const row *at, const NodeRecord *node);
cell gpus_used_of_node(const row *at, const NodeRecord *node);
/* As the latter, for what an allocation holds. */
void gpus_append_held(GString *text, const NodeAlloc *alloc);

/* For TRES: ",gres/gpu:a100=2" for each type. These live in the row's pool. */
const char *gpus_tres_of_allocs(const row *at, NodeAlloc *const *allocs, size_t count);
const char *gpus_tres_requested(const row *at);
const char *gpus_tres_of_nodes(const row *at, bool used);

/* usage.c */

typedef enum {
	SHOW_VALUE,
	SHOW_NODE,
	SHOW_TASK,
} usage_aspect;

typedef enum {
	OF_MOST,
	OF_LEAST,
	OF_AVERAGE,
	OF_TOTAL,
} usage_statistic;

typedef struct {
	usage_statistic which;
	usage_aspect shown;
	used_quantity what;
} usage_choice;

/* For a field's `get`: one figure, or a list such as "cpu=00:00:01,mem=3M". */
#define USAGE(which, shown, what) FIELD_FOR(usage_figure, usage_choice, which, shown, what)
#define USAGE_IN(which, shown) FIELD_FOR(usage_list_in, usage_choice, which, shown)
#define USAGE_OUT(which, shown) FIELD_FOR(usage_list_out, usage_choice, which, shown)
cell usage_figure(const row *at, const void *argument);
cell usage_list_in(const row *at, const void *argument);
cell usage_list_out(const row *at, const void *argument);

/* energy.c */

/* Of a job or a step. */
cell_getter energy_consumed, energy_consumed_raw, energy_method, energy_coverage;
/* ",energy=JOULES", or nothing. */
void energy_append_tres(const row *at, GString *text);

/* The lines of `scontrol show node` about one node's power. */
void energy_append_watts(const row *at, GString *text);
