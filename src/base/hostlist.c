#include "base/hostlist.h"

#include "base/number.h"

#define SEPARATORS ", \t\r\n"
#define MAX_DIGITS 18
#define MAX_GROUPS 8
#define MAX_NAME_BYTES 255

typedef struct {
	uint64_t first, last;
	int width;
} range;

/* Reads "N" or "N-M", and the "," or "]" after it. */
static bool scan_range(const char **text, range *numbers, bool *closes)
{
	const char *start = *text;
	if (!number_scan(text, UINT64_MAX / 2, &numbers->first))
		return false;
	numbers->width = (int)MIN(*text - start, MAX_DIGITS + 1);
	numbers->last = numbers->first;
	if (**text == '-') {
		++*text;
		if (!number_scan(text, UINT64_MAX / 2, &numbers->last))
			return false;
	}
	*closes = **text == ']';
	if (!*closes && **text != ',')
		return false;
	++*text;
	return numbers->first <= numbers->last && numbers->width <= MAX_DIGITS;
}

/* Checks the pattern at *text and moves past it. A count above the limit is not exact. */
static bool count_pattern(const char **text, uint64_t *count, GError **error)
{
	const uint64_t too_many = HOSTLIST_MAX_NAMES + 1;
	size_t literal_bytes = 0;
	*count = 1;
	for (int groups = 0;; groups++) {
		size_t length = strcspn(*text, SEPARATORS "[]");
		literal_bytes += length;
		*text += length;
		if (literal_bytes > MAX_NAME_BYTES || groups > MAX_GROUPS)
			return fail(error, ERROR_INVALID, "a name is too long");
		if (**text == ']')
			return fail(error, ERROR_INVALID, "a ']' has no '['");
		if (**text != '[')
			return true;
		if (!strchr(++*text, ']'))
			return fail(error, ERROR_INVALID, "a '[' has no ']'");
		uint64_t choices = 0;
		for (bool closes = false; !closes;) {
			range numbers;
			if (!scan_range(text, &numbers, &closes))
				return fail(
					error, ERROR_INVALID,
					"brackets hold numbers and rising ranges, as in n[1-4,7]");
			choices = MIN(choices + numbers.last - numbers.first + 1, too_many);
		}
		*count = MIN(*count * choices, too_many);
	}
}

/* Expands a checked pattern behind the prefix in `name`. Returns where the pattern ends. */
/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_GROUPS deep */
static const char *expand_pattern(const char *text, GString *name, GPtrArray *names)
{
	size_t length = strcspn(text, SEPARATORS "[");
	g_string_append_len(name, text, (gssize)length);
	text += length;
	if (*text != '[') {
		g_ptr_array_add(names, g_strdup(name->str));
		return text;
	}
	const char *rest = strchr(++text, ']') + 1;
	const char *end = rest;
	size_t prefix = name->len;
	range numbers;
	for (bool closes = false; !closes && scan_range(&text, &numbers, &closes);) {
		for (uint64_t number = numbers.first; number <= numbers.last; number++) {
			g_string_truncate(name, prefix);
			g_string_append_printf(name, "%0*" PRIu64, numbers.width, number);
			end = expand_pattern(rest, name, names);
		}
	}
	return end;
}

static bool check(const char *text, GError **error)
{
	uint64_t total = 0;
	while (*(text += strspn(text, SEPARATORS))) {
		uint64_t count = 0;
		if (!count_pattern(&text, &count, error))
			return false;
		total += count;
		if (total > HOSTLIST_MAX_NAMES)
			return fail(error, ERROR_INVALID, "it has more than %u names",
				    HOSTLIST_MAX_NAMES);
	}
	return true;
}

GPtrArray *hostlist_expand(const char *text, GError **error)
{
	if (!check(text, error)) {
		g_prefix_error(error, "bad host list '%.80s': ", text);
		return NULL;
	}
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) name = g_string_new(NULL);
	while (*(text += strspn(text, SEPARATORS)))
		text = expand_pattern(text, g_string_truncate(name, 0), names);
	return names;
}

/* The length of a name without the number at its end. */
static size_t prefix_length(const char *name)
{
	size_t length = strlen(name);
	size_t prefix = length;
	while (prefix > 0 && g_ascii_isdigit(name[prefix - 1]))
		prefix--;
	return length - prefix > MAX_DIGITS ? length : prefix;
}

static bool has_prefix_and_number(const char *name, const char *model, size_t prefix)
{
	return prefix_length(name) == prefix && name[prefix] && !strncmp(name, model, prefix);
}

static void append_ranges(GString *text, const char *const *names, size_t count, size_t prefix)
{
	for (size_t first = 0, last = 0; first < count; first = ++last) {
		const char *digits = names[first] + prefix;
		uint64_t number = g_ascii_strtoull(digits, NULL, 10);
		for (; last + 1 < count; last++) {
			char next[MAX_DIGITS + 4];
			g_snprintf(next, sizeof(next), "%0*" PRIu64, (int)strlen(digits), ++number);
			if (strcmp(next, names[last + 1] + prefix) != 0)
				break;
		}
		g_string_append_printf(text, "%s%s", first ? "," : "", digits);
		if (last > first)
			g_string_append_printf(text, "-%s", names[last] + prefix);
	}
}

char *hostlist_fold(const char *const *names, size_t count)
{
	GString *text = g_string_new(NULL);
	for (size_t first = 0, end = 0; first < count; first = end) {
		const char *name = names[first];
		size_t prefix = prefix_length(name);
		end = first + 1;
		while (name[prefix] && end < count &&
		       has_prefix_and_number(names[end], name, prefix))
			end++;
		if (first)
			g_string_append_c(text, ',');
		if (end - first == 1) {
			g_string_append(text, name);
			continue;
		}
		g_string_append_printf(text, "%.*s[", (int)prefix, name);
		append_ranges(text, names + first, end - first, prefix);
		g_string_append_c(text, ']');
	}
	return g_string_free(text, FALSE);
}

int hostlist_compare(const char *a, const char *b)
{
	return strverscmp(a, b);
}

static int by_name(const void *a, const void *b)
{
	return hostlist_compare(*(const char *const *)a, *(const char *const *)b);
}

void hostlist_sort(const char **names, size_t count)
{
	if (count > 1)
		qsort(names, count, sizeof(*names), by_name);
}
