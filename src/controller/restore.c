/* What a restart does. A new core gets the nodes and partitions of the config and its changes,
 * and then the store's drains, accounts and unfinished jobs; core/restore.c takes them in. Running
 * jobs are restored as running. What has become of them is learnt as each agent registers
 * (agents.c), and the core then repeats the orders that still stand. */
#include "core/restore.h"
#include "controller/internal.h"
#include "controller/records.h"
#include "core/job/array.h"
#include "core/job/dependency.h"
#include "store/patches.h"

static bool load_nodes(core *state, store *source, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GPtrArray) records = store_read_nodes(source, pool, error);
	for (guint i = 0; records && i < records->len; i++)
		core_restore_node(state, records->pdata[i]);
	return records != NULL;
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

static bool restore_job(core *state, const JobRecord *record)
{
	job *leader = record->het_offset ? core_find_job(state, record->het_leader, NULL) : NULL;
	if (record->state >= JOB_STATE_COUNT || (record->het_offset && !leader))
		return false;
	job *made = core_restore_job(state, record, leader);
	if (record->dependency && !leader)
		made->dependency = store_unpack_dependency(record);
	bool whole = (!record->array || (load_tasks(state, made, record->array) && made->array)) &&
		     (!record->dependency || leader || made->dependency);
	if (!whole)
		job_free_components(made);
	return whole && core_restore_add(state, made, record);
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

core *restore_core(const controller *self, GError **error)
{
	return restore_core_at(self, clock_now_us(), error);
}

core *restore_core_at(const controller *self, int64_t now_us, GError **error)
{
	uint32_t last_job_id = 0;
	if (!store_read_last_job_id(self->store, &last_job_id, error))
		return NULL;
	g_autoptr(core) state =
		core_new(&(core_settings){ .next_job_id = last_job_id + 1 }, now_us);
	configure_core(state, NULL, self->config);
	if (!load_nodes(state, self->store, error) || !scheduling_load(state, self->store, error) ||
	    !load_jobs(state, self->store, error))
		return NULL;
	configure_drains(state, self->config);
	core_restore_done(state);
	core_pause(state, self->paused);
	return g_steal_pointer(&state);
}
