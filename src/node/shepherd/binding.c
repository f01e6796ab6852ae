#include "node/shepherd/binding.h"

#include <linux/mempolicy.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/states.h"
#include "mpi/variables.h"
#include "node/launch/bind.h"
#include "node/launch/gpu_bind.h"
#include "node/launch/variables.h"

/* The kernel refuses to run a program that has a variable of 128 KiB. */
#define LIST_MAX_BYTES (100 * KIB)
#define LONG_BITS (sizeof(unsigned long) * 8)

struct binding {
	const Spawn *spawn;
	bind_spec cpus, memory;
	GArray *cpu_masks;
	GArray *memory_masks; /* NULL without --mem-bind */
	gpu_bind gpus;
	bitset held_gpus; /* a view of the allocation */
	bool is_nested;
};

static bool read_gpu_bind(binding *self, const Shape *shape, uint32_t tasks, GError **error)
{
	gpu_bind *wanted = &self->gpus;
	if (shape->gpu_bind && !gpu_bind_parse(wanted, shape->gpu_bind, error))
		return false;
	if (wanted->type == GPU_BIND_UNSET && (shape->gpus_per_task || shape->tasks_per_gpu)) {
		wanted->type = shape->gpus_per_task ? GPU_BIND_PER_TASK : GPU_BIND_SINGLE;
		wanted->count = shape->gpus_per_task ? shape->gpus_per_task : shape->tasks_per_gpu;
	}
	return gpu_bind_check(wanted, &self->held_gpus, tasks, error);
}

binding *binding_new(const Spawn *spawn, const plan_node *here, uint32_t tasks, GError **error)
{
	const TaskSpec *spec = here->part->tasks;
	const StepPart *granted = here->part->granted;
	const Shape *shape = granted->step->shape;
	const char *cpu_bind = granted->step->id == STEP_BATCH ? "none" : spec->cpu_bind;
	g_autoptr(binding) self = g_new0(binding, 1);
	self->spawn = spawn;
	self->is_nested = getenv(VARIABLES_OF_SITE);
	self->held_gpus = *message_bitset(here->alloc, gpus);
	if (!read_gpu_bind(self, shape, tasks, error) ||
	    !bind_parse(&self->cpus, BIND_CPUS, cpu_bind, error) ||
	    !bind_parse(&self->memory, BIND_MEMORY, spec->mem_bind, error))
		return NULL;

	g_auto(bitset) cpus = { 0 };
	bitset_parse(&cpus, here->alloc->cpus, NODE_MAX_CPUS);
	masks_step step = { spawn->topology, &cpus, tasks, shape->cpus_per_task,
			    shape->threads_per_core ? shape->threads_per_core
						    : granted->job->spec->shape->threads_per_core };
	step.over_sockets = shape->has_socket_distribution
				    ? shape->socket_distribution
				    : granted->job->spec->shape->socket_distribution;
	self->cpu_masks = masks_for_cpus(&step, &self->cpus, error);
	if (!self->cpu_masks)
		return NULL;
	if (!spec->mem_bind)
		return g_steal_pointer(&self);
	self->memory_masks =
		masks_for_memory(spawn->topology, self->cpu_masks, &self->memory, error);
	return self->memory_masks ? g_steal_pointer(&self) : NULL;
}

void binding_free(binding *self)
{
	if (!self)
		return;
	gpu_bind_clear(&self->gpus);
	bind_spec_clear(&self->cpus);
	bind_spec_clear(&self->memory);
	g_clear_pointer(&self->cpu_masks, g_array_unref);
	g_clear_pointer(&self->memory_masks, g_array_unref);
	g_free(self);
}

/* As in Slurm, masks that were worked out are told as if the user had listed them. */
static bool is_worked_out(const bind_spec *cpus)
{
	return !cpus->items && cpus->type != BIND_NONE && cpus->type != BIND_RANK &&
	       cpus->type != BIND_RANK_DOMAIN;
}

static GString *list_masks(const binding *self)
{
	GString *list = g_string_new(NULL);
	for (guint i = 0; i < self->cpu_masks->len && list->len <= LIST_MAX_BYTES; i++) {
		g_autofree char *mask = masks_format(self->spawn->topology,
						     &g_array_index(self->cpu_masks, bitset, i));
		g_string_append_printf(list, "%s%s", i ? "," : "", mask);
	}
	return list;
}

static GString *list_items(const bind_spec *spec)
{
	GString *list = g_string_new(NULL);
	for (guint i = 0; spec->items && i < spec->items->len && list->len <= LIST_MAX_BYTES; i++)
		g_string_append_printf(list, "%s%s", i ? "," : "", (char *)spec->items->pdata[i]);
	return list;
}

static void set_part(environment *env, const char *name, const char *suffix, const char *value)
{
	g_autofree char *whole = g_strconcat(name, suffix, NULL);
	environment_set(env, whole, value);
}

static void set_bind_variables(environment *env, const char *name, const bind_spec *spec,
			       const char *type, const GString *list)
{
	const char *volume = spec->verbose ? "verbose" : "quiet";
	g_autofree char *all = g_strconcat(volume, spec->prefer ? ",prefer" : "", *type ? "," : "",
					   type, list->str, NULL);
	bool fits = list->len <= LIST_MAX_BYTES;
	set_part(env, name, "", fits ? all : NULL);
	set_part(env, name, "_LIST", fits ? list->str : NULL);
	set_part(env, name, "_TYPE", type);
	set_part(env, name, "_VERBOSE", volume);
	set_part(env, name, "_PREFER", spec->prefer ? "prefer" : NULL);
}

void binding_set_variables(const binding *self, environment *env)
{
	bool worked_out = is_worked_out(&self->cpus);
	g_autoptr(GString) cpus = worked_out ? list_masks(self) : list_items(&self->cpus);
	set_bind_variables(env, "SLURM_CPU_BIND", &self->cpus,
			   worked_out ? "mask_cpu:" : self->cpus.name, cpus);
	g_autoptr(GString) memory = list_items(&self->memory);
	if (self->memory_masks)
		set_bind_variables(env, "SLURM_MEM_BIND", &self->memory, self->memory.name, memory);
	else
		environment_unset_prefix(env, "SLURM_MEM_BIND");
}

bitset binding_gpus(const binding *self, uint32_t local_id)
{
	const Spawn *spawn = self->spawn;
	const bitset *cpus = &g_array_index(self->cpu_masks, bitset, local_id);
	const Topology *topology = spawn->topology;
	g_auto(bitset) sockets = { 0 };
	for (size_t cpu = 0; self->gpus.type == GPU_BIND_CLOSEST && cpu < topology->n_cpus; cpu++) {
		if (bitset_has(cpus, topology->cpus[cpu]))
			bitset_add(&sockets, topology->sockets[cpu]);
	}
	g_auto(bitset) near = { 0 };
	for (uint32_t i = 0; i < spawn->n_gpus; i++) {
		if (spawn->gpus[i]->has_socket && bitset_has(&sockets, spawn->gpus[i]->socket))
			bitset_add(&near, i);
	}
	return gpu_bind_choose(&self->gpus, &self->held_gpus, local_id, &near);
}

static bool binds_memory(const binding *self)
{
	return self->memory.type != BIND_DEFAULT && self->memory.type != BIND_NONE;
}

static bool pin_cpus(const bitset *cpus)
{
	cpu_set_t mask[NODE_MAX_CPUS / CPU_SETSIZE] = { 0 };
	for (int cpu = -1; (cpu = bitset_next(cpus, cpu + 1)) >= 0;)
		CPU_SET_S((size_t)cpu, sizeof(mask), mask);
	return sched_setaffinity(0, sizeof(mask), mask) == 0;
}

/* Of several preferred nodes, the kernel takes the first. */
static bool pin_memory(const bitset *nodes, bool prefer)
{
	unsigned long mask[NODE_MAX_CPUS / LONG_BITS] = { 0 };
	for (int node = -1; (node = bitset_next(nodes, node + 1)) >= 0;)
		mask[(size_t)node / LONG_BITS] |= 1UL << (size_t)node % LONG_BITS;
	return syscall(SYS_set_mempolicy, prefer ? MPOL_PREFERRED : MPOL_BIND, mask,
		       (unsigned long)NODE_MAX_CPUS) == 0;
}

bool binding_apply(const binding *self, uint32_t local_id, GError **error)
{
	if (self->spawn->is_virtual)
		return true;
	if (!pin_cpus(&g_array_index(self->cpu_masks, bitset, local_id)))
		return fail_errno(error, "cannot bind the task to its CPUs");
	if (binds_memory(self) &&
	    !pin_memory(&g_array_index(self->memory_masks, bitset, local_id), self->memory.prefer))
		return fail_errno(error, "cannot bind the task to its memory");
	return true;
}

static const char *label_of(bind_type type, const char *otherwise)
{
	static const char *const labels[] = {
		[BIND_NONE] = "NONE",          [BIND_RANK] = "RANK",
		[BIND_MAP] = "MAP ",           [BIND_MASK] = "MASK",
		[BIND_RANK_DOMAIN] = "LDRANK", [BIND_MAP_DOMAIN] = "LDMAP ",
		[BIND_MASK_DOMAIN] = "LDMASK", [BIND_LOCAL] = "LOC ",
	};
	return labels[type] ? labels[type] : otherwise;
}

static void print_line(const char *what, const char *label, const char *who, const bitset *mask)
{
	g_autofree char *digits = bind_format_mask(mask, 1);
	dprintf(STDERR_FILENO, "%s%s - %s: mask 0x%s%s\n", what, label, who, digits,
		strcmp(label, "NONE") ? " set" : "");
}

/* Unlike whoever declares virtual nodes, the user of a nest has no reason to expect that. */
static bool is_unbound_in_nest(const binding *self)
{
	bool is_asked_for = binds_memory(self) || self->cpus.verbose ||
			    (self->cpus.type != BIND_DEFAULT && self->cpus.type != BIND_NONE);
	return is_asked_for && self->spawn->topology->n_cpus > self->spawn->n_host_cpus &&
	       self->is_nested;
}

void binding_report(const binding *self, uint32_t rank, uint32_t local_id)
{
	if (local_id == 0 && is_unbound_in_nest(self))
		dprintf(STDERR_FILENO,
			"slipway: warning: tasks on %s are not bound, because the site has granted "
			"%zu "
			"CPUs there and lets its step use %zu\n",
			self->spawn->node, self->spawn->topology->n_cpus, self->spawn->n_host_cpus);
	g_autofree char *who = g_strdup_printf("%s, task %2u %2u [%d]", self->spawn->node, rank,
					       local_id, getpid());
	if (self->cpus.verbose)
		print_line("cpu-bind=", label_of(self->cpus.type, "MASK"), who,
			   &g_array_index(self->cpu_masks, bitset, local_id));
	if (self->gpus.verbose) {
		g_auto(bitset) gpus = binding_gpus(self, local_id);
		g_autofree char *list = bitset_list(&gpus);
		g_autofree char *usable = bind_format_mask(&gpus, 1);
		g_autofree char *held = bind_format_mask(&self->held_gpus, 1);
		dprintf(STDERR_FILENO,
			"gpu-bind: usable_gres=0x%s; bit_alloc=0x%s; local_inx=0; global_list=%s; "
			"local_list=%s\n",
			usable, held, list, list);
	}
	if (self->memory.verbose)
		print_line(self->memory.prefer ? "mem-bind PREFER " : "mem-bind=",
			   label_of(self->memory.type, "NONE"), who,
			   &g_array_index(self->memory_masks, bitset, local_id));
}
