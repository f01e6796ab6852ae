/* The life of a job: queued, given nodes, ready, ended, released, and perhaps queued again. */
#include "core/internal.h"
#include "core/job/array.h"

static void set_state(core *self, job *target, job_state state)
{
	g_assert(job_state_may_change(target->state, state));
	target->state = state;
	job_changed(self, target);
}

void job_add(core *self, job *target)
{
	g_hash_table_insert(self->jobs, GUINT_TO_POINTER(target->id), target);
	policy_notice(self, target);
	if (target->array)
		array_join(target);
	if (target == target->leader)
		singleton_add(self, target);
}

void job_renew_deadline(core *self, job *target)
{
	job_changed(self, target);
	job_review_timer(self, target);
	for (uint32_t i = 0;
	     target->state == JOB_RUNNING && target->allocated && i < target->node_count; i++) {
		if (!target->allocs[i].released)
			EMIT(self, EFFECT_ALLOCATE, target, .node = target->allocs[i].node);
	}
}

static void job_allocate(core *self, job *target)
{
	target->allocated = true;
	/* With no prolog to wait for, a batch script does not wait for its nodes' answers. */
	job *leader = target->leader;
	step *batch = NULL;
	if (target->owner == OWNER_SCRIPT && !self->settings.has_prolog && !target->het_size) {
		leader->ready = true;
		leader->reason = REASON_NONE;
		leader->start_us = self->now_us;
		batch = step_start_batch(self, leader);
		job_changed(self, leader);
		EMIT(self, EFFECT_JOB_READY, leader);
	} else {
		target->ready_deadline_us = self->now_us + self->settings.ready_timeout_us;
	}
	for (uint32_t i = 0; i < target->node_count; i++)
		EMIT(self, EFFECT_ALLOCATE, target, i == 0 ? batch : NULL, target->allocs[i].node);
	job_review_timer(self, target);
}

/* `end_us` may be 0. */
static void cut_limit(const core *self, job *target, int64_t end_us)
{
	int64_t left_s = MAX((end_us - self->now_us) / SECOND_US, 1);
	if (end_us && (target->run.time_limit_s <= 0 || target->run.time_limit_s > left_s))
		target->run.time_limit_s = left_s;
}

void job_begin(core *self, job *leader)
{
	bool has_prolog = self->settings.has_prolog || self->settings.has_controller_prolog;
	queue_leave(self, leader);
	leader->late_until_us = 0;
	FOR_COMPONENTS (each, leader) {
		set_state(self, each, JOB_RUNNING);
		each->reason = has_prolog ? REASON_PROLOG : REASON_NONE;
		each->start_us = self->now_us;
		cut_limit(self, each, each->spec->deadline_us);
		cut_limit(self, each, self->settings.end_us);
		g_hash_table_add(self->active, each);
	}
	singleton_add(self, leader);
	mail_job_began(self, leader, leader->array && array_task_began(self, leader));
	FOR_COMPONENTS (each, leader)
		dependency_job_moved(self, each);
	EMIT(self, EFFECT_JOB_GRANTED, leader);
	FOR_COMPONENTS (each, leader) {
		each->in_controller_prolog = self->settings.has_controller_prolog;
		if (each->in_controller_prolog)
			EMIT(self, EFFECT_RUN_PROLOG, each);
		else
			job_allocate(self, each);
	}
}

void job_run_epilog(core *self, job *target)
{
	target->in_controller_epilog = self->settings.has_controller_epilog;
	if (target->in_controller_epilog)
		EMIT(self, EFFECT_RUN_EPILOG, target);
}

static job *find_attempt(core *self, work_key key)
{
	job *found = core_find_job(self, key.job, NULL);
	return found && found->attempt == key.attempt ? found : NULL;
}

void core_controller_prolog_done(core *self, work_key key, const char *failure)
{
	job *target = find_attempt(self, key);
	if (!target || !target->in_controller_prolog)
		return;
	target->in_controller_prolog = false;
	if (target->state != JOB_RUNNING) {
		job_run_epilog(self, target);
		job_review_released(self, target);
	} else if (failure) {
		/* A job that fails here again is held, so that it does not spin. */
		g_autofree char *explanation = g_strdup_printf("PrologSlurmctld %s", failure);
		job_fail(self, target,
			 &(job_ending){ JOB_FAILED, CAUSE_LAUNCH_FAILURE, REASON_LAUNCH_FAILURE,
					explanation },
			 target->attempt > target->failed_launches);
	} else {
		job_allocate(self, target);
	}
}

void job_review_ready(core *self, job *leader)
{
	bool ready = true;
	bool waits_for_all = !leader->spec->has_wait_all_nodes || leader->spec->wait_all_nodes;
	FOR_COMPONENTS (each, leader) {
		if (each->state != JOB_RUNNING)
			continue;
		if (!each->unready) {
			each->ready_deadline_us = 0;
			job_review_timer(self, each);
		}
		ready &= waits_for_all ? !each->unready : each->allocs[0].ready;
	}
	if (!ready || leader->ready || leader->state != JOB_RUNNING)
		return;
	leader->ready = true;
	FOR_COMPONENTS (each, leader) {
		/* That no hook had to run is not worth a sync of its own. */
		if (each->reason == REASON_PROLOG) {
			each->reason = REASON_NONE;
			each->start_us = self->now_us;
			job_renew_deadline(self, each);
		}
	}
	if (leader->owner == OWNER_SCRIPT) {
		job_changed(self, leader);
		EMIT(self, EFFECT_GRANT, .step = step_start_batch(self, leader),
		     .node = leader->allocs[0].node);
	}
	EMIT(self, EFFECT_JOB_READY, leader);
}

/* An array's other tasks would meet what this one has. */
static void delay_waiting_tasks(core *self, const job_array *array, int64_t until_us)
{
	FOR_LIST (job *, each, array->pending.head) {
		if (each->begin_us > self->now_us || each->reason == REASON_DEPENDENCY_NEVER)
			continue;
		each->begin_us = until_us;
		job_changed(self, each);
		job_review_later(self, each);
	}
}

/* To its user and to the scheduler, it is the job that was waiting all along. */
static void keep_place(core *self, job *leader, const job *old)
{
	FOR_COMPONENTS (each, leader)
		each->submit_us = old->submit_us;
	leader->begin_us = MAX(old->begin_us, old->retry_us);
	leader->unblocked_us = old->unblocked_us;
	leader->client_deadline_us = old->client_deadline_us;
	leader->mail_sent = MAIL_BEGIN;
	if (leader->array && old->retry_us > self->now_us)
		delay_waiting_tasks(self, leader->array, old->retry_us);
}

void job_requeue(core *self, job *ended)
{
	job *leader = job_copy(ended, NULL);
	FOR_COMPONENTS (old, ended) {
		job *next = old == ended ? leader : job_copy(old, leader);
		old->superseded = true;
		next->id = old->id;
		next->attempt = old->attempt + 1;
		next->failed_launches = old->failed_launches + (old->cause == CAUSE_NOT_STARTED);
		next->tasks = task_set_copy(&old->tasks);
		next->is_task = old->is_task;
		next->submit_us = self->now_us;
	}
	leader->late_until_us = ended->late_until_us;
	if (ended->cause == CAUSE_NOT_STARTED)
		keep_place(self, leader, ended);
	else if (leader->hold == HOLD_USER)
		leader->hold = HOLD_REQUEUE;
	FOR_COMPONENTS (each, leader) {
		job_add(self, each);
		job_changed(self, each);
	}
	job_review_queue(self, leader);
}

/* A heterogeneous job stays in the core until its last component has ended. */
static void retire_if_done(core *self, job *leader)
{
	FOR_COMPONENTS (each, leader) {
		if (!job_state_is_final(each->state))
			return;
	}
	FOR_COMPONENTS (each, leader) {
		each->retired = true;
		core_timer_set(self, &each->timer, TIME_NEVER);
		job_changed(self, each);
		g_hash_table_steal(self->jobs, GUINT_TO_POINTER(each->id));
		g_ptr_array_add(self->ended_jobs, each);
	}
	dependency_drop(self, leader);
	singleton_remove(self, leader);
	if (leader->array)
		array_leave(self, leader);
	mail_job_ended(self, leader);
	if (leader->requeue_next) {
		job_requeue(self, leader);
		return;
	}
	FOR_COMPONENTS (each, leader)
		dependency_job_moved(self, each);
	EMIT(self, EFFECT_JOB_ENDED, leader);
}

void job_review_released(core *self, job *target)
{
	if (target->state != JOB_COMPLETING || target->unreleased || target->in_controller_prolog ||
	    target->in_controller_epilog)
		return;
	set_state(self, target, target->outcome);
	g_hash_table_remove(self->active, target);
	/* Its licences, and its part of limits, come free only now. */
	self->must_schedule = true;
	retire_if_done(self, target->leader);
}

void job_release_alloc(core *self, job_alloc *alloc)
{
	if (alloc->released)
		return;
	alloc->released = true;
	alloc->job->unreleased--;
	if (!alloc->ready)
		alloc->job->unready--;
	alloc->ready = true;
	node_give_back(self, alloc);
	/* Stored no later than the start of the job that gets it next. */
	job_changed(self, alloc->job);
	job_review_released(self, alloc->job);
}

void core_controller_epilog_done(core *self, work_key key)
{
	job *target = find_attempt(self, key);
	if (!target)
		return;
	target->in_controller_epilog = false;
	job_review_released(self, target);
}

void job_end(core *self, job *target, const job_ending *ending)
{
	if (target->state != JOB_PENDING && target->state != JOB_RUNNING)
		return;
	bool started = target->state == JOB_RUNNING;
	bool as_told = started || ending->outcome == JOB_DEADLINE;
	target->outcome = as_told ? ending->outcome : JOB_CANCELLED;
	set_state(self, target, started ? JOB_COMPLETING : target->outcome);
	job_end_suspension(self, target);
	target->cause = ending->cause;
	target->reason = ending->reason;
	text_replace(&target->explanation, ending->explanation);
	/* A node's clock may differ from ours. */
	target->end_us = ending->end_us ? MIN(ending->end_us, self->now_us) : self->now_us;
	target->end_us = MAX(target->end_us, target->start_us);
	if (target == target->leader) {
		job_review_queue(self, target);
		EMIT(self,
		     ending->cause == CAUSE_NOT_STARTED ? EFFECT_JOB_PUT_BACK : EFFECT_JOB_ENDING,
		     target);
	}
	job_review_timer(self, target);
	if (!started) {
		retire_if_done(self, target->leader);
		return;
	}
	/* Slurm does not say who cancelled a batch step. */
	for (guint i = 0; target->steps && i < target->steps->len; i++) {
		step *each = target->steps->pdata[i];
		if (each->id != STEP_BATCH && each->told == CAUSE_NONE)
			each->cancelled_by = target->cancelled_by;
	}
	for (uint32_t i = 0; i < target->node_count; i++) {
		if (!target->allocs[i].released)
			EMIT(self, EFFECT_RELEASE, target, .node = target->allocs[i].node);
	}
	if (!target->in_controller_prolog)
		job_run_epilog(self, target);
	job_review_released(self, target);
}

void job_end_whole(core *self, job *member, const job_ending *ending)
{
	FOR_COMPONENTS (each, member)
		job_end(self, each, ending);
}

bool job_has_not_begun(const job *leader)
{
	return leader->state == JOB_RUNNING && !leader->ready && !leader->may_have_begun;
}

void job_put_back(core *self, job *member, const char *explanation)
{
	member->leader->requeue_next = true;
	job_end_whole(self, member,
		      &(job_ending){ JOB_REQUEUED, CAUSE_NOT_STARTED, .explanation = explanation });
}

void job_fail(core *self, job *member, const job_ending *ending, bool hold)
{
	job *leader = member->leader;
	bool runs_script = leader->state == JOB_RUNNING && leader->owner == OWNER_SCRIPT;
	if (ending->cause == CAUSE_NODE_FAILURE && job_has_not_begun(leader)) {
		job_put_back(self, member, ending->explanation);
		return;
	}
	/* A script that has other nodes loses them now, and what it does from here on is no result.
	 */
	if (runs_script && ending->cause == CAUSE_NODE_FAILURE)
		leader->late_until_us =
			leader->node_count == 1 && !leader->het_size ? TIME_NEVER : self->now_us;
	if (runs_script && (leader->resolved.requeue || !leader->ready)) {
		leader->requeue_next = true;
		leader->hold = hold ? HOLD_ADMIN : leader->hold;
	}
	job_end_whole(self, member, ending);
}

bool job_take_late_ending(core *self, job *leader, uint32_t attempt, const job_ending *ending,
			  int wait_status)
{
	bool waits = leader->state == JOB_PENDING;
	if (!leader->late_until_us || ending->end_us > leader->late_until_us ||
	    leader->attempt != attempt + waits)
		return false;
	leader->late_until_us = 0;
	leader->requeue_next = false;
	leader->wait_status = wait_status;
	FOR_COMPONENTS (each, leader) {
		each->is_void = waits;
		each->outcome = ending->outcome;
		if (each->state != JOB_COMPLETING)
			each->state = ending->outcome;
		each->reason = ending->reason;
		text_replace(&each->explanation, ending->explanation);
		each->end_us = MAX(ending->end_us, each->start_us);
		job_changed(self, each);
	}
	if (waits) {
		job_review_queue(self, leader);
		retire_if_done(self, leader);
	}
	return waits;
}
