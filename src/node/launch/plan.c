#include "node/launch/plan.h"

#include "base/number.h"

/* Where `rank` stands in a list such as "1,3-4". */
static bool find_offset(const char *ranks, uint32_t rank, uint32_t *offset)
{
	*offset = rank;
	if (!strcmp(ranks, "*"))
		return true;
	uint64_t passed = 0;
	for (uint64_t first = 0; number_scan(&ranks, UINT32_MAX, &first); ranks += *ranks == ',') {
		uint64_t last = first;
		if (*ranks == '-') {
			ranks++;
			number_scan(&ranks, UINT32_MAX, &last);
		}
		if (rank >= first && rank <= last) {
			*offset = (uint32_t)(passed + rank - first);
			return true;
		}
		passed += last - first + 1;
	}
	return false;
}

/* The --multi-prog line of a rank, which counts from 0 in its part. */
static bool find_program(const TaskSpec *tasks, uint32_t rank, uint32_t *line, uint32_t *offset)
{
	for (*line = 0; *line < tasks->n_programs; ++*line) {
		if (find_offset(tasks->programs[*line]->ranks, rank, offset))
			return tasks->programs[*line]->n_argv > 0;
	}
	return false;
}

static bool add_part(plan *self, const LaunchPart *part, uint32_t first_app, GError **error)
{
	const StepPart *granted = part->granted;
	const StepRecord *step = granted->step;
	const TaskSpec *tasks = part->tasks;
	if (!step->n_allocs || granted->n_addresses != step->n_allocs ||
	    !(tasks->n_argv || tasks->n_programs))
		return fail(error, ERROR_PROTOCOL, "the launch is malformed");
	uint32_t first_node = self->node_count;
	for (size_t i = 0; i < step->n_allocs; i++) {
		self->node_names[self->node_count] = step->allocs[i]->node;
		self->nodes[self->node_count++] =
			(plan_node){ part, step->allocs[i], granted->addresses[i],
				     self->task_count };
	}
	for (uint32_t rank = 0; rank < part->n_task_nodes; rank++) {
		uint32_t line = 0;
		uint32_t offset = 0;
		if (part->task_nodes[rank] >= step->n_allocs)
			return fail(error, ERROR_PROTOCOL, "the launch is malformed");
		if (tasks->n_programs && !find_program(tasks, rank, &line, &offset))
			return fail(error, ERROR_INVALID,
				    "the --multi-prog file has no program for task %u", rank);
		self->task_nodes[self->task_count] = first_node + part->task_nodes[rank];
		self->task_apps[self->task_count++] = first_app + line;
	}
	return true;
}

plan *plan_new(Launch *launch, arena *pool, GError **error)
{
	size_t nodes = 0;
	size_t tasks = 0;
	for (size_t i = 0; i < launch->n_parts; i++) {
		nodes += launch->parts[i]->granted->step->n_allocs;
		tasks += launch->parts[i]->n_task_nodes;
	}
	if (launch->node >= nodes || !launch->tree_width)
		return fail_null(error, ERROR_PROTOCOL, "the launch is malformed");
	plan *self = arena_array(pool, plan, 1);
	*self = (plan){ launch, .nodes = arena_array(pool, plan_node, nodes),
			.node_names = arena_array(pool, const char *, nodes),
			.task_nodes = arena_array(pool, uint32_t, tasks),
			.task_apps = arena_array(pool, uint32_t, tasks) };
	for (uint32_t i = 0, first_app = 0; i < launch->n_parts; i++) {
		if (!add_part(self, launch->parts[i], first_app, error))
			return NULL;
		first_app += (uint32_t)MAX(launch->parts[i]->tasks->n_programs, 1);
	}
	return self;
}

uint32_t plan_step_id(const StepRecord *part)
{
	return part->has_group ? part->group : part->id;
}

StepKey plan_step_key(const plan *self, uint32_t node)
{
	const StepPart *granted = self->nodes[node].part->granted;
	return (StepKey){ MESSAGE_OF(step_key), .job = granted->job->id,
			  .attempt = granted->job->attempt, .step = granted->step->id };
}

bool plan_spans_hosts(const plan *self)
{
	const Spread *spread = self->nodes[0].part->granted->spread;
	return spread && spread->spans_hosts;
}

bool plan_shares_host(const plan *self, const Spawn *node)
{
	const Spread *spread = self->nodes[0].part->granted->spread;
	return node->shares_host || (spread && spread->shares_host);
}

const char *plan_launch_host(const StepPart *part)
{
	return part->spread && part->spread->launch_host ? part->spread->launch_host : "127.0.0.1";
}

static char *substitute(const char *word, uint32_t rank, uint32_t offset)
{
	GString *out = g_string_new(NULL);
	for (const char *at = word; *at; at++) {
		if (at[0] == '%' && (at[1] == 't' || at[1] == 'o'))
			g_string_append_printf(out, "%u", *++at == 't' ? rank : offset);
		else
			g_string_append_c(out, *at);
	}
	return g_string_free(out, FALSE);
}

GStrv plan_argv(const plan *self, uint32_t rank)
{
	const plan_node *where = &self->nodes[self->task_nodes[rank]];
	const TaskSpec *tasks = where->part->tasks;
	g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
	uint32_t own_rank = rank - where->first_rank;
	uint32_t line = 0;
	uint32_t offset = 0;
	if (!find_program(tasks, own_rank, &line, &offset)) {
		for (size_t i = 0; i < tasks->n_argv; i++)
			g_strv_builder_add(argv, tasks->argv[i]);
		return g_strv_builder_end(argv);
	}
	const Program *program = tasks->programs[line];
	for (size_t i = 0; i < program->n_argv; i++) {
		g_autofree char *word = substitute(program->argv[i], own_rank, offset);
		g_strv_builder_add(argv, word);
	}
	return g_strv_builder_end(argv);
}
