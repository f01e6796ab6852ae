/* Making and freeing records, and what follows from their fields. */
#include "core/internal.h"
#include "core/job/time_limit.h"
#include "core/select/node_filter.h"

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

void job_set_spec(job *target, const JobSpec *spec)
{
	JobSpec kept = *spec;
	kept.array = kept.dependency = NULL;
	kept.begin_us = kept.array_throttle = kept.has_array_throttle = 0;
	const JobSpec *former = target->spec;
	target->spec = intern_message(&kept);
	intern_unref(former);
}

job *job_new(job *leader, const JobSpec *spec, const JobPrivate *origin)
{
	job *made = NEW(job, .cancelled_by = NO_USER);
	append_component(leader, made);
	JobPrivate files = JOB_PRIVATE__INIT;
	if (origin && !leader) {
		made->request_id = g_strdup(origin->request_id);
		files.script_hash = origin->script_hash;
		files.environment_hash = origin->environment_hash;
	}
	made->files = intern_message(&files);
	made->begin_us = spec->begin_us;
	job_set_spec(made, spec);
	return made;
}

job *job_copy(const job *source, job *leader)
{
	job *made = NEW(job, .files = intern_ref(source->files), .cancelled_by = NO_USER);
	append_component(leader, made);
	made->spec = intern_ref(source->spec);
	made->resolved = job_resolution_copy(&source->resolved);
	made->uid = source->uid;
	made->gid = source->gid;
	made->owner = source->owner;
	made->singleton = source->singleton;
	made->array = source->array;
	made->hold = source->hold;
	made->explanation = g_strdup(source->explanation);
	return made;
}

void job_free(job *target)
{
	for (guint i = 0; target->steps && i < target->steps->len; i++)
		step_free(target->steps->pdata[i]);
	g_clear_pointer(&target->steps, g_ptr_array_unref);
	for (uint32_t i = 0; i < target->node_count; i++) {
		node_unref(target->allocs[i].node);
		resources_clear(&target->allocs[i].held);
		resources_clear(&target->allocs[i].busy);
		g_clear_pointer(&target->allocs[i].steps, g_ptr_array_unref);
	}
	job_resolution_clear(&target->resolved);
	task_set_clear(&target->tasks);
	intern_unref(target->spec);
	intern_unref(target->files);
	g_free(target->request_id);
	g_free(target->dependency);
	g_clear_pointer(&target->singleton_name, g_ref_string_release);
	g_free(target->allocs);
	g_free(target->explanation);
	g_free(target);
}

void job_free_components(job *leader)
{
	for (job *next = NULL; leader; leader = next) {
		next = leader->next_component;
		job_free(leader);
	}
}

step *step_new(job *owner, uint32_t id, const StepSpec *spec, uint32_t node_count)
{
	step *made =
		NEW(step, .job = owner, .id = id, .group = id, .spec = intern_message(spec),
		    .state = JOB_RUNNING, .allocs = g_new0(step_alloc, node_count),
		    .node_count = node_count, .unfinished = node_count, .cancelled_by = NO_USER);
	for (uint32_t i = 0; i < node_count; i++)
		made->allocs[i].step = made;
	return made;
}

void step_free(step *target)
{
	for (uint32_t i = 0; i < target->node_count; i++)
		resources_clear(&target->allocs[i].held);
	bitset_clear(&target->ports);
	intern_unref(target->spec);
	g_free(target->request_id);
	g_free(target->allocs);
	g_free(target);
}

const char *job_partition(const job *self)
{
	return job_has_started(self) ? self->run.partition
				     : self->resolved.node_filter->partition_names;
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
	return time_limit_end_us(self->start_us + self->suspended_us, self->run.time_limit_s);
}

int64_t step_deadline_us(const step *self)
{
	return time_limit_end_us(self->start_us + self->suspended_us, self->spec->time_limit_s);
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
