#include "config/gres_conf.h"

#include <unistd.h>

#include "base/bitset.h"
#include "base/hostlist.h"
#include "base/number.h"
#include "config/keys.h"

typedef struct {
	const char *name;
	bool nvidia, amd;
} detection;

static const detection detections[] = {
	{ "all", true, true },   { "nvml", true, false }, { "nvidia", true, false },
	{ "rsmi", false, true }, { "off", false, false },
};

/* What lines say of one node, or of all. */
typedef struct {
	const detection *detect;
	GArray *gpus; /* declared_gpu */
} section;

struct gres_conf {
	section *common;
	GHashTable *by_node;
	bool has_keys; /* some node has a value of Gres */
};

bool gres_conf_is_line(const config_line *line)
{
	return config_line_value(line, "Name") || config_line_value(line, "AutoDetect");
}

bool gres_conf_add_file(config_lines *list, const char *config_path, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(config_path);
	g_autofree char *path = g_build_filename(folder, "gres.conf", NULL);
	guint first = list->lines->len;
	if (access(path, F_OK) == 0 && !config_lines_add_file(list, path, error))
		return false;
	for (guint i = first; i < list->lines->len; i++) {
		const config_line *line = list->lines->pdata[i];
		if (!gres_conf_is_line(line))
			return fail(error, ERROR_INVALID, "%s: add Name=gpu, or AutoDetect",
				    line->origin);
	}
	return true;
}

static bool names_gpu(const char *item)
{
	return strcspn(item, ":") == strlen("gpu") && !g_ascii_strncasecmp(item, "gpu", 3);
}

GArray *gres_conf_parse_key(const char *value, GError **error)
{
	g_auto(GStrv) items = g_strsplit(value, ",", -1);
	g_autoptr(GString) gpus = g_string_new(NULL);
	for (char **item = items; *item; item++) {
		/* What starts with no letter is no other resource, but a mistake. */
		if (names_gpu(*item) || !g_ascii_isalpha(**item))
			g_string_append_printf(gpus, "%s%s", gpus->len ? "," : "", *item);
	}
	return gres_parse(gpus->str, error);
}

void gres_conf_note_idle(const config_line *line, GPtrArray *notes)
{
	const char *others = config_line_value(line, gres_conf_is_line(line) ? "Name" : "Gres");
	g_auto(GStrv) items = g_strsplit(others ? others : "", ",", -1);
	for (char **item = items; *item; item++) {
		if (!names_gpu(*item))
			g_ptr_array_add(notes, g_strdup_printf("%s: %s has no effect: the one "
							       "generic resource is gpu",
							       line->origin, *item));
	}
	static const char *const idle[] = { "Flags", "Links" };
	for (size_t i = 0; gres_conf_is_line(line) && i < G_N_ELEMENTS(idle); i++) {
		if (config_line_value(line, idle[i]))
			g_ptr_array_add(notes, g_strdup_printf("%s: %s has no effect: a GPU's "
							       "make and socket are what counts",
							       line->origin, idle[i]));
	}
}

static void clear_gpu(void *data)
{
	declared_gpu *gpu = data;
	g_free(gpu->type);
	g_free(gpu->file);
}

static void add_gpu(GArray *gpus, const char *type, const char *file, int first_core)
{
	declared_gpu made = { type && *type ? g_strdup(type) : NULL, g_strdup(file), first_core };
	g_array_append_val(gpus, made);
}

static section *section_new(void)
{
	return NEW(section, .gpus = array_with_clear(sizeof(declared_gpu), clear_gpu));
}

static void section_free(void *data)
{
	g_array_unref(((section *)data)->gpus);
	g_free(data);
}

static bool check_keys(const config_line *line, GError **error)
{
	static const char *const known[] = { "nodename", "name",  "type",       "file",
					     "files",    "count", "cores",      "cpus",
					     "flags",    "links", "autodetect", "multiplefiles",
					     NULL };
	for (guint i = 0; i < line->pairs->len; i++) {
		const char *name = g_array_index(line->pairs, config_pair, i).key;
		g_autofree char *lower = g_ascii_strdown(name, -1);
		if (!g_strv_contains(known, lower))
			return fail(
				error, ERROR_INVALID,
				"gres.conf has no key %.80s; its keys are NodeName, Name, Type, "
				"File, Count, Cores and AutoDetect",
				name);
	}
	return true;
}

static bool read_detection(section *target, const char *value, GError **error)
{
	for (size_t i = 0; value && i < G_N_ELEMENTS(detections); i++) {
		if (is_word(value, detections[i].name)) {
			target->detect = &detections[i];
			return true;
		}
	}
	return !value ||
	       fail(error, ERROR_INVALID, "AutoDetect=%.80s: give nvml, rsmi, all or off", value);
}

static GPtrArray *files_of(const config_line *line, GError **error)
{
	const char *files =
		config_line_value(line, config_line_value(line, "File") ? "File" : "Files");
	/* These are all of one GPU, which the first names. */
	const char *of_one = files ? NULL : config_line_value(line, "MultipleFiles");
	GPtrArray *paths = hostlist_expand(files ? files : of_one ? of_one : "", error);
	if (paths && of_one && paths->len)
		g_ptr_array_set_size(paths, 1);
	return paths;
}

static bool read_gpus(section *target, const config_line *line, GError **error)
{
	const char *type = config_line_value(line, "Type");
	const char *count_text = config_line_value(line, "Count");
	const char *core_text =
		config_line_value(line, config_line_value(line, "Cores") ? "Cores" : "CPUs");
	g_autoptr(GPtrArray) files = files_of(line, error);
	if (!files)
		return false;
	uint32_t count = MAX(files->len, 1);
	if (count_text && !number_parse_u32(count_text, 0, NODE_MAX_GPUS, &count))
		return fail(error, ERROR_INVALID, "Count=%.80s: give 0 to %u", count_text,
			    NODE_MAX_GPUS);
	if (files->len && count != files->len)
		return fail(error, ERROR_INVALID, "Count is %u, but File names %u; leave Count out",
			    count, files->len);
	if (target->gpus->len + count > NODE_MAX_GPUS)
		return fail(error, ERROR_INVALID, "a node has at most %u GPUs", NODE_MAX_GPUS);
	g_autofree char *lower = type ? gres_type_of_product(type) : NULL;
	if (type && !is_word(type, lower))
		return fail(error, ERROR_INVALID,
			    "Type=%.80s: use up to %u letters, digits, '.', '_' and '-'", type,
			    GPU_TYPE_MAX_BYTES);
	g_auto(bitset) cores = { 0 };
	if (core_text && !bitset_parse(&cores, core_text, NODE_MAX_CPUS))
		return fail(error, ERROR_INVALID, "Cores=%.80s: give a list such as 0-15",
			    core_text);
	for (uint32_t i = 0; i < count; i++) {
		const char *file = files->len ? files->pdata[i] : NULL;
		for (guint k = 0; file && k < target->gpus->len; k++) {
			if (!g_strcmp0(file, g_array_index(target->gpus, declared_gpu, k).file))
				return fail(error, ERROR_INVALID, "%s is named twice", file);
		}
		add_gpu(target->gpus, lower, file, bitset_next(&cores, 0));
	}
	return true;
}

static bool read_into(section *target, const config_line *line, GError **error)
{
	const char *name = config_line_value(line, "Name");
	return read_detection(target, config_line_value(line, "AutoDetect"), error) &&
	       (!name || !is_word(name, "gpu") || read_gpus(target, line, error));
}

static bool read_line(gres_conf *self, const config_line *line, GError **error)
{
	const char *nodelist = config_line_value(line, "NodeName");
	if (!check_keys(line, error))
		return false;
	if (!nodelist)
		return read_into(self->common, line, error);
	g_autoptr(GPtrArray) names = hostlist_expand(nodelist, error);
	if (names && names->len > CLUSTER_MAX_NODES)
		return fail(error, ERROR_INVALID, "it names more than %u nodes", CLUSTER_MAX_NODES);
	for (guint i = 0; names && i < names->len; i++) {
		if (!g_hash_table_contains(self->by_node, names->pdata[i]))
			g_hash_table_insert(self->by_node, g_strdup(names->pdata[i]),
					    section_new());
		if (!read_into(g_hash_table_lookup(self->by_node, names->pdata[i]), line, error))
			return false;
	}
	return names != NULL;
}

gres_conf *gres_conf_new(const config_lines *list, GError **error)
{
	g_autoptr(gres_conf) self = g_new0(gres_conf, 1);
	self->common = section_new();
	self->by_node = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, section_free);
	FOR_POINTERS (const config_line *, line, list->lines) {
		self->has_keys |= config_line_value(line, "Gres") != NULL;
		if (gres_conf_is_line(line) && !read_line(self, line, error)) {
			g_prefix_error(error, "%s: ", line->origin);
			return NULL;
		}
	}
	return g_steal_pointer(&self);
}

void gres_conf_free(gres_conf *self)
{
	if (!self)
		return;
	section_free(self->common);
	g_hash_table_unref(self->by_node);
	g_free(self);
}

/* Marks the listed GPUs that an item of Gres stands for with its type. Returns how many. */
static uint32_t match_item(const gres_item *item, const GArray *listed, const char **types)
{
	uint32_t found = 0;
	for (guint i = 0; i < listed->len && found < item->count; i++) {
		const char *type = g_array_index(listed, declared_gpu, i).type;
		if (!types[i] && (!type || !*item->type || !strcmp(type, item->type))) {
			types[i] = type ? type : item->type;
			found++;
		}
	}
	return found;
}

/* Gres says how many there are, and gres.conf, if it lists any, which. */
static bool declare(GArray *gpus, const GArray *items, const GArray *listed, GError **error)
{
	const char *types[NODE_MAX_GPUS] = { 0 };
	FOR_ELEMENTS (const gres_item *, item, items) {
		for (uint32_t k = 0; !listed->len && k < item->count; k++)
			add_gpu(gpus, item->type, NULL, -1);
		uint32_t found = listed->len ? match_item(item, listed, types) : item->count;
		if (found < item->count)
			return fail(error, ERROR_INVALID,
				    "Gres declares %u %s%sGPU(s), but gres.conf lists %u",
				    item->count, item->type, *item->type ? " " : "", found);
	}
	for (guint i = 0; i < listed->len; i++) {
		const declared_gpu *each = &g_array_index(listed, declared_gpu, i);
		if (types[i])
			add_gpu(gpus, types[i], each->file, each->first_core);
	}
	return true;
}

static bool check_types(const GArray *gpus, GError **error)
{
	g_autoptr(GHashTable) types = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < gpus->len; i++) {
		if (g_array_index(gpus, declared_gpu, i).type)
			g_hash_table_add(types, g_array_index(gpus, declared_gpu, i).type);
	}
	return g_hash_table_size(types) <= GPU_MAX_TYPES ||
	       fail(error, ERROR_INVALID, "a node has at most %u types of GPU", GPU_MAX_TYPES);
}

bool gres_conf_for_node(const gres_conf *self, const char *node, const char *value,
			gres_config *made, GError **error)
{
	const section *own = g_hash_table_lookup(self->by_node, node);
	const detection *detect = own && own->detect ? own->detect : self->common->detect;
	detect = detect ? detect : detections;
	*made = (gres_config){ NULL, detect->nvidia, detect->amd };
	bool has_own = own && own->gpus->len;
	const GArray *listed = has_own ? own->gpus : self->common->gpus;
	/* Where Gres picks out the nodes with GPUs, lines for all nodes are meant for those. */
	if (!value && !has_own && (self->has_keys || !listed->len))
		return true;
	g_autofree char *all = g_strdup_printf("gpu:%u", listed->len);
	g_autoptr(GArray) items = gres_conf_parse_key(value ? value : all, error);
	made->gpus = array_with_clear(sizeof(declared_gpu), clear_gpu);
	return items && declare(made->gpus, items, listed, error) && check_types(made->gpus, error);
}

void gres_config_clear(gres_config *self)
{
	g_clear_pointer(&self->gpus, g_array_unref);
}

char *gres_config_format(const gres_config *self)
{
	g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(gres_item));
	for (guint i = 0; self->gpus && i < self->gpus->len; i++)
		gres_add(items, g_array_index(self->gpus, declared_gpu, i).type, GRES_NO_SOCKET, 1);
	return gres_format(items);
}
