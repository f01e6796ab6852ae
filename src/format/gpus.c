/* GPUs in the listings: what a job or a step has asked for, and what is held. */
#include "core/resource/gpus.h"
#include "format/common.h"

static const Shape *shape_of(const row *at)
{
	return at->step ? at->step->shape : at->job->spec->shape;
}

static cell gres_cell(const row *at, const char *types, uint64_t count)
{
	if (!count)
		return NO_CELL;
	GString *text = g_string_new("gres:gpu:");
	if (types && strchr(types, ':'))
		g_string_replace(g_string_append(text, types), ",", ",gres:gpu:", 0);
	else
		g_string_append_printf(text, "%s%s%" PRIu64, types ? types : "", types ? ":" : "",
				       count);
	return cell_ranked(cell_take(at, g_string_free(text, FALSE)), (int64_t)count);
}

/* A mix of types is that of each node. */
static const char *single_type(const Shape *asked)
{
	return asked->gpu_types && !strchr(asked->gpu_types, ':') ? asked->gpu_types : NULL;
}

cell asked_gpus(const row *at)
{
	return gres_cell(at, single_type(shape_of(at)), shape_of(at)->gpus);
}

cell asked_gpus_per_node(const row *at)
{
	return gres_cell(at, shape_of(at)->gpu_types, shape_of(at)->gpus_per_node);
}

cell asked_gpus_per_socket(const row *at)
{
	return gres_cell(at, single_type(shape_of(at)), shape_of(at)->gpus_per_socket);
}

cell asked_gpus_per_task(const row *at)
{
	return gres_cell(at, single_type(shape_of(at)), shape_of(at)->gpus_per_task);
}

cell asked_cpus_per_gpu(const row *at)
{
	return gres_cell(at, NULL, shape_of(at)->cpus_per_gpu);
}

cell asked_memory_per_gpu(const row *at)
{
	return gres_cell(at, NULL, shape_of(at)->memory_per_gpu_mb);
}

cell asked_gpu_bind(const row *at)
{
	const char *bind = shape_of(at)->gpu_bind;
	return bind ? cell_printf(at, "gpu:%s", bind) : NO_CELL;
}

uint64_t gpus_requested(const JobRecord *job)
{
	Shape counts = shape_normalize(job->spec->shape);
	return gpus_least(&counts, job->nodes);
}

cell gpus_of_node(const row *at, const NodeRecord *node)
{
	if (!node->gpus)
		return NO_CELL;
	return node->gres ? cell_text(node->gres) : cell_printf(at, "gpu:%u", node->gpus);
}

static const char *type_of(const node_size *size, uint32_t gpu)
{
	return gpu < size->gpus ? size->gres->groups[size->gres->group_of[gpu]].type : NULL;
}

/* "gpu:a100:1(IDX:1)" for each type of a node's list, and last for the GPUs that have none. Of a
 * whole node, which has `count`, the types of which nothing is held are listed too. */
static void append_held(GString *text, const char *gres, const bitset *held, uint32_t count)
{
	node_size size = { 0 };
	gpus_set(&size, gres);
	g_autoptr(GPtrArray) types = g_ptr_array_new();
	for (uint32_t i = 0; i < size.gpus; i++) {
		if (type_of(&size, i) && !g_ptr_array_find(types, type_of(&size, i), NULL))
			g_ptr_array_add(types, (char *)type_of(&size, i));
	}
	g_ptr_array_add(types, NULL);
	size_t start = text->len;
	FOR_POINTERS (const char *, type, types) {
		g_auto(bitset) set = { 0 };
		bool exists = false;
		for (uint32_t i = 0; i < MAX(count, held->word_count * 64); i++) {
			exists |= i < count && type_of(&size, i) == type;
			if (type_of(&size, i) == type && bitset_has(held, i))
				bitset_add(&set, i);
		}
		g_autofree char *indices = bitset_format(&set);
		if (!exists && !*indices)
			continue;
		g_string_append_printf(text, "%sgpu:%s%s%u", text->len > start ? "," : "",
				       type ? type : "", type ? ":" : "", bitset_count(&set));
		if (type || !count)
			g_string_append_printf(text, "(IDX:%s)", *indices ? indices : "N/A");
	}
}

cell gpus_used_of_node(const row *at, const NodeRecord *node)
{
	if (!node->gpus)
		return NO_CELL;
	GString *text = g_string_new(NULL);
	append_held(text, node->gres, message_bitset(node, used_gpus),
		    MIN(node->gpus, NODE_MAX_GPUS));
	return cell_take(at, g_string_free(text, FALSE));
}

void gpus_append_held(GString *text, const NodeAlloc *alloc)
{
	append_held(text, alloc->gres, message_bitset(alloc, gpus), 0);
}

/* With no set, all of the list. */
static void count_types(tres_vector *counts, const char *gres, const bitset *set)
{
	node_size size = { 0 };
	gpus_set(&size, gres);
	node_tres held = resources_count(&size, set ? &(resources){ .gpus = *set } : NULL);
	node_tres_sum(counts, &size, &held);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(tres_name(*(const tres_id *)a), tres_name(*(const tres_id *)b));
}

static const char *format_counts(const row *at, const tres_vector *counts)
{
	g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(tres_id));
	for (tres_id id = TRES_FIXED; id < counts->length; id++)
		g_array_append_vals(ids, &id, counts->of[id] != 0);
	g_array_sort(ids, by_name);
	GString *text = g_string_new(NULL);
	FOR_ELEMENTS (const tres_id *, id, ids)
		g_string_append_printf(text, ",%s=%" PRId64, tres_name(*id), tres_get(counts, *id));
	return arena_adopt(at->pool, g_string_free(text, FALSE));
}

const char *gpus_tres_of_allocs(const row *at, NodeAlloc *const *allocs, size_t count)
{
	g_auto(tres_vector) counts = { 0 };
	for (size_t i = 0; i < count; i++)
		count_types(&counts, allocs[i]->gres, message_bitset(allocs[i], gpus));
	return format_counts(at, &counts);
}

const char *gpus_tres_requested(const row *at)
{
	const Shape *asked = at->job->spec->shape;
	g_auto(tres_vector) counts = { 0 };
	const char *mix = single_type(asked) ? NULL : asked->gpu_types;
	if (single_type(asked))
		tres_add(&counts, tres_intern(GPU_TYPE_PREFIX, asked->gpu_types),
			 (int64_t)gpus_requested(at->job));
	for (gres_item item; mix && gres_scan(&mix, NODE_MAX_GPUS, &item); mix += *mix == ',')
		tres_add(&counts, tres_intern(GPU_TYPE_PREFIX, item.type),
			 (int64_t)item.count * at->job->nodes);
	return format_counts(at, &counts);
}

const char *gpus_tres_of_nodes(const row *at, bool used)
{
	g_auto(tres_vector) counts = { 0 };
	for (size_t i = 0; i < (used ? 1 : at->place_count); i++) {
		const NodeRecord *node = at->cluster->nodes[at->places[i]];
		count_types(&counts, node->gres, used ? message_bitset(node, used_gpus) : NULL);
	}
	return format_counts(at, &counts);
}
