#include "core/restore.h"

#include "core/internal.h"
#include "core/job/array.h"
#include "core/resource/gpus.h"

void core_restore_node(core *self, const NodeRecord *record)
{
	node *target = core_find_node(self, record->name);
	if (!target)
		return;
	node_size stored = { record->cpus, record->sockets, record->threads_per_core,
			     .memory_mb = record->memory_mb };
	gpus_set(&stored, record->gres);
	node_size merged = node_size_merge(&target->size, &stored);
	node_resize(self, target, &merged);
	target->epoch = g_strdup(record->epoch);
	target->machine = g_strdup(record->machine);
	target->steps_dir = g_strdup(record->steps_dir);
	target->drain = record->drain && record->reason;
	target->taken_down = record->down;
	target->reason = g_strdup(target->drain ? record->reason : NULL);
	target->reason_us = record->reason_us;
	target->reason_uid = record->reason_uid;
}

/* A record of format 2 has a priority of 0 instead, and its reason says whose hold that is. */
static job_hold hold_of(const JobRecord *record)
{
	const JobPrivate *internal = record->internal;
	if (internal->has_hold)
		return MIN(internal->hold, HOLD_ADMIN);
	if (record->priority && !internal->hold_next)
		return HOLD_NONE;
	if (record->reason == REASON_HELD_ADMIN || internal->hold_next_by_admin)
		return HOLD_ADMIN;
	return record->reason == REASON_HELD_REQUEUED ? HOLD_REQUEUE : HOLD_USER;
}

static void restore_progress(job *made, const JobRecord *record)
{
	const JobPrivate *internal = record->internal;
	made->id = record->id;
	made->attempt = record->attempt;
	made->failed_launches = record->failed_launches;
	made->late_until_us = internal->late_until_us;
	made->uid = record->uid;
	made->gid = record->gid;
	made->owner = internal->owner;
	made->state = record->state == JOB_SUSPENDED ? JOB_RUNNING : record->state;
	made->suspended_since_us = record->suspended_since_us;
	made->suspended_us = record->suspended_us;
	made->unblocked_us = record->eligible_us;
	made->singleton = internal->singleton;
	made->mail_sent = internal->mail_sent;
	made->outcome = record->outcome;
	made->reason = record->reason;
	made->explanation = g_strdup(record->explanation);
	made->submit_us = record->submit_us;
	made->start_us = record->start_us;
	made->end_us = record->end_us;
	made->cause = internal->end_cause;
	made->cancelled_by = record->has_cancelled_by ? record->cancelled_by : NO_USER;
	made->wait_status = record->wait_status;
	made->derived_wait_status = record->derived_wait_status;
	made->warned = internal->warned;
	made->hold = hold_of(record);
	/* The nodes' answers to a job whose step was granted ahead are not stored. */
	made->ready = internal->ready || internal->next_step > 0;
	made->requeue_next = internal->requeue_next;
	made->next_step = internal->next_step;
}

job *core_restore_job(core *self, const JobRecord *record, job *leader)
{
	const JobPrivate *internal = record->internal;
	JobSpec asked = *record->spec;
	if (internal->account)
		asked.account = *internal->account ? internal->account : NULL;
	if (internal->qos)
		asked.qos = *internal->qos ? internal->qos : NULL;
	job *made = job_new(leader, &asked, internal);
	job_resolve(self, made, record);
	restore_progress(made, record);
	made->node_count = (uint32_t)record->n_allocs;
	made->allocs = g_new0(job_alloc, made->node_count);
	if (made->node_count)
		made->run = (job_run){ g_intern_string(record->partition), record->time_limit_s };
	return made;
}

void core_restore_array(core *self, job_array *array)
{
	array_add(self, array);
}

static resources held_by(const NodeAlloc *alloc)
{
	resources held = { .memory_mb = alloc->memory_mb };
	if (bitset_count(message_bitset(alloc, gpus)))
		bitset_add_all(&held.gpus, message_bitset(alloc, gpus));
	bitset_parse(&held.cpus, alloc->cpus, NODE_MAX_CPUS);
	return held;
}

static void restore_alloc(core *self, job *owner, job_alloc *alloc, const NodeAlloc *stored,
			  bool released)
{
	*alloc = (job_alloc){ owner, .held = held_by(stored), .tasks = stored->tasks };
	alloc->lent = owner->suspended_since_us != 0;
	/* A node that has left the cluster is made up, and counts as failed. */
	node *known = core_find_node(self, stored->node);
	alloc->node = known ? node_ref(known) : node_new(stored->node);
	alloc->lost = stored->lost || !known;
	/* Which nodes were ready is not stored: they are asked again. */
	alloc->released = released || alloc->lost || job_state_is_final(owner->state);
	alloc->ready = alloc->released || owner->leader->ready;
	owner->unready += !alloc->ready;
	owner->unreleased += !alloc->released;
	if (!alloc->released)
		node_take(self, alloc);
}

static job_alloc *find_alloc(const core *self, job *owner, const char *node_name)
{
	const node *where = core_find_node(self, node_name);
	job_alloc *alloc =
		where ? node_find_alloc(where, (work_key){ owner->id, owner->attempt }) : NULL;
	for (uint32_t i = 0; !alloc && i < owner->node_count; i++) {
		if (g_str_equal(owner->allocs[i].node->name, node_name))
			alloc = &owner->allocs[i];
	}
	return alloc;
}

/* Fails if its job lacks one of its nodes. */
static bool restore_step(core *self, job *owner, const StepRecord *record)
{
	StepSpec spec = { MESSAGE_OF(step_spec),      .name = record->name,
			  .shape = record->shape,     .time_limit_s = record->time_limit_s,
			  .overlap = record->overlap, .no_kill = record->no_kill };
	step *made = step_new(owner, record->id, &spec, (uint32_t)record->n_allocs);
	made->request_id = g_strdup(record->request_id);
	made->group = record->has_group ? record->group : record->id;
	made->start_us = record->start_us;
	made->suspended_us = record->suspended_us;
	made->told = record->end_cause;
	made->cancelled_by = record->has_cancelled_by ? record->cancelled_by : NO_USER;
	if (record->ports)
		bitset_parse(&made->ports, record->ports, UINT16_MAX + 1);
	Shape asked = shape_normalize(record->shape);
	FOR_REPEATED (const NodeAlloc *, stored, record, allocs) {
		step_alloc *alloc = &made->allocs[stored_at];
		*alloc = (step_alloc){ made, find_alloc(self, owner, stored->node), held_by(stored),
				       .own_gpus = gpus_are_asked(&asked), .tasks = stored->tasks };
		if (!alloc->of)
			return false;
		step_occupy(alloc);
	}
	return true;
}

bool core_restore_add(core *self, job *made, const JobRecord *record)
{
	/* The record has the later of this and the begin time. */
	made->unblocked_us = MIN(made->unblocked_us, self->now_us);
	job_add(self, made);
	if (made->dependency)
		dependency_watch(self, made);
	const JobPrivate *internal = record->internal;
	for (uint32_t i = 0, seen = 0; i < record->n_allocs; i++) {
		bool released = seen < internal->n_released && internal->released[seen] == i;
		seen += released;
		restore_alloc(self, made, &made->allocs[i], record->allocs[i], released);
	}
	FOR_REPEATED (const StepRecord *, each, record, steps) {
		if (!restore_step(self, made, each))
			return false;
	}
	return true;
}

static bool lost_too_much(const job *target)
{
	bool lost_script = target->owner == OWNER_SCRIPT && target->leader->allocs[0].lost;
	return !target->unreleased || lost_script ||
	       (!target->spec->no_kill && target->unreleased < target->node_count);
}

static void resume_started(core *self, job *target)
{
	target->allocated = true;
	target->may_have_begun = target->owner != OWNER_SCRIPT && target->reason != REASON_PROLOG;
	if (target->state == JOB_COMPLETING) {
		job_run_epilog(self, target);
	} else if (lost_too_much(target)) {
		job_fail(self, target,
			 &(job_ending){ JOB_NODE_FAIL, CAUSE_NODE_FAILURE, REASON_NODE_DOWN,
					"one of its nodes is no longer in the cluster" },
			 false);
	} else if (!target->leader->ready) {
		target->in_controller_prolog = self->settings.has_controller_prolog;
		target->allocated = !target->in_controller_prolog;
		if (target->in_controller_prolog)
			EMIT(self, EFFECT_RUN_PROLOG, target);
		else
			target->ready_deadline_us = self->now_us + self->settings.node_timeout_us +
						    self->settings.ready_timeout_us;
	}
	for (uint32_t i = 0; i < target->node_count; i++) {
		job_alloc *alloc = &target->allocs[i];
		if (alloc->released)
			step_abandon(self, alloc,
				     alloc->lost ? CAUSE_NODE_FAILURE : CAUSE_JOB_ENDED);
	}
	job_review_timer(self, target);
	job_review_released(self, target);
}

void core_restore_done(core *self)
{
	g_autoptr(GList) jobs = g_hash_table_get_values(self->jobs);
	FOR_LIST (job *, each, jobs) {
		if (each->state == JOB_RUNNING || each->state == JOB_COMPLETING)
			g_hash_table_add(self->active, each);
		if (each != each->leader)
			continue;
		if (each->owner == OWNER_STEP || each->owner == OWNER_CLIENT)
			each->client_deadline_us = self->now_us + self->settings.client_grace_us;
		job_review_queue(self, each);
		job_review_later(self, each);
	}
	for (GList *place = jobs; place; place = place->next) {
		if (g_hash_table_contains(self->active, place->data))
			resume_started(self, place->data);
	}
}
