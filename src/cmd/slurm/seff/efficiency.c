#include "cmd/slurm/seff/efficiency.h"

#include "base/clock.h"
#include "base/limits.h"

typedef struct {
	int64_t when_us;
	int64_t kb, tasks; /* negative at a step's end */
} change;

/* At the same moment, an end comes before a start. */
static int by_time(const void *a, const void *b)
{
	const change *left = a;
	const change *right = b;
	if (left->when_us != right->when_us)
		return left->when_us < right->when_us ? -1 : 1;
	return (left->kb > right->kb) - (left->kb < right->kb);
}

static void find_peak(efficiency *found, const JobRecord *job)
{
	g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(change));
	for (size_t i = 0; i < job->n_steps; i++) {
		const StepRecord *step = job->steps[i];
		const Usage *used = step->usage;
		int64_t kb = (int64_t)(used->rss_kb ? used->rss_kb->total
						    : used->max_rss_kb * step->tasks);
		int64_t end_us = step->end_us ? MAX(step->end_us, step->start_us + 1) : TIME_NEVER;
		change both[] = { { step->start_us, kb, step->tasks },
				  { end_us, -kb, -(int64_t)step->tasks } };
		g_array_append_vals(changes, both, G_N_ELEMENTS(both));
	}
	g_array_sort(changes, by_time);
	change sum = { 0 };
	for (guint i = 0; i < changes->len; i++) {
		sum.kb += g_array_index(changes, change, i).kb;
		sum.tasks += g_array_index(changes, change, i).tasks;
		if (sum.kb > (int64_t)found->peak_kb) {
			found->peak_kb = (uint64_t)sum.kb;
			found->peak_is_estimate = sum.tasks > 1;
		}
	}
}

efficiency efficiency_of(const JobRecord *job, int64_t now_us)
{
	int64_t end_us = job->end_us               ? job->end_us
			 : job->suspended_since_us ? job->suspended_since_us
						   : now_us;
	efficiency found = { .wall_us =
				     (uint64_t)MAX(end_us - job->start_us - job->suspended_us, 0) };
	found.held_cpu_us = found.wall_us * job->cpus;
	for (size_t i = 0; i < job->n_steps; i++)
		found.cpu_us += job->steps[i]->usage->user_us + job->steps[i]->usage->system_us;
	for (size_t i = 0; i < job->n_shares; i++)
		found.held_kb += job->shares[i]->memory_mb * KIB;
	find_peak(&found, job);
	return found;
}
