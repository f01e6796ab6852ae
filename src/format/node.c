/* The fields of a group of nodes in a partition, for sinfo and scontrol. A group can be empty. A
 * field that splits groups is the same for all of a group's nodes, and is read from the first. */
#include "format/node.h"

#include "base/hostlist.h"
#include "base/user.h"
#include "format/common.h"
#include "version.h"

/* ---- A partition's own settings ---- */

static cell partition_name(const row *at)
{
	return cell_text(at->partition->name);
}

/* "main*" for the default one. */
static cell partition_marked(const row *at)
{
	return cell_printf(at, "%s%s", at->partition->name, at->partition->is_default ? "*" : "");
}

/* In the config. */
static cell partition_place(const row *at)
{
	int64_t place = 0;
	while (at->cluster->partitions[place] != at->partition)
		place++;
	return cell_number(at, place);
}

static cell partition_available(const row *at)
{
	static const char *const words[2][2] = { { "down", "inactive" }, { "up", "drain" } };
	return cell_text(words[at->partition->up != 0][at->partition->closed != 0]);
}

static cell partition_state(const row *at)
{
	static const char *const words[2][2] = { { "DOWN", "INACTIVE" }, { "UP", "DRAIN" } };
	return cell_text(words[at->partition->up != 0][at->partition->closed != 0]);
}

static cell partition_min_nodes(const row *at)
{
	return cell_number(at, at->partition->min_nodes);
}

static cell partition_max_nodes(const row *at)
{
	return at->partition->max_nodes ? cell_number(at, at->partition->max_nodes) : NO_CELL;
}

static cell partition_tier(const row *at)
{
	return at->partition->has_tier ? cell_number(at, at->partition->tier) : NO_CELL;
}

static cell partition_job_factor(const row *at)
{
	return at->partition->has_job_factor ? cell_number(at, at->partition->job_factor) : NO_CELL;
}

static cell partition_job_size(const row *at)
{
	uint32_t fewest = MAX(at->partition->min_nodes, 1);
	if (fewest == at->partition->max_nodes)
		return cell_number(at, fewest);
	const char *most = partition_max_nodes(at).text;
	return cell_ranked(cell_printf(at, "%u-%s", fewest, most ? most : "infinite"), fewest);
}

static cell limit_cell(const row *at, int64_t seconds)
{
	cell limit = cell_duration(at, seconds);
	if (seconds < 0)
		limit.text = "infinite";
	return limit;
}

static cell partition_max_time(const row *at)
{
	return limit_cell(at, at->partition->max_time_s);
}

static cell partition_default_time(const row *at)
{
	int64_t seconds = at->partition->default_time_s;
	return seconds ? limit_cell(at, seconds) : NO_CELL;
}

/* ---- Nodes ---- */

unsigned node_state(const NodeRecord *node)
{
	unsigned state = NODE_MIXED;
	if (!node->up)
		state = NODE_DOWN | NODE_NOT_RESPONDING;
	else if (node->drain && node->down)
		state = NODE_DOWN;
	else if (!node->used_cpus)
		state = NODE_IDLE;
	else if (node->used_cpus >= node->cpus)
		state = NODE_ALLOCATED;
	if (node->up && node->completing)
		state |= NODE_COMPLETING;
	if (node->drain && !node->down)
		state |= state & (NODE_DOWN | NODE_IDLE) && !(state & NODE_COMPLETING)
				 ? NODE_DRAINED
				 : NODE_DRAINING;
	return state;
}

static const NodeRecord *node_at(const row *at, size_t index)
{
	static const NodeRecord nothing = { .name = "" };
	return index < at->place_count ? at->cluster->nodes[at->places[index]] : &nothing;
}

static const NodeRecord *first(const row *at)
{
	return node_at(at, 0);
}

static cell state_word(const row *at, bool compact)
{
	/* The first that applies is the one word for a node. */
	static const struct {
		unsigned bit;
		const char *full, *compact;
	} words[] = {
		{ NODE_DRAINING, "draining", "drng" },
		{ NODE_DRAINED, "drained", "drain" },
		{ NODE_DOWN, "down", "down" },
		{ NODE_COMPLETING, "completing", "comp" },
		{ NODE_ALLOCATED, "allocated", "alloc" },
		{ NODE_MIXED, "mixed", "mix" },
		{ NODE_IDLE, "idle", "idle" },
	};
	unsigned state = node_state(first(at));
	for (size_t i = 0; at->place_count && i < G_N_ELEMENTS(words); i++) {
		if (state & words[i].bit)
			return cell_ranked(cell_printf(at, "%s%s",
						       compact ? words[i].compact : words[i].full,
						       state & NODE_NOT_RESPONDING ? "*" : ""),
					   state);
	}
	return NO_CELL;
}

static cell state_long(const row *at)
{
	return state_word(at, false);
}

static cell state_compact(const row *at)
{
	return state_word(at, true);
}

static cell state_flags(const row *at)
{
	static const struct {
		unsigned bits;
		const char *name;
	} names[] = {
		{ NODE_DOWN, "DOWN" },
		{ NODE_IDLE, "IDLE" },
		{ NODE_ALLOCATED, "ALLOCATED" },
		{ NODE_MIXED, "MIXED" },
		{ NODE_COMPLETING, "+COMPLETING" },
		{ NODE_DRAINED | NODE_DRAINING, "+DRAIN" },
		{ NODE_NOT_RESPONDING, "+NOT_RESPONDING" },
	};
	if (!at->place_count)
		return NO_CELL;
	unsigned state = node_state(first(at));
	GString *text = g_string_new(NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		g_string_append(text, state & names[i].bits ? names[i].name : "");
	return cell_ranked(cell_take(at, g_string_free(text, FALSE)), state);
}

static cell state_complete(const row *at)
{
	cell flags = state_flags(at);
	if (flags.text)
		flags.text = arena_adopt(at->pool, g_ascii_strdown(flags.text, -1));
	return flags;
}

static cell nodelist(const row *at)
{
	if (!at->place_count)
		return cell_hosts("");
	g_autofree const char **names = g_new(const char *, at->place_count);
	for (size_t i = 0; i < at->place_count; i++)
		names[i] = node_at(at, i)->name;
	hostlist_sort(names, at->place_count);
	return cell_hosts(arena_adopt(at->pool, hostlist_fold(names, at->place_count)));
}

static cell host(const row *at)
{
	return cell_hosts(first(at)->host ? first(at)->host : first(at)->name);
}

static cell node_count(const row *at)
{
	return cell_number(at, (int64_t)at->place_count);
}

typedef struct {
	uint64_t allocated, idle, other;
} tally;

static tally count_nodes(const row *at)
{
	tally sum = { 0 };
	for (size_t i = 0; i < at->place_count; i++) {
		unsigned state = node_state(node_at(at, i));
		if (state & (NODE_DOWN | NODE_DRAINED))
			sum.other++;
		else if (state == NODE_IDLE)
			sum.idle++;
		else
			sum.allocated++;
	}
	return sum;
}

static cell tally_cell(const row *at, tally sum)
{
	return cell_ranked(cell_printf(at, "%" PRIu64 "/%" PRIu64 "/%" PRIu64 "/%" PRIu64,
				       sum.allocated, sum.idle, sum.other,
				       sum.allocated + sum.idle + sum.other),
			   (int64_t)sum.allocated);
}

static cell nodes_by_state(const row *at)
{
	return tally_cell(at, count_nodes(at));
}

static cell nodes_in_service(const row *at)
{
	tally sum = count_nodes(at);
	return cell_ranked(cell_printf(at, "%" PRIu64 "/%" PRIu64, sum.allocated, sum.idle),
			   (int64_t)sum.allocated);
}

static cell cpus_by_state(const row *at)
{
	tally sum = { 0 };
	for (size_t i = 0; i < at->place_count; i++) {
		const NodeRecord *node = node_at(at, i);
		uint32_t used = MIN(node->used_cpus, node->cpus);
		sum.allocated += used;
		*(node->up && !node->drain ? &sum.idle : &sum.other) += node->cpus - used;
	}
	return tally_cell(at, sum);
}

/* The least in the group, with a "+" if some node has more. */
static cell least(const row *at, uint64_t (*amount)(const NodeRecord *node))
{
	uint64_t lowest = amount(first(at));
	bool varies = false;
	for (size_t i = 1; i < at->place_count; i++) {
		uint64_t next = amount(node_at(at, i));
		varies |= next != lowest;
		lowest = MIN(lowest, next);
	}
	return cell_ranked(cell_printf(at, "%" PRIu64 "%s", lowest, varies ? "+" : ""),
			   (int64_t)lowest);
}

static uint64_t cpus_of(const NodeRecord *node)
{
	return node->cpus;
}

static uint64_t sockets_of(const NodeRecord *node)
{
	return node->sockets;
}

static uint64_t cores_of(const NodeRecord *node)
{
	return node->cpus / MAX(node->sockets, 1) / MAX(node->threads_per_core, 1);
}

static uint64_t threads_of(const NodeRecord *node)
{
	return node->threads_per_core;
}

static uint64_t memory_of(const NodeRecord *node)
{
	return node->memory_mb;
}

static cell cpus(const row *at)
{
	return least(at, cpus_of);
}

static cell sockets(const row *at)
{
	return least(at, sockets_of);
}

static cell cores(const row *at)
{
	return least(at, cores_of);
}

static cell threads(const row *at)
{
	return least(at, threads_of);
}

static cell memory(const row *at)
{
	return least(at, memory_of);
}

static cell sockets_cores_threads(const row *at)
{
	return cell_hosts(
		cell_printf(at, "%s:%s:%s", sockets(at).text, cores(at).text, threads(at).text)
			.text);
}

static cell weight(const row *at)
{
	return first(at)->has_weight ? cell_number(at, first(at)->weight) : NO_CELL;
}

static cell used_cpus(const row *at)
{
	return cell_number(at, first(at)->used_cpus);
}

static cell used_memory(const row *at)
{
	return cell_number(at, (int64_t)first(at)->used_memory_mb);
}

static cell gres(const row *at)
{
	return gpus_of_node(at, first(at));
}

static cell used_gres(const row *at)
{
	return gpus_used_of_node(at, first(at));
}

static row_totals sum_resources(const row *at)
{
	row_totals sum = { 0 };
	for (size_t i = 0; i < at->place_count; i++) {
		sum.cpus += node_at(at, i)->cpus;
		sum.memory_mb += node_at(at, i)->memory_mb;
		sum.gpus += node_at(at, i)->gpus;
	}
	return sum;
}

static cell total_cpus(const row *at)
{
	return cell_number(at, (int64_t)sum_resources(at).cpus);
}

/* A node on its own does not count itself. */
static cell total_tres(const row *at)
{
	row_totals sum = sum_resources(at);
	sum.gpu_types = gpus_tres_of_nodes(at, false);
	sum.nodes = at->partition ? at->place_count : 0;
	return resources_cell(at, sum, true);
}

static cell used_tres(const row *at)
{
	const NodeRecord *node = first(at);
	row_totals used = { .cpus = node->used_cpus,
			    .gpus = bitset_count(message_bitset(node, used_gpus)),
			    .gpu_types = gpus_tres_of_nodes(at, true),
			    .memory_mb = node->used_memory_mb };
	return used.cpus ? resources_cell(at, used, false) : NO_CELL;
}

static cell features(const row *at)
{
	const NodeRecord *node = first(at);
	if (!node->n_features)
		return NO_CELL;
	GString *text = g_string_new(NULL);
	for (size_t i = 0; i < node->n_features; i++)
		g_string_append_printf(text, "%s%s", i ? "," : "", node->features[i]);
	return cell_take(at, g_string_free(text, FALSE));
}

static cell reason(const row *at)
{
	return cell_text(first(at)->reason);
}

static cell reason_time(const row *at)
{
	return cell_time(at, first(at)->reason ? first(at)->reason_us : 0);
}

static cell reason_user(const row *at)
{
	return cell_text(first(at)->reason ? user_name(first(at)->reason_uid) : NULL);
}

static cell reason_user_long(const row *at)
{
	if (!first(at)->reason)
		return NO_CELL;
	return cell_printf(at, "%s(%u)", reason_user(at).text, first(at)->reason_uid);
}

static cell agent_start(const row *at)
{
	return cell_time(at, first(at)->agent_start_us);
}

static int compare_places(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) -
	       (*(const uint32_t *)a < *(const uint32_t *)b);
}

static cell partitions(const row *at)
{
	GString *text = g_string_new(NULL);
	for (size_t i = 0; at->place_count && i < at->cluster->n_partitions; i++) {
		const PartitionRecord *partition = at->cluster->partitions[i];
		if (partition->n_nodes && bsearch(at->places, partition->nodes, partition->n_nodes,
						  sizeof(uint32_t), compare_places))
			g_string_append_printf(text, "%s%s", text->len ? "," : "", partition->name);
	}
	return cell_take(at, g_string_free(text, FALSE));
}

static cell cluster(const row *at)
{
	return cell_text(at->cluster->name);
}

const field node_fields[] = {
	{ "AllocCPUs", used_cpus, 0, "ALLOCCPUS", NULL, FIELD_SPLITS },
	{ "AllocMem", used_memory, 0, "ALLOCMEM", NULL, FIELD_SPLITS },
	{ "AllocNodes", NULL, 'S', "ALLOCNODES", "all" },
	{ "AllocTRES", used_tres, 0, "ALLOC_TRES", "", FIELD_SPLITS },
	{ "Available", partition_available, 'a', "AVAIL", NULL, FIELD_SPLITS },
	{ "Cluster", cluster, 'V', "CLUSTER" },
	{ "Comment", NULL, 0, "COMMENT" },
	{ "Cores", cores, 'Y', "CORES", NULL, FIELD_SPLITS_EXACT },
	{ "CPUs", cpus, 'c', "CPUS", NULL, FIELD_SPLITS_EXACT },
	{ "CPUsLoad", NULL, 'O', "CPU_LOAD", "N/A" },
	{ "CPUsState", cpus_by_state, 'C', "CPUS(A/I/O/T)" },
	{ "DefaultTime", partition_default_time, 'L', "DEFAULTTIME", "n/a", FIELD_SPLITS },
	{ "Disk", NULL, 'd', "TMP_DISK", "0" },
	{ "Extra", NULL, 0, "EXTRA" },
	{ "Features", features, 'f', "AVAIL_FEATURES", NULL, FIELD_SPLITS },
	{ "features_act", features, 'b', "ACTIVE_FEATURES", NULL, FIELD_SPLITS },
	{ "FreeMem", NULL, 'e', "FREE_MEM", "N/A" },
	{ "Gres", gres, 'G', "GRES", NULL, FIELD_SPLITS },
	{ "GresUsed", used_gres, 0, "GRES_USED", NULL, FIELD_SPLITS },
	{ "Groups", NULL, 'g', "GROUPS", "all" },
	{ "MaxCPUsPerNode", NULL, 'B', "MAX_CPUS_PER_NODE", "UNLIMITED" },
	{ "MaxNodes", partition_max_nodes, 0, "MAX_NODES", "UNLIMITED", FIELD_SPLITS },
	{ "Memory", memory, 'm', "MEMORY", NULL, FIELD_SPLITS_EXACT },
	{ "MinNodes", partition_min_nodes, 0, "MIN_NODES", NULL, FIELD_SPLITS },
	{ "NodeAddr", host, 'o', "NODE_ADDR", NULL, FIELD_SPLITS },
	{ "NodeAI", nodes_in_service, 'A', "NODES(A/I)" },
	{ "NodeAIOT", nodes_by_state, 'F', "NODES(A/I/O/T)" },
	{ "NodeHost", host, 'n', "HOSTNAMES", NULL, FIELD_SPLITS },
	{ "NodeList", nodelist, 'N', "NODELIST" },
	{ "Nodes", node_count, 'D', "NODES" },
	{ "OverSubscribe", NULL, 'h', "OVERSUBSCRIBE", "NO" },
	{ "Partition", partition_marked, 'P', "PARTITION", NULL, FIELD_SPLITS },
	{ "PartitionName", partition_name, 'R', "PARTITION", NULL, FIELD_SPLITS },
	/* Its letter makes "#P" sort partitions as they are configured. */
	{ "PartitionOrder", partition_place, '#', "ORDER", NULL, FIELD_SPLITS },
	{ "Partitions", partitions, 0, "PARTITIONS", NULL, FIELD_SPLITS },
	{ "PartitionState", partition_state, 0, "STATE", NULL, FIELD_SPLITS },
	{ "PreemptMode", NULL, 'M', "PREEMPT_MODE", "OFF" },
	{ "PriorityJobFactor", partition_job_factor, 'I', "PRIO_JOB_FACTOR", "1", FIELD_SPLITS },
	{ "PriorityTier", partition_tier, 'p', "PRIO_TIER", "1", FIELD_SPLITS },
	{ "Reason", reason, 'E', "REASON", "none", FIELD_SPLITS },
	{ "Root", NULL, 'r', "ROOT", "no" },
	{ "Size", partition_job_size, 's', "JOB_SIZE", NULL, FIELD_SPLITS },
	{ "SlurmdStartTime", agent_start, 0, "SLURMD_START_TIME", NULL, FIELD_SPLITS },
	{ "SocketCoreThread", sockets_cores_threads, 'z', "S:C:T", NULL, FIELD_SPLITS_EXACT },
	{ "Sockets", sockets, 'X', "SOCKETS", NULL, FIELD_SPLITS_EXACT },
	{ "StateCompact", state_compact, 't', "STATE", "n/a", FIELD_SPLITS },
	{ "StateComplete", state_complete, 0, "STATECOMPLETE", "n/a", FIELD_SPLITS },
	{ "StateFlags", state_flags, 0, "STATEFLAGS", "n/a", FIELD_SPLITS },
	{ "StateLong", state_long, 'T', "STATE", "n/a", FIELD_SPLITS },
	{ "Threads", threads, 'Z', "THREADS", NULL, FIELD_SPLITS_EXACT },
	{ "Time", partition_max_time, 'l', "TIMELIMIT", NULL, FIELD_SPLITS },
	{ "TimeStamp", reason_time, 'H', "TIMESTAMP", NULL, FIELD_SPLITS },
	{ "TotalCPUs", total_cpus, 0, "TOTAL_CPUS" },
	{ "TRES", total_tres, 0, "TRES" },
	{ "User", reason_user, 'u', "USER", "Unknown", FIELD_SPLITS },
	{ "UserLong", reason_user_long, 'U', "USER", "Unknown", FIELD_SPLITS },
	{ "Version", NULL, 'v', "VERSION", SLURM_VERSION },
	{ "Weight", weight, 'w', "WEIGHT", "1", FIELD_SPLITS },
	{ NULL },
};
