#include "controller/shapes.h"

#include "core/resource/gpus.h"

node_size shapes_declared(const node_config *declared)
{
	node_size size = { declared->cpus, declared->sockets, declared->threads_per_core,
			   .memory_mb = declared->memory_mb };
	g_autofree char *gres = gres_config_format(&declared->gres);
	gpus_set(&size, gres);
	return size;
}

node_size shapes_registered(const Register *said)
{
	node_size size = { said->cpus, said->sockets, said->threads_per_core,
			   .memory_mb = said->memory_mb };
	gpus_set(&size, said->gres);
	return size;
}

NodeAlloc *shapes_alloc(const node *where, const resources *held, uint32_t tasks, arena *pool)
{
	NodeAlloc *record = message_new(pool, node_alloc);
	record->node = where->name;
	record->cpus = arena_adopt(pool, bitset_format(&held->cpus));
	record->cpu_count = bitset_count(&held->cpus);
	message_set_bitset(pool, record, gpus, &held->gpus);
	for (uint32_t i = 0;
	     held->gpus.word_count && where->size.gres && i < where->size.gres->group_count; i++)
		record->gres =
			where->size.gres->groups[i].type ? where->size.gres->text : record->gres;
	record->memory_mb = held->memory_mb;
	record->tasks = tasks;
	if (where->size.threads_per_core > 1)
		message_set(record, threads_per_core, where->size.threads_per_core);
	return record;
}

void shapes_fill_grant(Grant *grant, const step *source, const node *where, arena *pool)
{
	/* The search is over the job's steps on one node, not over the step's nodes. */
	FOR_POINTERS (const job_alloc *, of, where->allocs) {
		for (guint k = 0; of->job == source->job && of->steps && k < of->steps->len; k++) {
			const step_alloc *alloc = of->steps->pdata[k];
			if (alloc->step != source)
				continue;
			grant->alloc = shapes_alloc(where, &alloc->held, alloc->tasks, pool);
			grant->job_alloc = shapes_alloc(where, &of->held, of->tasks, pool);
		}
	}
}

resources shapes_held(const NodeAlloc *alloc)
{
	resources held = { .memory_mb = alloc->memory_mb };
	if (bitset_count(message_bitset(alloc, gpus)))
		bitset_add_all(&held.gpus, message_bitset(alloc, gpus));
	bitset_parse(&held.cpus, alloc->cpus, NODE_MAX_CPUS);
	return held;
}
