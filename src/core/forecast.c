/* Plays the scheduler forward on a copy of the rooms, to the moment at which one more job starts.
 */
#include "base/clock.h"
#include "base/hostlist.h"
#include "core/placement.h"

/* As in Slurm, a job with no time limit is taken to run for a year. */
#define UNLIMITED_US (INT64_C(365) * 24 * 3600 * SECOND_US)
/* Jobs further back in the queue are left out, which bounds the cost. */
#define MOST_AHEAD 1000

typedef struct {
	int64_t end_us;
	GArray *claims;
} occupant;

typedef struct {
	const core *core;
	int64_t now_us;
	room *rooms;
	GSequence *occupants; /* the first to end first */
	GQueue waiting;       /* leaders */
} future;

static void free_occupant(void *data)
{
	occupant *each = data;
	g_array_unref(each->claims);
	g_free(each);
}

static int by_end(const void *a, const void *b, void *unused)
{
	int64_t left = ((const occupant *)a)->end_us;
	int64_t right = ((const occupant *)b)->end_us;
	return (left > right) - (left < right);
}

static void add_occupant(future *state, const job *target, int64_t start_us, GArray *claims)
{
	occupant *each = g_new(occupant, 1);
	each->claims = g_array_ref(claims);
	each->end_us = start_us +
		       (target->time_limit_s < 0 ? UNLIMITED_US : target->time_limit_s * SECOND_US);
	if (target->state == JOB_COMPLETING)
		each->end_us = state->now_us;
	g_sequence_insert_sorted(state->occupants, each, by_end, NULL);
}

static void add_running(void *key, void *value, void *context)
{
	const job *target = key;
	g_autoptr(GArray) claims = g_array_new(FALSE, FALSE, sizeof(claim));
	for (uint32_t i = 0; i < target->share_count; i++) {
		const job_share *share = &target->shares[i];
		claim held = placement_claim_of(share);
		if (!share->released)
			g_array_append_val(claims, held);
	}
	add_occupant(context, target, target->start_us, claims);
}

/* One pass of the scheduler. Returns the placement of `probe`, if that starts. */
static GPtrArray *play_pass(future *state, const job *probe)
{
	const core *self = state->core;
	g_auto(bitset) barred = { 0 };
	bitset_add_all(&barred, &self->unusable);
	GList *next = NULL;
	for (GList *place = state->waiting.head; place && bitset_count(&barred) < self->nodes->len;
	     place = next) {
		const job *leader = place->data;
		next = place->next;
		if (leader->begin_us > state->now_us)
			continue;
		g_autoptr(GPtrArray) placement =
			placement_find(self, leader, state->rooms, &barred);
		if (placement && leader == probe)
			return g_steal_pointer(&placement);
		if (!placement) {
			placement_reserve(self, leader, &barred);
			continue;
		}
		FOR_COMPONENTS (each, leader) {
			placement_take(self, state->rooms, placement->pdata[each->het_offset]);
			add_occupant(state, each, state->now_us,
				     placement->pdata[each->het_offset]);
		}
		g_queue_delete_link(&state->waiting, place);
	}
	return NULL;
}

/* Moves on to the next moment at which something changes. Fails if nothing will. */
static bool play_time(future *state)
{
	int64_t next_us = TIME_NEVER;
	for (const GList *place = state->waiting.head; place; place = place->next) {
		const job *leader = place->data;
		if (leader->begin_us > state->now_us)
			next_us = MIN(next_us, leader->begin_us);
	}
	for (GSequenceIter *first = NULL;
	     !g_sequence_iter_is_end(first = g_sequence_get_begin_iter(state->occupants));) {
		const occupant *each = g_sequence_get(first);
		if (each->end_us > next_us)
			break;
		next_us = MAX(each->end_us, state->now_us);
		placement_give_back(state->core, state->rooms, each->claims);
		g_sequence_remove(first);
	}
	state->now_us = next_us;
	return next_us != TIME_NEVER;
}

static void add_waiting(future *state, job *leader)
{
	if (job_obstacle(leader) == REASON_NONE)
		g_queue_push_tail(&state->waiting, leader);
}

static void line_up(future *state)
{
	const core *self = state->core;
	for (GSequenceIter *place = g_sequence_get_begin_iter(queue_of(self));
	     !g_sequence_iter_is_end(place) && state->waiting.length < MOST_AHEAD;
	     place = g_sequence_iter_next(place))
		add_waiting(state, g_sequence_get(place));
	/* Jobs that wait for their begin time are not in the queue, but each has a timer. */
	guint most = state->waiting.length + MOST_AHEAD;
	for (GSequenceIter *place = g_sequence_get_begin_iter(self->timers);
	     !g_sequence_iter_is_end(place) && state->waiting.length < most;
	     place = g_sequence_iter_next(place)) {
		job *target = ((const core_timer *)g_sequence_get(place))->job;
		if (target && job_awaits_begin(target))
			add_waiting(state, target);
	}
	g_queue_sort(&state->waiting, job_compare_priority, NULL);
}

static GPtrArray *play(const core *self, job *probe, int64_t *start_us)
{
	g_autofree room *rooms = g_memdup2(self->rooms->data, self->nodes->len * sizeof(room));
	g_autoptr(GSequence) occupants = g_sequence_new(free_occupant);
	future state = { self, self->now_us, rooms, occupants, G_QUEUE_INIT };
	g_hash_table_foreach(self->active, add_running, &state);
	line_up(&state);
	g_queue_push_tail(&state.waiting, probe);

	GPtrArray *placement = NULL;
	while (!(placement = play_pass(&state, probe)) && play_time(&state))
		continue;
	g_queue_clear(&state.waiting);
	*start_us = state.now_us;
	return placement;
}

static void clear_part(void *part)
{
	g_free(((forecast_part *)part)->nodelist);
}

static forecast_part describe(const core *self, const job *component, const GArray *claims)
{
	forecast_part part = { .partition = component->partition };
	g_autofree const char **names = g_new(const char *, claims->len);
	for (guint i = 0; i < claims->len; i++) {
		const claim *each = &g_array_index(claims, claim, i);
		names[i] = ((const node *)self->nodes->pdata[each->node])->name;
		part.cpus += each->cpus;
	}
	part.nodelist = hostlist_fold(names, claims->len);
	return part;
}

GArray *core_forecast(core *self, const submission *request, int64_t *start_us, GError **error)
{
	job *probe = job_draft(self, request, error);
	if (!probe)
		return NULL;
	g_autoptr(GPtrArray) placement =
		job_obstacle(probe) == REASON_NONE ? play(self, probe, start_us) : NULL;
	GArray *parts = NULL;
	if (placement) {
		parts = g_array_new(FALSE, FALSE, sizeof(forecast_part));
		g_array_set_clear_func(parts, clear_part);
		FOR_COMPONENTS (each, probe) {
			forecast_part part =
				describe(self, each, placement->pdata[each->het_offset]);
			g_array_append_val(parts, part);
		}
	} else {
		fail(error, ERROR_NODES_DOWN, "it needs nodes that are down or drained; see sinfo");
	}
	job_free_draft(probe);
	return parts;
}
