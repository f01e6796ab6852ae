/* sstat's question, passed on to a step's nodes. Their answers change no state, so they wait for no
 * commit. A round holds no pointer into the core, which may be rebuilt meanwhile. */
#include "node/launch/usage.h"

#include "controller/rpc/rpc.h"

#define ANSWER_WAIT_MS 5000
#define MOST_ROUNDS 1000

typedef struct {
	peer *asker;
	uint64_t query_id;
	GPtrArray *nodes;    /* their names, in the order of the step's allocations */
	GHashTable *awaited; /* from a name to its place among those */
	guint silent;        /* those of them that could not be asked */
	loop_timer *timeout;

	step_usage sum;
	uint64_t energy_uj;
	bool lacks_energy;
	arena *pool;
	GPtrArray *processes; /* NodeProcesses */
} measuring;

static void finish(void *context)
{
	g_autofree measuring *self = context;
	g_autoptr(GPtrArray) silent = g_ptr_array_new();
	for (guint i = 0; i < self->nodes->len; i++) {
		if (g_hash_table_contains(self->awaited, self->nodes->pdata[i]))
			g_ptr_array_add(silent, self->nodes->pdata[i]);
	}
	StepUsage answer = STEP_USAGE__INIT;
	answer.usage = usage_to_message(&self->sum, self->pool);
	answer.silent_nodes = (char **)silent->pdata;
	answer.n_silent_nodes = silent->len;
	answer.has_energy_uj = !self->lacks_energy && !silent->len;
	answer.energy_uj = self->energy_uj;
	answer.processes = (NodeProcesses **)self->processes->pdata;
	answer.n_processes = self->processes->len;
	link_send(self->asker->link, MESSAGE(STEP_USAGE, step_usage, &answer));

	g_queue_remove(&self->asker->controller->measurings, self);
	peer_unref(self->asker);
	loop_timer_free(self->timeout);
	g_hash_table_unref(self->awaited);
	g_ptr_array_unref(self->nodes);
	g_ptr_array_unref(self->processes);
	arena_free(self->pool);
}

static void ask_nodes(measuring *self, const step *target, bool with_pids)
{
	const controller *owner = self->asker->controller;
	StepKey key = { MESSAGE_OF(step_key), .job = target->job->id,
			.attempt = target->job->attempt, .step = target->id };
	Measure question = { MESSAGE_OF(measure), .query_id = self->query_id, .key = &key,
			     PRESENT(with_pids, with_pids) };
	for (uint32_t i = 0; i < target->node_count; i++) {
		const node *where = target->allocs[i].of->node;
		char *name = arena_strdup(self->pool, where->name);
		g_ptr_array_add(self->nodes, name);
		g_hash_table_insert(self->awaited, name, GUINT_TO_POINTER(i));
		const peer *agent = owner->agents[where->index].peer;
		if (agent)
			link_send(agent->link, MESSAGE(MEASURE, measure, &question));
		self->silent += !agent;
	}
}

bool usage_query(peer *from, Message *request, GError **error)
{
	static uint64_t last_query_id;
	controller *owner = from->controller;
	const UsageQuery *asked = request->usage_query;
	const job *found = core_find_job(owner->core, asked->job, error);
	if (!found)
		return false;
	const step *target = job_find_step(found, asked->step);
	if (!target)
		return fail(error, ERROR_JOB_DONE, "that step of job %u is not running", found->id);
	if (owner->measurings.length >= MOST_ROUNDS)
		return fail(error, ERROR_FULL, "%u steps are being measured already", MOST_ROUNDS);
	/* A late answer to an earlier controller must match no round of this one. */
	last_query_id = MAX(last_query_id + 1, (uint64_t)g_get_real_time());
	measuring *self = g_new(measuring, 1);
	*self = (measuring){ peer_ref(from),
			     last_query_id,
			     g_ptr_array_new(),
			     g_hash_table_new(g_str_hash, g_str_equal),
			     .timeout = loop_timer_new(owner->loop, finish, self),
			     .pool = arena_new(),
			     .processes = g_ptr_array_new() };
	g_queue_push_tail(&owner->measurings, self);
	ask_nodes(self, target, asked->with_pids);
	loop_timer_after(self->timeout, self->silent == self->nodes->len ? 0 : ANSWER_WAIT_MS);
	return true;
}

static int has_query_id(const void *round, const void *query_id)
{
	return ((const measuring *)round)->query_id != *(const uint64_t *)query_id;
}

bool usage_measured(peer *from, Message *request, GError **error)
{
	const Measure *said = request->measured;
	const GList *found =
		g_queue_find_custom(&from->controller->measurings, &said->query_id, has_query_id);
	measuring *self = found ? found->data : NULL;
	void *name = NULL;
	void *place = NULL;
	if (!self || !g_hash_table_steal_extended(self->awaited, from->node->name, &name, &place))
		return true;
	if (said->usage) {
		step_usage part = usage_from_message(said->usage);
		usage_add_node(&self->sum, GPOINTER_TO_UINT(place), &part);
	}
	self->energy_uj += said->energy_uj;
	self->lacks_energy |= !said->has_energy_uj;
	if (said->n_pids) {
		NodeProcesses *listed = message_new(self->pool, node_processes);
		listed->node = GPOINTER_TO_UINT(place);
		listed->pids = arena_copy(self->pool, said->pids, said->n_pids * sizeof(uint32_t));
		listed->n_pids = said->n_pids;
		g_ptr_array_add(self->processes, listed);
	}
	if (g_hash_table_size(self->awaited) <= self->silent)
		finish(self);
	return true;
}
