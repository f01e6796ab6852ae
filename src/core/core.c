/* The core as a whole: its tables, its timers, and what a turn leaves for the driver. */
#include "core/internal.h"
#include "core/job/array.h"
#include "core/job/patch.h"
#include "core/sched/policy_state.h"

static void clear_late_result(void *data)
{
	g_free(((late_result *)data)->explanation);
}

static void clear_patch(void *data)
{
	g_free(((patch *)data)->text);
}

core *core_new(const core_settings *settings, int64_t now_us)
{
	core *self = NEW(core, .settings = *settings, .now_us = now_us,
			 .nodes = g_ptr_array_new_with_free_func((GDestroyNotify)node_unref),
			 .ended_nodes = g_ptr_array_new_with_free_func((GDestroyNotify)node_unref),
			 .nodes_by_name = g_hash_table_new(g_str_hash, g_str_equal),
			 .node_filters = g_hash_table_new(g_str_hash, g_str_equal),
			 .partitions = g_ptr_array_new(),
			 .partitions_by_name = g_hash_table_new_full(
				 g_str_hash, g_str_equal, NULL, (GDestroyNotify)partition_free),
			 .jobs = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)job_free),
			 .active = g_hash_table_new(NULL, NULL));
	self->policy = policy_new(self);
	self->arrays = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)array_free);
	self->conditions = g_tree_new(dependency_compare);
	self->jobs_by_name = g_tree_new(singleton_compare);
	self->reviews = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	self->timers = g_sequence_new(NULL);
	self->effects = g_array_new(FALSE, FALSE, sizeof(effect));
	self->patches = array_with_clear(sizeof(patch), clear_patch);
	self->late_results = array_with_clear(sizeof(late_result), clear_late_result);
	self->ended_jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_free);
	self->ended_steps = g_ptr_array_new_with_free_func((GDestroyNotify)step_free);
	self->ended_arrays = g_ptr_array_new_with_free_func((GDestroyNotify)array_free);
	return self;
}

void core_free(core *self)
{
	if (!self)
		return;
	policy_free(self->policy);
	g_queue_clear(&self->changed_jobs);
	g_queue_clear(&self->changed_steps);
	g_queue_clear(&self->changed_nodes);
	g_queue_clear(&self->changed_arrays);
	g_ptr_array_unref(self->ended_arrays);
	g_hash_table_unref(self->arrays);
	g_tree_destroy(self->conditions);
	g_tree_destroy(self->jobs_by_name);
	g_array_unref(self->reviews);
	g_ptr_array_unref(self->ended_steps);
	g_ptr_array_unref(self->ended_jobs);
	g_array_unref(self->late_results);
	g_array_unref(self->patches);
	g_array_unref(self->effects);
	g_sequence_free(self->timers);
	g_hash_table_unref(self->active);
	g_hash_table_unref(self->jobs);
	g_hash_table_unref(self->node_filters);
	g_ptr_array_unref(self->partitions);
	g_hash_table_unref(self->partitions_by_name);
	bitset_clear(&self->vacant);
	bitset_clear(&self->unusable);
	cluster_state_clear(&self->capacity);
	cluster_state_clear(&self->available);
	g_hash_table_unref(self->nodes_by_name);
	g_ptr_array_unref(self->ended_nodes);
	g_ptr_array_unref(self->nodes);
	g_free(self);
}

void core_configure(core *self, const core_settings *settings)
{
	core_settings former = self->settings;
	self->settings = *settings;
	self->settings.next_job_id = MAX(settings->next_job_id, former.next_job_id);
	int64_t longer_us = settings->node_timeout_us - former.node_timeout_us;
	for (guint i = 0; longer_us && i < self->nodes->len; i++) {
		core_timer *timeout = &((node *)self->nodes->pdata[i])->timeout;
		if (timeout->place)
			core_timer_set(self, timeout, timeout->when_us + longer_us);
	}
	if (!settings->kill_on_invalid_dep || former.kill_on_invalid_dep)
		return;
	FOR_VALUES (job *, each, self->jobs) {
		if (each->reason == REASON_DEPENDENCY_NEVER)
			job_review_later(self, each->leader);
	}
}

void core_set_time(core *self, int64_t now_us)
{
	self->now_us = now_us;
}

static int by_time(const void *a, const void *b, void *unused)
{
	int64_t left = ((const core_timer *)a)->when_us;
	int64_t right = ((const core_timer *)b)->when_us;
	return (left > right) - (left < right);
}

void core_timer_set(core *self, core_timer *timer, int64_t when_us)
{
	g_clear_pointer(&timer->place, g_sequence_remove);
	timer->when_us = when_us;
	if (when_us != TIME_NEVER)
		timer->place = g_sequence_insert_sorted(self->timers, timer, by_time, NULL);
}

static core_timer *first_timer(const core *self)
{
	GSequenceIter *first = g_sequence_get_begin_iter(self->timers);
	return g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
}

int64_t core_next_timer_us(const core *self)
{
	const core_timer *first = first_timer(self);
	return first ? first->when_us : TIME_NEVER;
}

static void review_and_schedule(core *self)
{
	do {
		job_run_reviews(self);
		if (self->must_schedule)
			schedule_run(self);
	} while (self->reviews->len);
}

void core_advance(core *self)
{
	bool sweeps = false;
	for (core_timer *due = NULL; (due = first_timer(self)) && due->when_us <= self->now_us;) {
		core_timer_set(self, due, TIME_NEVER);
		if (due->job)
			job_timer_fired(self, due->job);
		else if (due->node)
			node_give_up(self, due->node, "its agent was gone for too long");
		else
			sweeps = true;
	}
	review_and_schedule(self);
	if (sweeps) {
		schedule_sweep(self);
		review_and_schedule(self);
	}
}

void core_pause(core *self, bool paused)
{
	self->paused = paused;
	self->must_schedule = true;
}

void core_emit(core *self, const effect *what)
{
	effect filled = *what;
	if (filled.step)
		filled.job = filled.step->job;
	if (filled.job)
		filled.key = (work_key){ filled.job->id, filled.job->attempt,
					 filled.step ? filled.step->id : 0 };
	g_array_append_val(self->effects, filled);
}

/* An order is dropped if its node has left the cluster, or if it would start work for a job that
 * has ended in the very turn in which it was given nodes. */
bool core_next_effect(core *self, effect *next)
{
	while (self->effects_taken < self->effects->len) {
		*next = g_array_index(self->effects, effect, self->effects_taken++);
		if (!next->node || next->kind > EFFECT_DISCONNECT)
			return true;
		next->alloc = next->job ? node_find_alloc(next->node, next->key) : NULL;
		bool starts = next->kind == EFFECT_ALLOCATE || next->kind == EFFECT_GRANT;
		if (core_find_node(self, next->node->name) == next->node &&
		    (!starts || (next->alloc && next->job->state == JOB_RUNNING)))
			return true;
	}
	return false;
}

static void note_change(GQueue *changes, void *record, bool *changed)
{
	if (!*changed)
		g_queue_push_tail(changes, record);
	*changed = true;
}

void job_changed(core *self, job *target)
{
	policy_notice(self, target);
	target->revision = ++self->revision;
	note_change(&self->changed_jobs, target, &target->changed);
}

void step_changed(core *self, step *target)
{
	note_change(&self->changed_steps, target, &target->changed);
}

void node_changed(core *self, node *target)
{
	note_change(&self->changed_nodes, target, &target->changed);
}

size_t core_count_changed_jobs(const core *self)
{
	return self->changed_jobs.length;
}

uint64_t core_revision(const core *self)
{
	return self->revision;
}

job *core_next_changed_job(core *self)
{
	job *next = g_queue_pop_head(&self->changed_jobs);
	if (next)
		next->changed = false;
	return next;
}

step *core_next_changed_step(core *self)
{
	step *next = g_queue_pop_head(&self->changed_steps);
	if (next)
		next->changed = false;
	return next;
}

node *core_next_changed_node(core *self)
{
	node *next = g_queue_pop_head(&self->changed_nodes);
	if (next)
		next->changed = false;
	return next;
}

const GArray *core_late_results(const core *self)
{
	return self->late_results;
}

void core_settle(core *self)
{
	g_assert(self->effects_taken == self->effects->len);
	g_assert(!self->changed_jobs.length && !self->changed_steps.length);
	policy_catch_up(self);
	g_array_set_size(self->effects, 0);
	self->effects_taken = 0;
	g_array_set_size(self->late_results, 0);
	g_array_set_size(self->patches, 0);
	g_ptr_array_set_size(self->ended_steps, 0);
	g_ptr_array_set_size(self->ended_jobs, 0);
	while (core_next_changed_array(self))
		continue;
	g_ptr_array_set_size(self->ended_arrays, 0);
	g_ptr_array_set_size(self->ended_nodes, 0);
}

job *core_find_job(const core *self, uint32_t id, GError **error)
{
	job *found = g_hash_table_lookup(self->jobs, GUINT_TO_POINTER(id));
	if (!found && id > 0 && id < self->settings.next_job_id)
		fail(error, ERROR_JOB_DONE, "job %u has ended", id);
	else if (!found)
		fail(error, ERROR_JOB_ID, "there has never been a job %u", id);
	return found;
}

job *core_find_component(job *member, uint32_t offset, GError **error)
{
	FOR_COMPONENTS (each, member) {
		if (each->het_offset == offset)
			return each;
	}
	return fail_null(error, ERROR_JOB_ID, "job %u has no component %u", member->leader->id,
			 offset);
}

uint32_t core_next_job_id(const core *self)
{
	return self->settings.next_job_id;
}

GHashTable *core_jobs(const core *self)
{
	return self->jobs;
}

GHashTable *core_active_jobs(const core *self)
{
	return self->active;
}

static bool may_start_work(const core_timer *timer)
{
	/* A node that has been here may come back. */
	if (!timer->job)
		return timer->node && timer->node->epoch;
	const job *leader = timer->job->leader;
	return leader->state == JOB_PENDING && !leader->hold &&
	       (leader->reason == REASON_BEGIN_TIME || leader->reason == REASON_DEPENDENCY);
}

bool core_is_idle(const core *self)
{
	if (g_hash_table_size(self->active) || self->must_schedule || self->sweep.timer.place)
		return false;
	for (int at = -1;
	     self->policy->queue.length && (at = bitset_next(&self->unusable, at + 1)) >= 0;) {
		const node *each = self->nodes->pdata[at];
		if (each->fault && !each->drain)
			return false;
	}
	for (GSequenceIter *place = g_sequence_get_begin_iter(self->timers);
	     !g_sequence_iter_is_end(place); place = g_sequence_iter_next(place)) {
		const core_timer *timer = g_sequence_get(place);
		if (self->settings.end_us && timer->when_us >= self->settings.end_us)
			break;
		if (may_start_work(timer))
			return false;
	}
	return true;
}
