/* The life of a step. It ends when every one of its nodes has reported, and those reports alone
 * decide its state: an order to end may have come too late to matter. */
#include <signal.h>
#include <sys/wait.h>

#include "core/internal.h"

#define LONGEST_RETRY_DOUBLINGS 5

static void append(GPtrArray **list, void *item)
{
	if (!*list)
		*list = g_ptr_array_new();
	g_ptr_array_add(*list, item);
}

/* GPUs that a step merely sees stay free for others. */
static resources busy_by(const step_alloc *alloc)
{
	return (resources){ alloc->held.cpus, alloc->own_gpus ? alloc->held.gpus : (bitset){ 0 },
			    alloc->held.memory_mb };
}

void step_occupy(step_alloc *alloc)
{
	job_alloc *of = alloc->of;
	append(&of->steps, alloc);
	if (alloc == alloc->step->allocs)
		append(&of->job->steps, alloc->step);
	bitset_add_all(&of->node->used_ports, &alloc->step->ports);
	if (alloc->step->spec->overlap)
		return;
	resources busy = busy_by(alloc);
	resources_add(&of->busy, &busy);
}

static void vacate(step_alloc *alloc)
{
	job_alloc *of = alloc->of;
	g_ptr_array_remove_fast(of->steps, alloc);
	bitset_remove_all(&of->node->used_ports, &alloc->step->ports);
	if (alloc->step->spec->overlap)
		return;
	resources busy = busy_by(alloc);
	resources_remove(&of->busy, &busy);
}

static void occupy_all(step *target)
{
	for (uint32_t i = 0; i < target->node_count; i++)
		step_occupy(&target->allocs[i]);
}

static void vacate_all(step *target)
{
	for (uint32_t i = 0; i < target->node_count; i++)
		vacate(&target->allocs[i]);
	g_ptr_array_remove(target->job->steps, target);
}

static void start(core *self, step *target)
{
	target->start_us = self->now_us;
	step_changed(self, target);
}

step *step_start_batch(core *self, job *leader)
{
	StepSpec spec = { MESSAGE_OF(step_spec), .name = "batch", .shape = &(Shape)SHAPE__INIT,
			  .overlap = true };
	step *batch = step_new(leader, STEP_BATCH, &spec, 1);
	step_alloc *alloc = batch->allocs;
	alloc->of = leader->allocs;
	alloc->tasks = 1;
	bitset_add_all(&alloc->held.gpus, &alloc->of->held.gpus);
	bitset_add_all(&alloc->held.cpus, &alloc->of->held.cpus);
	occupy_all(batch);
	start(self, batch);
	return batch;
}

static void tell_nodes(core *self, step *target, effect order)
{
	order.step = target;
	for (uint32_t i = 0; i < target->node_count; i++) {
		order.node = target->allocs[i].of->node;
		if (!target->allocs[i].done)
			core_emit(self, &order);
	}
}

static bool check_job(const core *self, const job *owner, GError **error)
{
	if (owner->state == JOB_PENDING)
		return fail(error, ERROR_JOB_PENDING, "job %u has not started", owner->id);
	if (owner->state != JOB_RUNNING)
		return fail(error, ERROR_JOB_DONE, "job %u has ended", owner->id);
	if (owner->suspended_since_us)
		return fail(error, ERROR_NODES_BUSY, "job %u is suspended", owner->id);
	/* With no prolog, srun's step can be granted along with its job. It starts when srun dials,
	 * which is after the nodes have answered. */
	bool may_lead =
		owner->owner == OWNER_STEP && owner->allocated && !self->settings.has_prolog;
	return owner->leader->ready || may_lead ||
	       fail(error, ERROR_NODES_BUSY, "the nodes of job %u are not ready yet", owner->id);
}

static bool has_other_steps(const job *owner, const GPtrArray *placed)
{
	FOR_POINTERS (step *, each, owner->steps) {
		if (!each->spec->overlap && !g_ptr_array_find((GPtrArray *)placed, each, NULL))
			return true;
	}
	return false;
}

/* Each part holds its resources while the next is placed. */
static bool place_part(core *self, const step_request *request, GPtrArray *placed, GError **error)
{
	const job *owner = request->job;
	const job *previous = placed->len ? ((step *)placed->pdata[placed->len - 1])->job : NULL;
	if (previous && (previous->leader != owner->leader || previous->id > owner->id))
		return fail(error, ERROR_INVALID, "a step's parts must lie in rising components");
	if (!check_job(self, owner, error))
		return false;
	g_autoptr(GError) why = NULL;
	step *part = step_place(self, request, &why);
	if (part) {
		occupy_all(part);
		g_ptr_array_add(placed, part);
		return true;
	}
	if (why->code == ERROR_NODES_BUSY && previous == owner && !has_other_steps(owner, placed))
		return fail(error, ERROR_TOO_MANY_CPUS,
			    "the step's parts do not fit side by side in job %u", owner->id);
	g_propagate_error(error, g_steal_pointer(&why));
	return false;
}

static bool any_port_is_held(const job *member)
{
	FOR_COMPONENTS (each, member) {
		for (uint32_t i = 0; i < each->node_count; i++) {
			if (bitset_count(&each->allocs[i].node->used_ports))
				return true;
		}
	}
	return false;
}

bool core_create_step(core *self, const step_request *parts, size_t count, uint32_t *id,
		      GError **error)
{
	/* A script that was given up is refused its steps, and what it does then is no result. */
	job *leader = parts[0].job->leader;
	if (leader->late_until_us > self->now_us) {
		leader->late_until_us = self->now_us;
		job_changed(self, leader);
	}
	g_autoptr(GPtrArray) placed = g_ptr_array_new();
	g_autoptr(GError) why = NULL;
	while (placed->len < count && place_part(self, &parts[placed->len], placed, &why))
		continue;
	if (why) {
		for (guint i = 0; i < placed->len; i++) {
			vacate_all(placed->pdata[i]);
			step_free(placed->pdata[i]);
		}
		/* It would wait for its own parts. */
		if (why->code == ERROR_PORTS_BUSY && !any_port_is_held(parts[0].job))
			return fail(error, ERROR_PORTS,
				    "the step's parts together need more than the ports %u-%u",
				    self->settings.first_port, self->settings.last_port);
		g_propagate_error(error, g_steal_pointer(&why));
		return false;
	}
	*id = leader->next_step++;
	job_changed(self, leader);
	for (guint i = 0; i < placed->len; i++) {
		step *part = placed->pdata[i];
		part->group = *id;
		part->id = i && parts[i].job == parts[i - 1].job ? leader->next_step++ : *id;
		start(self, part);
		tell_nodes(self, part, (effect){ EFFECT_GRANT });
	}
	return true;
}

void core_end_step(core *self, step *target, end_cause cause, uint32_t by_uid)
{
	if (target->told != CAUSE_NONE)
		return;
	target->told = cause;
	target->cancelled_by = by_uid;
	step_changed(self, target);
	tell_nodes(self, target, (effect){ EFFECT_END_STEP });
}

void core_signal_step(core *self, step *target, uint32_t signal, bool task_only)
{
	tell_nodes(self, target,
		   (effect){ EFFECT_SIGNAL_STEP, .signal = signal, .task_only = task_only });
}

static job_state final_state(const step *target)
{
	switch (target->cause) {
	case CAUSE_NONE:
		if (WIFSIGNALED(target->wait_status))
			return JOB_CANCELLED;
		return target->wait_status ? JOB_FAILED : JOB_COMPLETED;
	case CAUSE_TIME_LIMIT:
		return step_deadline_us(target) < job_deadline_us(target->job) ? JOB_TIMEOUT
									       : JOB_CANCELLED;
	case CAUSE_NODE_FAILURE:
	case CAUSE_NOT_STARTED:
		return JOB_NODE_FAIL;
	case CAUSE_OUT_OF_MEMORY:
		return JOB_OUT_OF_MEMORY;
	case CAUSE_TASK_FAILURE:
	case CAUSE_LAUNCH_FAILURE:
	case CAUSE_SHEPHERD_LOST:
		return JOB_FAILED;
	default:
		return JOB_CANCELLED;
	}
}

/* A script that fails after a step has run out of memory is taken to have failed of that. */
static bool failed_for_memory(const step *target)
{
	return target->cause == CAUSE_OUT_OF_MEMORY ||
	       (target->wait_status && target->job->derived_wait_status == WAIT_OUT_OF_MEMORY);
}

/* How a job ends when the step that it lives for does. */
static job_ending ending_after(const step *target)
{
	job_ending ending = { JOB_FAILED, CAUSE_JOB_ENDED, .end_us = target->end_us };
	switch (target->cause) {
	case CAUSE_TIME_LIMIT:
		return (job_ending){ JOB_TIMEOUT, CAUSE_TIME_LIMIT, REASON_TIME_LIMIT,
				     .end_us = target->end_us };
	case CAUSE_NODE_FAILURE:
		ending.outcome = JOB_NODE_FAIL;
		ending.reason = REASON_NODE_DOWN;
		break;
	case CAUSE_CANCEL:
	case CAUSE_CLIENT_LOST:
		ending.outcome = JOB_CANCELLED;
		break;
	case CAUSE_LAUNCH_FAILURE:
	case CAUSE_NOT_STARTED:
		ending.reason = REASON_LAUNCH_FAILURE;
		break;
	default:
		if (failed_for_memory(target))
			return (job_ending){ JOB_OUT_OF_MEMORY, CAUSE_JOB_ENDED,
					     REASON_OUT_OF_MEMORY, .end_us = target->end_us };
		if (WIFSIGNALED(target->wait_status))
			ending.reason = REASON_RAISED_SIGNAL;
		else if (target->wait_status || target->cause != CAUSE_NONE)
			ending.reason = REASON_NON_ZERO_EXIT;
		else
			ending.outcome = JOB_COMPLETED;
	}
	return ending;
}

static bool is_main_step(const step *target)
{
	return target->id == STEP_BATCH || (target->job->owner == OWNER_STEP && target->id == 0);
}

/* As opposed to being ended for its job, or with its node. */
static bool is_own_end(end_cause cause)
{
	return cause == CAUSE_NONE || cause == CAUSE_TIME_LIMIT || cause == CAUSE_OUT_OF_MEMORY ||
	       cause == CAUSE_TASK_FAILURE || cause == CAUSE_LAUNCH_FAILURE;
}

bool core_step_puts_job_back(const step *target, const node *from)
{
	const job *owner = target->job;
	return owner->owner == OWNER_STEP && owner->state == JOB_RUNNING && !owner->het_size &&
	       target->id == 0 && target->told == CAUSE_NONE && target->allocs->of->node == from;
}

/* If the node stays in service, what stopped the step is its user's, such as a full disk for its
 * output. Then it is the job that waits, for longer each time. */
static void put_back_job_of(core *self, const step *target, const char *explanation)
{
	job *owner = target->job;
	if (!target->allocs->of->node->fault)
		owner->retry_us = self->now_us + (SECOND_US << MIN(owner->failed_launches,
								   LONGEST_RETRY_DOUBLINGS));
	job_put_back(self, owner, explanation);
}

static void end_job_of(core *self, const step *target)
{
	job *owner = target->job;
	job_ending ending = ending_after(target);
	if (owner->state != JOB_RUNNING) {
		if (target->id == STEP_BATCH) {
			owner->wait_status = target->wait_status;
			job_changed(self, owner);
		}
		if (target->id == STEP_BATCH && is_own_end(target->cause))
			job_take_late_ending(self, owner, owner->attempt, &ending,
					     target->wait_status);
		return;
	}
	g_autofree char *explanation = g_strdup(owner->explanation);
	if (target->id == STEP_BATCH && target->cause == CAUSE_NOT_STARTED) {
		put_back_job_of(self, target, explanation);
		return;
	}
	ending.explanation = ending.outcome == JOB_COMPLETED ? NULL : explanation;
	owner->wait_status =
		ending.outcome == JOB_OUT_OF_MEMORY ? WAIT_OUT_OF_MEMORY : target->wait_status;
	if (ending.outcome == JOB_CANCELLED)
		owner->cancelled_by = target->cancelled_by;
	if (target->id == STEP_BATCH)
		job_end_whole(self, owner, &ending);
	else
		job_end(self, owner, &ending);
}

static void finish(core *self, step *target)
{
	job *owner = target->job;
	target->state = final_state(target);
	if (target->state == JOB_OUT_OF_MEMORY)
		target->wait_status = WAIT_OUT_OF_MEMORY;
	if (target->state != JOB_CANCELLED)
		target->cancelled_by = NO_USER;
	vacate_all(target);
	for (uint32_t i = 0; i < target->node_count; i++)
		EMIT(self, EFFECT_FORGET, .step = target, .node = target->allocs[i].of->node);
	g_ptr_array_add(self->ended_steps, target);
	step_changed(self, target);
	if (target->id != STEP_BATCH && target->wait_status) {
		owner->derived_wait_status =
			wait_status_worst(owner->derived_wait_status, target->wait_status);
		job_changed(self, owner);
	}
	if (is_main_step(target))
		end_job_of(self, target);
	EMIT(self, EFFECT_STEP_ENDED, .step = target);
}

/* The node could not do its part, rather than being told to stop. */
static bool is_fault(end_cause cause)
{
	return cause == CAUSE_LAUNCH_FAILURE || cause == CAUSE_SHEPHERD_LOST ||
	       cause == CAUSE_NOT_STARTED;
}

/* Where nodes disagree, a fault says most, and a lost link least: it may only be its effect. */
static int weight(end_cause cause)
{
	if (cause == CAUSE_NONE)
		return 0;
	return cause == CAUSE_CLIENT_LOST ? 1
					  : 2 + (is_fault(cause) || cause == CAUSE_OUT_OF_MEMORY);
}

/* For a step that has not started, and takes no job back to the queue. If it was told to end, or
 * has waited for its node until the job's time was up, that is its cause. */
static end_cause cause_of_unstarted(const core *self, const step *target)
{
	if (target->id == STEP_BATCH || target->job->cause == CAUSE_NOT_STARTED)
		return CAUSE_NOT_STARTED;
	if (target->told != CAUSE_NONE)
		return target->told;
	return self->now_us >= job_deadline_us(target->job) ? CAUSE_TIME_LIMIT : CAUSE_NOT_STARTED;
}

static void step_alloc_done(core *self, step_alloc *alloc, const step_report *report)
{
	step *target = alloc->step;
	job *owner = target->job;
	if (alloc->done)
		return;
	alloc->done = true;
	end_cause cause = report->cause;
	if (cause == CAUSE_NOT_STARTED && core_step_puts_job_back(target, alloc->of->node))
		put_back_job_of(self, target, report->explanation);
	else if (cause == CAUSE_NOT_STARTED)
		cause = cause_of_unstarted(self, target);
	target->wait_status = wait_status_worst(target->wait_status, report->wait_status);
	target->end_us = MAX(target->end_us, MIN(report->end_us, self->now_us));
	target->end_us = MAX(target->end_us, target->start_us);
	usage_add_node(&target->usage, (uint32_t)(alloc - target->allocs), &report->usage);
	if (weight(cause) > weight(target->cause) ||
	    (cause == CAUSE_OUT_OF_MEMORY && cause == target->cause)) {
		target->cause = cause;
		if (report->explanation && is_main_step(target) && owner->state == JOB_RUNNING)
			text_replace(&owner->explanation, report->explanation);
	}
	/* As an order, CAUSE_NOT_STARTED would not end the step where it runs. */
	end_cause order = cause == CAUSE_NOT_STARTED ? CAUSE_LAUNCH_FAILURE : cause;
	if (--target->unfinished == 0)
		finish(self, target);
	else if (!target->spec->no_kill && owner->state == JOB_RUNNING &&
		 (is_fault(cause) || cause == CAUSE_NODE_FAILURE))
		core_end_step(self, target, order, NO_USER);
}

void step_abandon(core *self, job_alloc *alloc, end_cause cause)
{
	step_report report = { .cause = cause, .end_us = self->now_us };
	report.wait_status = cause == CAUSE_NODE_FAILURE ? SIGKILL : 0;
	/* Backwards, because a step that finishes leaves the list. */
	for (guint i = alloc->steps ? alloc->steps->len : 0; i-- > 0;)
		step_alloc_done(self, alloc->steps->pdata[i], &report);
}

/* Whether it is late, or only repeated, shows in the history. */
static void take_late_result(core *self, const node *from, const step_report *report)
{
	step ended = { &(job){ 0 }, .spec = &(StepSpec)STEP_SPEC__INIT, .cause = report->cause,
		       .wait_status = report->wait_status,
		       .end_us = MIN(report->end_us, self->now_us) };
	job_ending ending = ending_after(&ended);
	ending.explanation = ending.outcome == JOB_COMPLETED ? NULL : report->explanation;
	late_result late = { report->key,
			     from,
			     ending.outcome == JOB_OUT_OF_MEMORY ? WAIT_OUT_OF_MEMORY
								 : report->wait_status,
			     ended.end_us,
			     .step_state = final_state(&ended),
			     .outcome = ending.outcome,
			     .reason = ending.reason,
			     .explanation = g_strdup(ending.explanation) };
	usage_add_node(&late.usage, 0, &report->usage);
	job *leader = core_find_job(self, report->key.job, NULL);
	late.drops_next_attempt =
		leader && report->key.step == STEP_BATCH &&
		job_take_late_ending(self, leader, report->key.attempt, &ending, late.wait_status);
	g_array_append_val(self->late_results, late);
}

void core_step_ended(core *self, node *from, const step_report *report)
{
	const job_alloc *alloc = node_find_alloc(from, report->key);
	for (guint i = 0; alloc && alloc->steps && i < alloc->steps->len; i++) {
		step_alloc *part = alloc->steps->pdata[i];
		if (part->step->id == report->key.step) {
			step_alloc_done(self, part, report);
			return;
		}
	}
	/* A node keeps its result until the whole step's end is stored, because the parts are not.
	 */
	const job *owner = core_find_job(self, report->key.job, NULL);
	if (owner && owner->attempt == report->key.attempt &&
	    job_find_step(owner, report->key.step))
		return;
	if (is_own_end(report->cause))
		take_late_result(self, from, report);
	EMIT(self, EFFECT_FORGET, .node = from, .key = report->key);
}
