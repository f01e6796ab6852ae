#include "core/layout.h"

#define NODE(nodes, i) (&g_array_index(nodes, layout_node, i))

bool layout_satisfied(const layout_goal *goal, uint32_t nodes, uint64_t capacity)
{
	return nodes >= goal->wanted && nodes <= goal->most && capacity >= goal->tasks;
}

static int by_index(const void *a, const void *b)
{
	uint32_t left = ((const layout_node *)a)->index;
	uint32_t right = ((const layout_node *)b)->index;
	return (left > right) - (left < right);
}

static int largest_first(const void *a, const void *b)
{
	uint32_t left = ((const layout_node *)a)->capacity;
	uint32_t right = ((const layout_node *)b)->capacity;
	return left == right ? by_index(a, b) : (left < right) - (left > right);
}

/* How many of the first nodes meet the goal; 0 if no number does. */
static uint32_t take_in_order(const GArray *nodes, uint32_t required, const layout_goal *goal)
{
	uint32_t count = 0;
	uint64_t capacity = 0;
	while (count < MIN(nodes->len, goal->most) &&
	       (count < required || !layout_satisfied(goal, count, capacity)))
		capacity += NODE(nodes, count++)->capacity;
	return count >= MAX(goal->least, required) && capacity >= goal->tasks ? count : 0;
}

bool layout_choose(GArray *nodes, uint32_t required, const layout_goal *goal)
{
	uint32_t count = take_in_order(nodes, required, goal);
	if (!count && nodes->len > goal->most && nodes->len > required) {
		qsort(NODE(nodes, required), nodes->len - required, sizeof(layout_node),
		      largest_first);
		count = take_in_order(nodes, required, goal);
	}
	g_array_set_size(nodes, count);
	g_array_sort(nodes, by_index);
	return count > 0;
}

void layout_spread(GArray *nodes, uint32_t tasks, uint32_t chunk)
{
	uint32_t left = tasks - nodes->len;
	for (guint i = 0; i < nodes->len; i++)
		NODE(nodes, i)->tasks = 1;
	for (uint64_t level = MAX(chunk, 1); left > 0; level += MAX(chunk, 1)) {
		for (guint i = 0; i < nodes->len; i++) {
			layout_node *each = NODE(nodes, i);
			uint32_t more =
				MIN((uint32_t)MIN(level, each->capacity) - each->tasks, left);
			each->tasks += more;
			left -= more;
		}
	}
}

void layout_pack(GArray *nodes, uint32_t tasks)
{
	layout_spread(nodes, tasks, UINT32_MAX);
}

uint32_t *layout_ranks(const uint32_t *counts, uint32_t node_count, task_distribution distribution,
		       uint32_t plane_size)
{
	uint32_t chunk = UINT32_MAX;
	if (distribution == DISTRIBUTION_CYCLIC)
		chunk = 1;
	else if (distribution == DISTRIBUTION_PLANE)
		chunk = MAX(plane_size, 1);

	uint32_t total = 0;
	for (uint32_t i = 0; i < node_count; i++)
		total += counts[i];
	uint32_t *places = g_new(uint32_t, total);
	uint32_t rank = 0;
	for (uint64_t dealt = 0; rank < total; dealt += chunk) {
		for (uint32_t i = 0; i < node_count; i++) {
			for (uint64_t task = dealt; task < MIN(dealt + chunk, counts[i]); task++)
				places[rank++] = i;
		}
	}
	return places;
}
