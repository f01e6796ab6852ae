#include "core/restore.h"

#include "core/internal.h"
#include "core/job/array.h"

void core_restore_node(core *self, node *target, const node_size *size, const char *epoch,
		       const char *drain_reason, int64_t reason_us, uint32_t reason_uid)
{
	node_size merged = target->size;
	if (!merged.cpus) {
		merged.cpus = size->cpus;
		merged.sockets = size->sockets;
		merged.threads_per_core = size->threads_per_core;
	}
	if (!merged.memory_mb)
		merged.memory_mb = size->memory_mb;
	if (!merged.gpus) {
		merged.gpus = size->gpus;
		merged.gpu_traits = size->gpu_traits;
	}
	node_resize(self, target, &merged);
	target->epoch = g_strdup(epoch);
	target->drain = drain_reason != NULL;
	target->reason = g_strdup(drain_reason);
	target->reason_us = reason_us;
	target->reason_uid = reason_uid;
}

job *core_restore_job(core *self, uint32_t id, job *leader, const job_request *request,
		      uint32_t share_count)
{
	job *made = job_new(leader, request);
	made->id = id;
	made->requeue = request->requeue;
	if (!job_resolve(self, made, request, NULL))
		made->partition = NULL;
	made->shares = g_new0(job_share, share_count);
	made->share_count = share_count;
	made->kill_on_invalid_dep = request->has_kill_on_invalid_dep
					    ? request->kill_on_invalid_dep
					    : self->settings.kill_on_invalid_dep;
	return made;
}

void core_restore_array(core *self, job_array *array)
{
	array_add(self, array);
}

void core_restore_add(core *self, job *made)
{
	/* The record has the later of this and the begin time. */
	made->unblocked_us = MIN(made->unblocked_us, self->now_us);
	job_add(self, made);
	if (made->dependency)
		dependency_watch(self, made);
}

void core_restore_discard(job *made)
{
	job_free(made);
}

void core_revive(core *self, job *leader)
{
	if (leader->array)
		array_revive(self, leader);
	FOR_COMPONENTS (each, leader) {
		each->submit_us = self->now_us;
		job_changed(self, each);
	}
	job_review_queue(self, leader);
}

void core_restore_share(core *self, job *owner, uint32_t index, const char *node_name,
			const job_share *stored)
{
	job_share *share = &owner->shares[index];
	*share = *stored;
	share->job = owner;
	share->lent = owner->suspended_since_us != 0;
	share->node = core_find_node(self, node_name);
	if (!share->node) {
		share->node = node_new(node_name, &(node_size){ 0 }, NULL);
		share->lost = true;
		g_ptr_array_add(self->former_nodes, share->node);
	}
	/* Which nodes were ready is not stored: they are asked again. */
	share->released |= share->lost || job_state_is_final(owner->state);
	share->ready = share->released || owner->leader->ready;
	owner->unready += !share->ready;
	owner->unreleased += !share->released;
	if (!share->released)
		node_take(self, share);
}

step *core_restore_step(core *self, job *owner, uint32_t id, GBytes *details, uint32_t share_count)
{
	return step_new(owner, id, details, share_count);
}

static job_share *find_share(const core *self, job *owner, const char *node_name)
{
	const node *where = core_find_node(self, node_name);
	job_share *share =
		where ? node_find_share(where, (work_key){ owner->id, owner->attempt }) : NULL;
	for (uint32_t i = 0; !share && i < owner->share_count; i++) {
		if (g_str_equal(owner->shares[i].node->name, node_name))
			share = &owner->shares[i];
	}
	return share;
}

bool core_restore_step_share(core *self, step *owner, uint32_t index, const char *node_name,
			     resources *held, uint32_t tasks, bool own_gpus)
{
	step_share *share = &owner->shares[index];
	share->held = *held;
	share->tasks = tasks;
	share->own_gpus = own_gpus;
	share->of = find_share(self, owner->job, node_name);
	if (share->of)
		step_occupy(share);
	return share->of != NULL;
}

static bool lost_too_much(const job *target)
{
	bool lost_script = target->owner == OWNER_SCRIPT && target->leader->shares[0].lost;
	return !target->unreleased || lost_script ||
	       (!target->no_kill && target->unreleased < target->share_count);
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
	for (uint32_t i = 0; i < target->share_count; i++) {
		job_share *share = &target->shares[i];
		if (share->released)
			step_abandon(self, share,
				     share->lost ? CAUSE_NODE_FAILURE : CAUSE_JOB_ENDED);
	}
	job_review_timer(self, target);
	job_review_released(self, target);
}

void core_restore_done(core *self)
{
	g_autoptr(GList) jobs = g_hash_table_get_values(self->jobs);
	for (GList *place = jobs; place; place = place->next) {
		job *each = place->data;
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
