/* Making and freeing records, and what follows from their fields. */
#include "core/internal.h"
#include "core/job/time_limit.h"

static void append_component(job *leader, job *component)
{
	component->leader = leader ? leader : component;
	component->timer.job = component;
	if (!leader)
		return;
	job *last = leader;
	while (last->next_component)
		last = last->next_component;
	last->next_component = component;
	component->het_offset = last->het_offset + 1;
	FOR_COMPONENTS (each, leader)
		each->het_size = component->het_offset + 1;
}

job *job_new(job *leader, const job_request *request)
{
	job *made = g_new(job, 1);
	*made = (job){ .details = request->details ? g_bytes_ref(request->details) : NULL,
		       .shape = request->shape,
		       .time_limit_s = request->time_limit_s,
		       .time_min_s = request->time_min_s,
		       .nice = request->nice,
		       .fixed_priority = request->fixed_priority,
		       .warning = request->warning,
		       .no_kill = request->no_kill,
		       .wait_all_nodes = request->wait_all_nodes,
		       .begin_us = request->begin_us,
		       .name = g_ref_string_new_intern(request->name ? request->name : ""),
		       .finish_by_us = request->finish_by_us,
		       .least_time_s = request->least_time_s,
		       .mail_events = request->mail_events,
		       .cancelled_by = NO_USER };
	append_component(leader, made);
	return made;
}

void job_copy_options(job *to, const job *from)
{
	g_clear_pointer(&to->details, g_bytes_unref);
	to->details = from->details ? g_bytes_ref(from->details) : NULL;
	g_ref_string_release(to->name);
	to->name = g_ref_string_acquire(from->name);
	to->time_min_s = from->time_min_s;
	to->nice = from->nice;
	to->fixed_priority = from->fixed_priority;
	to->warning = from->warning;
	to->requeue = from->requeue;
	to->no_kill = from->no_kill;
	to->wait_all_nodes = from->wait_all_nodes;
	to->kill_on_invalid_dep = from->kill_on_invalid_dep;
	to->finish_by_us = from->finish_by_us;
	to->least_time_s = from->least_time_s;
	to->mail_events = from->mail_events;
}

static job *copy_request(const job *source, job *leader)
{
	job *made = job_new(leader, &(job_request){ 0 });
	made->shape = source->shape;
	made->time_limit_s = source->uncut_limit_s ? source->uncut_limit_s : source->time_limit_s;
	job_inherit_resolution(made, source);
	job_copy_options(made, source);
	made->uid = source->uid;
	made->gid = source->gid;
	made->owner = source->owner;
	made->singleton = source->singleton;
	made->array = source->array;
	made->explanation = g_strdup(source->explanation);
	return made;
}

job *job_next_attempt(job *old, job *leader)
{
	job *next = copy_request(old, leader);
	old->superseded = true;
	next->id = old->id;
	next->attempt = old->attempt + 1;
	next->failed_launches = old->failed_launches + (old->cause == CAUSE_NOT_STARTED);
	next->tasks = task_set_copy(&old->tasks);
	next->is_task = old->is_task;
	return next;
}

job *job_copy_pending(const job *source)
{
	job *made = copy_request(source, NULL);
	made->submit_us = source->submit_us;
	made->begin_us = source->begin_us;
	made->unblocked_us = source->unblocked_us;
	made->held = source->held;
	made->held_by_admin = source->held_by_admin;
	made->held_by_requeue = source->held_by_requeue;
	made->mail_sent = source->mail_sent;
	made->reason = source->reason;
	return made;
}

static void resources_clear(resources *held)
{
	bitset_clear(&held->cpus);
}

void job_free(job *target)
{
	for (guint i = 0; target->steps && i < target->steps->len; i++)
		step_free(target->steps->pdata[i]);
	g_clear_pointer(&target->steps, g_ptr_array_unref);
	for (uint32_t i = 0; i < target->share_count; i++) {
		resources_clear(&target->shares[i].held);
		resources_clear(&target->shares[i].busy);
		g_clear_pointer(&target->shares[i].steps, g_ptr_array_unref);
	}
	job_clear_resolution(target);
	task_set_clear(&target->tasks);
	g_ref_string_release(target->name);
	g_free(target->dependency);
	g_clear_pointer(&target->details, g_bytes_unref);
	g_free(target->shares);
	g_free(target->explanation);
	g_free(target);
}

step *step_new(job *owner, uint32_t id, GBytes *details, uint32_t share_count)
{
	step *made = g_new(step, 1);
	*made = (step){ .job = owner,
			.id = id,
			.group = id,
			.details = details ? g_bytes_ref(details) : NULL,
			.state = JOB_RUNNING,
			.shares = g_new0(step_share, share_count),
			.share_count = share_count,
			.unfinished = share_count,
			.cancelled_by = NO_USER };
	for (uint32_t i = 0; i < share_count; i++)
		made->shares[i].step = made;
	return made;
}

void step_free(step *target)
{
	for (uint32_t i = 0; i < target->share_count; i++)
		resources_clear(&target->shares[i].held);
	bitset_clear(&target->ports);
	g_clear_pointer(&target->details, g_bytes_unref);
	g_free(target->shares);
	g_free(target);
}

int64_t job_eligible_us(const job *self)
{
	const job *leader = self->leader;
	return leader->unblocked_us ? MAX(leader->unblocked_us, leader->begin_us) : 0;
}

int64_t job_deadline_us(const job *self)
{
	if (self->reason == REASON_PROLOG || self->suspended_since_us)
		return TIME_NEVER;
	return time_limit_end_us(self->start_us + self->suspended_us, self->time_limit_s);
}

int64_t step_deadline_us(const step *self)
{
	return time_limit_end_us(self->start_us + self->suspended_us, self->time_limit_s);
}

step *job_find_step(const job *self, uint32_t id)
{
	for (guint i = 0; self->steps && i < self->steps->len; i++) {
		step *each = self->steps->pdata[i];
		if (each->id == id)
			return each;
	}
	return NULL;
}

GPtrArray *job_find_group(const job *member, uint32_t group)
{
	GPtrArray *parts = g_ptr_array_new();
	FOR_COMPONENTS (each, member) {
		for (guint i = 0; each->steps && i < each->steps->len; i++) {
			if (((const step *)each->steps->pdata[i])->group == group)
				g_ptr_array_add(parts, each->steps->pdata[i]);
		}
	}
	return parts;
}
