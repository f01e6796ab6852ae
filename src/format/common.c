#include "format/common.h"

#include "base/user.h"
#include "core/states.h"

uint32_t job_settled_state(const JobRecord *job)
{
	return job->state == JOB_COMPLETING ? job->outcome : job->state;
}

static int64_t step_rank(const StepRecord *step)
{
	return step->id == STEP_BATCH ? -1 : (int64_t)step->id;
}

static int compare_steps(const void *first, const void *second)
{
	int64_t a = step_rank(*(StepRecord *const *)first);
	int64_t b = step_rank(*(StepRecord *const *)second);
	return (a > b) - (a < b);
}

void job_sort_steps(JobRecord *job)
{
	if (job->n_steps)
		qsort(job->steps, job->n_steps, sizeof(*job->steps), compare_steps);
}

int64_t row_start_us(const row *at)
{
	return at->step ? at->step->start_us : at->job->start_us;
}

int64_t row_end_us(const row *at)
{
	return at->step ? at->step->end_us : at->job->end_us;
}

/* Between whole seconds, so that the times that are shown add up. */
static int64_t seconds_between(int64_t from_us, int64_t to_us, int64_t now_us)
{
	return from_us ? MAX((to_us ? to_us : now_us) / SECOND_US - from_us / SECOND_US, 0) : 0;
}

uint32_t row_state(const row *at)
{
	if (!at->step)
		return at->job->state;
	bool stopped = at->job->state == JOB_SUSPENDED && at->step->state == JOB_RUNNING;
	return stopped ? JOB_SUSPENDED : at->step->state;
}

int64_t row_suspended_s(const row *at)
{
	const JobRecord *job = at->job;
	int64_t over_us = at->step ? at->step->suspended_us : job->suspended_us;
	int64_t since_us = row_state(at) == JOB_SUSPENDED ? job->suspended_since_us : 0;
	return over_us / SECOND_US + seconds_between(since_us, row_end_us(at), at->now_us);
}

int64_t row_elapsed_s(const row *at)
{
	int64_t span_s = seconds_between(row_start_us(at), row_end_us(at), at->now_us);
	return MAX(span_s - row_suspended_s(at), 0);
}

int64_t row_waited_s(const row *at)
{
	const JobRecord *job = at->job;
	return seconds_between(job->eligible_us, job->start_us ? job->start_us : job->end_us,
			       at->now_us);
}

uint32_t row_cpus(const row *at)
{
	return at->step ? at->step->cpus : at->job->cpus;
}

Usage row_cpu_usage(const row *at)
{
	if (at->step)
		return *at->step->usage;
	Usage sum = USAGE__INIT;
	for (size_t i = 0; i < at->job->n_steps; i++) {
		sum.user_us += at->job->steps[i]->usage->user_us;
		sum.system_us += at->job->steps[i]->usage->system_us;
	}
	return sum;
}

static row_totals sum_shares(const row *at, NodeAlloc *const *allocs, size_t count, uint32_t cpus)
{
	row_totals sum = { .cpus = cpus, .nodes = count };
	for (size_t i = 0; i < count; i++) {
		sum.gpus += bitset_count(message_bitset(allocs[i], gpus));
		sum.memory_mb += allocs[i]->memory_mb;
	}
	sum.gpu_types = sum.gpus ? gpus_tres_of_allocs(at, allocs, count) : "";
	return sum;
}

row_totals row_requested(const row *at)
{
	const JobRecord *job = at->job;
	const Shape *shape = job->spec->shape;
	if (at->step)
		return sum_shares(at, at->step->allocs, at->step->n_allocs, at->step->cpus);
	row_totals asked = { .cpus = job->cpus, .nodes = job->nodes };
	if (shape->exclusive)
		asked.cpus = MIN(asked.cpus, (uint64_t)job->tasks * MAX(shape->cpus_per_task, 1));
	asked.gpus = gpus_requested(job);
	asked.gpu_types = shape->gpu_types ? gpus_tres_requested(at) : "";
	asked.memory_mb = job->memory_mb * (job->memory_per_cpu ? asked.cpus : asked.nodes);
	asked.memory_mb += asked.gpus * shape->memory_per_gpu_mb;
	/* --mem=0 asks for whatever the nodes have. */
	if (!asked.memory_mb)
		asked.memory_mb = sum_shares(at, job->allocs, job->n_allocs, 0).memory_mb;
	return asked;
}

row_totals row_allocated(const row *at)
{
	if (at->step || !at->job->n_allocs)
		return row_requested(at);
	return sum_shares(at, at->job->allocs, at->job->n_allocs, at->job->cpus);
}

static cell with_step(const row *at, cell id)
{
	if (!at->step)
		return id;
	id.text = at->step->id == STEP_BATCH ? cell_printf(at, "%s.batch", id.text).text
					     : cell_printf(at, "%s.%u", id.text, at->step->id).text;
	/* In this order, which is squeue's, the batch script is last. */
	id.minor += at->step->id;
	return id;
}

cell common_raw_id(const row *at)
{
	return with_step(at, cell_number(at, at->job->id));
}

cell common_id(const row *at)
{
	const JobRecord *job = at->job;
	if (job->array)
		return with_step(at, array_id(at));
	if (!job->het_leader)
		return common_raw_id(at);
	return with_step(at, cell_ranked(cell_printf(at, "%u+%u", job->het_leader, job->het_offset),
					 job->id));
}

cell common_name(const row *at)
{
	return cell_text(at->step ? at->step->name : at->job->spec->name);
}

cell common_user(const row *at)
{
	return cell_text(user_name(at->job->uid));
}

cell common_group(const row *at)
{
	return cell_text(group_name(at->job->gid));
}

cell common_comment(const row *at)
{
	const char *comment = at->job->spec->comment;
	return cell_text(comment && *comment ? comment : NULL);
}

cell common_container(const row *at)
{
	const TaskSpec *batch = at->job->spec->batch;
	return cell_text(batch ? batch->container : NULL);
}

cell common_reason(const row *at)
{
	return cell_text(job_reason_name(at->job->reason));
}

cell common_restarts(const row *at)
{
	return cell_number(at, at->job->attempt - at->job->failed_launches);
}

cell common_derived_exit_code(const row *at)
{
	return cell_exit_code(at, at->job->derived_wait_status);
}

cell common_elapsed(const row *at)
{
	return cell_duration(at, row_elapsed_s(at));
}

cell common_nodelist(const row *at)
{
	const char *nodelist = at->step ? at->step->nodelist : at->job->nodelist;
	return cell_hosts(*nodelist ? nodelist : NULL);
}

cell common_nodes(const row *at)
{
	return cell_number(at, at->step ? (int64_t)at->step->n_allocs : at->job->nodes);
}

cell common_cpus(const row *at)
{
	return cell_number(at, row_cpus(at));
}

cell common_tasks(const row *at)
{
	return cell_number(at, at->step ? at->step->tasks : at->job->tasks);
}

cell common_distribution(const row *at)
{
	static const char *const names[] = {
		[DISTRIBUTION_DEFAULT] = "Block",       [DISTRIBUTION_BLOCK] = "Block",
		[DISTRIBUTION_CYCLIC] = "Cyclic",       [DISTRIBUTION_PLANE] = "Plane",
		[DISTRIBUTION_ARBITRARY] = "Arbitrary",
	};
	uint32_t which = at->step->shape->distribution;
	bool known = at->step->id != STEP_BATCH && which < G_N_ELEMENTS(names);
	return cell_text(known ? names[which] : "Unknown");
}

cell resources_cell(const row *at, row_totals amounts, bool billed)
{
	GString *text = g_string_new(NULL);
	g_string_printf(text, "cpu=%" PRIu64, amounts.cpus);
	if (amounts.memory_mb)
		g_string_append_printf(text, ",mem=%s", cell_size(at, amounts.memory_mb, 'M').text);
	if (amounts.nodes)
		g_string_append_printf(text, ",node=%" PRIu64, amounts.nodes);
	if (billed)
		g_string_append_printf(text, ",billing=%" PRIu64, amounts.cpus);
	if (amounts.gpus)
		g_string_append_printf(text, ",gres/gpu=%" PRIu64 "%s", amounts.gpus,
				       amounts.gpu_types);
	return cell_take(at, g_string_free(text, FALSE));
}

cell common_tres(const row *at)
{
	return resources_cell(at, row_allocated(at), !at->step);
}
