#include "cmd/slurm/srun/spawn_placement.h"

#include "base/hostlist.h"
#include "core/states.h"

/* `needed` counts CPUs by the name of the node. */
static void add_needs(GHashTable *needed, const StepRecord *step)
{
	for (size_t i = 0; i < step->n_shares; i++) {
		const Share *share = step->shares[i];
		size_t cpus = GPOINTER_TO_SIZE(g_hash_table_lookup(needed, share->node)) +
			      (size_t)share->tasks * MAX(step->shape->cpus_per_task, 1);
		g_hash_table_insert(needed, share->node, GSIZE_TO_POINTER(cpus));
	}
}

static GHashTable *count_needed_cpus(const JobRecord *job)
{
	GHashTable *needed = g_hash_table_new(g_str_hash, g_str_equal);
	for (size_t i = 0; i < job->n_steps; i++) {
		if (job->steps[i]->id != STEP_BATCH && !job->steps[i]->end_us)
			add_needs(needed, job->steps[i]);
	}
	return needed;
}

static bool place_program(const JobRecord *job, const SpawnProgram *program, GHashTable *needed,
			  GString *list, GError **error)
{
	g_autoptr(GPtrArray) hosts = program->hosts ? hostlist_expand(program->hosts, error) : NULL;
	if (program->hosts && !hosts)
		return false;
	uint32_t placed = 0;
	for (size_t i = 0; i < job->n_shares && placed < program->count; i++) {
		const Share *share = job->shares[i];
		if (share->lost || (hosts && !g_ptr_array_find_with_equal_func(hosts, share->node,
									       g_str_equal, NULL)))
			continue;
		size_t cpus = GPOINTER_TO_SIZE(g_hash_table_lookup(needed, share->node));
		for (; cpus < share->cpu_count && placed < program->count; cpus++, placed++)
			g_string_append_printf(list, "%s%s", list->len ? "," : "", share->node);
		g_hash_table_insert(needed, share->node, GSIZE_TO_POINTER(cpus));
	}
	return placed == program->count ||
	       fail(error, ERROR_NODES_BUSY,
		    "%u task(s) are asked for, and job %u has %u free CPU(s)%s%s", program->count,
		    job->id, placed, hosts ? " on " : "", hosts ? program->hosts : "");
}

char *spawn_placement_choose(const JobRecord *job, const SpawnRequest *request, GError **error)
{
	g_autoptr(GHashTable) needed = count_needed_cpus(job);
	g_autoptr(GString) list = g_string_new(NULL);
	for (size_t i = 0; i < request->n_programs; i++) {
		if (!place_program(job, request->programs[i], needed, list, error))
			return NULL;
	}
	return g_string_free(g_steal_pointer(&list), FALSE);
}

uint32_t spawn_placement_universe_size(const StepGranted *granted)
{
	const JobRecord *job = granted->parts[0]->job;
	g_autoptr(GHashTable) needed = g_hash_table_new(g_str_hash, g_str_equal);
	uint32_t size = 0;
	for (size_t i = 0; i < granted->n_parts; i++) {
		size += granted->parts[i]->step->tasks;
		if (granted->parts[i]->job->id == job->id)
			add_needs(needed, granted->parts[i]->step);
	}
	for (size_t i = 0; i < job->n_shares; i++) {
		const Share *share = job->shares[i];
		size_t cpus = GPOINTER_TO_SIZE(g_hash_table_lookup(needed, share->node));
		if (!share->lost && cpus < share->cpu_count)
			size += share->cpu_count - (uint32_t)cpus;
	}
	return size;
}
