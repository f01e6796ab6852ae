#include "core/sched/queue_iterator.h"

#include "core/sched/policy_state.h"

/* So that a flood in one partition, or from one user, does not hide the others. */
#define LEAST_GROUP_DEPTH 4

void heap_push(class_heap *heap, const ranked_class *added)
{
	guint place = heap->items->len;
	g_array_append_vals(heap->items, added, 1);
	ranked_class *items = (ranked_class *)heap->items->data;
	for (; place > 0 && heap->goes_before(added, &items[(place - 1) / 2]);
	     place = (place - 1) / 2)
		items[place] = items[(place - 1) / 2];
	items[place] = *added;
}

bool heap_pop(class_heap *heap, ranked_class *first)
{
	if (!heap->items->len)
		return false;
	ranked_class *items = (ranked_class *)heap->items->data;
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

bool class_ranks_before(const ranked_class *a, const ranked_class *b)
{
	int order = rank_compare(&a->rank, &b->rank);
	/* A job that ranks alike in several partitions tries them in the order of its list. */
	return order ? order < 0 : a->job_class->option < b->job_class->option;
}

static void take_from(queue_iterator *self, ranked_class *each, const queue_entry *first)
{
	each->leader = first->leader;
	each->rank = priority_rank(self->core, each->job_class, first);
	each->leads_group = false;
}

bool queue_iterator_refresh(queue_iterator *self, ranked_class *each)
{
	const queue_entry *first = self->first_of(self->context, each->job_class);
	if (first)
		take_from(self, each, first);
	return first;
}

/* A class may be filed higher than it now ranks, but never lower: its first job has gone, or has
 * stopped aging. Such a class says nothing of those behind it, so they are added too. */
static void read_group(queue_iterator *self, GSequenceIter *place, uint32_t group_depth)
{
	for (; !g_sequence_iter_is_end(place); place = g_sequence_iter_next(place)) {
		ranked_class next = { g_sequence_get(place), .group_depth = group_depth };
		const queue_entry *first = self->first_of(self->context, next.job_class);
		if (!first)
			continue;
		take_from(self, &next, first);
		bool has_aged =
			priority_kind(self->core, first) != next.job_class->priority_group->kind;
		if (has_aged && first == next.job_class->first)
			queue_mark_stale(&self->core->policy->queue, next.job_class);
		next.leads_group = !has_aged && first->seniority == next.job_class->seniority;
		heap_push(&self->heap, &next);
		if (next.leads_group)
			return;
	}
}

void queue_iterator_merge(queue_iterator *self, const job_queue *other)
{
	FOR_VALUES (const priority_group *, each, other->groups)
		read_group(self, g_sequence_get_begin_iter(each->classes), 1);
}

void queue_iterator_open(queue_iterator *self, core *state, uint32_t depth, uint64_t sweep,
			 class_reader *first_of, void *context)
{
	*self = (queue_iterator){
		state,
		first_of,
		context,
		{ g_array_new(FALSE, FALSE, sizeof(ranked_class)), class_ranks_before },
		.depth = depth,
		.sweep = sweep
	};
	queue_refresh(state, &state->policy->queue);
	queue_iterator_merge(self, &state->policy->queue);
}

void queue_iterator_close(queue_iterator *self)
{
	g_array_unref(self->heap.items);
}

void queue_iterator_skip_group(queue_iterator *self)
{
	self->last.leads_group = false;
}

/* Jumps over the classes behind `last` that the sweep has passed. */
static void sweep_on(queue_iterator *self, const ranked_class *last)
{
	priority_group *group = last->job_class->priority_group;
	int next = MAX(g_sequence_iter_get_position(last->job_class->place) + 1,
		       group->sweep == self->sweep ? group->swept : 0);
	GSequenceIter *place = g_sequence_get_iter_at_pos(group->classes, next);
	if (g_sequence_iter_is_end(place))
		return;
	if (!self->sweep || self->swept == self->depth) {
		self->was_cut_short = true;
		return;
	}
	self->swept++;
	group->sweep = self->sweep;
	group->swept = next + 1;
	read_group(self, place, last->group_depth + 1);
}

static void move_on(queue_iterator *self)
{
	const ranked_class *last = &self->last;
	if (!last->leads_group)
		return;
	if (self->examined < self->depth || last->group_depth < LEAST_GROUP_DEPTH)
		read_group(self, g_sequence_iter_next(last->job_class->place),
			   last->group_depth + 1);
	else
		sweep_on(self, last);
	queue_iterator_skip_group(self);
}

bool queue_iterator_next(queue_iterator *self, ranked_class *next)
{
	for (move_on(self); heap_pop(&self->heap, &self->last); move_on(self)) {
		*next = self->last;
		self->examined += next->leads_group;
		if (!queue_iterator_refresh(self, next))
			continue;
		/* Its job may have started in another partition meanwhile. */
		if (next->leader == self->last.leader)
			return true;
		heap_push(&self->heap, next);
	}
	return false;
}
