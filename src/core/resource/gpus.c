#include "core/resource/gpus.h"

#include "base/number.h"

/* A set of a node's groups, with a bit for each. */
typedef uint32_t group_set;
#define ALL_GROUPS UINT32_MAX

static bool make_groups(node_gres *made, const GArray *items, bool by_type, bool by_socket)
{
	made->group_count = made->device_count = 0;
	made->last_socket = GRES_NO_SOCKET;
	FOR_ELEMENTS (const gres_item *, item, items) {
		const char *type = by_type && *item->type ? g_intern_string(item->type) : NULL;
		int socket = by_socket ? item->socket : GRES_NO_SOCKET;
		uint32_t place = 0;
		while (place < made->group_count &&
		       (made->groups[place].type != type || made->groups[place].socket != socket))
			place++;
		if (place == NODE_MAX_GRES)
			return false;
		made->groups[place] =
			(gres_group){ type ? tres_intern(GPU_TYPE_PREFIX, type) : TRES_GPU, type,
				      socket };
		made->group_count = MAX(made->group_count, place + 1);
		made->last_socket = MAX(made->last_socket, socket);
		memset(made->group_of + made->device_count, (int)place, item->count);
		made->device_count += item->count;
	}
	return true;
}

void gpus_set(node_size *size, const char *gres)
{
	static GHashTable *known;
	known = known ? known : g_hash_table_new(g_str_hash, g_str_equal);
	node_gres *found = gres ? g_hash_table_lookup(known, gres) : NULL;
	g_autoptr(GArray) items = found ? NULL : gres_parse(gres, NULL);
	if (items && items->len) {
		found = g_malloc(sizeof(node_gres) + NODE_MAX_GPUS);
		found->text = g_strdup(gres);
		/* A node with too many groups has its sockets left out, and then its types. */
		if (!make_groups(found, items, true, true) &&
		    !make_groups(found, items, true, false))
			make_groups(found, items, false, false);
		g_hash_table_insert(known, found->text, found);
	}
	size->gres = found;
	size->gpus = found ? found->device_count : 0;
}

char *gpus_describe(const node_size *size, const bitset *set)
{
	g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(gres_item));
	for (uint32_t i = 0; i < size->gpus; i++)
		gres_add(items, size->gres->groups[size->gres->group_of[i]].type, GRES_NO_SOCKET,
			 !set || bitset_has(set, i));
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

static uint32_t count_in(const node_size *size, const node_tres *counts, group_set groups)
{
	uint32_t sum = 0;
	for (uint32_t i = 0; size->gres && i < size->gres->group_count; i++)
		sum += groups >> i & 1 ? (uint32_t)MAX(counts->gres[i], 0) : 0;
	return sum;
}

/* Chooses up to `count` more from some groups of `pool`, the first first. Returns how many. */
static uint32_t choose_more(const node_size *size, const node_tres *pool, group_set groups,
			    uint32_t count, node_tres *chosen)
{
	int64_t missing = count;
	for (uint32_t i = 0; size->gres && i < size->gres->group_count; i++) {
		int64_t more =
			groups >> i & 1 ? CLAMP(pool->gres[i] - chosen->gres[i], 0, missing) : 0;
		chosen->gres[i] += more;
		missing -= more;
	}
	return count - (uint32_t)missing;
}

/* Where a site has both "a100" and "a100_80gb", the first means only itself. */
static group_set of_type(const node_gres *gres, const char *asked)
{
	group_set exact = *asked ? 0 : ALL_GROUPS;
	group_set alike = 0;
	for (uint32_t i = 0; *asked && i < gres->group_count; i++) {
		const char *type = gres->groups[i].type;
		if (type && !strcmp(type, asked))
			exact |= 1U << i;
		else if (type && gres_type_matches(type, asked))
			alike |= 1U << i;
	}
	return exact ? exact : alike;
}

static group_set on_socket(const node_gres *gres, int socket)
{
	group_set groups = 0;
	for (uint32_t i = 0; gres && i < gres->group_count; i++)
		groups |= (group_set)(gres->groups[i].socket == socket) << i;
	return groups;
}

uint32_t gpus_count(const node_size *size, const node_tres *counts)
{
	return count_in(size, counts, ALL_GROUPS);
}

uint32_t gpus_count_on_socket(const node_size *size, const node_tres *counts, uint32_t socket)
{
	return count_in(size, counts, on_socket(size->gres, (int)socket));
}

static node_tres choose_mix(const char *mix, const node_size *size, const node_tres *pool)
{
	node_tres chosen = { 0 };
	do {
		gres_item item;
		if (!gres_scan(&mix, size->gpus, &item) ||
		    choose_more(size, pool, of_type(size->gres, item.type), item.count, &chosen) <
			    item.count)
			return (node_tres){ 0 };
	} while (*mix++ == ',');
	return chosen;
}

node_tres gpus_suitable(const Shape *asked, const node_size *size, const node_tres *pool)
{
	node_tres chosen = { 0 };
	if (!gpus_count(size, pool))
		return chosen;
	if (strchr(asked->gpu_types, ':'))
		return choose_mix(asked->gpu_types, size, pool);
	group_set typed = of_type(size->gres, asked->gpu_types);
	/* Where nobody knows the GPUs' sockets, any will do. */
	if (!asked->gpus_per_socket || size->gres->last_socket == GRES_NO_SOCKET)
		choose_more(size, pool, typed, size->gpus, &chosen);
	for (int socket = 0; asked->gpus_per_socket && socket <= size->gres->last_socket;
	     socket++) {
		group_set near = typed & on_socket(size->gres, socket);
		if (count_in(size, pool, near) >= asked->gpus_per_socket &&
		    gpus_count(size, &chosen) < asked->gpus_per_node)
			choose_more(size, pool, near, asked->gpus_per_socket, &chosen);
	}
	return chosen;
}

uint32_t gpus_count_suitable(const Shape *asked, const node_size *size, const node_tres *pool)
{
	if (!*asked->gpu_types && !asked->gpus_per_socket)
		return gpus_count(size, pool);
	node_tres suitable = gpus_suitable(asked, size, pool);
	return gpus_count(size, &suitable);
}

/* GPUs of one socket talk to each other faster, so a request that fits in one is not split. */
node_tres gpus_choose(const Shape *asked, const node_size *size, const node_tres *pool,
		      uint32_t count)
{
	node_tres chosen = { 0 };
	if (!count || !size->gres)
		return chosen;
	node_tres suitable = gpus_suitable(asked, size, pool);
	group_set groups = ALL_GROUPS;
	for (int socket = size->gres->last_socket; count > 1 && socket >= 0; socket--) {
		if (count_in(size, &suitable, on_socket(size->gres, socket)) >= count)
			groups = on_socket(size->gres, socket);
	}
	choose_more(size, &suitable, groups, count, &chosen);
	return chosen;
}

bitset gpus_pick(const node_size *size, node_tres counts, const bitset *pool, const bitset *busy)
{
	bitset picked = { 0 };
	for (uint32_t i = 0; i < size->gpus; i++) {
		if ((!pool || bitset_has(pool, i)) && !(busy && bitset_has(busy, i)) &&
		    counts.gres[size->gres->group_of[i]]-- > 0)
			bitset_add(&picked, i);
	}
	return picked;
}
