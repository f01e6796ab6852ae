#include "core/resource/gpus.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"

static bool add_to_type(gpu_traits *traits, const char *name, uint64_t set)
{
	const char *type = g_intern_string(name);
	for (size_t i = 0; i < GPU_MAX_TYPES; i++) {
		if (!traits->types[i] || traits->types[i] == type) {
			traits->types[i] = type;
			traits->of_type[i] |= set;
			return true;
		}
	}
	return false;
}

bool gpus_set(node_size *size, const char *gres, GError **error)
{
	size->gpus = 0;
	size->gpu_traits = (gpu_traits){ 0 };
	g_autoptr(GArray) items = gres_parse(gres, error);
	for (guint i = 0; items && i < items->len; i++) {
		const gres_item *item = &g_array_index(items, gres_item, i);
		uint64_t before = gpus_all(size);
		size->gpus += item->count;
		uint64_t added = gpus_all(size) & ~before;
		if (item->socket != GRES_NO_SOCKET && item->socket < (int)GPU_MAX_SOCKETS)
			size->gpu_traits.near_socket[item->socket] |= added;
		if (*item->type && !add_to_type(&size->gpu_traits, item->type, added))
			return fail(error, ERROR_INVALID, "a node has at most %u types of GPU",
				    GPU_MAX_TYPES);
	}
	return items != NULL;
}

static int find_set(const uint64_t *sets, size_t count, uint64_t member)
{
	for (size_t i = 0; i < count; i++) {
		if (sets[i] & member)
			return (int)i;
	}
	return -1;
}

char *gpus_describe(const node_size *size, uint64_t set, bool sockets)
{
	const gpu_traits *traits = &size->gpu_traits;
	g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(gres_item));
	for (; set; set &= set - 1) {
		uint64_t one = set & -set;
		int type = find_set(traits->of_type, GPU_MAX_TYPES, one);
		int socket = sockets ? find_set(traits->near_socket, GPU_MAX_SOCKETS, one) : -1;
		gres_add(items, type < 0 ? NULL : traits->types[type],
			 socket < 0 ? GRES_NO_SOCKET : socket, 1);
	}
	return gres_format(items);
}

Shape shape_normalize(const Shape *asked)
{
	Shape made = *asked;
	made.nodelist = made.exclude = made.gpu_bind = NULL;
	made.gpu_types = asked->gpu_types ? asked->gpu_types : "";
	made.gpus_per_node =
		MAX(asked->gpus_per_node, asked->gpus_per_socket * MAX(asked->min_sockets, 1));
	/* Beside another way to count GPUs, the command has turned it into nodes or tasks. */
	made.gpus = 0;
	made.gpus = gpus_are_asked(&made) ? 0 : asked->gpus;
	return made;
}

char *gpus_phrase(const Shape *asked)
{
	GString *text = g_string_new(NULL);
	bool is_mix = strchr(asked->gpu_types, ':');
	uint32_t count = asked->gpus_per_node ? asked->gpus_per_node : asked->gpus_per_task;
	if (is_mix)
		g_string_append_printf(text, "the GPUs %s", asked->gpu_types);
	else
		g_string_append_printf(text, "%u %s%sGPU(s)", count ? count : gpus_least(asked, 1),
				       asked->gpu_types, *asked->gpu_types ? " " : "");
	if (asked->gpus_per_node)
		g_string_append(text, " a node");
	else if (count)
		g_string_append_printf(text, " for each of %u task(s)",
				       gpus_least(asked, MAX(asked->min_nodes, 1)) / count);
	/* Each node has to get one. */
	if (asked->gpus &&
	    asked->gpus < MIN(asked->tasks, asked->max_nodes ? asked->max_nodes : UINT32_MAX))
		g_string_append_printf(text, ", so at most %u node(s) for its %u tasks",
				       asked->gpus, asked->tasks);
	else if (asked->gpus && (asked->max_nodes || asked->tasks))
		g_string_append_printf(text, " on at most %u node(s)",
				       MIN(asked->max_nodes ? asked->max_nodes : UINT32_MAX,
					   asked->tasks ? asked->tasks : UINT32_MAX));
	if (asked->gpus_per_node && asked->gpus_per_task)
		g_string_append_printf(text, " and %u a task", asked->gpus_per_task);
	if (asked->cpus_per_gpu)
		g_string_append_printf(text, ", with %u CPU(s) a GPU", asked->cpus_per_gpu);
	if (asked->memory_per_gpu_mb)
		g_string_append_printf(text, ", with %" PRIu64 " MB a GPU",
				       asked->memory_per_gpu_mb);
	return g_string_free(text, FALSE);
}

uint32_t gpus_least(const Shape *asked, uint32_t nodes)
{
	if (asked->gpus_per_node)
		return asked->gpus_per_node * nodes;
	uint32_t tasks = asked->tasks ? asked->tasks : MAX(asked->tasks_per_node, 1) * nodes;
	if (asked->tasks_per_gpu)
		return (uint32_t)divide_up(tasks, asked->tasks_per_gpu);
	return asked->gpus_per_task ? asked->gpus_per_task * tasks : asked->gpus;
}

static uint64_t lowest(uint64_t pool, uint32_t count)
{
	uint64_t rest = pool;
	for (; count > 0 && rest; count--)
		rest &= rest - 1;
	return pool & ~rest;
}

/* Where a site has both "a100" and "a100_80gb", the first means only itself. */
static uint64_t of_type(const gpu_traits *traits, const char *asked)
{
	uint64_t set = *asked ? 0 : UINT64_MAX;
	for (size_t i = 0; *asked && i < GPU_MAX_TYPES && traits->types[i]; i++) {
		if (!strcmp(traits->types[i], asked))
			return traits->of_type[i];
		if (gres_type_matches(traits->types[i], asked))
			set |= traits->of_type[i];
	}
	return set;
}

/* Where nobody knows the GPUs' sockets, any will do. */
static uint64_t by_socket(const Shape *asked, const gpu_traits *traits, uint64_t pool)
{
	uint64_t chosen = 0;
	bool is_known = false;
	for (size_t socket = 0; socket < GPU_MAX_SOCKETS; socket++) {
		uint64_t more = lowest(pool & traits->near_socket[socket], asked->gpus_per_socket);
		is_known |= traits->near_socket[socket] != 0;
		if (gpus_count(more) == asked->gpus_per_socket &&
		    gpus_count(chosen) < asked->gpus_per_node)
			chosen |= more;
	}
	return is_known ? chosen : pool;
}

uint64_t gpus_suitable(const Shape *asked, const node_size *size, uint64_t pool)
{
	const char *at = asked->gpu_types;
	if (!pool || !strchr(at, ':')) {
		pool &= of_type(&size->gpu_traits, at);
		return asked->gpus_per_socket ? by_socket(asked, &size->gpu_traits, pool) : pool;
	}
	uint64_t chosen = 0;
	do {
		gres_item item;
		if (!gres_scan(&at, size->gpus, &item))
			return 0;
		uint64_t more =
			lowest(pool & ~chosen & of_type(&size->gpu_traits, item.type), item.count);
		if (gpus_count(more) < item.count)
			return 0;
		chosen |= more;
	} while (*at++ == ',');
	return chosen;
}

/* GPUs of one socket talk to each other faster, so a request that fits in one is not split. */
uint64_t gpus_choose(const Shape *asked, const node_size *size, uint64_t pool, uint32_t count)
{
	if (!count)
		return 0;
	uint64_t suitable = gpus_suitable(asked, size, pool);
	for (size_t socket = 0; count > 1 && socket < GPU_MAX_SOCKETS; socket++) {
		uint64_t near = suitable & size->gpu_traits.near_socket[socket];
		if (gpus_count(near) >= count)
			return lowest(near, count);
	}
	return lowest(suitable, count);
}
