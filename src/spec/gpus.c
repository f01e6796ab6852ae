/* The GPU options of a component, into its shape. */
#include "spec/draft.h"

#include <inttypes.h>
#include <string.h>

#include "base/limits.h"

/* Slurm's sentence, with the cause as the hint. */
G_GNUC_PRINTF(2, 3) static bool refuse(draft *self, const char *format, ...)
{
	refusal_set(self->why, REFUSAL_ERROR, "%s", error_slurm_text(ERROR_GRES));
	va_list args;
	va_start(args, format);
	g_autofree char *hint = g_strdup_vprintf(format, args);
	va_end(args);
	return refusal_hint(self->why, "%s", hint);
}

static bool is_inherited(const draft *self, request_inherited part)
{
	return self->component->inherited & part;
}

static bool asks_on_purpose(const draft *self)
{
	for (int kind = 0; kind < GPU_COUNT_KINDS; kind++) {
		const setting *given = self->gpus.requests[kind].given;
		if (given && !draft_is_inherited(self, given))
			return true;
	}
	return self->gpus.tasks_per_gpu && !draft_is_inherited(self, self->gpus.tasks_per_gpu);
}

/* A step that asks for GPUs in its own way does not also take its job's way. */
static void drop_inherited(draft *self, bool starts_ranks)
{
	Shape *shape = self->shape;
	bool overruled = starts_ranks || asks_on_purpose(self);
	for (int kind = 0; overruled && kind < GPU_COUNT_KINDS; kind++) {
		if (draft_is_inherited(self, self->gpus.requests[kind].given))
			self->gpus.requests[kind] = (gpu_request){ 0 };
	}
	if (starts_ranks && draft_is_inherited(self, self->gpus.bind))
		shape->gpu_bind = NULL;
	if (starts_ranks && draft_is_inherited(self, self->gpus.cpus_per_gpu))
		shape->cpus_per_gpu = 0;
	if (!draft_is_inherited(self, self->gpus.tasks_per_gpu))
		return;
	/* The job's tasks share its GPUs as it said. Any other number of them sees all. */
	if (!overruled && !shape->gpu_bind && is_inherited(self, INHERITED_TASKS))
		shape->gpu_bind =
			arena_adopt(self->pool, g_strdup_printf("single:%u", shape->tasks_per_gpu));
	shape->tasks_per_gpu = 0;
}

static bool take_counts(draft *self)
{
	Shape *shape = self->shape;
	const gpu_request *requests = self->gpus.requests;
	bool some_given = false;
	bool some_wanted = shape->tasks_per_gpu > 0;
	for (int kind = 0; kind < GPU_COUNT_KINDS; kind++) {
		const char *types = requests[kind].types;
		some_given |= requests[kind].given != NULL;
		some_wanted |= requests[kind].count > 0;
		if (types && shape->gpu_types && strcmp(types, shape->gpu_types) != 0)
			return refuse(self, "the options name different types of GPU: %s and %s",
				      shape->gpu_types, types);
		shape->gpu_types = types ? (char *)types : shape->gpu_types;
	}
	shape->gpus_per_node = requests[GPUS_PER_NODE].count;
	shape->has_gpus = (shape->gpus = requests[GPUS_IN_ALL].count) > 0;
	shape->has_gpus_per_socket = (shape->gpus_per_socket = requests[GPUS_PER_SOCKET].count) > 0;
	shape->has_gpus_per_task = (shape->gpus_per_task = requests[GPUS_PER_TASK].count) > 0;
	shape->has_no_gpus = shape->no_gpus = some_given && !some_wanted;
	shape->has_gpus_by_gres = shape->gpus_by_gres =
		shape->gpus_per_node &&
		!strcmp(requests[GPUS_PER_NODE].given->option->name, "gres");
	if (some_wanted || (draft_is_step(self) && !some_given))
		return true;
	if (draft_is_inherited(self, self->gpus.cpus_per_gpu))
		shape->cpus_per_gpu = 0;
	return (!shape->cpus_per_gpu && !shape->memory_per_gpu_mb) ||
	       refuse(self, "--%s-per-gpu needs GPUs; add --gpus or --gres",
		      shape->cpus_per_gpu ? "cpus" : "mem");
}

/* Of two that exclude each other, one that the job has passed on gives way. */
static bool settle_cpus(draft *self)
{
	Shape *shape = self->shape;
	if (!shape->cpus_per_gpu || !shape->cpus_per_task)
		return true;
	if (draft_is_inherited(self, self->gpus.cpus_per_gpu)) {
		shape->cpus_per_gpu = 0;
	} else if (is_inherited(self, INHERITED_CPUS_PER_TASK)) {
		shape->cpus_per_task = 0;
		self->component->inherited &= ~(unsigned)INHERITED_CPUS_PER_TASK;
	} else {
		return refuse(self, "--cpus-per-gpu is mutually exclusive with --cpus-per-task");
	}
	return true;
}

static bool imply_tasks(draft *self, uint64_t tasks, const char *by)
{
	Shape *shape = self->shape;
	if (tasks > JOB_MAX_TASKS)
		return refuse(self, "--gpus and --%s make more than %u tasks", by, JOB_MAX_TASKS);
	if (shape->tasks && shape->tasks != tasks && !is_inherited(self, INHERITED_TASKS))
		return refuse(self, "--gpus and --%s make %" PRIu64 " tasks, but --ntasks is %u",
			      by, tasks, shape->tasks);
	shape->tasks = (uint32_t)tasks;
	self->component->inherited &= ~(unsigned)INHERITED_TASKS;
	return true;
}

static bool imply_nodes(draft *self, uint32_t per_node)
{
	Shape *shape = self->shape;
	uint32_t nodes = shape->gpus / per_node;
	if (shape->gpus % per_node || nodes > CLUSTER_MAX_NODES)
		return refuse(self, "--gpus=%u cannot be made of nodes with %u each", shape->gpus,
			      per_node);
	if (shape->min_nodes && !is_inherited(self, INHERITED_NODES) &&
	    (nodes < shape->min_nodes || nodes > shape->max_nodes))
		return refuse(self, "%u GPUs at %u a node make %u node(s), against --nodes",
			      shape->gpus, per_node, nodes);
	shape->min_nodes = shape->max_nodes = nodes;
	self->component->inherited &= ~(unsigned)INHERITED_NODES;
	return true;
}

static bool settle_total(draft *self)
{
	const Shape *shape = self->shape;
	if (shape->gpus_per_socket && !shape->min_sockets)
		return refuse(self, "--gpus-per-socket needs --sockets-per-node");
	uint32_t per_node = shape->gpus_per_socket * shape->min_sockets;
	if (per_node && shape->gpus_per_node && per_node != shape->gpus_per_node)
		return refuse(self, "--gpus-per-socket makes %u GPUs a node, not %u", per_node,
			      shape->gpus_per_node);
	if (!shape->gpus)
		return true;
	per_node = MAX(per_node, shape->gpus_per_node);
	if (per_node && !imply_nodes(self, per_node))
		return false;
	if (shape->gpus < shape->min_nodes && !is_inherited(self, INHERITED_NODES))
		return refuse(self, "each of %u nodes needs a GPU, but --gpus is %u",
			      shape->min_nodes, shape->gpus);
	if (!shape->gpus_per_task)
		return true;
	if (shape->gpus % shape->gpus_per_task)
		return refuse(self, "--gpus is not a multiple of --gpus-per-task");
	return imply_tasks(self, shape->gpus / shape->gpus_per_task, "gpus-per-task");
}

static bool settle_sharing(draft *self)
{
	Shape *shape = self->shape;
	uint32_t sharers = shape->tasks_per_gpu;
	if (!sharers)
		return true;
	if (is_inherited(self, INHERITED_TASKS_PER_NODE))
		shape->tasks_per_node = 0;
	self->component->inherited &= ~(unsigned)INHERITED_TASKS_PER_NODE;
	const char *rival = shape->gpus_per_task     ? "gpus-per-task"
			    : shape->gpus_per_socket ? "gpus-per-socket"
			    : shape->tasks_per_node  ? "ntasks-per-node"
						     : NULL;
	if (rival) {
		refusal_set(
			self->why, REFUSAL_FATAL,
			"--%s is mutually exclusive with --ntasks-per-gpu and SLURM_NTASKS_PER_GPU",
			rival);
		return refusal_hint(self->why, "keep one of them");
	}
	if (shape->gpus)
		return imply_tasks(self, (uint64_t)shape->gpus * sharers, "ntasks-per-gpu");
	if (shape->gpus_per_node && (!shape->tasks || is_inherited(self, INHERITED_TASKS))) {
		shape->tasks_per_node = shape->gpus_per_node * sharers;
		return true;
	}
	if (!shape->tasks && !shape->min_nodes)
		return refuse(self, "--ntasks-per-gpu needs a count of GPUs, tasks or nodes");
	return shape->tasks % sharers == 0 ||
	       refuse(self, "--ntasks=%u is not a multiple of --ntasks-per-gpu", shape->tasks);
}

bool gpus_resolve(draft *self, bool starts_ranks)
{
	drop_inherited(self, starts_ranks);
	if (!take_counts(self) || !settle_cpus(self) || !settle_total(self) ||
	    !settle_sharing(self))
		return false;
	if (self->shape->cpus_per_gpu && draft_is_step(self) &&
	    !draft_is_inherited(self, self->gpus.cpus_per_gpu))
		self->component->exact = true;
	return true;
}

void gpus_leave_to_job(Shape *shape)
{
	shape->gpus = shape->gpus_per_node = shape->gpus_per_socket = 0;
	shape->memory_per_gpu_mb = 0;
	shape->tasks_per_socket = shape->min_cpus = 0;
}
