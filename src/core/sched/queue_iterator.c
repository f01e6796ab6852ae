#include "core/sched/queue_iterator.h"

#include "core/sched/policy_state.h"

/* So that a flood in one partition, or from one user, does not hide the others. */
#define LEAST_LINE_DEPTH 4

void heap_push(candidate_heap *heap, const candidate *added)
{
	guint place = heap->items->len;
	g_array_append_vals(heap->items, added, 1);
	candidate *items = (candidate *)heap->items->data;
	for (; place > 0 && heap->goes_before(added, &items[(place - 1) / 2]);
	     place = (place - 1) / 2)
		items[place] = items[(place - 1) / 2];
	items[place] = *added;
}

bool heap_pop(candidate_heap *heap, candidate *first)
{
	if (!heap->items->len)
		return false;
	candidate *items = (candidate *)heap->items->data;
	guint count = heap->items->len - 1;
	guint place = 0;
	*first = items[0];
	for (guint child = 1; child < count; place = child, child = 2 * child + 1) {
		child += child + 1 < count && heap->goes_before(&items[child + 1], &items[child]);
		if (!heap->goes_before(&items[child], &items[count]))
			break;
		items[place] = items[child];
	}
	items[place] = items[count];
	g_array_set_size(heap->items, count);
	return true;
}

bool candidate_ranks_before(const candidate *a, const candidate *b)
{
	return rank_compare(&a->rank, &b->rank) < 0;
}

static void take_from(agenda *self, candidate *each, const ticket *first)
{
	each->leader = first->leader;
	each->rank = priority_rank(self->core, each->lane, first);
	each->leads_line = false;
}

bool agenda_renew(agenda *self, candidate *each)
{
	const ticket *first = self->first_of(self->context, each->lane);
	if (first)
		take_from(self, each, first);
	return first;
}

/* A lane may be filed higher than it now ranks, but never lower: its first job has gone, or has
 * stopped aging. Such a lane says nothing of those behind it, so they are added too. */
static void read_line(agenda *self, GSequenceIter *place, uint32_t line_depth)
{
	for (; !g_sequence_iter_is_end(place); place = g_sequence_iter_next(place)) {
		candidate next = { g_sequence_get(place), .line_depth = line_depth };
		const ticket *first = self->first_of(self->context, next.lane);
		if (!first)
			continue;
		take_from(self, &next, first);
		bool has_aged = priority_kind(self->core, first) != next.lane->line->kind;
		if (has_aged)
			queue_loosen(&self->core->policy->queue, next.lane);
		next.leads_line = !has_aged && first->seniority == next.lane->seniority;
		heap_push(&self->heap, &next);
		if (next.leads_line)
			return;
	}
}

static void open_line(void *key, void *value, void *self)
{
	read_line(self, g_sequence_get_begin_iter(((line *)key)->lanes), 1);
}

void agenda_open(agenda *self, core *state, uint32_t depth, lane_reader *first_of, void *context)
{
	*self = (agenda){ state,
			  first_of,
			  context,
			  { g_array_new(FALSE, FALSE, sizeof(candidate)), candidate_ranks_before },
			  .depth = depth };
	queue_tidy(state);
	g_hash_table_foreach(state->policy->queue.lines, open_line, self);
}

void agenda_close(agenda *self)
{
	g_array_unref(self->heap.items);
}

void agenda_drop_line(agenda *self)
{
	self->last.leads_line = false;
}

static void move_on(agenda *self)
{
	const candidate *last = &self->last;
	if (!last->leads_line)
		return;
	if (self->examined < self->depth || last->line_depth < LEAST_LINE_DEPTH)
		read_line(self, g_sequence_iter_next(last->lane->place), last->line_depth + 1);
	else
		self->was_cut_short = true;
	agenda_drop_line(self);
}

bool agenda_next(agenda *self, candidate *next)
{
	for (move_on(self); heap_pop(&self->heap, &self->last); move_on(self)) {
		*next = self->last;
		self->examined += next->leads_line;
		if (!agenda_renew(self, next))
			continue;
		/* Its job may have started in another partition meanwhile. */
		if (next->leader == self->last.leader)
			return true;
		heap_push(&self->heap, next);
	}
	return false;
}
