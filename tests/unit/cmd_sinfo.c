/* Node states, and how nodes are gathered into lines. */
#include "cmd/slurm/sinfo/group.h"
#include "cmd_records.h"
#include "format/order.h"

/* Has nodes `first` to `end`, counted from 0 and without the last. */
static void add_partition(arena *pool, ClusterInfo *cluster, char *name, uint32_t first,
			  uint32_t end)
{
	PartitionRecord *partition = message_new(pool, partition_record);
	partition->name = name;
	partition->is_default = !cluster->n_partitions;
	partition->nodes = arena_array(pool, uint32_t, end - first);
	while (first < end)
		partition->nodes[partition->n_nodes++] = first++;
	cluster->partitions[cluster->n_partitions++] = partition;
}

/* Idle nodes from n1, with 4 CPUs each, in the partition "main". */
static ClusterInfo *cluster_of(arena *pool, uint32_t count)
{
	ClusterInfo *cluster = message_new(pool, cluster_info);
	cluster->nodes = arena_array(pool, NodeRecord *, count);
	while (cluster->n_nodes < count) {
		NodeRecord *node = message_new(pool, node_record);
		cluster->nodes[cluster->n_nodes++] = node;
		node->name = arena_adopt(pool, g_strdup_printf("n%zu", cluster->n_nodes));
		node->up = true;
		node->cpus = 4;
	}
	cluster->partitions = arena_array(pool, PartitionRecord *, 2);
	add_partition(pool, cluster, "main", 0, count);
	return cluster;
}

/* The lines in the default order, each ended by ";". Clears `rules`. */
static char *lines(arena *pool, const ClusterInfo *cluster, grouping rules, const char *format)
{
	g_autoptr(layout) columns = layout_from_letters(node_fields, format, NULL);
	g_autoptr(GArray) order = order_parse(node_fields, "#P,-t", NULL);
	g_autoptr(GArray) rows =
		group_nodes(&rules, columns, (row){ &queue_style, pool, .cluster = cluster });
	order_sort(order, rows);
	layout_fit(columns, rows);
	GString *text = g_string_new(NULL);
	for (size_t i = 0; i < rows->len; i++) {
		layout_append_row(columns, &g_array_index(rows, row, i), text);
		g_string_append_c(text, ';');
	}
	grouping_clear(&rules);
	return g_string_free(text, FALSE);
}

static ClusterInfo *one_in_each_state(arena *pool)
{
	ClusterInfo *cluster = cluster_of(pool, 7);
	NodeRecord **nodes = cluster->nodes;
	nodes[1]->used_cpus = 4;
	nodes[2]->used_cpus = nodes[4]->used_cpus = nodes[5]->used_cpus = 1;
	nodes[3]->drain = nodes[4]->drain = true;
	nodes[5]->completing = true;
	nodes[6]->up = false;
	return cluster;
}

POOL_TEST(states_have_slurms_words_and_order)
{
	assert_text(lines(pool, one_in_each_state(pool), (grouping){ 0 }, "%N %t %T"),
		    "n7 down* down*;n6 comp completing;n5 drng draining;n4 drain drained;"
		    "n3 mix mixed;n2 alloc allocated;n1 idle idle;");
}

POOL_TEST(free_cpus_of_drained_and_down_nodes_are_not_idle)
{
	assert_text(lines(pool, one_in_each_state(pool), (grouping){ 0 }, "%C %F %A"),
		    "7/10/11/28 4/1/2/7 4/1;");
}

static char *nodes_in(arena *pool, const char *states)
{
	grouping rules = { 0 };
	assert_true(grouping_add_states(&rules.states, states));
	return lines(pool, one_in_each_state(pool), rules, "%N");
}

POOL_TEST(a_comma_between_states_is_or_and_an_ampersand_is_and)
{
	assert_text(nodes_in(pool, "IDLE"), "n[1,4];");
	assert_text(nodes_in(pool, "drain"), "n[4-5];");
	assert_text(nodes_in(pool, "drained,down"), "n[4,7];");
	assert_text(nodes_in(pool, "mix&drain,comp"), "n[5-6];");
	assert_text(nodes_in(pool, "all"), "n[1-7];");
	assert_text(nodes_in(pool, "maint"), "");
}

POOL_TEST(sizes_split_lines_only_when_exact)
{
	ClusterInfo *cluster = cluster_of(pool, 3);
	cluster->nodes[0]->cpus = 8;
	assert_text(lines(pool, cluster, (grouping){ 0 }, "%N %c"), "n[1-3] 4+;");
	assert_text(lines(pool, cluster, (grouping){ .exact = true }, "%N %c"), "n1 8;n[2-3] 4;");
}

POOL_TEST(a_node_in_two_partitions_counts_once_on_a_line)
{
	ClusterInfo *cluster = cluster_of(pool, 3);
	add_partition(pool, cluster, "debugging1", 2, 3);
	assert_text(lines(pool, cluster, (grouping){ 0 }, "%D %C"), "3 0/12/0/12;");
	assert_text(lines(pool, cluster, (grouping){ 0 }, "%#P %N"),
		    "main*      n[1-3];debugging1 n3;");
	assert_text(lines(pool, cluster, (grouping){ .by_node = true }, "%N"), "n1;n2;n3;n3;");
}

POOL_TEST(a_partition_is_listed_even_with_no_node_picked)
{
	assert_text(
		lines(pool, cluster_of(pool, 2), (grouping){ .only_dead = true }, "%P %D %t %c %N"),
		"main* 0 n/a 0 ;");
}

POOL_TEST(the_largest_cluster_folds_into_one_line)
{
	assert_text(lines(pool, cluster_of(pool, CLUSTER_MAX_NODES), (grouping){ 0 }, "%P %t %N"),
		    "main* idle n[1-65536];");
}
