#include "format/gpus.h"

#include <inttypes.h>
#include <string.h>

#include "base/limits.h"
#include "base/number.h"
#include "core/resource/gpus.h"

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

/* Calls `visit` for the GPUs of each type of a node's list, and last for those that have none. */
static void each_type(const char *gres, uint64_t all,
		      void (*visit)(const char *type, uint64_t set, void *context), void *context)
{
	node_size size = { 0 };
	gpus_set(&size, gres, NULL);
	const gpu_traits *traits = &size.gpu_traits;
	for (size_t i = 0; i < GPU_MAX_TYPES && traits->types[i]; i++) {
		if (all & traits->of_type[i])
			visit(traits->types[i], all & traits->of_type[i], context);
		all &= ~traits->of_type[i];
	}
	if (all)
		visit(NULL, all, context);
}

typedef struct {
	GString *text;
	uint64_t held;
	bool with_indices, goes_on;
} held_list;

static void append_held(const char *type, uint64_t set, void *context)
{
	held_list *list = context;
	set &= list->held;
	g_autofree char *indices = bitset_format(&(bitset){ &set, 1 });
	g_string_append_printf(list->text, "%sgpu:%s%s%u", list->goes_on ? "," : "",
			       type ? type : "", type ? ":" : "", gpus_count(set));
	if (type || list->with_indices)
		g_string_append_printf(list->text, "(IDX:%s)", set ? indices : "N/A");
	list->goes_on = true;
}

cell gpus_used_of_node(const row *at, const NodeRecord *node)
{
	if (!node->gpus)
		return NO_CELL;
	held_list list = { g_string_new(NULL), node->used_gpus };
	each_type(node->gres, gpus_all(&(node_size){ .gpus = MIN(node->gpus, NODE_MAX_GPUS) }),
		  append_held, &list);
	return cell_take(at, g_string_free(list.text, FALSE));
}

void gpus_append_held(GString *text, const Share *share)
{
	each_type(share->gres, share->gpus, append_held, &(held_list){ text, share->gpus, true });
}

static void add_count(GTree *counts, const char *type, size_t count)
{
	char *name = (char *)g_intern_string(type);
	g_tree_insert(counts, name,
		      GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_tree_lookup(counts, name)) + count));
}

static void count_type(const char *type, uint64_t set, void *counts)
{
	if (type)
		add_count(counts, type, gpus_count(set));
}

static gboolean append_count(void *type, void *count, void *text)
{
	g_string_append_printf(text, ",gres/gpu:%s=%zu", (char *)type, GPOINTER_TO_SIZE(count));
	return FALSE;
}

static GTree *counts_new(void)
{
	return g_tree_new((GCompareFunc)strcmp);
}

static const char *format_counts(const row *at, GTree *counts)
{
	GString *text = g_string_new(NULL);
	g_tree_foreach(counts, append_count, text);
	g_tree_unref(counts);
	return arena_adopt(at->pool, g_string_free(text, FALSE));
}

const char *gpus_tres_of_shares(const row *at, Share *const *shares, size_t count)
{
	GTree *counts = counts_new();
	for (size_t i = 0; i < count; i++) {
		if (shares[i]->gres)
			each_type(shares[i]->gres, shares[i]->gpus, count_type, counts);
	}
	return format_counts(at, counts);
}

const char *gpus_tres_requested(const row *at)
{
	const Shape *asked = at->job->spec->shape;
	GTree *counts = counts_new();
	const char *mix = single_type(asked) ? NULL : asked->gpu_types;
	if (single_type(asked))
		add_count(counts, asked->gpu_types, gpus_requested(at->job));
	for (gres_item item; mix && gres_scan(&mix, NODE_MAX_GPUS, &item); mix += *mix == ',')
		add_count(counts, item.type, (size_t)item.count * at->job->nodes);
	return format_counts(at, counts);
}

const char *gpus_tres_of_nodes(const row *at, bool used)
{
	GTree *counts = counts_new();
	for (size_t i = 0; i < (used ? 1 : at->place_count); i++) {
		const NodeRecord *node = at->cluster->nodes[at->places[i]];
		if (node->gres)
			each_type(node->gres, used ? node->used_gpus : UINT64_MAX, count_type,
				  counts);
	}
	return format_counts(at, counts);
}
