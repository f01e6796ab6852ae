/* Nodes: what is taken of them, and their coming and going.
 *
 * A node whose agent is gone takes no new work, but its jobs go on, since shepherds need no agent.
 * They are given up only after the node timeout, or when the node comes back with a new epoch. */

#include "core/select/placement.h"

node *node_new(const char *name)
{
	node *made = g_rc_box_new0(node);
	made->name = g_strdup(name);
	made->features = g_new0(char *, 1);
	made->size.sockets = made->size.threads_per_core = 1;
	made->allocs = g_ptr_array_new();
	made->stale = g_array_new(FALSE, FALSE, sizeof(work_key));
	made->timeout.node = made;
	return made;
}

static void node_clear(void *data)
{
	node *target = data;
	g_ptr_array_unref(target->allocs);
	g_array_unref(target->stale);
	resources_clear(&target->used);
	bitset_clear(&target->used_ports);
	g_strfreev(target->features);
	g_free(target->reason);
	g_free(target->fault);
	g_free(target->epoch);
	g_free(target->machine);
	g_free(target->steps_dir);
	g_free(target->name);
}

node *node_ref(node *target)
{
	return g_rc_box_acquire(target);
}

void node_unref(node *target)
{
	if (target)
		g_rc_box_release_full(target, node_clear);
}

static void review_available(core *self, const node *target)
{
	cluster_state_set_node(&self->available, target->index,
			       free_resources_of(&target->size, NULL, &target->used));
}

static void review_usable(core *self, const node *target)
{
	if (target->up && !target->drain && !target->fault && !target->stale->len)
		bitset_remove(&self->unusable, target->index);
	else
		bitset_add(&self->unusable, target->index);
	self->must_schedule = true;
}

void node_resize(core *self, node *target, const node_size *size)
{
	target->size = *size;
	target->size.sockets = MAX(size->sockets, 1);
	target->size.threads_per_core = MAX(size->threads_per_core, 1);
	cluster_state_set_node(&self->capacity, target->index,
			       free_resources_of(&target->size, NULL, NULL));
	node_recount(self, target);
}

/* An allocation that is lent leaves its CPUs out. */
static resources in_use(const job_alloc *alloc)
{
	return (resources){ alloc->lent ? (bitset){ 0 } : alloc->held.cpus, alloc->held.gpus,
			    alloc->held.memory_mb };
}

static void use(node *target, job_alloc *alloc)
{
	resources added = in_use(alloc);
	uint32_t before = bitset_count(&target->used.cpus);
	resources_add(&target->used, &added);
	alloc->counted_cpus = bitset_count(&target->used.cpus) - before;
	target->cpus_shared |= alloc->counted_cpus < bitset_count(&added.cpus);
}

void node_recount(core *self, node *target)
{
	resources_clear(&target->used);
	target->cpus_shared = false;
	FOR_POINTERS (job_alloc *, alloc, target->allocs) {
		use(target, alloc);
		policy_notice(self, alloc->job);
	}
	review_available(self, target);
	self->must_schedule = true;
}

void node_take(core *self, job_alloc *alloc)
{
	node *target = alloc->node;
	g_ptr_array_add(target->allocs, alloc);
	use(target, alloc);
	review_available(self, target);
}

void node_give_back(core *self, job_alloc *alloc)
{
	node *target = alloc->node;
	g_ptr_array_remove_fast(target->allocs, alloc);
	resources freed = in_use(alloc);
	resources_remove(&target->used, &freed);
	if (target->cpus_shared)
		node_recount(self, target);
	review_available(self, target);
	self->must_schedule = true;
}

job_alloc *node_find_alloc(const node *target, work_key key)
{
	FOR_POINTERS (job_alloc *, alloc, target->allocs) {
		if (alloc->job->id == key.job && alloc->job->attempt == key.attempt)
			return alloc;
	}
	return NULL;
}

void core_drain(core *self, node *target, const char *reason, uint32_t by_uid)
{
	g_free(target->reason);
	target->drain = reason != NULL;
	target->taken_down &= target->drain;
	target->reason = g_strdup(reason);
	target->reason_us = self->now_us;
	target->reason_uid = by_uid;
	review_usable(self, target);
	node_changed(self, target);
}

void core_node_fault(core *self, node *from, const char *fault)
{
	if (!from->fault)
		from->fault_us = self->now_us;
	text_replace(&from->fault, fault);
	review_usable(self, from);
}

void core_node_lost(core *self, node *target)
{
	if (!target->up && target->down_since_us)
		return;
	target->up = false;
	target->down_since_us = MAX(self->now_us, 1);
	core_node_fault(self, target, NULL);
	core_timer_set(self, &target->timeout, self->now_us + self->settings.node_timeout_us);
}

void core_node_silent(core *self, node *target, int64_t silent_us)
{
	core_node_lost(self, target);
	core_timer_set(self, &target->timeout,
		       self->now_us - silent_us + self->settings.node_timeout_us);
}

void core_node_expelled(core *self, node *target)
{
	core_node_lost(self, target);
	node_give_up(self, target, "its key was revoked");
}

static bool can_go_on_without(const job_alloc *alloc)
{
	const job *owner = alloc->job;
	bool runs_script = owner->owner == OWNER_SCRIPT && alloc == owner->leader->allocs;
	return owner->spec->no_kill && owner->leader->ready && owner->unreleased > 1 &&
	       !runs_script;
}

void node_give_up(core *self, node *target, const char *why)
{
	g_autofree char *explanation = g_strdup_printf("node %s failed: %s", target->name, why);
	while (target->allocs->len > 0) {
		job_alloc *alloc = target->allocs->pdata[0];
		job *owner = alloc->job;
		alloc->lost = true;
		if (owner->state == JOB_RUNNING) {
			if (!job_has_not_begun(owner->leader))
				EMIT(self, EFFECT_JOB_LOST_NODE, owner, .node = target);
			if (!can_go_on_without(alloc))
				job_fail(self, owner,
					 &(job_ending){ JOB_NODE_FAIL, CAUSE_NODE_FAILURE,
							REASON_NODE_DOWN, explanation },
					 false);
		}
		step_abandon(self, alloc, CAUSE_NODE_FAILURE);
		job_changed(self, owner);
		job_release_alloc(self, alloc);
	}
}

static void end_stale(core *self, node *target, work_key key)
{
	g_array_append_val(target->stale, key);
	EMIT(self, EFFECT_RELEASE, .node = target, .key = key);
}

static void forget_stale(core *self, node *target, work_key key)
{
	for (guint i = target->stale->len; i-- > 0;) {
		const work_key *each = &g_array_index(target->stale, work_key, i);
		if (each->job != key.job || each->attempt != key.attempt)
			continue;
		g_array_remove_index_fast(target->stale, i);
		review_usable(self, target);
	}
}

void core_take_down(core *self, node *target, const char *reason, uint32_t by_uid)
{
	core_drain(self, target, reason, by_uid);
	target->taken_down = true;
	/* Unlike a node that has failed, this one can be told to end what it runs. */
	for (guint i = 0; i < target->allocs->len; i++) {
		const job *owner = ((const job_alloc *)target->allocs->pdata[i])->job;
		end_stale(self, target, (work_key){ owner->id, owner->attempt });
	}
	node_give_up(self, target, "it was set DOWN");
}

static bool is_listed(const work_key *keys, size_t count, const step *target)
{
	for (size_t i = 0; i < count; i++) {
		if (keys[i].job == target->job->id && keys[i].attempt == target->job->attempt &&
		    keys[i].step == target->id)
			return true;
	}
	return false;
}

/* A grant is also repeated for a step that runs, if a new agent has to learn its limits. */
static void repeat_orders(core *self, job_alloc *alloc, const node_report *report)
{
	job *owner = alloc->job;
	if (owner->state != JOB_RUNNING) {
		EMIT(self, EFFECT_RELEASE, owner, .node = alloc->node);
		return;
	}
	if (owner->allocated)
		EMIT(self, EFFECT_ALLOCATE, owner, .node = alloc->node);
	for (guint i = 0; alloc->steps && i < alloc->steps->len; i++) {
		const step_alloc *part = alloc->steps->pdata[i];
		if (part->done)
			continue;
		bool runs = is_listed(report->running, report->running_count, part->step);
		if (part->step->told != CAUSE_NONE)
			EMIT(self, EFFECT_END_STEP, .step = part->step, .node = alloc->node);
		else if (part->step->spec->time_limit_s > 0 || part->held.memory_mb || !runs)
			EMIT(self, EFFECT_GRANT, .step = part->step, .node = alloc->node,
			     .runs = runs);
	}
}

void core_node_registered(core *self, node *from, const node_report *report)
{
	/* In the same epoch, a step that the node does not know never started there, and is granted
	 * again. In a new one the node's records may be incomplete, so its work counts as lost. */
	bool new_epoch = g_strcmp0(from->epoch, report->epoch) != 0;
	core_node_fault(self, from, report->fault);
	for (size_t i = 0; i < report->finished_count; i++) {
		end_cause cause = report->finished[i].cause;
		if (!new_epoch || (cause != CAUSE_SHEPHERD_LOST && cause != CAUSE_NOT_STARTED))
			core_step_ended(self, from, &report->finished[i]);
	}
	if (new_epoch) {
		node_give_up(self, from, "it was rebooted, or lost its records");
		for (size_t i = 0; i < report->finished_count; i++)
			core_step_ended(self, from, &report->finished[i]);
		text_replace(&from->epoch, report->epoch);
	}
	node_size before = from->size;
	node_resize(self, from, &report->size);
	if (new_epoch || memcmp(&before, &from->size, sizeof(before)) ||
	    g_strcmp0(from->machine, report->machine) ||
	    g_strcmp0(from->steps_dir, report->steps_dir))
		node_changed(self, from);
	text_replace(&from->machine, report->machine);
	text_replace(&from->steps_dir, report->steps_dir);
	from->up = true;
	core_timer_set(self, &from->timeout, TIME_NEVER);

	g_array_set_size(from->stale, 0);
	for (size_t i = 0; i < report->job_count; i++) {
		if (!node_find_alloc(from, report->jobs[i]))
			end_stale(self, from, report->jobs[i]);
	}
	review_usable(self, from);
	for (guint i = 0; i < from->allocs->len; i++)
		repeat_orders(self, from->allocs->pdata[i], report);
}

void core_node_ready(core *self, node *from, work_key key, const char *failure)
{
	job_alloc *alloc = node_find_alloc(from, key);
	bool goes_back =
		from->fault && alloc && !alloc->ready && job_has_not_begun(alloc->job->leader);
	if (failure && !from->fault)
		core_drain(self, from, "Prolog error", 0);
	if (!alloc || alloc->job->state != JOB_RUNNING)
		return;
	if (goes_back) {
		g_autofree char *explanation =
			g_strdup_printf("on %s: %s", from->name, from->fault);
		job_put_back(self, alloc->job, explanation);
	} else if (failure) {
		g_autofree char *explanation =
			g_strdup_printf("the prolog on %s %s", from->name, failure);
		job_fail(self, alloc->job,
			 &(job_ending){ JOB_FAILED, CAUSE_LAUNCH_FAILURE, REASON_LAUNCH_FAILURE,
					explanation },
			 true);
	} else if (!alloc->ready) {
		alloc->ready = true;
		alloc->job->unready--;
		job_review_ready(self, alloc->job->leader);
	}
}

void core_node_released(core *self, node *from, work_key key, const char *failure)
{
	job_alloc *alloc = node_find_alloc(from, key);
	if (failure)
		core_drain(self, from, "Epilog error", 0);
	forget_stale(self, from, key);
	if (!alloc || alloc->job->state != JOB_COMPLETING)
		return;
	step_abandon(self, alloc, CAUSE_JOB_ENDED);
	job_release_alloc(self, alloc);
}

/* Agents, not the core's own clock, say when a limit has been reached: after an outage the core
 * could not tell a job that overran from one that finished in time. */
void core_node_expired(core *self, node *from, work_key key, bool interrupted)
{
	job_alloc *alloc = node_find_alloc(from, key);
	if (!alloc)
		return;
	job *owner = alloc->job;
	job *leader = owner->leader;
	bool step_decides = (owner->owner == OWNER_STEP && leader->next_step > 0) ||
			    job_find_step(leader, STEP_BATCH);
	if (step_decides && !interrupted && owner == leader)
		return;
	job_ending ending = { JOB_TIMEOUT, CAUSE_TIME_LIMIT, REASON_TIME_LIMIT };
	if (owner == leader)
		job_end_whole(self, owner, &ending);
	else
		job_end(self, owner, &ending);
}
