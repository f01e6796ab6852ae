/* Invariants: a change names one node or partition, its subject. An update has one key, and only
 * the last for each subject and key is kept. So a list grows with what differs from the config,
 * and not with the number of requests. */
#include "config/changes.h"

#include "base/hostlist.h"
#include "config/lines.h"

#define ORIGIN "the request"

static const char *const verbs[] = {
	[LINE_CREATES] = "create ",
	[LINE_INVITES] = "invite ",
	[LINE_UPDATES] = "update ",
	[LINE_DELETES] = "delete ",
};

static bool adds_node(const config_line *line)
{
	return (line->verb == LINE_CREATES || line->verb == LINE_INVITES) &&
	       config_line_starts_with(line, "NodeName");
}

static bool add_line(config_lines *list, line_verb verb, const char *text, GError **error)
{
	guint before = list->lines->len;
	if (!config_lines_add_text(list, ORIGIN, text, error))
		return false;
	for (guint i = before; i < list->lines->len; i++)
		((config_line *)list->lines->pdata[i])->verb = verb;
	return true;
}

static void append_pair(GString *text, const config_pair *pair)
{
	g_string_append_printf(text, " %s=\"%s\"", pair->key, pair->value);
}

bool changes_check_name(const char *name, GError **error)
{
	return config_check_name(name, error) &&
	       (g_ascii_strcasecmp(name, "DEFAULT") ||
		fail(error, ERROR_INVALID, "'%s' is a reserved word; choose another name", name));
}

static bool add_subject(config_lines *list, line_verb verb, const config_line *asked,
			const char *name, GError **error)
{
	if (!changes_check_name(name, error))
		return false;
	g_autoptr(GString) text = g_string_new(NULL);
	g_string_printf(text, "%s=%s",
			config_line_starts_with(asked, "NodeName") ? "NodeName" : "PartitionName",
			name);
	gsize subject_length = text->len;
	for (guint i = 1; i < asked->pairs->len; i++) {
		append_pair(text, config_line_pair(asked, i));
		if (verb == LINE_UPDATES && add_line(list, verb, text->str, NULL))
			g_string_truncate(text, subject_length);
	}
	return verb == LINE_UPDATES || add_line(list, verb, text->str, error);
}

bool changes_parse(config_lines *list, line_verb verb, const char *text, GError **error)
{
	bool is_node = !g_ascii_strncasecmp(text, "NodeName=", strlen("NodeName="));
	if (strpbrk(text, "\r\n\\") ||
	    (!is_node && g_ascii_strncasecmp(text, "PartitionName=", strlen("PartitionName="))))
		return fail(error, ERROR_INVALID,
			    "give one NodeName or PartitionName line, with no backslash");
	g_autoptr(config_lines) parsed = config_lines_new();
	if (!add_line(parsed, verb, text, error))
		return false;
	const config_line *asked = parsed->lines->pdata[0];
	const char *subject = config_line_pair(asked, 0)->value;
	if (gres_conf_is_line(asked))
		return fail(error, ERROR_INVALID, "Name and AutoDetect are for gres.conf");
	if (!is_node || !*subject)
		return add_subject(list, verb, asked, subject, error);
	g_autoptr(GPtrArray) names = hostlist_expand(subject, error);
	for (guint i = 0; names && i < names->len; i++) {
		if (!add_subject(list, verb, asked, names->pdata[i], error))
			return false;
	}
	return names;
}

static char *subject_of(const config_line *line)
{
	return g_strconcat(config_line_starts_with(line, "NodeName") ? "node " : "partition ",
			   config_line_pair(line, 0)->value, NULL);
}

/* A change makes an earlier one of the same identity void. */
static char *identity_of(const config_line *line)
{
	g_autofree char *subject = subject_of(line);
	return g_strconcat(verbs[line->verb], subject, " ",
			   line->verb == LINE_UPDATES ? config_line_pair(line, 1)->key : "", NULL);
}

static GHashTable *index_lines(const config_lines *list, char *(*key_of)(const config_line *),
			       unsigned verb_mask)
{
	GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	FOR_POINTERS (config_line *, each, list->lines) {
		if (verb_mask & 1U << each->verb)
			g_hash_table_insert(index, key_of(each), each);
	}
	return index;
}

#define CREATIONS (1U << LINE_CREATES | 1U << LINE_INVITES)

/* An invitation is replaced where it stands, since later lines may depend on its node. An update
 * goes to the end, since the last Default=YES counts. A deletion takes back all changes of its
 * subject, and is itself kept only for a subject that the config declares. */
config_lines *changes_apply(const config_lines *list, const config_lines *changes)
{
	g_autoptr(GHashTable) fresh = index_lines(changes, identity_of, ~0U);
	g_autoptr(GHashTable) deleted = index_lines(changes, subject_of, 1U << LINE_DELETES);
	g_autoptr(GHashTable) placed = g_hash_table_new(NULL, NULL);
	config_lines *next = config_lines_new();
	FOR_POINTERS (config_line *, each, list->lines) {
		g_autofree char *subject = each->verb ? subject_of(each) : NULL;
		g_autofree char *identity = each->verb ? identity_of(each) : NULL;
		config_line *deletion = subject ? g_hash_table_lookup(deleted, subject) : NULL;
		config_line *later = identity ? g_hash_table_lookup(fresh, identity) : NULL;
		if (deletion && CREATIONS & 1U << each->verb) {
			g_hash_table_add(placed, deletion);
		} else if (later && each->verb != LINE_UPDATES) {
			g_hash_table_add(placed, later);
			config_lines_share(next, later);
		} else if (!deletion && !later) {
			config_lines_share(next, each);
		}
	}
	FOR_POINTERS (config_line *, each, changes->lines) {
		g_autofree char *identity = identity_of(each);
		if (!g_hash_table_contains(placed, each) &&
		    g_hash_table_lookup(fresh, identity) == each)
			config_lines_share(next, each);
	}
	return next;
}

config_lines *changes_rebase(const config_lines *list, const config_lines *declared)
{
	g_autoptr(GHashTable) created = index_lines(list, subject_of, CREATIONS);
	const char *flags = "";
	config_lines *next = config_lines_new();
	FOR_POINTERS (config_line *, each, declared->lines) {
		if (each->verb)
			continue;
		config_lines_share(next, each);
		g_autofree char *subject = subject_of(each);
		if (config_line_starts_with(each, "PartitionName"))
			g_hash_table_remove(created, subject);
		const char *given = config_line_value(each, "ReconfigFlags");
		flags = given ? given : flags;
	}
	FOR_POINTERS (config_line *, each, list->lines) {
		g_autofree char *subject = subject_of(each);
		bool is_kept =
			each->verb == LINE_UPDATES &&
			config_line_starts_with(each, "PartitionName") &&
			(strcasestr(flags, "KeepPartInfo") ||
			 (strcasestr(flags, "KeepPartState") && config_line_value(each, "State")));
		if (each->verb && (is_kept || g_hash_table_contains(created, subject)))
			config_lines_share(next, each);
	}
	return next;
}

GHashTable *changes_dynamic_nodes(const config_lines *list)
{
	GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
	FOR_POINTERS (config_line *, each, list->lines) {
		if (adds_node(each))
			g_hash_table_add(names, config_line_pair(each, 0)->value);
	}
	return names;
}

static char *format(const config_lines *list, bool (*takes)(const config_line *), bool with_verbs)
{
	GString *text = g_string_new(NULL);
	FOR_POINTERS (config_line *, each, list->lines) {
		if (takes(each))
			g_string_append_printf(text, "%s%s\n", with_verbs ? verbs[each->verb] : "",
					       each->text);
	}
	return g_string_free(text, FALSE);
}

static bool is_change(const config_line *line)
{
	return line->verb != LINE_DECLARES;
}

static bool is_declaration(const config_line *line)
{
	return !is_change(line);
}

static bool is_for_hosts(const config_line *line)
{
	return is_change(line) ? adds_node(line) : !config_line_is_secret(line);
}

char *changes_format_declared(const config_lines *list)
{
	return format(list, is_declaration, false);
}

char *changes_format_nodes(const config_lines *list)
{
	return format(list, adds_node, false);
}

char *changes_format_for_hosts(const config_lines *list)
{
	return format(list, is_for_hosts, false);
}

char *changes_save(const config_lines *list)
{
	return format(list, is_change, true);
}

bool changes_load(config_lines *list, const char *saved, GError **error)
{
	g_auto(GStrv) texts = g_strsplit(saved, "\n", -1);
	for (char **text = texts; *text; text++) {
		for (line_verb verb = LINE_CREATES; verb <= LINE_DELETES; verb++) {
			if (g_str_has_prefix(*text, verbs[verb]) &&
			    !add_line(list, verb, *text + strlen(verbs[verb]), error))
				return false;
		}
	}
	return true;
}
