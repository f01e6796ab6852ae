/* The options of `slipway up`, from the command line to the state folder and on to a config.
 *
 * The folder keeps the options as lines of OPTION=VALUE. A config file is kept as its lines, each
 * behind "config=", so the cluster does not depend on the original or on what that included. */
#include "config/saved_options.h"

#include <unistd.h>

#include "base/file.h"
#include "base/hostlist.h"
#include "base/number.h"
#include "base/size.h"
#include "config/folder.h"
#include "config/keys.h"
#include "config/lines.h"

#define CONFIG_HEADING                                                                             \
	"# Written by 'slipway up' from its options. An edit here lasts only until it stops.\n"

typedef struct value_option value_option;
struct value_option {
	const char *name;
	char *(*normalize)(const value_option *option, const char *text, GError **error);
	uint32_t min, max;
	const char *node_key; /* what stands before the value on a NodeName line */
};

static char *normalize_count(const value_option *option, const char *text, GError **error)
{
	uint32_t count = 0;
	if (number_parse_u32(text, option->min, option->max, &count))
		return g_strdup_printf("%u", count);
	return fail_null(error, ERROR_INVALID, "give a whole number from %u to %u", option->min,
			 option->max);
}

static char *normalize_memory(const value_option *option, const char *text, GError **error)
{
	uint64_t mb = 0;
	if (size_parse_mb(text, &mb) && mb)
		return g_strdup_printf("%" PRIu64, mb);
	return fail_null(error, ERROR_INVALID,
			 "give an amount of memory, such as 16000 (MB) or 16G");
}

static char *normalize_names(const value_option *option, const char *text, GError **error)
{
	g_autoptr(GPtrArray) names = hostlist_expand(text, error);
	if (!names)
		return NULL;
	if (names->len < option->min || names->len > option->max)
		return fail_null(error, ERROR_INVALID, "give %u to %u names", option->min,
				 option->max);
	for (guint i = 0; i < names->len; i++) {
		if (!config_check_name(names->pdata[i], error))
			return NULL;
	}
	return hostlist_fold((const char *const *)names->pdata, names->len);
}

static const value_option value_options[SAVED_VALUE_COUNT] = {
	[SAVED_NODES] = { "nodes", normalize_count, 1, CLUSTER_MAX_NODES },
	[SAVED_NODE_NAMES] = { "node-names", normalize_names, 1, CLUSTER_MAX_NODES },
	[SAVED_CPUS] = { "cpus", normalize_count, 1, NODE_MAX_CPUS, "CPUs=" },
	[SAVED_MEMORY] = { "memory", normalize_memory, .node_key = "RealMemory=" },
	[SAVED_GPUS] = { "gpus", normalize_count, 0, NODE_MAX_GPUS, "Gres=gpu:" },
};

saved_options *saved_options_new(void)
{
	return NEW(saved_options, .config_paths = g_ptr_array_new_with_free_func(g_free),
		   .sets = config_lines_new(), .invited = config_lines_new(),
		   .dynamic = config_lines_new(), .allocation = config_lines_new());
}

void saved_options_free(saved_options *self)
{
	if (!self)
		return;
	for (int i = 0; i < SAVED_VALUE_COUNT; i++)
		g_free(self->values[i]);
	g_ptr_array_unref(self->config_paths);
	config_lines_free(self->config);
	config_lines_free(self->sets);
	config_lines_free(self->invited);
	config_lines_free(self->dynamic);
	config_lines_free(self->allocation);
	g_free(self);
}

static config_lines *config_of(saved_options *self)
{
	if (!self->config)
		self->config = config_lines_new();
	return self->config;
}

static bool add_value(saved_options *self, const char *name, const char *text, GError **error)
{
	for (int i = 0; i < SAVED_VALUE_COUNT; i++) {
		if (strcmp(name, value_options[i].name))
			continue;
		g_free(self->values[i]);
		self->values[i] = value_options[i].normalize(&value_options[i], text, error);
		if (!self->values[i])
			g_prefix_error(error, "--%s '%.80s': ", name, text);
		return self->values[i];
	}
	return fail(error, ERROR_INVALID, "there is no option --%s", name);
}

bool saved_options_add(saved_options *self, const char *option, const char *argument,
		       GError **error)
{
	if (!strcmp(option, "config")) {
		/* A pipe cannot be read again. */
		bool lasts = (!self->config || self->config_paths->len) &&
			     g_file_test(argument, G_FILE_TEST_IS_REGULAR) &&
			     !g_str_has_prefix(argument, "/dev/") && !strchr(argument, '\n');
		if (lasts)
			g_ptr_array_add(self->config_paths,
					g_canonicalize_filename(argument, NULL));
		else
			g_ptr_array_set_size(self->config_paths, 0);
		return config_lines_add_file(config_of(self), argument, error) &&
		       gres_conf_add_file(self->config, argument, error);
	}
	if (strcmp(option, "set"))
		return add_value(self, option, argument, error);
	guint before = self->sets->lines->len;
	return config_lines_add_text(self->sets, "--set", argument, error) &&
	       (self->sets->lines->len > before ||
		fail(error, ERROR_INVALID, "--set takes KEY=VALUE"));
}

char *saved_options_sizes(const saved_options *self)
{
	GString *line = g_string_new(NULL);
	for (int i = 0; i < SAVED_VALUE_COUNT; i++) {
		if (self->values[i] && value_options[i].node_key)
			g_string_append_printf(line, " %s%s", value_options[i].node_key,
					       self->values[i]);
	}
	return g_string_free(line, FALSE);
}

bool saved_options_is_empty(const saved_options *self)
{
	for (int i = 0; i < SAVED_VALUE_COUNT; i++) {
		if (self->values[i])
			return false;
	}
	return !self->config && !self->sets->lines->len;
}

static bool load_line(saved_options *self, const char *origin, char *line, GError **error)
{
	char *value = strchrnul(line, '=');
	if (*value)
		*value++ = '\0';
	if (!strcmp(line, "config-file")) {
		g_ptr_array_add(self->config_paths, g_strdup(value));
		return true;
	}
	if (!strcmp(line, "config"))
		return config_lines_add_text(config_of(self), origin, value, error);
	if (!strcmp(line, "set"))
		return config_lines_add_text(self->sets, origin, value, error);
	if (!strcmp(line, "allocation"))
		return config_lines_add_text(self->allocation, origin, value, error);
	if (!strcmp(line, "invited"))
		return config_lines_add_text(self->invited, origin, value, error);
	if (!*line || add_value(self, line, value, error))
		return true;
	g_prefix_error(error, "%s: ", origin);
	return false;
}

saved_options *saved_options_load(const char *dir, GError **error)
{
	g_autoptr(saved_options) self = saved_options_new();
	g_autofree char *path = folder_options(dir);
	if (access(path, F_OK) < 0)
		return g_steal_pointer(&self);
	g_autofree char *dynamic = folder_dynamic_nodes(dir);
	g_autoptr(GString) text = file_read(path, 4 * CONFIG_MAX_BYTES, error);
	if (!text ||
	    (access(dynamic, F_OK) == 0 && !config_lines_add_file(self->dynamic, dynamic, error)))
		return NULL;
	char *rest = text->str;
	for (unsigned number = 1; rest; number++) {
		g_autofree char *origin = g_strdup_printf("%s:%u", path, number);
		if (!load_line(self, origin, strsep(&rest, "\n"), error))
			return NULL;
	}
	return g_steal_pointer(&self);
}

/* What a line is about: its first key, and for a node or a partition the name as well. */
static char *subject_of(const config_line *line)
{
	const config_pair *first = config_line_pair(line, 0);
	g_autofree char *word = g_ascii_strdown(first->key, -1);
	bool is_named = !strcmp(word, "nodename") || !strcmp(word, "partitionname");
	return g_strconcat(word, "=", is_named ? first->value : "", NULL);
}

static char *lines_about(const config_lines *list, const config_line *model)
{
	g_autofree char *subject = subject_of(model);
	GString *text = g_string_new(NULL);
	FOR_POINTERS (const config_line *, line, list->lines) {
		g_autofree char *other = subject_of(line);
		if (!strcmp(subject, other))
			g_string_append_printf(text, "%s\n", line->text);
	}
	return g_string_free(text, FALSE);
}

static void append_lines(config_lines *list, const config_lines *more)
{
	for (guint i = 0; more && i < more->lines->len; i++)
		config_lines_share(list, more->lines->pdata[i]);
}

static char *merge_sets(saved_options *self, const saved_options *given)
{
	char *change = NULL;
	for (guint i = 0; !change && i < given->sets->lines->len; i++) {
		const config_line *line = given->sets->lines->pdata[i];
		g_autofree char *old = lines_about(self->sets, line);
		g_autofree char *new = lines_about(given->sets, line);
		if (strcmp(old, new))
			change = g_strdup_printf("--set %s", config_line_is_secret(line)
								     ? "AccountingDatabase"
								     : line->text);
	}
	if (!change)
		return NULL;
	g_autoptr(config_lines) remembered = self->sets;
	self->sets = config_lines_new();
	for (guint i = 0; i < remembered->lines->len; i++) {
		g_autofree char *new = lines_about(given->sets, remembered->lines->pdata[i]);
		if (!*new)
			config_lines_share(self->sets, remembered->lines->pdata[i]);
	}
	append_lines(self->sets, given->sets);
	return change;
}

static char *merge_config(saved_options *self, const saved_options *given)
{
	if (!given->config)
		return NULL;
	g_autofree char *old = config_lines_format(config_of(self));
	g_autofree char *new = config_lines_format(given->config);
	g_ptr_array_set_size(self->config_paths, 0);
	for (guint i = 0; i < given->config_paths->len; i++)
		g_ptr_array_add(self->config_paths, g_strdup(given->config_paths->pdata[i]));
	g_clear_pointer(&self->config, config_lines_free);
	append_lines(config_of(self), given->config);
	return strcmp(old, new) ? g_strdup("--config") : NULL;
}

static bool node_options_agree(const saved_options *self)
{
	if (!self->values[SAVED_NODES] || !self->values[SAVED_NODE_NAMES])
		return true;
	g_autoptr(GPtrArray) names = hostlist_expand(self->values[SAVED_NODE_NAMES], NULL);
	return names->len == g_ascii_strtoull(self->values[SAVED_NODES], NULL, 10);
}

static char *merge_values(saved_options *self, const saved_options *given)
{
	char *change = NULL;
	for (int i = 0; i < SAVED_VALUE_COUNT; i++) {
		if (!given->values[i] || !g_strcmp0(given->values[i], self->values[i]))
			continue;
		text_replace(&self->values[i], given->values[i]);
		if (!change)
			change = g_strdup_printf("--%s %s", value_options[i].name, self->values[i]);
	}
	/* Both say which nodes there are, so a new one outdates the other. */
	if (!node_options_agree(self) && !given->values[SAVED_NODES])
		g_clear_pointer(&self->values[SAVED_NODES], g_free);
	else if (!node_options_agree(self) && !given->values[SAVED_NODE_NAMES])
		g_clear_pointer(&self->values[SAVED_NODE_NAMES], g_free);
	return change;
}

char *saved_options_merge(saved_options *self, const saved_options *given)
{
	g_autofree char *value = merge_values(self, given);
	g_autofree char *file = merge_config(self, given);
	g_autofree char *set = merge_sets(self, given);
	return g_strdup(value ? value : file ? file : set);
}

bool saved_options_reread(saved_options *self, bool *changed, GError **error)
{
	g_autoptr(saved_options) files = saved_options_new();
	for (guint i = 0; i < self->config_paths->len; i++) {
		if (!saved_options_add(files, "config", self->config_paths->pdata[i], error))
			return false;
	}
	g_autofree char *change = merge_config(self, files);
	*changed = change != NULL;
	return true;
}

void saved_options_move(saved_options *self, const saved_options *given)
{
	g_autoptr(config_lines) last = self->allocation;
	self->allocation = config_lines_new();
	append_lines(self->allocation, given->allocation);
	if (given->allocation->lines->len || !last->lines->len)
		return;
	config_lines_add_text(self->allocation, "the allocation", "Nested=IDLE", NULL);
	for (guint i = 0; i < last->lines->len; i++) {
		if (config_line_value(last->lines->pdata[i], "NodeName"))
			config_lines_share(self->allocation, last->lines->pdata[i]);
	}
}

static char *host_node_name(void)
{
	const char *host = g_get_host_name();
	g_autofree char *name = g_strndup(host, strcspn(host, "."));
	bool usable = config_check_name(name, NULL) && g_ascii_strcasecmp(name, "DEFAULT");
	return g_strdup(usable ? name : "localhost");
}

/* NULL where the config lines alone declare the nodes. */
static char *node_names(const saved_options *self)
{
	if (self->allocation->lines->len)
		return NULL;
	if (self->values[SAVED_NODE_NAMES])
		return g_strdup(self->values[SAVED_NODE_NAMES]);
	if (self->values[SAVED_NODES])
		return g_strdup_printf("n[1-%s]", self->values[SAVED_NODES]);
	if (self->values[SAVED_CPUS] || self->values[SAVED_MEMORY] || self->values[SAVED_GPUS])
		return g_strdup("n1");
	if (config_declares_nodes(self->sets) ||
	    (self->config && config_declares_nodes(self->config)))
		return NULL;
	return host_node_name();
}

static const char *last_value(const config_lines *list, const char *name, const char *value)
{
	for (guint i = 0; list && i < list->lines->len; i++) {
		const char *given = config_line_value(list->lines->pdata[i], name);
		value = given ? given : value;
	}
	return value;
}

static const char *value_of(const saved_options *self, const char *name)
{
	return last_value(self->sets, name, last_value(self->config, name, NULL));
}

/* The nodes of a shared cluster need root, which joins as them if the controller is not root's. */
static bool leaves_nodes_to_root(const saved_options *self)
{
	const char *text = value_of(self, "SharedCluster");
	bool shared = false;
	return geteuid() != 0 && text && value_flag.parse(NULL, text, &shared, NULL) && shared;
}

/* The options' nodes come first, so that a config line can say more about them. */
static config_lines *all_lines(const saved_options *self)
{
	config_lines *list = config_lines_new();
	g_autofree char *names = node_names(self);
	if (names) {
		g_autoptr(GString) line = g_string_new(NULL);
		g_autofree char *sizes = saved_options_sizes(self);
		g_string_printf(line, "NodeName=%s%s", names, sizes);
		if (value_of(self, "Listen"))
			g_string_append(line,
					leaves_nodes_to_root(self) ? " Remote=YES" : " Remote=NO");
		config_lines_add_text(list, "the options", line->str, NULL);
	}
	append_lines(list, self->allocation);
	append_lines(list, self->config);
	append_lines(list, self->sets);
	append_lines(list, self->invited);
	return list;
}

config *saved_options_config(const saved_options *self, GError **error)
{
	if (!node_options_agree(self)) {
		fail(error, ERROR_INVALID,
		     "--node-names does not have the %s names that --nodes asks for; leave one out",
		     self->values[SAVED_NODES]);
		return NULL;
	}
	g_autoptr(config_lines) list = all_lines(self);
	append_lines(list, self->dynamic);
	return config_from_lines(list, error);
}

static GHashTable *texts_of(const config_lines *list)
{
	GHashTable *texts = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < list->lines->len; i++)
		g_hash_table_add(texts, ((config_line *)list->lines->pdata[i])->text);
	return texts;
}

/* A line about a node or a partition adds to the others about it, and overrides none. */
static bool check_not_overridden(const saved_options *self, const config_line *line, GError **error)
{
	g_autofree char *subject = subject_of(line);
	if (!g_ascii_strcasecmp(subject, "NodeName=DEFAULT") &&
	    !config_declares_nodes(self->config) && !config_declares_nodes(self->sets) &&
	    !config_declares_nodes(self->dynamic))
		return fail(error, ERROR_INVALID,
			    "%s: NodeName=DEFAULT is for the nodes that later lines declare, and "
			    "there are none; name the nodes instead",
			    line->origin);
	for (guint i = 0; g_str_has_suffix(subject, "=") && i < line->pairs->len; i++) {
		const config_pair *pair = config_line_pair(line, i);
		if (strcmp(last_value(self->sets, pair->key, pair->value), pair->value))
			return fail(
				error, ERROR_INVALID,
				"%s: the cluster's --set overrides %s; undo that edit, or stop the "
				"cluster and give 'slipway up' a new --set",
				line->origin, pair->key);
	}
	return true;
}

bool saved_options_check_edits(const saved_options *self, const saved_options *before,
			       const char *dir, GError **error)
{
	g_autoptr(config_lines) old_lines = all_lines(before);
	g_autoptr(config_lines) new_lines = all_lines(self);
	g_autoptr(GHashTable) old = texts_of(old_lines);
	g_autoptr(GHashTable) new = texts_of(new_lines);
	for (guint i = 0; self->config && i < self->config->lines->len; i++) {
		const config_line *line = self->config->lines->pdata[i];
		if (!g_hash_table_contains(old, line->text) &&
		    !check_not_overridden(self, line, error))
			return false;
	}
	g_autofree char *path = folder_config(dir);
	g_autoptr(config_lines) own = config_lines_new();
	if (!config_lines_add_file(own, path, error))
		return false;
	FOR_POINTERS (const config_line *, line, own->lines) {
		if (!g_hash_table_contains(old, line->text) &&
		    !g_hash_table_contains(new, line->text))
			return fail(error, ERROR_INVALID,
				    "%s: this edit would be lost, since the file of --config has "
				    "changed "
				    "too; move it there, or undo it",
				    line->origin);
	}
	return true;
}

static void append_options(GString *text, const char *option, const config_lines *list)
{
	for (guint i = 0; list && i < list->lines->len; i++) {
		const config_line *line = list->lines->pdata[i];
		g_string_append_printf(text, "%s=%s\n", option, line->text);
	}
}

bool saved_options_save(const saved_options *self, const char *dir, GError **error)
{
	g_autoptr(GString) options = g_string_new(NULL);
	for (int i = 0; i < SAVED_VALUE_COUNT; i++) {
		if (self->values[i])
			g_string_append_printf(options, "%s=%s\n", value_options[i].name,
					       self->values[i]);
	}
	for (guint i = 0; i < self->config_paths->len; i++)
		g_string_append_printf(options, "config-file=%s\n",
				       (char *)self->config_paths->pdata[i]);
	append_options(options, "config", self->config);
	append_options(options, "set", self->sets);
	append_options(options, "allocation", self->allocation);
	append_options(options, "invited", self->invited);

	g_autoptr(config_lines) list = all_lines(self);
	g_autofree char *body = config_lines_format(list);
	g_autofree char *text = g_strconcat(CONFIG_HEADING, body, NULL);
	g_autofree char *options_path = folder_options(dir);
	g_autofree char *config_path = folder_config(dir);
	return folder_write(options_path, options->str, error) &&
	       folder_write(config_path, text, error);
}
