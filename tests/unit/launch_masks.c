/* The text of --cpu-bind and --mem-bind, and the masks that it gives on a two-socket SMT node. */

#include "node/launch/bind.h"
#include "unit.h"

/* Two sockets of two NUMA nodes of two cores of two threads. NUMA node 4 has no CPU. */
static uint32_t in_order[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
static uint32_t siblings_last[] = { 0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15 };
static uint32_t cores[] = { 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7 };
static uint32_t sockets[] = { 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1 };
static uint32_t domains[] = { 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3 };

typedef struct {
	const char *cpu_bind;
	uint32_t tasks, width, threads;
	const char *cpus; /* the step's; all if NULL */
	const char *mem_bind;
	uint32_t *numbering;
} launch;

static char *join(const GArray *masks)
{
	GString *text = g_string_new(NULL);
	for (guint i = 0; i < masks->len; i++) {
		g_autofree char *list = bitset_format(&g_array_index(masks, bitset, i));
		g_string_append_printf(text, "%s%s", i ? " " : "", list);
	}
	return g_string_free(text, FALSE);
}

/* Each task's CPUs, or with a mem_bind its NUMA nodes; or the error. */
static char *outcome(launch asked)
{
	Topology topology = { .n_cpus = 16,
			      .cpus = asked.numbering ? asked.numbering : in_order,
			      .cores = cores,
			      .sockets = sockets,
			      .domains = domains,
			      .n_memories = 5,
			      .memories = in_order };
	g_auto(bitset) cpus = { 0 };
	assert_true(bitset_parse(&cpus, asked.cpus ? asked.cpus : "0-15", 16));
	masks_step step = { &topology, &cpus, asked.tasks, asked.width, asked.threads };
	g_autoptr(GError) error = NULL;
	g_auto(bind_spec) cpu_spec = { 0 };
	g_auto(bind_spec) memory_spec = { 0 };
	if (!bind_parse(&cpu_spec, BIND_CPUS, asked.cpu_bind, &error) ||
	    !bind_parse(&memory_spec, BIND_MEMORY, asked.mem_bind, &error))
		return g_strdup(error->message);
	g_autoptr(GArray) masks = masks_for_cpus(&step, &cpu_spec, &error);
	if (!masks || !asked.mem_bind)
		return masks ? join(masks) : g_strdup(error->message);
	g_autoptr(GArray) memory = masks_for_memory(&topology, masks, &memory_spec, &error);
	return memory ? join(memory) : g_strdup(error->message);
}

#define assert_masks(expected, ...) assert_text(outcome((launch){ __VA_ARGS__ }), expected)

static void assert_refused(const char *start, launch asked)
{
	g_autofree char *message = outcome(asked);
	assert_text(g_strndup(message, strlen(start)), start);
}

TEST(tasks_take_whole_units_in_order)
{
	assert_masks("0 1 2", "threads", 3);
	assert_masks("0-1 2-3 4-5", "cores", 3);
	assert_masks("0-3 4-7 8-11", "ldoms", 3);
	assert_masks("0-7 8-15", "sockets", 2);
	assert_masks("0-15 0-15", "none", 2);
}

TEST(a_wide_task_takes_as_many_units_as_it_needs)
{
	assert_masks("0-2 3-5", "threads", 2, 3);
	assert_masks("0-3 4-7", "cores", 2, 3);
	assert_masks("0-7 8-15", "ldoms", 2, 5);
	assert_masks("0-3 2-5", "cores", 2, 3, .cpus = "0-5");
}

TEST(tasks_share_a_unit_only_when_all_are_taken)
{
	assert_masks("0-7 0-7 8-15", "sockets", 3, 4);
	assert_masks("0-1 0-1 2-3 4-5", "cores", 4, .cpus = "0-5");
	assert_masks("7 8-10 8-10 8-10", "sockets", 4, .cpus = "7-10");
}

TEST(overcommitted_tasks_go_round)
{
	assert_masks("4 5 4 5 4", "threads", 5, .cpus = "4-5");
	assert_masks("4 5 4", "rank", 3, .cpus = "4-5");
}

TEST(a_limit_on_threads_leaves_siblings_idle)
{
	assert_masks("0,2 4,6", "threads", 2, 2, 1);
	assert_masks("0,2,4,6 8,10,12,14", "sockets", 2, 1, 1);
	assert_masks("0-3", "none", 1, 1, 1, "0-3");
	assert_masks("1", "map_cpu:1", 1, 1, 1);
}

TEST(spread_tasks_fill_the_sockets_evenly)
{
	assert_masks("0 8", "spread", 2, 1, 1);
	assert_masks("0,2 4,6 8,10", "spread", 3, 2, 1);
}

TEST(the_default_binds_where_the_counts_match)
{
	assert_masks("0-7 8-15", NULL, 2);
	assert_masks("0-1 2-3 4-5", NULL, 3, .cpus = "0-5");
	assert_masks("1 2", "verbose", 2, .cpus = "1-2");
	assert_masks("0-3 4-7 8-11 12-15", NULL, 4, 4);
	assert_masks("0-15 0-15 0-15", NULL, 3);
	assert_masks("4-11 4-11", NULL, 2, .cpus = "4-11");
	assert_masks("0-15", NULL, 1, 2);
}

TEST(lists_repeat_and_start_over)
{
	assert_masks("3 3 10 3", "map_cpu:3*2,0xa", 4);
	assert_masks("0-1 4-7 4-7", "V,MASK_CPU:3,0xF0*4000000000,quiet", 3);
	assert_masks("12-13 4-7", "map_ldom:3,1", 2, .cpus = "0-13");
	assert_masks("0-3,8-11", "mask_ldom:5", 1);
	assert_masks("6-7 8-9 6-7", "rank_ldom", 3, .cpus = "6-9");
}

TEST(masks_and_lists_use_the_kernels_numbers)
{
	assert_masks("0,8 1,9", "cores", 2, .numbering = siblings_last);
	assert_masks("8", "map_cpu:8", 1, .cpus = "0-1", .numbering = siblings_last);
	assert_masks("0", "map_cpu:8", 1, .mem_bind = "local", .numbering = siblings_last);
}

TEST(a_list_may_not_leave_the_step)
{
	const char *line =
		"CPU binding outside of job step allocation, allocated CPUs are: 0x00F0.";
	assert_refused(line, (launch){ "map_cpu:4,8", 2, .cpus = "4-7" });
	assert_refused(line, (launch){ "mask_cpu:0x18", 1, .cpus = "4-7" });
	assert_refused(line, (launch){ "map_ldom:0", 1, .cpus = "4-7" });
	assert_masks("4", "map_cpu:4,8", 1, .cpus = "4-7");
	assert_refused("--mem-bind: the node's task 0 asks for NUMA node 5",
		       (launch){ NULL, 1, .mem_bind = "map_mem:5" });
}

TEST(memory_follows_cpus_ranks_or_a_list)
{
	assert_masks("0-1 2-3", "sockets", 2, .mem_bind = "local");
	assert_masks("0-1 2-3", "sockets", 2, .mem_bind = "prefer");
	assert_masks("0 1 2 3 4 0", NULL, 6, .mem_bind = "rank");
	assert_masks("4 4 1", NULL, 3, .mem_bind = "map_mem:4*2,1");
	assert_masks("0,4", NULL, 1, .mem_bind = "p,mask_mem:11");
	assert_masks("0-4", NULL, 1, .mem_bind = "nosort,none");
}

TEST(bad_text_gets_slurms_line)
{
	assert_masks("unrecognized --cpu-bind argument \"local\"", "v,local");
	assert_masks("unrecognized --cpu-bind argument \"cores:2\"", "cores:2");
	assert_masks("unrecognized --mem-bind argument \"sort\"", .mem_bind = "sort");
	assert_masks("missing list for \"--cpu-bind=map_cpu:<list>\"", "map_cpu");
	assert_masks("Failed to validate number: 1a, the offending character is a", "map_cpu:0,1a");
	assert_masks("Invalid map_cpu multiplier: 0", "map_cpu:0*0");
	assert_refused("Failed to validate number: 0x0,", (launch){ "mask_cpu:0x0" });
	assert_refused("Failed to validate number: 8192,", (launch){ "map_cpu:8192" });
	g_autofree char *zeroes = g_strnfill(NODE_MAX_CPUS / 4, '0');
	g_autofree char *huge = g_strconcat("mask_cpu:1", zeroes, NULL);
	assert_refused("Failed to validate number: 100", (launch){ huge });
}
