#include "controller/shapes.h"

#include "base/limits.h"
#include "core/resource/gpus.h"

shape shapes_asked(const Shape *asked)
{
	shape made = {
		.min_nodes = asked->min_nodes,
		.max_nodes = asked->max_nodes,
		.tasks = asked->tasks,
		.tasks_per_node = asked->tasks_per_node,
		.cpus_per_task = asked->cpus_per_task,
		.threads_per_core = asked->threads_per_core,
		.tasks_per_socket = MIN(asked->tasks_per_socket, NODE_MAX_TASKS),
		.tasks_per_core = asked->tasks_per_core,
		.tasks_per_gpu = MIN(asked->tasks_per_gpu, NODE_MAX_TASKS),
		.cpus_per_gpu = asked->cpus_per_gpu,
		.min_cpus = asked->min_cpus,
		.min_sockets = asked->min_sockets,
		.min_cores_per_socket = asked->min_cores_per_socket,
		.gpus_per_node = MAX(asked->gpus_per_node,
				     asked->gpus_per_socket * MAX(asked->min_sockets, 1)),
		.gpus_per_socket = asked->gpus_per_socket,
		.gpus_per_task = asked->gpus_per_task,
		.memory_per_gpu_mb = asked->memory_per_gpu_mb,
		.contiguous = asked->contiguous,
		.spread = asked->spread,
		.pack = asked->pack,
		.no_gpus = asked->no_gpus,
		.has_memory = asked->has_memory_mb,
		.memory_per_cpu = asked->memory_per_cpu,
		.memory_mb = asked->memory_mb,
		.exclusive = asked->exclusive,
		.overcommit = asked->overcommit,
		.distribution = asked->distribution,
		.plane_size = asked->plane_size,
		.over_sockets = asked->socket_distribution,
	};
	/* Beside another way to count GPUs, the command has turned it into nodes or tasks. */
	made.gpus = gpus_are_asked(&made) ? 0 : asked->gpus;
	g_strlcpy(made.gpu_types, asked->gpu_types ? asked->gpu_types : "", sizeof(made.gpu_types));
	return made;
}

bool shapes_own_gpus(const Shape *asked)
{
	shape made = shapes_asked(asked);
	return gpus_are_asked(&made);
}

node_size shapes_declared(const node_config *declared)
{
	node_size size = { declared->cpus, declared->sockets, declared->threads_per_core,
			   .memory_mb = declared->memory_mb };
	g_autofree char *gres = gres_config_format(&declared->gres);
	gpus_set(&size, gres, NULL);
	return size;
}

node_size shapes_registered(const Register *said)
{
	node_size size = { said->cpus, said->sockets, said->threads_per_core,
			   .memory_mb = said->memory_mb };
	/* Of more types than a node can have, the rest count as having none. */
	gpus_set(&size, said->gres, NULL);
	return size;
}

char *shapes_gres(const node *where, arena *pool)
{
	const node_size *size = &where->size;
	return size->gpus ? arena_adopt(pool, gpus_describe(size, gpus_all(size), true)) : NULL;
}

Share *shapes_share(const node *where, const resources *held, uint32_t tasks, arena *pool)
{
	Share *record = message_new(pool, share);
	record->node = where->name;
	record->cpus = arena_adopt(pool, bitset_format(&held->cpus));
	record->cpu_count = bitset_count(&held->cpus);
	record->gpus = held->gpus;
	if (held->gpus && where->size.gpu_traits.types[0])
		record->gres = shapes_gres(where, pool);
	record->memory_mb = held->memory_mb;
	record->tasks = tasks;
	if (where->size.threads_per_core > 1)
		message_set(record, threads_per_core, where->size.threads_per_core);
	return record;
}

void shapes_fill_grant(Grant *grant, const step *source, const node *where, arena *pool)
{
	/* The search is over the job's steps on one node, not over the step's nodes. */
	for (guint i = 0; i < where->shares->len; i++) {
		const job_share *of = where->shares->pdata[i];
		for (guint k = 0; of->job == source->job && of->steps && k < of->steps->len; k++) {
			const step_share *share = of->steps->pdata[k];
			if (share->step != source)
				continue;
			grant->share = shapes_share(where, &share->held, share->tasks, pool);
			grant->job_share = shapes_share(where, &of->held, of->tasks, pool);
		}
	}
}

resources shapes_held(const Share *share)
{
	resources held = { .gpus = share->gpus, .memory_mb = share->memory_mb };
	bitset_parse(&held.cpus, share->cpus, NODE_MAX_CPUS);
	return held;
}
