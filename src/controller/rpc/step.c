/* Steps for srun. One that has to wait stays with its client's connection, not in the store, and is
 * tried again whenever a step of its job ends. */
#include "controller/commit.h"
#include "controller/internal.h"
#include "controller/network.h"
#include "controller/records.h"
#include "controller/rpc/rpc.h"
#include "wire/schema.h"

/* After so many in a row have had to go on waiting, those behind them are not tried. */
#define MOST_IN_VAIN 256

static bool has_strict_nodes(const controller *self, const GPtrArray *parts)
{
	FOR_POINTERS (const step *, part, parts) {
		for (uint32_t k = 0; k < part->node_count; k++) {
			const job_alloc *alloc = part->allocs[k].of;
			if (!alloc->lost &&
			    self->agents[alloc->node->index].schema == schema_of_20dd152)
				return false;
		}
	}
	return true;
}

static void describe(peer *to, const job *member, uint32_t group,
		     void (*send)(peer *, const Message *))
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GPtrArray) parts = job_find_group(member, group);
	StepGranted answer = STEP_GRANTED__INIT;
	answer.tree_width = to->controller->config->tree_width;
	answer.n_parts = parts->len;
	answer.parts = arena_array(pool, StepPart *, parts->len);
	for (guint i = 0; i < parts->len; i++)
		answer.parts[i] = records_step_part(to->controller, parts->pdata[i], pool);
	message_set(&answer, strict_nodes, has_strict_nodes(to->controller, parts));
	routes_describe(to, &answer, pool);
	send(to, MESSAGE(STEP_GRANTED, step_granted, &answer));
}

bool step_group_runs(const job *member, uint32_t group)
{
	g_autoptr(GPtrArray) parts = job_find_group(member, group);
	return parts->len > 0;
}

/* After a restart, a step may be asked for before its nodes have said where they are. */
static bool check_reachable(const controller *self, const job *member, uint32_t group,
			    GError **error)
{
	g_autoptr(GPtrArray) parts = job_find_group(member, group);
	FOR_POINTERS (const step *, part, parts) {
		for (uint32_t k = 0; k < part->node_count; k++) {
			const node *where = part->allocs[k].of->node;
			if (!part->allocs[k].done && !self->agents[where->index].address)
				return fail(error, ERROR_NODES_BUSY, "node %s is not back yet",
					    where->name);
		}
	}
	return true;
}

static void hand_over(peer *to, job *leader, uint32_t id)
{
	to->step = id;
	to->owns_step = true;
	describe(to, leader, id, turn_reply);
}

bool step_find(peer *from, Message *request, GError **error)
{
	const Target *wanted = request->find_step;
	job *owner = core_find_job(from->controller->core, wanted->job, error);
	if (owner && wanted->has_het_offset)
		owner = core_find_component(owner, wanted->het_offset, error);
	if (!owner)
		return false;
	const step *part = job_find_step(owner, wanted->step);
	uint32_t group = part ? part->group : wanted->step;
	if (!step_group_runs(owner, group))
		return fail(error, ERROR_JOB_ID, "step %u.%u has %s", wanted->job, wanted->step,
			    wanted->step < owner->leader->next_step ? "ended" : "not started");
	if (!check_reachable(from->controller, owner, group, error))
		return false;
	describe(from, owner, group, turn_reply);
	return true;
}

static bool find_earlier(const job *owner, const char *request_id, uint32_t *id)
{
	for (guint i = 0; owner->steps && i < owner->steps->len; i++) {
		const step *each = owner->steps->pdata[i];
		if (!g_strcmp0(each->request_id, request_id)) {
			*id = each->group;
			return true;
		}
	}
	return false;
}

static job *job_of_part(const controller *self, const CreateStep *request, size_t index,
			GError **error)
{
	const StepSpec *spec = request->parts[index];
	job *owner = core_find_job(self->core, spec->job, error);
	bool in_order = owner && owner->het_size && request->n_parts > 1;
	if (!owner || !(spec->has_het_offset || in_order))
		return owner;
	uint32_t offset = spec->has_het_offset ? spec->het_offset : (uint32_t)index;
	job *component = core_find_component(owner, offset, NULL);
	if (!component)
		fail(error, ERROR_INVALID, "job %u has no component %u", owner->leader->id, offset);
	return component;
}

/* Returns the job's leader, and sets *id. */
static job *find_or_create(controller *self, const CreateStep *request, bool repeated, uint32_t *id,
			   GError **error)
{
	g_assert(request->n_parts > 0);
	g_autofree step_request *parts = g_new0(step_request, request->n_parts);
	for (size_t i = 0; i < request->n_parts; i++) {
		StepSpec *spec = request->parts[i];
		job *owner = job_of_part(self, request, i, error);
		if (!owner)
			return NULL;
		spec->exact |= request->n_parts > 1 && !owner->het_size;
		parts[i] = (step_request){ owner, spec, request->request_id };
	}
	job *first = parts[0].job;
	bool exists = (repeated || first->owner == OWNER_STEP) &&
		      find_earlier(first, request->request_id, id);
	bool runs = exists ? check_reachable(self, first, *id, error)
			   : core_create_step(self->core, parts, request->n_parts, id, error);
	return runs ? first->leader : NULL;
}

static bool try_to_create(peer *from, const CreateStep *request, bool repeated, GError **error)
{
	uint32_t id = 0;
	job *leader = find_or_create(from->controller, request, repeated, &id, error);
	if (leader)
		hand_over(from, leader, id);
	return leader != NULL;
}

static bool must_wait(const GError *why)
{
	return why->code == ERROR_NODES_BUSY || why->code == ERROR_PORTS_BUSY;
}

/* Ports are freed by steps of other jobs too. */
static void note_what_it_waits_for(peer *who, const GError *why)
{
	bool for_ports = why && why->code == ERROR_PORTS_BUSY;
	if (for_ports && !who->waits_for_ports)
		g_ptr_array_add(who->controller->port_waiters, who);
	else if (!for_ports && who->waits_for_ports)
		g_ptr_array_remove(who->controller->port_waiters, who);
	who->waits_for_ports = for_ports;
}

void step_stop_waiting(peer *who)
{
	note_what_it_waits_for(who, NULL);
	who->waiting_step = NULL;
	g_clear_pointer(&who->pool, arena_free);
}

/* A refusal can wait until srun asks. So can a step on several nodes: its grant would expire on one
 * while srun waits for another to answer. */
void step_anticipate(controller *self, const job *owner, CreateStep *request)
{
	if (owner->owner != OWNER_STEP || owner->node_count != 1 || request->n_parts != 1)
		return;
	StepSpec *spec = request->parts[0];
	spec->job = owner->id;
	spec->shape->min_nodes = spec->shape->max_nodes = 1;
	nested_adapt_step(self, request);
	uint32_t id = 0;
	find_or_create(self, request, false, &id, NULL);
}

bool step_create(peer *from, Message *request, GError **error)
{
	const CreateStep *create = request->create_step;
	core *state = from->controller->core;
	job *owner = core_find_job(state, create->parts[0]->job, error);
	if (!owner)
		return false;
	/* An srun that has a job of its own would lose it if it were turned away. */
	bool may_be_put_off = owner->owner != OWNER_STEP;
	if (may_be_put_off && !peer_limits_may_stay(from, STAY_TO_RUN, 0, error))
		return false;
	nested_adapt_step(from->controller, create);
	step_stop_waiting(from);
	client_events_watch(from, owner->leader->id);
	g_autoptr(GError) why = NULL;
	if (try_to_create(from, create, request->repeat, &why))
		return true;
	if (create->immediate || !must_wait(why)) {
		g_propagate_error(error, g_steal_pointer(&why));
		return false;
	}
	if (may_be_put_off &&
	    !peer_limits_may_stay(from, STAY_TO_WAIT, create_step__get_packed_size(create), error))
		return false;
	from->pool = arena_new();
	from->waiting_step = message_copy(from->pool, create);
	from->step_repeated = request->repeat;
	note_what_it_waits_for(from, why);
	Failure reason = failure_from_error(why);
	turn_send(from, MESSAGE(STEP_WAITING, step_waiting, &reason));
	return true;
}

static void retry_each(const GPtrArray *peers)
{
	g_autoptr(GPtrArray) waiting = g_ptr_array_new();
	for (guint i = 0; peers && i < peers->len; i++) {
		if (((peer *)peers->pdata[i])->waiting_step)
			g_ptr_array_add(waiting, peers->pdata[i]);
	}
	for (guint i = 0, in_vain = 0; i < waiting->len && in_vain < MOST_IN_VAIN; i++) {
		peer *each = waiting->pdata[i];
		g_autoptr(GError) why = NULL;
		if (!try_to_create(each, each->waiting_step, each->step_repeated, &why) &&
		    must_wait(why)) {
			note_what_it_waits_for(each, why);
			in_vain++;
			continue;
		}
		if (why)
			turn_reply_failure(each, why);
		step_stop_waiting(each);
		in_vain = 0;
	}
}

void step_retry_waiting(controller *self, const GPtrArray *watchers)
{
	retry_each(watchers);
	retry_each(self->port_waiters);
}

static void describe_again(peer *to, const job *member)
{
	if (to->owns_step && step_group_runs(member, to->step))
		describe(to, member, to->step, turn_send);
}

void step_tell_of_limit(controller *self, const job *member)
{
	const GPtrArray *watchers = client_events_watchers(self, member->leader->id);
	for (guint i = 0; watchers && i < watchers->len; i++)
		describe_again(watchers->pdata[i], member);
}

/* For an srun that has had to reconnect, and whose job can go, or has gone, back to the queue. */
static void resume_own_job(peer *to, job *leader)
{
	to->owns_job = to->wants_progress = true;
	core_client_attached(to->controller->core, leader);
	if (!leader->requeue_next && leader->next_step > 0)
		return;
	g_autoptr(arena) pool = arena_new();
	size_t count = 0;
	JobRecord **components = records_components(to->controller, leader, pool, &count);
	client_events_send_update(to, JOB_UPDATE__STAGE__PUT_BACK, components, count, NULL);
}

/* srun's own job ends with its step, and then it waits for the job's nodes to be free too. */
bool step_await(peer *from, Message *request, GError **error)
{
	const Target *wanted = request->await_step;
	job *owner = core_find_job(from->controller->core, wanted->job, NULL);
	job *leader = owner ? owner->leader : NULL;
	bool ends_job = leader && leader->owner == OWNER_STEP && wanted->step == 0;
	if (!leader || (!ends_job && !step_group_runs(leader, wanted->step))) {
		turn_reply(from, MESSAGE_EMPTY(DONE, done));
		return true;
	}
	bool missed_events = from->watched_job != leader->id;
	client_events_watch(from, leader->id);
	from->step = wanted->step;
	from->owns_step = wanted->owns_step;
	if (missed_events)
		describe_again(from, leader);
	if (missed_events && ends_job && wanted->owns_step)
		resume_own_job(from, leader);
	from->awaits_job_end = ends_job;
	from->awaits_step_end = !ends_job;
	return true;
}

void step_client_lost(peer *who)
{
	core *state = who->controller->core;
	const job *leader = core_find_job(state, who->watched_job, NULL);
	g_autoptr(GPtrArray) parts = job_find_group(leader, who->step);
	for (guint i = 0; i < parts->len; i++)
		core_end_step(state, parts->pdata[i], CAUSE_CLIENT_LOST, NO_USER);
}
