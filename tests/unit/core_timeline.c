/* The timeline, against counting every second. One node has CPUs, and spans take some of them. */
#include "unit.h"

#include "core/sched/timeline.h"

#define CPUS 40
#define LAST_S 100

static int64_t free_between(const timeline *line, int64_t from_s, int64_t until_s)
{
	int64_t least = CPUS;
	for (int64_t at_us = from_s * SECOND_US; at_us < until_s * SECOND_US; at_us += SECOND_US) {
		int64_t free = CPUS;
		FOR_SPANS (each, line) {
			if (each->start_us <= at_us && at_us < each->end_us)
				free -= g_array_index(each->nodes, node_request, 0).tres.cpus;
		}
		least = MIN(least, free);
	}
	return least;
}

static bool has_cpus(void *wanted, const cluster_state *free)
{
	return free->nodes[0].tres.cpus >= *(int64_t *)wanted;
}

static void change_at_random(timeline *line, GRand *dice)
{
	g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(node_request));
	g_array_append_val(nodes, ((node_request){ .tres.cpus = g_rand_int_range(dice, 1, 9) }));
	int start_s = g_rand_boolean(dice) ? 0 : g_rand_int_range(dice, 0, LAST_S / 2);
	timeline_span span = { start_s ? start_s * SECOND_US : SPAN_BEGUN,
			       (start_s + g_rand_int_range(dice, 1, LAST_S / 2)) * SECOND_US,
			       nodes };
	if (!start_s)
		timeline_apply(line->present, &span, -1);
	timeline_add(line, span);
	if (line->upcoming->len > 5)
		timeline_remove(line, line->upcoming->pdata[g_rand_int_range(dice, 0, 6)]);
}

TEST(it_agrees_with_counting_as_availability_rises_and_falls)
{
	for (guint32 seed = 1; seed <= 100; seed++) {
		g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
		g_auto(cluster_state) present = { 0 };
		cluster_state_set_node(&present, 0, (free_resources){ .tres.cpus = CPUS });
		timeline line = timeline_new(&present);
		for (int i = 0; i < 20; i++) {
			change_at_random(&line, dice);
			int64_t cpus = g_rand_int_range(dice, 1, CPUS + 2);
			int64_t length_s = g_rand_int_range(dice, 1, 30);
			assert_int_equal(
				timeline_fits_until(&line, length_s * SECOND_US, has_cpus, &cpus),
				free_between(&line, 0, length_s) >= cpus);
			int64_t first_s = 0;
			while (first_s <= LAST_S &&
			       free_between(&line, first_s, first_s + length_s) < cpus)
				first_s++;
			assert_int_equal(timeline_first_fit(&line, length_s, has_cpus, &cpus),
					 first_s > LAST_S ? TIME_NEVER : first_s * SECOND_US);
		}
		timeline_clear(&line);
	}
}
