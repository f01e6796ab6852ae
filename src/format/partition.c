#include "format/partition.h"

cell partition_name(const row *at)
{
	return cell_text(at->partition->name);
}

cell partition_marked(const row *at)
{
	return cell_printf(at, "%s%s", at->partition->name, at->partition->is_default ? "*" : "");
}

cell partition_place(const row *at)
{
	int64_t place = 0;
	while (at->cluster->partitions[place] != at->partition)
		place++;
	return cell_number(at, place);
}

cell partition_available(const row *at)
{
	static const char *const words[2][2] = { { "down", "inactive" }, { "up", "drain" } };
	return cell_text(words[at->partition->up != 0][at->partition->closed != 0]);
}

cell partition_state(const row *at)
{
	static const char *const words[2][2] = { { "DOWN", "INACTIVE" }, { "UP", "DRAIN" } };
	return cell_text(words[at->partition->up != 0][at->partition->closed != 0]);
}

cell partition_min_nodes(const row *at)
{
	return cell_number(at, at->partition->min_nodes);
}

cell partition_max_nodes(const row *at)
{
	return at->partition->max_nodes ? cell_number(at, at->partition->max_nodes) : NO_CELL;
}

cell partition_tier(const row *at)
{
	return at->partition->has_tier ? cell_number(at, at->partition->tier) : NO_CELL;
}

cell partition_job_factor(const row *at)
{
	return at->partition->has_job_factor ? cell_number(at, at->partition->job_factor) : NO_CELL;
}

cell partition_job_size(const row *at)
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

cell partition_max_time(const row *at)
{
	return limit_cell(at, at->partition->max_time_s);
}

cell partition_default_time(const row *at)
{
	int64_t seconds = at->partition->default_time_s;
	return seconds ? limit_cell(at, seconds) : NO_CELL;
}
