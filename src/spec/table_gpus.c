/* GPUs. Most of these mean something only together, which gpus_resolve works out. */

#include "base/gres.h"
#include "base/size.h"
#include "node/launch/gpu_bind.h"
#include "spec/inputs.h"
#include "spec/internal.h"

static bool refuse_gres(draft *self, uint32_t most)
{
	refusal_set(self->why, REFUSAL_ERROR, "%s", error_slurm_text(ERROR_GRES));
	if (strcmp(self->current->option->name, "gres") != 0)
		return refusal_hint(self->why,
				    "give a count from 0 to %u, or TYPE:COUNT as in a100:2", most);
	return refusal_hint(
		self->why,
		"the one resource is gpu, with a count from 0 to %u: --gres=gpu:2, or with a "
		"type --gres=gpu:a100:2",
		most);
}

static bool has_type(const GArray *items, const char *type)
{
	for (guint i = 0; i < items->len; i++) {
		if (!strcmp(g_array_index(items, gres_item, i).type, type))
			return true;
	}
	return false;
}

/* "2", "a100:2", or a mix: "a100:2,v100:1". */
static bool read_gpu_request(draft *self, const char *text, uint32_t most, gpu_request *wanted)
{
	*wanted = (gpu_request){ self->current };
	g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(gres_item));
	g_autoptr(GString) mix = g_string_new(NULL);
	do {
		gres_item item;
		if (!gres_scan(&text, most, &item) || (*text && *text != ',') ||
		    (wanted->count += item.count) > most || has_type(items, item.type))
			return refuse_gres(self, most);
		g_array_append_val(items, item);
		g_string_append_printf(mix, "%s%s:%u", mix->len ? "," : "", item.type, item.count);
	} while (*text++);
	const char *type = g_array_index(items, gres_item, 0).type;
	if (items->len == 1) {
		wanted->types = wanted->count ? draft_text(self, type) : NULL;
		return true;
	}
	if (wanted != &self->gpus.requests[GPUS_PER_NODE])
		return draft_unsupported(self, "several types go with --gres or --gpus-per-node");
	if (has_type(items, ""))
		return draft_invalid(self, "give each item of a list a type");
	wanted->types = draft_text(self, mix->str);
	return true;
}

/* A job's variable says what the whole job asked for. A step that took it for an order could not
 * run on fewer nodes, or beside another step. A count below the job's own was set on purpose. */
static bool set_count(draft *self, const char *value, uint32_t most, gpu_count_kind kind)
{
	gpu_request *wanted = &self->gpus.requests[kind];
	gpu_request before = *wanted;
	if (!read_gpu_request(self, value, most, wanted))
		return false;
	const char *held = inputs_get(self->context, "SLURM_GPUS_ON_NODE");
	if (draft_is_inherited(self, self->current) &&
	    (kind == GPUS_PER_SOCKET || !held || wanted->count >= g_ascii_strtoull(held, NULL, 10)))
		*wanted = before;
	return true;
}

static bool set_gpus(draft *self, const char *value)
{
	return set_count(self, value, JOB_MAX_GPUS, GPUS_IN_ALL);
}

static bool set_gpus_per_node(draft *self, const char *value)
{
	return set_count(self, value, NODE_MAX_GPUS, GPUS_PER_NODE);
}

static bool set_gpus_per_socket(draft *self, const char *value)
{
	return set_count(self, value, NODE_MAX_GPUS, GPUS_PER_SOCKET);
}

static bool set_gpus_per_task(draft *self, const char *value)
{
	return read_gpu_request(self, value, NODE_MAX_GPUS, &self->gpus.requests[GPUS_PER_TASK]);
}

static bool set_gres(draft *self, const char *value)
{
	bool is_none = !*value || !g_ascii_strcasecmp(value, "none");
	g_auto(GStrv) items = g_strsplit(is_none ? "gpu:0" : value, ",", -1);
	g_autoptr(GString) list = g_string_new(NULL);
	for (char **item = items; *item; item++) {
		const char *name = *item;
		if (g_str_has_prefix(name, "gres:") || g_str_has_prefix(name, "gres/"))
			name += strlen("gres:");
		bool is_bare = !strcmp(name, "gpu");
		if (!is_bare && !g_str_has_prefix(name, "gpu:"))
			return refuse_gres(self, NODE_MAX_GPUS);
		g_string_append_printf(list, "%s%s", item == items ? "" : ",",
				       is_bare ? "1" : name + strlen("gpu:"));
	}
	return read_gpu_request(self, list->str, NODE_MAX_GPUS,
				&self->gpus.requests[GPUS_PER_NODE]);
}

static bool set_tasks_per_gpu(draft *self, const char *value)
{
	self->gpus.tasks_per_gpu = self->current;
	self->shape->has_tasks_per_gpu = true;
	return draft_number(self, value, 1, NODE_MAX_TASKS, &self->shape->tasks_per_gpu);
}

static bool set_cpus_per_gpu(draft *self, const char *value)
{
	self->gpus.cpus_per_gpu = self->current;
	self->shape->has_cpus_per_gpu = true;
	return draft_number(self, value, 1, NODE_MAX_CPUS, &self->shape->cpus_per_gpu);
}

static bool set_memory_per_gpu(draft *self, const char *value)
{
	uint64_t mb = 0;
	if (!size_parse_mb(value, &mb) || !mb)
		return draft_invalid(self, "'%s' is not a size such as 500M, 4G or 1.5G", value);
	if (draft_is_inherited(self, self->current))
		return true;
	if (!draft_choose_memory(self))
		return false;
	message_set(self->shape, memory_per_gpu_mb, mb);
	return true;
}

static bool set_gpu_bind(draft *self, const char *value)
{
	g_auto(gpu_bind) parsed = { 0 };
	g_autoptr(GError) error = NULL;
	if (*value && !gpu_bind_parse(&parsed, value, &error)) {
		refusal_set(self->why, REFUSAL_VALUE, "Invalid --gpu-bind argument: gpu:%s", value);
		return refusal_hint(self->why, "%s", error->message);
	}
	self->gpus.bind = self->current;
	self->shape->gpu_bind = draft_text(self, value);
	return true;
}

static bool set_gres_flags(draft *self, const char *value)
{
	if (!strcmp(value, "enforce-binding"))
		return draft_unsupported(self,
					 "a job gets the CPUs near its GPUs if those are free, "
					 "and never waits for them; --exclusive makes sure");
	return !strcmp(value, "disable-binding") || draft_invalid(self, "give disable-binding");
}

static const option_row rows[] = {
	{ "gres", 0, "=gpu[:TYPE][:N]", ALL_COMMANDS, EXPLAINS, set_gres, "SLURM_STEP_GRES *_GRES",
	  "GPUs on each node, as in gpu:2 or gpu:a100:2,gpu:v100:1; none hides a job's GPUs from a "
	  "step" },
	{ "gpus", 'G', "=[TYPE:]N", ALL_COMMANDS, 0, set_gpus, "*_GPUS", "GPUs in all" },
	{ "gpus-per-node", 0, "=[TYPE:]N", ALL_COMMANDS, 0, set_gpus_per_node, "*_GPUS_PER_NODE",
	  "the same as --gres=gpu:N" },
	{ "gpus-per-socket", 0, "=[TYPE:]N", ALL_COMMANDS, 0, set_gpus_per_socket,
	  "SLURM_GPUS_PER_SOCKET", "GPUs on each of --sockets-per-node" },
	{ "gpus-per-task", 0, "=[TYPE:]N", ALL_COMMANDS, 0, set_gpus_per_task, "*_GPUS_PER_TASK",
	  "GPUs for each task, which sees only its own" },
	{ "ntasks-per-gpu", 0, "=N", ALL_COMMANDS, 0, set_tasks_per_gpu, "SLURM_NTASKS_PER_GPU",
	  "tasks that share each GPU" },
	{ "cpus-per-gpu", 0, "=N", ALL_COMMANDS, 0, set_cpus_per_gpu, "*_CPUS_PER_GPU",
	  "CPUs for each GPU" },
	{ "mem-per-gpu", 0, "=SIZE", ALL_COMMANDS, 0, set_memory_per_gpu, "*_MEM_PER_GPU",
	  "memory for each GPU" },
	{ "gpu-bind", 0, "=[verbose,]TYPE", ALL_COMMANDS, EXPLAINS, set_gpu_bind, "*_GPU_BIND",
	  "which of its step's GPUs a task sees: none, closest, per_task:N, single:TASKS, "
	  "map_gpu:LIST or mask_gpu:LIST" },
	{ "gres-flags", 0, "=disable-binding", ALL_COMMANDS, 0, set_gres_flags, "*_GRES_FLAGS",
	  "a job need not wait for the CPUs near its GPUs, which it never does" },
	{ "accel-bind", 0, "=OPTIONS", SRUN, 0, NULL, NULL, "use --gpu-bind=closest" },
};

const option_section gpu_options = OPTION_SECTION("GPUs", rows);

/* ---- When all options are known ---- */

/* Slurm's sentence, with the cause as the hint. */
G_GNUC_PRINTF(2, 3) static bool refuse(draft *self, const char *format, ...)
{
	refusal_set(self->why, REFUSAL_ERROR, "%s", error_slurm_text(ERROR_GRES));
	g_autofree char *hint = FORMATTED(format);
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
