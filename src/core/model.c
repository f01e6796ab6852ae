/* Making and freeing records, and what follows from their fields. */
#include "core/internal.h"
#include "core/time_limit.h"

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
		       .cancelled_by = NO_USER };
	append_component(leader, made);
	return made;
}

job *job_next_attempt(job *old, job *leader)
{
	job_request same = { .shape = old->shape,
			     .time_limit_s = old->time_limit_s,
			     .time_min_s = old->time_min_s,
			     .nice = old->nice,
			     .fixed_priority = old->fixed_priority,
			     .no_kill = old->no_kill,
			     .wait_all_nodes = old->wait_all_nodes,
			     .warning = old->warning,
			     .details = old->details };
	job *next = job_new(leader, &same);
	old->superseded = true;
	next->explanation = g_strdup(old->explanation);
	next->id = old->id;
	next->attempt = old->attempt + 1;
	next->uid = old->uid;
	next->gid = old->gid;
	next->owner = old->owner;
	next->requeue = old->requeue;
	job_inherit_resolution(next, old);
	return next;
}

void resources_clear(resources *held)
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

uint64_t gpus_pick(uint64_t pool, uint32_t count)
{
	uint64_t rest = pool;
	for (; count > 0 && rest; count--)
		rest &= rest - 1;
	return pool & ~rest;
}

int64_t job_deadline_us(const job *self)
{
	return self->reason == REASON_PROLOG
		       ? TIME_NEVER
		       : time_limit_end_us(self->start_us, self->time_limit_s);
}

int64_t step_deadline_us(const step *self)
{
	return time_limit_end_us(self->start_us, self->time_limit_s);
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
