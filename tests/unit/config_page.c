/* docs/configuration.md against the tables of keys. */
#include "unit.h"

/* NOLINTNEXTLINE(bugprone-suspicious-include): the list of the tables is private to that file */
#include "config/keys.c"
#include "config/lines.h"

#define PAGE PROJECT_DIR "/docs/configuration.md"

/* "| `Key`, `Other` | default | meaning |" gives one of these for each key. */
typedef struct {
	key_scope scope;
	char *name, *preset, *meaning;
} claim;

static void require(bool holds, const char *name, const char *fault)
{
	if (!holds)
		print_error("%s: %s\n", name, fault);
	assert_true(holds);
}

static void clear_claim(void *data)
{
	claim *self = data;
	g_free(self->name);
	g_free(self->preset);
	g_free(self->meaning);
}

static void add_claims(GArray *claims, key_scope scope, const char *line)
{
	g_auto(GStrv) cells = g_strsplit(line, "|", 4);
	g_auto(GStrv) pieces = g_strsplit(cells[1], "`", -1);
	for (guint i = 1; i < g_strv_length(pieces); i += 2) {
		claim made = { scope, g_strdup(pieces[i]),
			       g_strstrip(g_strdelimit(g_strdup(cells[2]), "`", ' ')),
			       g_strdup(cells[3]) };
		g_array_append_val(claims, made);
	}
}

static key_scope scope_under(const char *heading)
{
	return !strcmp(heading, "## Nodes")        ? SCOPE_NODE
	       : !strcmp(heading, "## Node sets")  ? SCOPE_NODE_SET
	       : !strcmp(heading, "## Partitions") ? SCOPE_PARTITION
						   : SCOPE_CLUSTER;
}

static GArray *read_claims(void)
{
	g_autofree char *page = NULL;
	assert_true(g_file_get_contents(PAGE, &page, NULL, NULL));
	g_auto(GStrv) lines = g_strsplit(page, "\n", -1);
	GArray *claims = g_array_new(FALSE, FALSE, sizeof(claim));
	g_array_set_clear_func(claims, clear_claim);
	key_scope scope = SCOPE_CLUSTER;
	bool in_table = false;
	for (char **line = lines; *line; line++) {
		if (g_str_has_prefix(*line, "## "))
			scope = scope_under(*line);
		in_table = !strcmp(*line, "| Key | Default | Meaning |") ||
			   (in_table && **line == '|');
		if (in_table)
			add_claims(claims, scope, *line);
	}
	return claims;
}

static const claim *claim_of(const GArray *claims, const key *row)
{
	const claim *found = NULL;
	FOR_ELEMENTS (const claim *, each, claims) {
		if (each->scope != row->scope || strcmp(each->name, row->name))
			continue;
		require(!found, row->name, "the page has it twice");
		found = each;
	}
	require(found, row->name, "the page lacks it");
	return found;
}

TEST(the_page_has_each_key_once_and_no_other)
{
	g_autoptr(GArray) claims = read_claims();
	FOR_KEYS (row)
		claim_of(claims, row);
	FOR_ELEMENTS (const claim *, each, claims)
		require(find_key(each->scope, each->name), each->name, "there is no such key");
}

static char *value_after(const key *row, const char *line)
{
	g_autoptr(config_lines) list = config_lines_new();
	assert_true(config_lines_add_text(list, "test", "NodeName=n1", NULL));
	assert_true(config_lines_add_text(list, "page", line, NULL));
	g_autoptr(config) settings = config_from_lines(list, NULL);
	require(settings, line, "it is refused");
	return row->type->format(row, (const char *)settings + row->offset);
}

/* A default that is words, and no value, says that the table has none. */
TEST(the_defaults_are_those_of_the_tables)
{
	g_autoptr(GArray) claims = read_claims();
	FOR_KEYS (row) {
		const char *said = claim_of(claims, row)->preset;
		bool is_unset = !row->preset || !*row->preset;
		bool is_words = strchr(said, ' ') || !strcmp(said, "none");
		if (row->scope != SCOPE_CLUSTER) {
			assert_string_equal(said, is_unset ? said : row->preset);
		} else if (is_words) {
			assert_string_equal(is_unset ? "0" : row->preset, "0");
		} else {
			g_autofree char *line = g_strdup_printf("%s=%s", row->name, said);
			g_autofree char *preset = value_after(row, "");
			assert_text(value_after(row, line), preset);
		}
	}
}

TEST(each_bound_below_32_bits_is_stated)
{
	g_autoptr(GArray) claims = read_claims();
	FOR_KEYS (row) {
		if (!row->max || row->max >= INT32_MAX)
			continue;
		g_autoptr(GString) meaning = g_string_new(claim_of(claims, row)->meaning);
		g_autofree char *bound = g_strdup_printf("\\b%u\\b", row->max);
		g_string_replace(meaning, ",", "", 0);
		require(g_regex_match_simple(bound, meaning->str, 0, 0), row->name,
			"the page lacks its highest value");
	}
}
