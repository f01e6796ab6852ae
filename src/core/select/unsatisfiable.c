/* Why a job could not run even on an empty cluster. */
#include "core/select/placement.h"

#define MOST_KINDS_NAMED 4

/* What the nodes that a job may use have. */
typedef struct {
	const char *name; /* of their partition */
	uint32_t nodes, gpu_nodes;
	uint64_t all_cpus, all_gpus;
	node_size largest;
	uint32_t cores_per_socket;
	bool has_type;    /* of the GPUs that are asked for */
	GPtrArray *kinds; /* the first few different lists of GPUs */
} survey;

static void survey_clear(survey *self)
{
	g_ptr_array_unref(self->kinds);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(survey, survey_clear)

static void survey_gpus(survey *self, const Shape *asked, const node_size *size)
{
	self->gpu_nodes++;
	self->all_gpus += size->gpus;
	node_tres all = resources_count(size, NULL);
	self->has_type |= gpus_count_suitable(asked, size, &all) > 0;
	if (self->kinds->len == MOST_KINDS_NAMED)
		return;
	g_autofree char *kind = gpus_describe(size, NULL);
	if (!g_ptr_array_find_with_equal_func(self->kinds, kind, g_str_equal, NULL))
		g_ptr_array_add(self->kinds, g_steal_pointer(&kind));
}

static survey survey_of(const core *self, const candidate *target)
{
	survey made = { target->partition->name, .kinds = g_ptr_array_new_with_free_func(g_free) };
	FOR_MEMBERS (at, target->pool) {
		const node_size *size = &((const node *)self->nodes->pdata[at])->size;
		made.nodes++;
		made.all_cpus += size->cpus;
		made.largest.cpus = MAX(made.largest.cpus, size->cpus);
		made.largest.sockets = MAX(made.largest.sockets, size->sockets);
		made.largest.threads_per_core =
			MAX(made.largest.threads_per_core, size->threads_per_core);
		made.largest.memory_mb = MAX(made.largest.memory_mb, size->memory_mb);
		made.cores_per_socket = MAX(made.cores_per_socket,
					    size->cpus / size->sockets / size->threads_per_core);
		if (size->gpus)
			survey_gpus(&made, target->shape, size);
	}
	return made;
}

static bool fits_without_gpus(const core *self, const candidate *target)
{
	Shape fewer = *target->shape;
	fewer.gpus = fewer.gpus_per_node = fewer.gpus_per_task = fewer.tasks_per_gpu = 0;
	candidate plain = *target;
	plain.shape = &fewer;
	g_autoptr(GArray) node_requests = placement_find_one(self, &plain, &self->capacity, NULL);
	return node_requests != NULL;
}

static bool explain_gpus(const survey *found, const Shape *asked, GError **error)
{
	g_autofree char *phrase = gpus_phrase(asked);
	if (!found->all_gpus)
		return fail(error, ERROR_GRES, "the job asks for %s, but no node of %s has a GPU",
			    phrase, found->name);
	g_autoptr(GString) kinds = g_string_new(NULL);
	for (guint i = 0; i < found->kinds->len; i++)
		g_string_append_printf(kinds, "%s%s", i ? " or " : "",
				       (const char *)found->kinds->pdata[i]);
	if (found->kinds->len == MOST_KINDS_NAMED)
		g_string_append(kinds, " (sinfo -o %G lists all)");
	bool crowds = asked->gpus && asked->gpus < asked->tasks;
	if (found->has_type && (asked->cpus_per_gpu || asked->memory_per_gpu_mb || crowds))
		g_string_append_printf(kinds, ", and up to %u CPUs and %" PRIu64 " MB",
				       found->largest.cpus, found->largest.memory_mb);
	return fail(error, ERROR_NODE_CONFIG,
		    "the job asks for %s, but %s has %" PRIu64 " on %u node(s), each with %s",
		    phrase, found->name, found->all_gpus, found->gpu_nodes, kinds->str);
}

static bool explain_tasks(const survey *found, const Shape *asked, GError **error)
{
	uint64_t task_cpus = MAX(asked->cpus_per_task, 1);
	if (!asked->overcommit && asked->tasks * task_cpus > found->all_cpus)
		return fail(error, ERROR_TOO_MANY_CPUS,
			    "%" PRIu64 " CPUs are asked for, but %s offers %" PRIu64
			    "; --overcommit lets tasks share CPUs",
			    asked->tasks * task_cpus, found->name, found->all_cpus);
	uint64_t tasks =
		asked->tasks ? asked->tasks
			     : (uint64_t)MAX(asked->tasks_per_node, 1) * MAX(asked->min_nodes, 1);
	g_autoptr(GString) terms = g_string_new(NULL);
	if (asked->tasks_per_socket)
		g_string_append_printf(terms, ", %u to a socket,", asked->tasks_per_socket);
	else if (asked->tasks_per_core)
		g_string_append_printf(terms, ", %u to a core,", asked->tasks_per_core);
	return fail(error, ERROR_NODE_CONFIG,
		    "%" PRIu64 " task(s) of %" PRIu64 " CPU(s)%s do not fit %s on the %u "
		    "node(s) of %s, which have up to %u CPUs and %" PRIu64 " MB each",
		    tasks, task_cpus, terms->str, asked->contiguous ? "in a row" : "as asked",
		    found->nodes, found->name, found->largest.cpus, found->largest.memory_mb);
}

bool placement_explain(const core *self, const candidate *target, GError **error)
{
	const Shape *asked = target->shape;
	g_auto(survey) found = survey_of(self, target);
	uint64_t task_memory_mb =
		asked->memory_mb * (asked->memory_per_cpu ? MAX(asked->cpus_per_task, 1) : 1);
	if (asked->min_nodes > found.nodes)
		return fail(error, ERROR_NODE_COUNT, "%u nodes are asked for, but %s offers %u",
			    asked->min_nodes, found.name, found.nodes);
	if (gpus_are_asked(asked) && (!found.has_type || fits_without_gpus(self, target)))
		return explain_gpus(&found, asked, error);
	if (asked->threads_per_core > found.largest.threads_per_core)
		return fail(error, ERROR_NODE_CONFIG,
			    "%u threads a core are asked for, but no node of %s has more than %u",
			    asked->threads_per_core, found.name, found.largest.threads_per_core);
	if (task_memory_mb > found.largest.memory_mb)
		return fail(error, ERROR_MEMORY,
			    "%" PRIu64 " MB a node are asked for, but no node of %s has more than "
			    "%" PRIu64 " MB",
			    task_memory_mb, found.name, found.largest.memory_mb);
	if (asked->min_cpus > found.largest.cpus)
		return fail(error, ERROR_NODE_CONFIG,
			    "%u CPUs a node are asked for, but no node of %s has more than %u",
			    asked->min_cpus, found.name, found.largest.cpus);
	if (asked->min_sockets > found.largest.sockets ||
	    asked->min_cores_per_socket > found.cores_per_socket)
		return fail(error, ERROR_NODE_CONFIG,
			    "%u socket(s) of %u core(s) are asked for, but the nodes of %s have up "
			    "to %u of %u",
			    MAX(asked->min_sockets, 1), MAX(asked->min_cores_per_socket, 1),
			    found.name, found.largest.sockets, found.cores_per_socket);
	return explain_tasks(&found, asked, error);
}
