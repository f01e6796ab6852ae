#include "node/launch/bind.h"

#include <string.h>

#include "base/limits.h"
#include "base/number.h"

#define DECIMAL_DIGITS "0123456789"
#define HEX_DIGITS "0123456789abcdefABCDEF"

typedef struct {
	const char *name; /* ends in ":" if a list follows */
	const char *alias;
	bind_type type;
} type_row;

static const type_row cpu_types[] = {
	{ "none", "no", BIND_NONE },
	{ "rank", NULL, BIND_RANK },
	{ "map_cpu:", "mapcpu", BIND_MAP },
	{ "mask_cpu:", "maskcpu", BIND_MASK },
	{ "threads", "thread", BIND_THREADS },
	{ "cores", "core", BIND_CORES },
	{ "sockets", "socket", BIND_SOCKETS },
	{ "ldoms", "ldom", BIND_DOMAINS },
	{ "spread", NULL, BIND_SPREAD },
	{ "rank_ldom", NULL, BIND_RANK_DOMAIN },
	{ "map_ldom:", "mapldom", BIND_MAP_DOMAIN },
	{ "mask_ldom:", "maskldom", BIND_MASK_DOMAIN },
	{ NULL },
};

static const type_row memory_types[] = {
	{ "none", "no", BIND_NONE },           { "rank", NULL, BIND_RANK },
	{ "local", NULL, BIND_LOCAL },         { "map_mem:", "mapmem", BIND_MAP },
	{ "mask_mem:", "maskmem", BIND_MASK }, { NULL },
};

static bool is_word(const char *word, const char *name, const char *alias)
{
	return !g_ascii_strcasecmp(word, name) || (alias && !g_ascii_strcasecmp(word, alias));
}

static const type_row *find_type(bind_subject subject, const char *word)
{
	g_autofree char *head = g_strndup(word, strcspn(word, ":="));
	for (const type_row *row = subject == BIND_CPUS ? cpu_types : memory_types; row->name;
	     row++) {
		g_autofree char *name = g_strndup(row->name, strcspn(row->name, ":"));
		if (is_word(g_str_has_suffix(row->name, ":") ? head : word, name, row->alias))
			return row;
	}
	return NULL;
}

static bool read_flag(bind_spec *spec, bind_subject subject, const char *word)
{
	if (is_word(word, "verbose", "v"))
		spec->verbose = true;
	else if (is_word(word, "quiet", "q"))
		spec->verbose = false;
	else if (subject == BIND_MEMORY && is_word(word, "prefer", "p"))
		spec->prefer = true;
	else /* Free pages are never sorted, so that one asks for what happens anyway. */
		return subject == BIND_MEMORY && is_word(word, "nosort", NULL);
	return true;
}

bool bind_parse_mask(const char *digits, uint32_t limit, bitset *numbers)
{
	size_t length = strlen(digits);
	for (size_t bit = 0; bit < length * 4; bit++) {
		if (!(g_ascii_xdigit_value(digits[length - 1 - bit / 4]) >> bit % 4 & 1))
			continue;
		if (bit >= limit)
			return false;
		bitset_add(numbers, (uint32_t)bit);
	}
	return !digits[strspn(digits, HEX_DIGITS)] && bitset_count(numbers) > 0;
}

static bool read_item(const bind_spec *spec, const char *item, bitset *numbers, GError **error)
{
	bool is_mask = spec->type == BIND_MASK || spec->type == BIND_MASK_DOMAIN;
	bool has_prefix = !g_ascii_strncasecmp(item, "0x", 2);
	const char *digits = has_prefix ? item + 2 : item;
	char stray = digits[strspn(digits, is_mask || has_prefix ? HEX_DIGITS : DECIMAL_DIGITS)];
	if (stray)
		return fail(error, ERROR_INVALID,
			    "Failed to validate number: %s, the offending character is %c", item,
			    stray);
	if (is_mask)
		return bind_parse_mask(digits, NODE_MAX_CPUS, numbers) ||
		       fail(error, ERROR_INVALID,
			    "Failed to validate number: %s, a mask sets some of the bits 0 to %u",
			    item, NODE_MAX_CPUS - 1);
	guint64 number = 0;
	if (!g_ascii_string_to_unsigned(digits, has_prefix ? 16 : 10, 0, NODE_MAX_CPUS - 1, &number,
					NULL))
		return fail(error, ERROR_INVALID,
			    "Failed to validate number: %s, an id is from 0 to %u", item,
			    NODE_MAX_CPUS - 1);
	bitset_add(numbers, (uint32_t)number);
	return true;
}

/* ITEM[*REPEATS]. Entries that no node has a task for are checked, but not kept. */
static bool add_items(bind_spec *spec, const char *word, GError **error)
{
	const char *star = strchrnul(word, '*');
	uint32_t repeats = 1;
	if (*star && !number_parse_u32(star + 1, 1, UINT32_MAX, &repeats))
		return fail(error, ERROR_INVALID, "Invalid %.*s multiplier: %s",
			    (int)strlen(spec->name) - 1, spec->name, star + 1);
	g_autofree char *item = g_strndup(word, (size_t)(star - word));
	g_auto(bitset) numbers = { 0 };
	if (!read_item(spec, item, &numbers, error))
		return false;
	g_autoptr(GRefString) shared = g_ref_string_new(item);
	while (repeats-- > 0 && spec->items->len < NODE_MAX_TASKS)
		g_ptr_array_add(spec->items, g_ref_string_acquire(shared));
	return true;
}

static bool read_word(bind_spec *spec, bind_subject subject, const char *word, GError **error)
{
	const char *option = subject == BIND_CPUS ? "--cpu-bind" : "--mem-bind";
	if (read_flag(spec, subject, word))
		return true;
	const type_row *row = find_type(subject, word);
	if (!row && spec->items)
		return add_items(spec, word, error);
	if (!row)
		return fail(error, ERROR_INVALID, "unrecognized %s argument \"%s\"", option, word);

	/* As in Slurm, the last type counts. */
	spec->type = row->type;
	spec->name = row->name;
	g_clear_pointer(&spec->items, g_ptr_array_unref);
	if (!g_str_has_suffix(row->name, ":"))
		return true;
	const char *separator = strpbrk(word, ":=");
	if (!separator || !separator[1])
		return fail(error, ERROR_INVALID, "missing list for \"%s=%s<list>\"", option,
			    row->name);
	spec->items = g_ptr_array_new_with_free_func((GDestroyNotify)g_ref_string_release);
	return add_items(spec, separator + 1, error);
}

bool bind_parse(bind_spec *spec, bind_subject subject, const char *text, GError **error)
{
	*spec = (bind_spec){ .type = BIND_DEFAULT, .name = "" };
	g_auto(GStrv) words = g_strsplit(text ? text : "", ",", -1);
	for (char **word = words; *word; word++) {
		if (**word && !read_word(spec, subject, *word, error))
			return false;
	}
	if (spec->prefer && spec->type == BIND_DEFAULT)
		return read_word(spec, subject, "local", error);
	return true;
}

void bind_spec_clear(bind_spec *spec)
{
	g_clear_pointer(&spec->items, g_ptr_array_unref);
}

void bind_listed(const bind_spec *spec, uint32_t local_id, bitset *numbers)
{
	read_item(spec, spec->items->pdata[local_id % spec->items->len], numbers, NULL);
}

char *bind_format_mask(const bitset *numbers, uint32_t digits)
{
	for (int bit = -1; (bit = bitset_next(numbers, bit + 1)) >= 0;)
		digits = MAX(digits, (uint32_t)bit / 4 + 1);
	char *text = g_strnfill(digits, '0');
	for (int bit = -1; (bit = bitset_next(numbers, bit + 1)) >= 0;) {
		char *digit = &text[digits - 1 - (uint32_t)bit / 4];
		*digit = HEX_DIGITS[g_ascii_xdigit_value(*digit) | 1 << bit % 4];
	}
	return text;
}
