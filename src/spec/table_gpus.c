/* GPUs. Most of these mean something only together, which gpus.c works out. */
#include <string.h>

#include "base/gres.h"
#include "base/limits.h"
#include "base/size.h"
#include "core/resource/shape.h"
#include "node/launch/gpu_bind.h"
#include "spec/draft.h"
#include "spec/inputs.h"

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
