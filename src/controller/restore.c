/* What a restart does, and a reconfigure too. A new core gets the config's nodes and partitions,
 * and then the store's drains, accounts and unfinished jobs; core/restore.c takes them in. Running
 * jobs are restored as running. What has become of them is learnt as each agent registers
 * (agents.c), and the core then repeats the orders that still stand. */
#include <unistd.h>

#include "base/clock.h"
#include "base/limits.h"
#include "controller/records.h"
#include "controller/restore.h"
#include "controller/scheduling.h"
#include "core/job/array.h"
#include "core/job/dependency.h"
#include "core/resource/gpus.h"
#include "core/restore.h"
#include "store/patches.h"

/* How long past its prolog's limit a node may take to answer. */
#define READY_MARGIN_S 5

void restore_partition(core *state, const partition_config *declared)
{
	partition *added = core_add_partition(state, declared->name, declared->is_default);
	added->up = declared->up;
	added->closed = declared->closed;
	added->min_nodes = declared->min_nodes;
	added->max_nodes = declared->max_nodes;
	added->max_time_s = declared->max_time_s;
	added->default_time_s = declared->default_time_s;
	bitset_clear(&added->nodes);
	for (guint k = 0; k < declared->nodes->len; k++)
		bitset_add(&added->nodes, g_array_index(declared->nodes, uint32_t, k));
}

static core *configured_core(const config *settings, uint32_t last_job_id, int64_t now_us)
{
	/* Between allocations no node is coming back, so what ran there is settled at once. */
	bool is_idle_nest = settings->network.nested == NESTED_IDLE;
	core_settings chosen = {
		.next_job_id = MAX(settings->first_job_id, last_job_id + 1),
		.max_jobs = settings->max_job_count,
		.default_memory_per_cpu_mb = settings->default_memory_per_cpu_mb,
		.default_memory_per_node_mb = settings->default_memory_per_node_mb,
		.max_array_tasks = settings->max_array_size,
		.requeue = settings->job_requeue,
		.kill_on_invalid_dep = settings->kill_invalid_depend,
		.has_prolog = config_may_have_prolog(settings),
		.has_controller_prolog = settings->controller_prolog != NULL,
		.has_controller_epilog = settings->controller_epilog != NULL,
		.ready_timeout_us =
			((int64_t)settings->hook_timeout_s + READY_MARGIN_S) * SECOND_US,
		.node_timeout_us = is_idle_nest ? 0 : settings->node_timeout_s * SECOND_US,
		.client_grace_us = settings->client_grace_s * SECOND_US,
		.is_nested = settings->network.nested != NESTED_NO,
		.keeps_unsatisfiable = settings->network.nested == NESTED_AGAIN || is_idle_nest,
		.end_us = settings->network.nested_until_s * SECOND_US,
		.first_port = settings->first_port,
		.last_port = settings->last_port,
	};
	core *state = core_new(&chosen, now_us);
	for (guint i = 0; i < settings->nodes->len; i++) {
		const node_config *each = settings->nodes->pdata[i];
		node_size size = shapes_declared(each);
		core_add_node(state, each->name, &size, each->features);
	}
	for (guint i = 0; i < settings->partitions->len; i++)
		restore_partition(state, settings->partitions->pdata[i]);
	scheduling_configure(state, settings);
	return state;
}

static bool load_nodes(core *state, store *source, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GPtrArray) records = store_read_nodes(source, pool, error);
	for (guint i = 0; records && i < records->len; i++) {
		const NodeRecord *record = records->pdata[i];
		node *target = core_find_node(state, record->name);
		node_size size = { record->cpus, record->sockets, record->threads_per_core,
				   .memory_mb = record->memory_mb };
		gpus_set(&size, record->gres, NULL);
		if (!target)
			continue;
		core_restore_node(state, target, &size, record->epoch,
				  record->drain ? record->reason : NULL, record->reason_us,
				  record->reason_uid);
		target->taken_down = record->down;
		target->machine = g_strdup(record->machine);
		target->steps_dir = g_strdup(record->steps_dir);
	}
	return records != NULL;
}

static bool load_step(core *state, job *owner, const StepRecord *record)
{
	step *made = core_restore_step(owner, record);
	for (uint32_t i = 0; i < record->n_shares; i++) {
		const Share *share = record->shares[i];
		resources held = shapes_held(share);
		if (!core_restore_step_share(state, made, i, share->node, &held, share->tasks))
			return false;
	}
	return true;
}

static bool load_tasks(const core *state, job *made, const ArrayPart *part)
{
	made->array = core_find_array(state, part->job);
	made->is_task = part->has_task;
	if (part->has_task)
		task_set_append(&made->tasks, part->task);
	return part->has_task || (part->tasks && task_set_parse(&made->tasks, part->tasks, NULL));
}

job *restore_ended_job(core *state, JobRecord *const *components)
{
	job *leader = NULL;
	for (uint32_t i = 0; i < MAX(components[0]->het_size, 1); i++) {
		job *each = core_restore_job(state, components[i], leader);
		leader = each->leader;
		each->retired = true;
		if (components[i]->array)
			load_tasks(state, each, components[i]->array);
	}
	return leader;
}

static job *restore_job(core *state, const JobRecord *record)
{
	job *leader = record->het_offset ? core_find_job(state, record->het_leader, NULL) : NULL;
	if (record->state >= JOB_STATE_COUNT || (record->het_offset && !leader))
		return NULL;
	job *made = core_restore_job(state, record, leader);
	if (record->dependency && !leader)
		made->dependency = store_unpack_dependency(record);
	bool whole = (!record->array || (load_tasks(state, made, record->array) && made->array)) &&
		     (!record->dependency || leader || made->dependency);
	if (!whole) {
		job_free_components(made);
		return NULL;
	}
	core_restore_add(state, made);
	const JobPrivate *internal = record->internal;
	for (uint32_t i = 0, seen = 0; i < record->n_shares; i++) {
		const Share *share = record->shares[i];
		bool released = seen < internal->n_released && internal->released[seen] == i;
		seen += released;
		core_restore_share(state, made, i, share->node,
				   &(job_share){ .held = shapes_held(share),
						 .tasks = share->tasks,
						 .released = released,
						 .lost = share->lost });
	}
	for (size_t i = 0; i < record->n_steps; i++) {
		if (!load_step(state, made, record->steps[i]))
			return NULL;
	}
	return made;
}

/* A record that is missing or damaged shows when its job is loaded. */
static bool load_array(core *state, store *source, uint32_t id, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GError) why = NULL;
	const ArrayRecord *record = store_read_array(source, id, pool, &why);
	job_array *array = record ? records_read_array(record) : NULL;
	if (array)
		core_restore_array(state, array);
	return !why || fail(error, ERROR_STORE, "%s", why->message);
}

static bool load_jobs(core *state, store *source, GError **error)
{
	g_autoptr(GArray) rows = store_find_live_jobs(source, error);
	for (guint i = 0; rows && i < rows->len; i++) {
		g_autoptr(arena) pool = arena_new();
		const JobRecord *record = store_read_job(source, g_array_index(rows, int64_t, i),
							 STEPS_LIVE, pool, error);
		if (!record)
			return false;
		if (record->array && !core_find_array(state, record->array->job) &&
		    !load_array(state, source, record->array->job, error))
			return false;
		if (!restore_job(state, record))
			return fail(error, ERROR_STORE, "the stored record of job %u is damaged",
				    record->id);
	}
	return rows != NULL;
}

static void drain_as_declared(core *state, const config *settings)
{
	for (guint i = 0; i < settings->nodes->len; i++) {
		const char *reason = ((const node_config *)settings->nodes->pdata[i])->drain_reason;
		node *target = core_nodes(state)->pdata[i];
		if (reason && !target->drain)
			core_drain(state, target, reason, getuid());
	}
}

core *restore_core(const controller *self, GError **error)
{
	return restore_core_at(self, clock_now_us(), error);
}

core *restore_core_at(const controller *self, int64_t now_us, GError **error)
{
	uint32_t last_job_id = 0;
	if (!store_read_last_job_id(self->store, &last_job_id, error))
		return NULL;
	g_autoptr(core) state = configured_core(self->config, last_job_id, now_us);
	if (!load_nodes(state, self->store, error) || !scheduling_load(state, self->store, error) ||
	    !load_jobs(state, self->store, error))
		return NULL;
	drain_as_declared(state, self->config);
	core_restore_done(state);
	core_pause(state, self->paused);
	return g_steal_pointer(&state);
}
