/* Memory limits for steps that have no cgroup. It is the agent that samples, because only it sees
 * all of a job's steps. No timer runs for a job without a limit. */
#include <inttypes.h>

#include "base/limits.h"
#include "node/agent/internal.h"
#include "node/contain/proc_scan.h"

#define CHECK_MS 500
/* Weighing is slow for large processes. The pause is at least so many times the last check. */
#define PAUSE_FACTOR 20

typedef struct {
	node_step *step;
	GArray *processes;
	uint64_t rss_kb; /* quick to read, and counts shared pages again and again */
	uint64_t held_kb;
} step_load;

static void step_load_clear(void *data)
{
	g_array_unref(((step_load *)data)->processes);
}

static uint64_t limit_mb(const node_step *step)
{
	return step->memory_mb ? step->memory_mb : step->job->memory_mb;
}

static bool is_watched(const node_step *step)
{
	return step->phase == STEP_RUNNING && !step->group && limit_mb(step) &&
	       step->told != CAUSE_OUT_OF_MEMORY &&
	       step->job->agent->config->containment.limits_memory;
}

static step_load count(node_step *step, pid_t shepherd)
{
	step_load load = { step, proc_scan_descendants(shepherd) };
	for (guint i = 0; i < load.processes->len; i++)
		load.rss_kb += g_array_index(load.processes, proc_entry, i).rss_kb;
	return load;
}

static void weigh(step_load *load)
{
	for (guint i = 0; i < load->processes->len; i++)
		load->held_kb +=
			proc_scan_memory(&g_array_index(load->processes, proc_entry, i)).held_kb;
}

/* Returns whether it has ended the step. */
static bool enforce(node_step *step, uint64_t held_kb, uint64_t memory_mb)
{
	uint32_t swap_percent = step->job->agent->config->containment.swap_percent;
	uint64_t limit_kb = memory_mb * KIB + memory_mb * KIB / 100 * swap_percent;
	if (!memory_mb || held_kb <= limit_kb)
		return false;
	g_autofree char *figures =
		g_strdup_printf("%" PRIu64 " > %" PRIu64, held_kb * KIB, limit_kb * KIB);
	steps_end_for_memory(step, figures);
	return true;
}

/* Of a job that is over its limit, the largest step goes, as the kernel would have it. */
static void check(const node_job *job, GArray *loads)
{
	uint64_t rss_kb = 0;
	for (guint i = 0; i < loads->len; i++)
		rss_kb += g_array_index(loads, step_load, i).rss_kb;
	bool job_in_doubt = job->memory_mb && rss_kb > job->memory_mb * KIB;
	uint64_t held_kb = 0;
	const step_load *largest = NULL;
	for (guint i = 0; i < loads->len; i++) {
		step_load *load = &g_array_index(loads, step_load, i);
		if (!job_in_doubt && load->rss_kb <= limit_mb(load->step) * KIB)
			continue;
		weigh(load);
		if (enforce(load->step, load->held_kb, load->step->memory_mb))
			continue;
		held_kb += load->held_kb;
		largest = !largest || load->held_kb > largest->held_kb ? load : largest;
	}
	if (largest)
		enforce(largest->step, held_kb, job->memory_mb);
}

static void on_check_due(void *context)
{
	node_job *job = context;
	int64_t start_us = g_get_monotonic_time();
	g_autoptr(GArray) loads = g_array_new(FALSE, FALSE, sizeof(step_load));
	g_array_set_clear_func(loads, step_load_clear);
	bool watching = false;
	for (guint i = 0; !job->suspended && i < job->steps->len; i++) {
		node_step *step = job->steps->pdata[i];
		watching |= is_watched(step);
		pid_t shepherd = is_watched(step) ? shepherd_pid(step) : 0;
		if (shepherd > 0)
			g_array_append_vals(loads, (step_load[]){ count(step, shepherd) }, 1);
	}
	check(job, loads);
	uint64_t cost_ms = (uint64_t)(g_get_monotonic_time() - start_us) / 1000;
	if (watching)
		loop_timer_after(job->memory_check, MAX(CHECK_MS, cost_ms * PAUSE_FACTOR));
	else
		g_clear_pointer(&job->memory_check, loop_timer_free);
}

void memory_watch(node_step *step)
{
	node_job *job = step->job;
	if (job->memory_check || !is_watched(step))
		return;
	job->memory_check = loop_timer_new(job->agent->loop, on_check_due, job);
	loop_timer_after(job->memory_check, CHECK_MS);
}
