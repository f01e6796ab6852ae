/* A row of a table of keys, and the kinds of value that rows share. Private to src/config. */
#include "base/duration.h"
#include "base/number.h"
#include "base/size.h"
#include "config/keys.h"

static bool parse_choice(const key *row, const char *text, void *field, GError **error)
{
	const char *const *words = row->words;
	g_autoptr(GString) all = g_string_new(NULL);
	for (unsigned i = 0; words[i]; i++) {
		*(unsigned *)field = i;
		if (is_word(text, words[i]))
			return true;
		const char *separator = words[i + 1] ? ", " : " or ";
		g_string_append_printf(all, "%s%s", i ? separator : "", words[i]);
	}
	return fail(error, ERROR_INVALID, "give %s", all->str);
}

static char *format_choice(const key *row, const void *field)
{
	return g_strdup(row->words[*(const unsigned *)field]);
}

static bool parse_number(const key *row, const char *text, void *field, GError **error)
{
	return number_parse_u32(text, row->min, row->max, field) ||
	       fail(error, ERROR_INVALID, "give a whole number from %u to %u", row->min, row->max);
}

char *value_format_number(const key *row, const void *field)
{
	return g_strdup_printf("%u", *(const uint32_t *)field);
}

static char *format_seconds(const key *row, const void *field)
{
	return g_strdup_printf("%u sec", *(const uint32_t *)field);
}

static bool parse_flag(const key *row, const char *text, void *field, GError **error)
{
	bool yes = is_word(text, "yes") || is_word(text, "true") || is_word(text, "1");
	if (!yes && !is_word(text, "no") && !is_word(text, "false") && !is_word(text, "0"))
		return fail(error, ERROR_INVALID, "give YES or NO");
	*(bool *)field = yes;
	return true;
}

static char *format_flag(const key *row, const void *field)
{
	return g_strdup(*(const bool *)field ? "1" : "0");
}

static bool parse_limit(const key *row, const char *text, void *field, GError **error)
{
	bool none = is_word(text, "unlimited") || is_word(text, "infinite") || is_word(text, "-1");
	return parse_number(row, none ? "0" : text, field, error);
}

static bool parse_memory(const key *row, const char *text, void *field, GError **error)
{
	uint64_t *mb = field;
	return (size_parse_mb(text, mb) && *mb >= row->min) ||
	       fail(error, ERROR_INVALID, "give an amount of memory, such as 16000 (MB) or 16G");
}

static char *format_memory(const key *row, const void *field)
{
	uint64_t mb = *(const uint64_t *)field;
	return mb ? g_strdup_printf("%" PRIu64, mb) : g_strdup("UNLIMITED");
}

static bool parse_default_memory(const key *row, const char *text, void *field, GError **error)
{
	return parse_memory(row, is_word(text, "unlimited") ? "0" : text, field, error);
}

static bool parse_time(const key *row, const char *text, void *field, GError **error)
{
	return duration_parse(text, field) ||
	       fail(error, ERROR_INVALID, "give minutes, [DAYS-]HH:MM:SS or UNLIMITED");
}

static void replace_text(char **field, const char *text)
{
	text_replace(field, text);
}

static bool parse_name(const key *row, const char *text, void *field, GError **error)
{
	if (!config_check_name(text, error))
		return false;
	replace_text(field, text);
	return true;
}

static bool parse_path(const key *row, const char *text, void *field, GError **error)
{
	if (*text && !g_path_is_absolute(text))
		return fail(error, ERROR_INVALID, "give a path that starts with '/'");
	replace_text(field, *text ? text : NULL);
	return true;
}

char *value_format_text(const key *row, const void *field)
{
	const char *text = *(char *const *)field;
	return g_strdup(text ? text : "(null)");
}

bool value_parse_text(const key *row, const char *text, void *field, GError **error)
{
	replace_text(field, *text ? text : NULL);
	return true;
}

void value_clear_text(void *field)
{
	replace_text(field, NULL);
}

static bool parse_real(const key *row, const char *text, void *field, GError **error)
{
	char *end = NULL;
	double value = g_ascii_strtod(text, &end);
	if (!*text || text[strspn(text, G_CSET_DIGITS ".")] || *end || value < row->min ||
	    value > row->max)
		return fail(error, ERROR_INVALID, "give a number from %u to %u, such as 1.5",
			    row->min, row->max);
	*(double *)field = value;
	return true;
}

static char *format_real(const key *row, const void *field)
{
	return g_strdup_printf("%g", *(const double *)field);
}

static char *format_time(const key *row, const void *field)
{
	return duration_format(*(const int64_t *)field);
}

const value_type value_number = { parse_number, value_format_number };
const value_type value_seconds = { parse_number, format_seconds };
const value_type value_real = { parse_real, format_real };
const value_type value_choice = { parse_choice, format_choice };
const value_type value_flag = { parse_flag, format_flag };
const value_type value_limit = { parse_limit, value_format_number };
const value_type value_memory = { parse_memory };
const value_type value_default_memory = { parse_default_memory, format_memory };
const value_type value_time = { parse_time, format_time };
const value_type value_name = { parse_name, value_format_text, value_clear_text };
const value_type value_path = { parse_path, value_format_text, value_clear_text };
const value_type value_text = { value_parse_text, value_format_text, value_clear_text };
