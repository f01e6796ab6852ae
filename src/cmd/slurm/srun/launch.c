/* What srun sends down the step tree: the launch, with each task's node, and the files that srun
 * opens itself. */
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "cmd/slurm/srun/internal.h"
#include "core/select/layout.h"
#include "node/launch/pattern.h"
#include "wire/schema.h"

#define SECRET_BYTES 16

/* The node list names a node for each task. */
static uint32_t *ranks_as_listed(const StepRecord *step)
{
	g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
	for (size_t i = 0; i < step->n_allocs; i++)
		g_hash_table_insert(places, step->allocs[i]->node, GSIZE_TO_POINTER(i));
	g_autoptr(GPtrArray) names = hostlist_expand(step->shape->nodelist, NULL);
	uint32_t *ranks = g_new0(uint32_t, step->tasks);
	for (uint32_t i = 0; names && i < MIN(step->tasks, names->len); i++)
		ranks[i] = GPOINTER_TO_UINT(g_hash_table_lookup(places, names->pdata[i]));
	return ranks;
}

static uint32_t *ranks_of(const StepRecord *step)
{
	const Shape *shape = step->shape;
	if (shape->distribution == DISTRIBUTION_ARBITRARY && shape->nodelist)
		return ranks_as_listed(step);
	g_autofree uint32_t *counts = g_new(uint32_t, step->n_allocs);
	for (size_t i = 0; i < step->n_allocs; i++)
		counts[i] = step->allocs[i]->tasks;
	return layout_ranks(counts, (uint32_t)step->n_allocs, shape->distribution,
			    shape->plane_size);
}

static LaunchPart *describe_part(const request_component *component, StepPart *granted, arena *pool)
{
	LaunchPart *part = message_new(pool, launch_part);
	part->granted = granted;
	part->tasks = component->tasks;
	part->n_task_nodes = granted->step->tasks;
	part->task_nodes = arena_adopt(pool, ranks_of(granted->step));
	if (component->name_given)
		environment_set(component->exported, "SLURM_JOB_NAME", component->job->name);
	part->environment.data =
		arena_adopt(pool, g_bytes_unref_to_data(environment_pack(component->exported),
							&part->environment.len));
	return part;
}

static char **path_of(const LaunchPart *part, int stream)
{
	Streams *streams = part->tasks->streams;
	char **paths[] = { &streams->input, &streams->output, &streams->error };
	return paths[stream];
}

/* The one file that a pattern names for all of a part's tasks, or NULL. */
static char *single_file(const LaunchPart *part, int stream)
{
	const char *pattern = *path_of(part, stream);
	if (!pattern || pattern_varies(pattern) || !strcmp(pattern, "/dev/null"))
		return NULL;
	pattern_values values = { part->granted->job, plan_step_id(part->granted->step) };
	return pattern_expand(pattern, &values, part->tasks->work_dir);
}

static bool same_in_all_parts(const Launch *message, int stream, const char *path)
{
	for (size_t i = 1; i < message->n_parts; i++) {
		g_autofree char *other = single_file(message->parts[i], stream);
		if (g_strcmp0(other, path))
			return false;
	}
	return true;
}

static int open_output(const LaunchPart *part, const char *path, GError **error)
{
	return pattern_open_output(path, part->tasks->work_dir, part->tasks->streams->append,
				   error);
}

/* Parts with different files write them from their nodes, which only append to them. */
static bool truncate_for_nodes(const Launch *message, GError **error)
{
	for (size_t i = 0; i < message->n_parts; i++) {
		for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
			g_autofree char *path = single_file(message->parts[i], stream);
			auto_close int fd = path ? open_output(message->parts[i], path, error) : -1;
			if (path && fd < 0)
				return false;
		}
	}
	return true;
}

/* A file that all tasks share is srun's to read or write, so it need not be on the nodes. */
static bool open_own_file(launch *self, const Launch *message, int stream, GError **error)
{
	g_autofree char *path = single_file(message->parts[0], stream);
	if (!path || !same_in_all_parts(message, stream, path))
		return true;
	int *fd = &self->streams[stream];
	if (stream != STDIN_FILENO)
		*fd = open_output(message->parts[0], path, error);
	else if ((*fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
		fail_errno(error, "cannot read %s", path);
	for (size_t i = 0; i < message->n_parts; i++)
		*path_of(message->parts[i], stream) = NULL;
	return *fd >= 0;
}

/* This takes the files that srun opens out of the request, so it is done once. */
static bool open_streams(launch *self, const Launch *message, GError **error)
{
	for (size_t i = 0; i < message->n_parts; i++) {
		Streams *streams = message->parts[i]->tasks->streams;
		if (!streams->error && !streams->has_error_rank)
			streams->error = streams->output;
	}
	for (int stream = 0; stream <= STDERR_FILENO; stream++) {
		self->streams[stream] = stream;
		if (!open_own_file(self, message, stream, error))
			return false;
	}
	bool reads_input = false;
	for (size_t i = 0; i < message->n_parts; i++)
		reads_input |= !*path_of(message->parts[i], STDIN_FILENO);
	if (!reads_input)
		self->streams[STDIN_FILENO] = -1;
	return truncate_for_nodes(message, error);
}

bool launch_prepare(launch *self, request *asked, const StepGranted *granted, GError **error)
{
	arena *pool = asked->pool;
	if (granted->n_parts != asked->component_count)
		return fail(error, ERROR_JOB_DONE, "a part of the step has ended already");
	Launch *message = message_new(pool, launch);
	message->n_parts = granted->n_parts;
	message->parts = arena_array(pool, LaunchPart *, granted->n_parts);
	for (size_t i = 0; i < granted->n_parts; i++)
		message->parts[i] = describe_part(&asked->components[i], granted->parts[i], pool);
	message->tree_width = granted->tree_width;
	message->protocols = asked->protocols;
	message->no_kill = asked->components[0].job->no_kill;
	message->secret = arena_adopt(pool, text_random_hex(SECRET_BYTES));
	message->preserve_environment = asked->preserve_environment;
	g_autofree char *unknown =
		granted->strict_nodes ? NULL : schema_find_unknown(schema_of_20dd152, message);
	if (unknown)
		return schema_refuse("the agent of one of its nodes", unknown, error);

	bool has_streams = self->plan != NULL;
	self->plan = plan_new(message, pool, error);
	return self->plan && (has_streams || open_streams(self, message, error));
}

/* The library reads neither ranges of names nor run lengths. */
static void describe_ranks(environment *env, const StepRecord *step)
{
	g_autoptr(GString) nodes = g_string_new(NULL);
	g_autoptr(GString) tasks = g_string_new(NULL);
	for (size_t i = 0; i < step->n_allocs; i++) {
		g_string_append_printf(nodes, "%s%s", i ? "," : "", step->allocs[i]->node);
		g_string_append_printf(tasks, "%s%u", i ? "," : "", step->allocs[i]->tasks);
	}
	environment_set(env, "SLURM_MPICH_NODELIST", nodes->str);
	environment_set(env, "SLURM_MPICH_TASKS", tasks->str);
}

static void keep_one_task_a_node(StepRecord *step)
{
	for (size_t i = 0; i < step->n_allocs; i++)
		step->allocs[i]->tasks = 1;
	step->tasks = (uint32_t)step->n_allocs;
	step->shape->distribution = DISTRIBUTION_BLOCK;
}

p4_rendezvous *p4_prepare(uv_loop_t *loop, request_component *component, StepPart *granted,
			  GError **error)
{
	StepRecord *step = granted->step;
	const char *first_host = granted->spread ? granted->spread->first_host : NULL;
	p4_rendezvous *rendezvous = p4_rendezvous_open(
		loop, plan_launch_host(granted), first_host ? first_host : step->allocs[0]->node,
		granted->job->uid, error);
	if (!rendezvous)
		return NULL;
	environment *env = component->exported;
	environment_setf(env, "SLURM_MPICH_PORT1", "%u", p4_rendezvous_udp_port(rendezvous));
	environment_setf(env, "SLURM_MPICH_PORT2", "%u", p4_rendezvous_tcp_port(rendezvous));
	describe_ranks(env, step);
	keep_one_task_a_node(step);
	return rendezvous;
}
