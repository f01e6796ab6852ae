/* What agents say of their meters, and asking them all for fresh batches. */
#include "base/log.h"
#include "controller/commit.h"
#include "controller/internal.h"
#include "energy/ledger/ledger.h"

/* An agent gives up on its meter after two seconds; this is for one that is itself stuck. */
#define FLUSH_TIMEOUT_MS 3000
/* However often users ask, meters are not read more often than this on their behalf. */
#define FLUSH_SPACING_US (SECOND_US / 4)

typedef struct {
	arena *pool;
	EnergyState *state;
} meter_state;

typedef struct {
	void (*flushed)(void *context);
	void *context;
} waiter;

static void free_meter_state(void *data)
{
	meter_state *latest = data;
	arena_free(latest->pool);
	g_free(latest);
}

bool meters_take_batch(peer *from, Message *request, GError **error)
{
	const EnergyBatch *batch = request->energy_batch;
	g_autoptr(GError) why = NULL;
	/* A bad batch is acknowledged too, or it would block the good ones behind it for ever. */
	if (ledger_check_batch(batch, &why))
		ledger_put_batch(turn_batch(from->controller), batch);
	else
		log_error("dropped energy from node %s: %s", from->node->name, why->message);
	EnergyCommitted committed = { MESSAGE_OF(energy_committed), .ledger = batch->ledger,
				      .sequence = batch->sequence };
	turn_send(from, MESSAGE(ENERGY_COMMITTED, energy_committed, &committed));
	return true;
}

bool meters_take_state(peer *from, Message *request, GError **error)
{
	meter_state *latest = NEW(meter_state, .pool = arena_new());
	latest->state = message_copy(latest->pool, request->energy_state);
	g_hash_table_insert(from->controller->accounting->meters, from, latest);
	return true;
}

const EnergyState *meters_state(const controller *self, const node *source)
{
	const meter_state *latest =
		g_hash_table_lookup(self->accounting->meters, self->agents[source->index].peer);
	return latest ? latest->state : NULL;
}

void meters_describe_node(const controller *self, const node *source, NodeRecord *record)
{
	const EnergyState *state = meters_state(self, source);
	if (state && state->has_current_watts)
		message_set(record, current_watts, state->current_watts);
	if (state && state->has_average_watts)
		message_set(record, average_watts, state->average_watts);
	for (size_t i = 0; state && i < state->n_sources; i++) {
		if (g_str_equal(state->sources[i], "estimate"))
			message_set(record, watts_estimated, true);
	}
}

static void wake_waiters(void *context, bool committed)
{
	g_autoptr(GArray) waiters = context;
	FOR_ELEMENTS (const waiter *, each, waiters)
		each->flushed(each->context);
}

static void plan_flush(struct accounting *energy)
{
	int64_t wait_us = energy->next_flush_us - g_get_monotonic_time();
	if (energy->waiting->len)
		loop_timer_after(energy->flush_timer, (uint64_t)MAX(wait_us, 0) / 1000);
	else
		loop_timer_stop(energy->flush_timer);
}

static void end_flush(controller *self)
{
	struct accounting *energy = self->accounting;
	g_hash_table_remove_all(energy->unflushed);
	turn_defer(self, wake_waiters, g_steal_pointer(&energy->flushing));
	plan_flush(energy);
}

static void begin_flush(controller *self)
{
	struct accounting *energy = self->accounting;
	energy->flushing = energy->waiting;
	energy->waiting = g_array_new(FALSE, FALSE, sizeof(waiter));
	EnergyFlush order = { MESSAGE_OF(energy_flush), .id = ++energy->flush_id };
	GHashTableIter each;
	void *agent = NULL;
	void *latest = NULL;
	for (g_hash_table_iter_init(&each, energy->meters);
	     g_hash_table_iter_next(&each, &agent, &latest);) {
		if (!((const meter_state *)latest)->state->n_sources ||
		    (!energy->idle_too && !((const peer *)agent)->node->allocs->len))
			continue;
		g_hash_table_add(energy->unflushed, agent);
		turn_send(agent, MESSAGE(ENERGY_FLUSH, energy_flush, &order));
		energy->next_flush_us = g_get_monotonic_time() + FLUSH_SPACING_US;
	}
	energy->idle_too = false;
	if (g_hash_table_size(energy->unflushed))
		loop_timer_after(energy->flush_timer, FLUSH_TIMEOUT_MS);
	else
		end_flush(self);
}

static void on_flush_timer(void *context)
{
	controller *self = context;
	if (self->accounting->flushing)
		end_flush(self);
	else
		begin_flush(self);
}

void meters_flush(controller *self, bool idle_too, void (*flushed)(void *context), void *context)
{
	struct accounting *energy = self->accounting;
	g_array_append_val(energy->waiting, ((waiter){ flushed, context }));
	energy->idle_too |= idle_too;
	if (!energy->flushing)
		plan_flush(energy);
}

static void stop_waiting_for(peer *agent)
{
	GHashTable *unflushed = agent->controller->accounting->unflushed;
	if (g_hash_table_remove(unflushed, agent) && !g_hash_table_size(unflushed))
		end_flush(agent->controller);
}

bool meters_take_flushed(peer *from, Message *request, GError **error)
{
	if (request->energy_flushed->id == from->controller->accounting->flush_id)
		stop_waiting_for(from);
	return true;
}

void meters_agent_left(peer *who)
{
	g_hash_table_remove(who->controller->accounting->meters, who);
	stop_waiting_for(who);
}

void meters_start(controller *self)
{
	struct accounting *energy = self->accounting;
	energy->meters = g_hash_table_new_full(NULL, NULL, NULL, free_meter_state);
	energy->unflushed = g_hash_table_new(NULL, NULL);
	energy->waiting = g_array_new(FALSE, FALSE, sizeof(waiter));
	energy->flush_timer = loop_timer_new(self->loop, on_flush_timer, self);
}
