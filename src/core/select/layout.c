#include "core/select/layout.h"

#define NODE(nodes, i) (&g_array_index(nodes, layout_node, i))

void layout_add(layout_sum *sum, const layout_node *each)
{
	sum->nodes++;
	sum->tasks += each->capacity;
	sum->gpus += each->gpu_capacity;
}

static bool layout_suffices(const layout_goal *goal, const layout_sum *sum)
{
	return sum->nodes >= goal->least && sum->nodes <= goal->most && sum->tasks >= goal->tasks &&
	       sum->gpus >= goal->gpus;
}

bool layout_satisfied(const layout_goal *goal, const layout_sum *sum)
{
	return sum->nodes >= goal->wanted && layout_suffices(goal, sum);
}

static int by_index(const void *a, const void *b)
{
	return COMPARE(((const layout_node *)a)->index, ((const layout_node *)b)->index);
}

static int largest_first(const void *a, const void *b)
{
	uint32_t left = ((const layout_node *)a)->capacity;
	uint32_t right = ((const layout_node *)b)->capacity;
	return left == right ? by_index(a, b) : COMPARE(right, left);
}

static int most_gpus_first(const void *a, const void *b)
{
	uint32_t left = ((const layout_node *)a)->gpu_capacity;
	uint32_t right = ((const layout_node *)b)->gpu_capacity;
	return left == right ? largest_first(a, b) : COMPARE(right, left);
}

/* How many of the first nodes meet the goal; 0 if no number does. */
static uint32_t take_in_order(const GArray *nodes, uint32_t required, const layout_goal *goal)
{
	layout_sum sum = { 0 };
	while (sum.nodes < MIN(nodes->len, goal->most) &&
	       (sum.nodes < required || !layout_satisfied(goal, &sum)))
		layout_add(&sum, NODE(nodes, sum.nodes));
	return sum.nodes >= required && layout_suffices(goal, &sum) ? sum.nodes : 0;
}

static uint32_t take_sorted(GArray *nodes, uint32_t required, const layout_goal *goal,
			    GCompareFunc order)
{
	if (nodes->len <= goal->most || nodes->len <= required)
		return 0;
	qsort(NODE(nodes, required), nodes->len - required, sizeof(layout_node), order);
	return take_in_order(nodes, required, goal);
}

bool layout_choose(GArray *nodes, uint32_t required, const layout_goal *goal)
{
	uint32_t count = take_in_order(nodes, required, goal);
	if (!count && goal->gpus)
		count = take_sorted(nodes, required, goal, most_gpus_first);
	if (!count)
		count = take_sorted(nodes, required, goal, largest_first);
	g_array_set_size(nodes, count);
	g_array_sort(nodes, by_index);
	return count > 0;
}

bool layout_choose_row(GArray *nodes, uint32_t first, uint32_t last, const layout_goal *goal)
{
	bool is_tied = first <= last;
	layout_sum sum = { 0 };
	for (guint start = 0; start < nodes->len && NODE(nodes, start)->index <= first; start++) {
		const layout_node *row = NODE(nodes, start);
		while (start + sum.nodes < nodes->len && sum.nodes < goal->most &&
		       row[sum.nodes].index == row->index + sum.nodes &&
		       (!layout_satisfied(goal, &sum) ||
			(is_tied && row->index + sum.nodes <= last)))
			layout_add(&sum, &row[sum.nodes]);
		/* Around nodes that were named, the row starts as late as it can. */
		layout_sum rest = { sum.nodes - 1, sum.tasks - row->capacity,
				    sum.gpus - row->gpu_capacity };
		bool covers = !is_tied || row->index + sum.nodes > last;
		bool is_spare = is_tied && row->index < first && layout_satisfied(goal, &rest);
		if (covers && !is_spare && layout_suffices(goal, &sum)) {
			g_array_remove_range(nodes, 0, start);
			g_array_set_size(nodes, sum.nodes);
			return true;
		}
		sum = rest;
	}
	return false;
}

void layout_spread(GArray *nodes, uint32_t tasks, uint32_t chunk)
{
	uint32_t left = tasks - nodes->len;
	for (guint i = 0; i < nodes->len; i++)
		NODE(nodes, i)->tasks = 1;
	for (uint64_t level = MAX(chunk, 1); left > 0; level += MAX(chunk, 1)) {
		FOR_ELEMENTS (layout_node *, each, nodes) {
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

bool layout_deal_as_listed(GArray *nodes, const GArray *listed)
{
	uint32_t used = 0;
	FOR_ELEMENTS (const uint32_t *, index, listed) {
		layout_node *each = bsearch(&(layout_node){ *index }, nodes->data, nodes->len,
					    sizeof(layout_node), by_index);
		if (!each || ++each->tasks > each->capacity)
			return false;
		used += each->tasks == 1;
	}
	return used == nodes->len;
}

void layout_deal_gpus(GArray *nodes, uint32_t gpus)
{
	while (gpus > 0) {
		for (guint i = 0; i < nodes->len && gpus > 0; i++) {
			layout_node *each = NODE(nodes, i);
			bool takes = each->gpus < each->gpu_capacity;
			each->gpus += takes;
			gpus -= takes;
		}
	}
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
