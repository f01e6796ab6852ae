/* Users who submit jobs of all kinds, and meddle with them. */
#include "core/job/array.h"
#include "world.h"

#define USER 1000

GPtrArray *users_jobs(const world *self)
{
	GPtrArray *jobs = g_ptr_array_new();
	for (uint32_t id = 1; id < core_next_job_id(self->controller.core); id++) {
		job *found = core_find_job(self->controller.core, id, NULL);
		if (found)
			g_ptr_array_add(jobs, found);
	}
	return jobs;
}

static job *any_job(world *self)
{
	g_autoptr(GPtrArray) jobs = users_jobs(self);
	return jobs->len ? jobs->pdata[pick(self, jobs->len)] : NULL;
}

static JobSpec *invent_spec(world *self, arena *pool)
{
	JobSpec *spec = message_new(pool, job_spec);
	Shape *needs = spec->shape = message_new(pool, shape);
	spec->name = one_in(self, 2) ? "a" : "b";
	spec->user_name = "user";
	needs->min_nodes = needs->max_nodes = one_in(self, 3) ? 2 : 0;
	needs->tasks = 2 + pick(self, 4);
	needs->gpus_per_node = one_in(self, 4);
	needs->exclusive = one_in(self, 10);
	if (one_in(self, 3))
		message_set(needs, memory_mb, 400);
	spec->time_limit_s = one_in(self, 2) ? 60 * (1 + pick(self, 10)) : 0;
	spec->begin_us = one_in(self, 10) ? self->now_us + 100 * SECOND_US : 0;
	spec->hold = one_in(self, 10);
	spec->no_kill = one_in(self, 5);
	message_set(spec, requeue, !one_in(self, 4));
	return spec;
}

static void invent_waits(world *self, JobSpec *spec, arena *pool)
{
	static const char *const kinds[] = { "after", "afterany", "afterok", "afternotok",
					     "aftercorr" };
	const job *other = one_in(self, 3) ? any_job(self) : NULL;
	if (other)
		spec->dependency = arena_adopt(
			pool, g_strdup_printf("%s:%u", kinds[pick(self, G_N_ELEMENTS(kinds))],
					      other->array ? other->array->id : other->id));
	else if (one_in(self, 10))
		spec->dependency = "singleton";
	message_set(spec, kill_on_invalid_dependency, true);
}

void users_submit(world *self)
{
	g_autoptr(arena) pool = arena_new();
	JobSpec *components[2];
	size_t count = 1 + one_in(self, 10);
	for (size_t i = 0; i < count; i++) {
		JobSpec *spec = components[i] = invent_spec(self, pool);
		if (i == 0)
			invent_waits(self, spec, pool);
		if (i == 0 && one_in(self, 3))
			spec->licenses = one_in(self, 2) ? "a" : "a:2,b";
		if (count == 1 && one_in(self, 4)) {
			spec->array = "1-4";
			spec->array_throttle = pick(self, 3);
		}
	}
	const job *made =
		core_submit(self->controller.core,
			    &(submission){ USER, USER, OWNER_SCRIPT, components, count }, NULL);
	if (made)
		g_array_append_val(self->unsynced, made->id);
}

static void start_step(world *self, job *owner)
{
	g_autoptr(arena) pool = arena_new();
	StepSpec *spec = message_new(pool, step_spec);
	spec->shape = message_new(pool, shape);
	spec->shape->tasks = 2;
	spec->exact = true;
	uint32_t id = 0;
	g_autoptr(GError) refusal = NULL;
	core_create_step(self->controller.core, &(step_request){ owner, spec }, 1, &id, &refusal);
}

void users_meddle(world *self)
{
	core *state = self->controller.core;
	node *where = core_nodes(state)->pdata[pick(self, WORLD_NODES)];
	job *target = any_job(self);
	uint32_t choice = pick(self, 12);
	if (!target)
		return;
	if (target->array && choice < 3 && task_set_has(&target->tasks, 2))
		target = core_split_array(state, target, TASK_SET_OF(2));
	if (choice == 0)
		core_cancel(state, target, one_in(self, 2), USER, NULL);
	else if (choice < 3)
		core_hold(state, target, choice == 1, false, NULL);
	else if (choice == 3 && core_check_requeue(state, target, false, NULL))
		core_requeue(state, target, one_in(self, 4));
	else if (choice == 4)
		core_drain(state, where, one_in(self, 3) ? "a test" : NULL, USER);
	else if (choice == 5 && target->steps && target->steps->len)
		core_end_step(state, target->steps->pdata[target->steps->len - 1], CAUSE_CANCEL,
			      USER);
	else if (choice == 6 && self->shares_cpus)
		core_suspend(state, target, !target->suspended_since_us, NULL);
	else if (choice == 7 && one_in(self, 4))
		core_take_down(state, where, "a test", USER);
	else
		start_step(self, target);
}

void users_give_way(world *self)
{
	core *state = self->controller.core;
	g_autoptr(GPtrArray) jobs = users_jobs(self);
	FOR_POINTERS (job *, each, jobs) {
		if (each->leader->hold)
			core_hold(state, each, false, false, NULL);
		if (each->suspended_since_us)
			core_suspend(state, each, false, NULL);
	}
	for (guint i = 0; i < WORLD_NODES; i++) {
		node *each = core_nodes(state)->pdata[i];
		if (each->drain)
			core_drain(state, each, NULL, USER);
	}
}
