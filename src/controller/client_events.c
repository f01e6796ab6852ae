/* Tells waiting clients what happens to their job, so that none has to poll. */

#include "controller/commit.h"
#include "controller/internal.h"
#include "controller/records.h"
#include "controller/rpc/rpc.h"
#include "core/job/array.h"
#include "wire/frame.h"

GPtrArray *client_events_watchers(const controller *self, uint32_t leader_id)
{
	return g_hash_table_lookup(self->watchers, GUINT_TO_POINTER(leader_id));
}

void client_events_watch(peer *who, uint32_t leader_id)
{
	if (who->watched_job == leader_id)
		return;
	client_events_unwatch(who);
	GPtrArray *watchers = client_events_watchers(who->controller, leader_id);
	if (!watchers) {
		watchers = g_ptr_array_new();
		g_hash_table_insert(who->controller->watchers, GUINT_TO_POINTER(leader_id),
				    watchers);
	}
	g_ptr_array_add(watchers, who);
	who->watched_job = leader_id;
}

void client_events_unwatch(peer *who)
{
	GPtrArray *watchers = client_events_watchers(who->controller, who->watched_job);
	if (watchers && g_ptr_array_remove(watchers, who) && watchers->len == 0)
		g_hash_table_remove(who->controller->watchers, GUINT_TO_POINTER(who->watched_job));
	who->watched_job = 0;
	who->owns_job = who->owns_step = who->wants_progress = false;
	who->awaits_job_end = who->awaits_step_end = who->watches_array = false;
}

/* Nodes that share a host may name the same GPU. */
static void add_gpu(JobUpdate *update, Gpu *gpu, bool is_held)
{
	size_t at = 0;
	while (at < update->n_host_gpus && (update->host_gpus[at]->vendor != gpu->vendor ||
					    update->host_gpus[at]->number != gpu->number))
		at++;
	if (at == NODE_MAX_GPUS)
		return;
	update->host_gpus[at] = gpu;
	update->n_host_gpus = MAX(update->n_host_gpus, at + 1);
	update->n_held_gpus = (update->n_host_gpus + 63) / 64;
	update->held_gpus[at / 64] |= (uint64_t)is_held << at % 64;
}

static void add_host_gpus(const controller *self, JobUpdate *update, const JobRecord *record)
{
	for (size_t i = 0; i < record->n_allocs; i++) {
		const node *where = core_find_node(self->core, record->allocs[i]->node);
		const agent_state *state_of_agent = where ? &self->agents[where->index] : NULL;
		if (!state_of_agent || !state_of_agent->gpus ||
		    strcmp(state_of_agent->host, record->spec->submit_host))
			continue;
		for (guint k = 0; k < state_of_agent->gpus->len; k++)
			add_gpu(update, &g_array_index(state_of_agent->gpus, Gpu, k),
				bitset_has(message_bitset(record->allocs[i], gpus), k));
	}
}

static GBytes *update_frame(const controller *self, JobUpdate__Stage stage, JobRecord **components,
			    size_t count, const node *where, const job_array *array)
{
	JobUpdate update = { MESSAGE_OF(job_update), .stage = stage, .components = components,
			     .n_components = count, .node = where ? where->name : NULL };
	Gpu *gpus[NODE_MAX_GPUS];
	update.host_gpus = gpus;
	update.held_gpus = (uint64_t[NODE_MAX_GPUS / 64]){ 0 };
	for (size_t i = 0; stage == JOB_UPDATE__STAGE__READY && i < count; i++)
		add_host_gpus(self, &update, components[i]);
	if (array)
		message_set(&update, array_wait_status, array_wait_status(array));
	return frame_encode(MESSAGE(JOB_UPDATE, job_update, &update));
}

void client_events_send_update(peer *to, JobUpdate__Stage stage, JobRecord **components,
			       size_t count, const job_array *array)
{
	g_autoptr(GBytes) frame =
		update_frame(to->controller, stage, components, count, NULL, array);
	turn_send_frame(to, frame);
}

static void tell_stage(controller *self, const effect *what, const GPtrArray *watchers)
{
	static const struct {
		JobUpdate__Stage stage;
		bool concerns_steps;
	} stages[] = {
		[EFFECT_JOB_GRANTED] = { JOB_UPDATE__STAGE__GRANTED, false },
		[EFFECT_JOB_READY] = { JOB_UPDATE__STAGE__READY, false },
		[EFFECT_JOB_LIMIT_NEAR] = { JOB_UPDATE__STAGE__LIMIT_NEAR, true },
		[EFFECT_JOB_LOST_NODE] = { JOB_UPDATE__STAGE__NODE_FAILED, true },
		[EFFECT_JOB_PUT_BACK] = { JOB_UPDATE__STAGE__PUT_BACK, false },
		[EFFECT_JOB_ENDING] = { JOB_UPDATE__STAGE__ENDING, true },
		[EFFECT_JOB_ENDED] = { JOB_UPDATE__STAGE__ENDED, false },
	};
	g_autoptr(GBytes) frame = NULL;
	FOR_POINTERS (peer *, each, watchers) {
		if (each->watches_array ||
		    (!each->wants_progress && !stages[what->kind].concerns_steps))
			continue;
		if (!frame) {
			g_autoptr(arena) pool = arena_new();
			size_t count = 0;
			JobRecord **components = records_components(self, what->job, pool, &count);
			frame = update_frame(self, stages[what->kind].stage, components, count,
					     what->node, NULL);
		}
		turn_send_frame(each, frame);
	}
}

static void answer_waits(const effect *what, const GPtrArray *watchers)
{
	bool job_ended = what->kind == EFFECT_JOB_ENDED;
	FOR_POINTERS (peer *, each, watchers) {
		bool step_ended = what->kind == EFFECT_STEP_ENDED &&
				  each->step == what->step->group &&
				  !step_group_runs(what->job, each->step);
		if (step_ended)
			each->owns_step = false;
		if ((each->awaits_job_end && job_ended) || (each->awaits_step_end && step_ended)) {
			each->awaits_job_end = each->awaits_step_end = false;
			turn_send(each, MESSAGE_EMPTY(DONE, done));
		}
	}
}

static void tell_of_array_end(controller *self, const job *last)
{
	const GPtrArray *watchers = client_events_watchers(self, last->array->id);
	for (guint i = 0; watchers && i < watchers->len; i++) {
		peer *each = watchers->pdata[i];
		if (!each->watches_array)
			continue;
		g_autoptr(arena) pool = arena_new();
		size_t count = 0;
		JobRecord **components = records_components(self, last, pool, &count);
		client_events_send_update(each, JOB_UPDATE__STAGE__ENDED, components, count,
					  last->array);
	}
}

void client_events_send(controller *self, const effect *what)
{
	uint32_t leader_id = what->job->leader->id;
	const GPtrArray *watchers = client_events_watchers(self, leader_id);
	if (what->kind == EFFECT_JOB_ENDED && what->job->ends_array)
		tell_of_array_end(self, what->job);
	if (watchers && what->kind != EFFECT_STEP_ENDED && what->kind != EFFECT_JOB_RESUMED)
		tell_stage(self, what, watchers);
	if (watchers)
		answer_waits(what, watchers);
	step_retry_waiting(self, watchers);
}
