#include "core/job/usage.h"

/* A tie goes to the lower rank, so the order in which nodes report makes no difference. */
static void add_tally(usage_tally *sum, const usage_tally *part, bool is_first)
{
	sum->total += part->total;
	if (is_first || part->most.value > sum->most.value ||
	    (part->most.value == sum->most.value && part->most.task < sum->most.task))
		sum->most = part->most;
	if (is_first || part->least.value < sum->least.value ||
	    (part->least.value == sum->least.value && part->least.task < sum->least.task))
		sum->least = part->least;
}

void usage_add_task(step_usage *sum, uint32_t rank, const uint64_t used[USED_COUNT])
{
	for (int i = 0; i < USED_COUNT; i++) {
		usage_extreme only = { used[i], .task = rank };
		add_tally(&sum->tallies[i], &(usage_tally){ used[i], only, only }, !sum->tasks);
	}
	sum->tasks++;
}

void usage_add_node(step_usage *sum, uint32_t node, const step_usage *part)
{
	sum->user_us += part->user_us;
	sum->system_us += part->system_us;
	sum->max_rss_kb = sum->max_rss_kb > part->max_rss_kb ? sum->max_rss_kb : part->max_rss_kb;
	for (int i = 0; part->tasks && i < USED_COUNT; i++) {
		usage_tally placed = part->tallies[i];
		placed.most.node = placed.least.node = node;
		add_tally(&sum->tallies[i], &placed, !sum->tasks);
	}
	sum->tasks += part->tasks;
}
