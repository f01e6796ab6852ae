/* Between the core's records and the messages that are stored and sent. */
#include "controller/records.h"

#include <unistd.h>

#include "base/hostlist.h"
#include "controller/rpc/rpc.h"
#include "core/assoc/accounts.h"
#include "core/job/array.h"
#include "core/job/dependency.h"
#include "node/launch/usage.h"
#include "store/patches.h"

NodeAlloc *records_alloc(const node *where, const resources *held, uint32_t tasks, arena *pool)
{
	NodeAlloc *record = message_new(pool, node_alloc);
	record->node = where->name;
	record->cpus = arena_adopt(pool, bitset_format(&held->cpus));
	record->cpu_count = bitset_count(&held->cpus);
	message_set_bitset(pool, record, gpus, &held->gpus);
	const node_gres *gres = held->gpus.word_count ? where->size.gres : NULL;
	for (uint32_t i = 0; gres && i < gres->group_count; i++)
		record->gres = gres->groups[i].type ? gres->text : record->gres;
	record->memory_mb = held->memory_mb;
	record->tasks = tasks;
	if (where->size.threads_per_core > 1)
		message_set(record, threads_per_core, where->size.threads_per_core);
	return record;
}

static void set_size(JobRecord *record, const job *source, arena *pool)
{
	const Shape *asked = source->resolved.shape;
	record->n_allocs = source->node_count;
	record->allocs = arena_array(pool, NodeAlloc *, source->node_count);
	for (uint32_t i = 0; i < source->node_count; i++) {
		const job_alloc *alloc = &source->allocs[i];
		record->allocs[i] = records_alloc(alloc->node, &alloc->held, alloc->tasks, pool);
		if (alloc->lost)
			message_set(record->allocs[i], lost, true);
	}
	record->tasks = asked->tasks ? asked->tasks : record->nodes * MAX(asked->tasks_per_node, 1);
	record->has_memory_mb = asked->has_memory_mb;
	record->memory_mb = asked->memory_mb;
	record->memory_per_cpu = asked->memory_per_cpu;
}

static void set_progress(JobRecord *record, const job *source, arena *pool)
{
	record->outcome = source->outcome;
	record->eligible_us = job_eligible_us(source);
	record->wait_status = source->wait_status;
	record->derived_wait_status = source->derived_wait_status;
	record->has_cancelled_by = source->cancelled_by != NO_USER;
	record->cancelled_by = source->cancelled_by;

	JobPrivate *internal = record->internal =
		arena_copy(pool, source->files, sizeof(JobPrivate));
	internal->request_id = source->request_id;
	internal->account = source->spec->account ? source->spec->account : "";
	internal->qos = source->spec->qos ? source->spec->qos : "";
	internal->owner = source->owner;
	internal->next_step = source->next_step;
	internal->end_cause = source->cause;
	internal->ready = source->ready;
	internal->warned = source->warned;
	if (source->resolved.time_limit_s != job_time_limit_s(source))
		message_set(internal, uncut_limit_s, source->resolved.time_limit_s);
	internal->has_late_until_us = source->late_until_us != 0;
	internal->late_until_us = source->late_until_us;
	internal->requeue_next = source->requeue_next;
	message_set(internal, hold, source->hold);
	internal->released = arena_array(pool, uint32_t, source->node_count);
	internal->n_released = 0;
	for (uint32_t i = 0; source->state == JOB_COMPLETING && i < source->node_count; i++) {
		if (source->allocs[i].released)
			internal->released[internal->n_released++] = i;
	}
	internal->has_singleton = internal->singleton = source->singleton;
	internal->has_mail_sent = source->mail_sent != 0;
	internal->mail_sent = source->mail_sent;
}

static ArrayPart *array_part_less_list(const job *source, arena *pool)
{
	const task_set *all = &source->array->tasks;
	ArrayPart *part = message_new(pool, array_part);
	part->job = source->array->id;
	part->throttle = source->array->throttle;
	part->count = all->count;
	part->first = all->runs->first;
	part->last = task_set_last(all);
	part->step = all->run_count == 1 ? all->runs->step : 1;
	if (source->is_task)
		message_set(part, task, job_task(source));
	return part;
}

static ArrayRecord *array_less_lists(const job_array *source, arena *pool)
{
	ArrayRecord *record = message_new(pool, array_record);
	record->id = source->id;
	record->throttle = source->throttle;
	record->tasks = "";
	record->least_status = source->least_status;
	record->worst_status = source->worst_status;
	record->begun = source->begun;
	record->requeued = source->requeued;
	record->start_us = source->start_us;
	record->ended = !source->live;
	return record;
}

static ArrayRecord *records_array(const job_array *source, arena *pool)
{
	ArrayRecord *record = array_less_lists(source, pool);
	record->tasks = arena_adopt(pool, task_set_format_short(&source->tasks));
	if (source->failed.count)
		record->failed = arena_adopt(pool, task_set_format_short(&source->failed));
	return record;
}

job_array *records_read_array(const ArrayRecord *record)
{
	task_set tasks = { 0 };
	if (!task_set_parse(&tasks, record->tasks, NULL))
		return NULL;
	g_autoptr(job_array) made = array_new(record->id, &tasks);
	made->throttle = record->throttle;
	made->least_status = record->least_status;
	made->worst_status = record->worst_status;
	made->begun = record->begun;
	made->requeued = record->requeued;
	made->start_us = record->start_us;
	bool whole = !record->failed || task_set_parse(&made->failed, record->failed, NULL);
	return whole ? g_steal_pointer(&made) : NULL;
}

static void set_brief(JobRecord *record, const controller *self, const job *source, arena *pool)
{
	record->id = source->id;
	record->uid = source->uid;
	record->partition = (char *)job_partition(source);
	record->time_limit_s = job_time_limit_s(source);
	record->het_leader = source->het_size ? source->leader->id : 0;
	record->het_offset = source->het_offset;
	record->state = source->suspended_since_us ? JOB_SUSPENDED : source->state;
	record->reason = source->reason;
	record->explanation = arena_strdup(pool, source->explanation);
	record->submit_us = source->submit_us;
	record->has_suspended_since_us = source->suspended_since_us != 0;
	record->suspended_since_us = source->suspended_since_us;
	record->has_suspended_us = source->suspended_us != 0;
	record->suspended_us = source->suspended_us;
	record->start_us = source->start_us;
	record->end_us = source->end_us;
	record->array = source->array ? array_part_less_list(source, pool) : NULL;
	record->priority = policy_priority(self->core, source);
	record->nodes = source->resolved.least_nodes;
	record->cpus = source->resolved.least_cpus;
	record->nodelist = "";
	if (!job_has_started(source))
		return;
	const char **names = arena_array(pool, const char *, source->node_count);
	record->nodes = source->node_count;
	record->cpus = 0;
	for (uint32_t i = 0; i < source->node_count; i++) {
		names[i] = source->allocs[i].node->name;
		record->cpus += bitset_count(&source->allocs[i].held.cpus);
	}
	record->nodelist = arena_adopt(pool, hostlist_fold(names, source->node_count));
}

static void set_waiting_tasks(JobRecord *record, const job *source, arena *pool)
{
	if (source->array && !source->is_task)
		record->array->tasks = arena_adopt(pool, task_set_format_short(&source->tasks));
}

void records_brief_job(JobRecord *record, const controller *self, const job *source, arena *pool)
{
	record->spec = (JobSpec *)source->spec;
	set_brief(record, self, source, pool);
	set_waiting_tasks(record, source, pool);
}

static JobRecord *job_less_lists(const controller *self, const job *source, arena *pool)
{
	JobRecord *record = message_new(pool, job_record);
	set_brief(record, self, source, pool);
	record->spec = arena_copy(pool, source->spec, sizeof(JobSpec));
	record->attempt = source->attempt;
	record->has_failed_launches = source->failed_launches != 0;
	record->failed_launches = source->failed_launches;
	record->gid = source->gid;
	record->cluster = self->config->cluster_name;
	record->requeue = source->resolved.requeue;
	record->spec->begin_us = source->leader->begin_us;
	record->het_size = source->het_size;
	set_size(record, source, pool);
	set_progress(record, source, pool);
	const assoc_qos *billed = source->resolved.assoc_qos;
	if (!record->spec->account || !*record->spec->account)
		record->spec->account = billed->association->parent->name;
	if (!record->spec->qos || !*record->spec->qos || strchr(record->spec->qos, ','))
		record->spec->qos = billed->qos->name;
	return record;
}

JobRecord *records_job(const controller *self, const job *source, arena *pool)
{
	JobRecord *record = job_less_lists(self, source, pool);
	set_waiting_tasks(record, source, pool);
	store_pack_dependency(record, source->leader->dependency, pool);
	return record;
}

StepRecord *records_step(const step *source, arena *pool)
{
	const StepSpec *spec = source->spec;
	StepRecord *record = message_new(pool, step_record);
	record->name = spec->name;
	record->shape = spec->shape;
	record->request_id = source->request_id;
	record->id = source->id;
	record->has_group = source->group != source->id;
	record->group = source->group;
	record->state = source->state;
	record->start_us = source->start_us;
	record->end_us = job_state_is_final(source->state) ? source->end_us : 0;
	record->time_limit_s = spec->time_limit_s > 0 ? spec->time_limit_s : -1;
	record->has_suspended_us = source->suspended_us != 0;
	record->suspended_us = source->suspended_us;
	record->wait_status = source->wait_status;
	record->has_cancelled_by = source->cancelled_by != NO_USER;
	record->cancelled_by = source->cancelled_by;
	record->overlap = spec->overlap;
	record->no_kill = spec->no_kill;
	record->end_cause = source->told;
	record->usage = usage_to_message(&source->usage, pool);
	if (bitset_count(&source->ports))
		record->ports = arena_adopt(pool, bitset_format(&source->ports));
	record->n_allocs = source->node_count;
	record->allocs = arena_array(pool, NodeAlloc *, source->node_count);
	const char **names = arena_array(pool, const char *, source->node_count);
	for (uint32_t i = 0; i < source->node_count; i++) {
		const step_alloc *alloc = &source->allocs[i];
		record->allocs[i] =
			records_alloc(alloc->of->node, &alloc->held, alloc->tasks, pool);
		names[i] = alloc->of->node->name;
		record->cpus += record->allocs[i]->cpu_count;
		record->tasks += alloc->tasks;
	}
	record->nodelist = arena_adopt(pool, hostlist_fold(names, source->node_count));
	return record;
}

NodeRecord *records_node(const controller *self, const node *source, arena *pool)
{
	NodeRecord *record = message_new(pool, node_record);
	record->name = source->name;
	record->up = source->up;
	record->completing = source->up && source->stale->len;
	record->drain = source->drain;
	record->has_down = record->down = source->taken_down;
	if (source->drain) {
		record->reason = source->reason;
		record->reason_us = source->reason_us;
		record->reason_uid = source->reason_uid;
	} else if (!source->up) {
		record->reason = "Not responding";
		record->reason_us = source->down_since_us;
		record->reason_uid = getuid();
	}
	FOR_POINTERS (const job_alloc *, alloc, source->allocs)
		record->completing |= alloc->job->state == JOB_COMPLETING;
	record->cpus = source->size.cpus;
	record->sockets = source->size.sockets;
	record->threads_per_core = source->size.threads_per_core;
	record->memory_mb = source->size.memory_mb;
	record->gpus = source->size.gpus;
	record->gres = source->size.gres ? source->size.gres->text : NULL;
	record->used_cpus = bitset_count(&source->used.cpus);
	record->used_memory_mb = source->used.memory_mb;
	message_set_bitset(pool, record, used_gpus, &source->used.gpus);
	record->n_features = g_strv_length(source->features);
	record->features = source->features;
	record->host = self->agents[source->index].host;
	record->agent_start_us = self->agents[source->index].since_us;
	record->epoch = source->epoch;
	record->machine = source->machine;
	record->steps_dir = source->steps_dir;
	return record;
}

JobRecord *records_publish(JobRecord *record)
{
	record->internal = NULL;
	if (record->spec->site_partition)
		record->partition = record->spec->site_partition;
	for (size_t i = 0; i < record->n_steps; i++)
		record->steps[i]->request_id = NULL;
	return record;
}

JobRecord **records_components(const controller *self, const job *leader, arena *pool,
			       size_t *count)
{
	*count = MAX(leader->het_size, 1);
	JobRecord **components = arena_array(pool, JobRecord *, *count);
	FOR_COMPONENTS (each, leader)
		components[each->het_offset] = records_publish(records_job(self, each, pool));
	return components;
}

StepPart *records_step_part(const controller *self, const step *source, arena *pool)
{
	StepPart *part = message_new(pool, step_part);
	part->job = records_publish(records_job(self, source->job, pool));
	part->step = records_step(source, pool);
	part->step->request_id = NULL;
	part->n_addresses = source->node_count;
	part->addresses = arena_array(pool, char *, source->node_count);
	for (uint32_t i = 0; i < source->node_count; i++) {
		char *address = self->agents[source->allocs[i].of->node->index].address;
		part->addresses[i] = address ? address : "";
	}
	return part;
}

static job_row_kind row_kind(const job *target)
{
	if (target->superseded)
		return JOB_ROW_SUPERSEDED;
	return target->retired ? JOB_ROW_ENDED : JOB_ROW_LIVE;
}

static void amend(store_batch *batch, const late_result *late)
{
	g_autoptr(arena) pool = arena_new();
	store_amend(batch, &(store_late_result){ late->key.job, late->key.attempt, late->key.step,
						 late->node->name, late->wait_status, late->end_us,
						 usage_to_message(&late->usage, pool),
						 late->step_state, late->outcome, late->reason,
						 late->explanation, late->drops_next_attempt });
}

void changes_collect(controller *self, store_batch *batch, files_callback *on_files_unused)
{
	const GArray *patches = core_patches(self->core);
	FOR_ELEMENTS (const patch *, each, patches) {
		store_put_patch(batch, each);
		if (each->job && !each->job->changed)
			follow_note_job(self, each->job);
	}
	for (job *each = NULL; (each = core_next_changed_job(self->core));) {
		g_autoptr(arena) pool = arena_new();
		bool is_whole = job_take_rewrite(each);
		const JobRecord *record =
			(is_whole ? records_job : job_less_lists)(self, each, pool);
		if (!is_whole)
			store_patch_job(batch, record);
		else if (!each->is_void)
			store_put_job(batch, record, row_kind(each));
		follow_note_job(self, each);
		if (on_files_unused &&
		    (each->array ? each->ends_array : row_kind(each) == JOB_ROW_ENDED))
			on_files_unused(self, each->array ? each->array->id : each->id,
					record->internal);
	}
	for (job_array *each = NULL; (each = core_next_changed_array(self->core));) {
		g_autoptr(arena) pool = arena_new();
		if (array_take_rewrite(each))
			store_put_array(batch, records_array(each, pool));
		else
			store_patch_array(batch, array_less_lists(each, pool));
	}
	for (const step *each = NULL; (each = core_next_changed_step(self->core));) {
		g_autoptr(arena) pool = arena_new();
		store_put_step(batch, each->job->id, each->job->attempt, records_step(each, pool));
	}
	const GArray *late = core_late_results(self->core);
	for (guint i = 0; i < late->len; i++)
		amend(batch, &g_array_index(late, late_result, i));
	for (const node *each = NULL; (each = core_next_changed_node(self->core));) {
		g_autoptr(arena) pool = arena_new();
		store_put_node(batch, records_node(self, each, pool));
	}
	follow_report(self);
}
