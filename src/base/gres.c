#include "base/gres.h"

#include "base/number.h"

#define TYPE_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-+"

bool gres_scan(const char **text, uint32_t max_count, gres_item *item)
{
	*item = (gres_item){ .count = 1, .socket = GRES_NO_SOCKET };
	const char *word = *text;
	size_t length = strspn(word, TYPE_CHARACTERS);
	bool has_count = word[length] == ':';
	/* A type may start with a digit, as "2080ti" does. */
	if (!has_count && strspn(word, G_CSET_DIGITS "-+.") == length)
		return number_scan_u32(text, max_count, &item->count);
	if (!length || length > GPU_TYPE_MAX_BYTES)
		return false;
	for (size_t i = 0; i < length; i++)
		item->type[i] = g_ascii_tolower(word[i]);
	*text += length + has_count;
	return !has_count || number_scan_u32(text, max_count, &item->count);
}

static bool skip(const char **text, const char *word)
{
	bool found = !g_ascii_strncasecmp(*text, word, strlen(word));
	*text += found ? strlen(word) : 0;
	return found;
}

static bool scan_item(const char **text, gres_item *item)
{
	*item = (gres_item){ .count = 1, .socket = GRES_NO_SOCKET };
	if (!skip(text, "gpu") || (skip(text, ":") && !gres_scan(text, NODE_MAX_GPUS, item)))
		return false;
	if (!skip(text, "(S:"))
		return true;
	uint32_t socket = 0;
	bool valid = number_scan_u32(text, NODE_MAX_CPUS, &socket) && skip(text, ")");
	item->socket = (int)socket;
	return valid;
}

GArray *gres_parse(const char *text, GError **error)
{
	g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(gres_item));
	uint32_t total = 0;
	for (const char *at = text; at && *at;) {
		gres_item item;
		if ((at > text && !skip(&at, ",")) || !scan_item(&at, &item) ||
		    (total += item.count) > NODE_MAX_GPUS)
			return fail_null(
				error, ERROR_INVALID,
				"give gpu:COUNT or gpu:TYPE:COUNT, or several with commas between "
				"them, for at most %u GPUs",
				NODE_MAX_GPUS);
		gres_add(items, item.type, item.socket, item.count);
	}
	return g_steal_pointer(&items);
}

void gres_add(GArray *items, const char *type, int socket, uint32_t count)
{
	gres_item added = { .count = count, .socket = socket };
	g_strlcpy(added.type, type ? type : "", sizeof(added.type));
	gres_item *last = items->len ? &g_array_index(items, gres_item, items->len - 1) : NULL;
	if (last && last->socket == socket && !strcmp(last->type, added.type))
		last->count += count;
	else if (count)
		g_array_append_val(items, added);
}

char *gres_format(const GArray *items)
{
	GString *text = g_string_new(NULL);
	for (guint i = 0; i < items->len; i++) {
		const gres_item *item = &g_array_index(items, gres_item, i);
		g_string_append_printf(text, "%sgpu:%s%s%u", i ? "," : "", item->type,
				       *item->type ? ":" : "", item->count);
		if (item->socket != GRES_NO_SOCKET)
			g_string_append_printf(text, "(S:%d)", item->socket);
	}
	return g_string_free(text, FALSE);
}

char *gres_type_of_product(const char *name)
{
	char *type = g_strstrip(g_ascii_strdown(name, (gssize)strnlen(name, GPU_TYPE_MAX_BYTES)));
	return g_strcanon(type, TYPE_CHARACTERS, '_');
}

bool gres_type_matches(const char *type, const char *asked)
{
	size_t length = strlen(asked);
	for (const char *at = type; length && (at = strstr(at, asked)); at++) {
		if ((at == type || !g_ascii_isalnum(at[-1])) && !g_ascii_isalnum(at[length]))
			return true;
	}
	return !length;
}

GArray *licenses_parse(const char *text, GError **error)
{
	g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(license_item));
	for (const char *at = text; at && *at; at += *at != 0) {
		license_item item = { .count = 1 };
		size_t length = strspn(at, TYPE_CHARACTERS "@/");
		g_strlcpy(item.name, at, MIN(length + 1, sizeof(item.name)));
		at += length;
		if (!length || length > LICENSE_NAME_MAX_BYTES ||
		    ((skip(&at, ":") || skip(&at, "=")) &&
		     !number_scan_u32(&at, INT32_MAX, &item.count)) ||
		    !strchr(",;", *at)) {
			fail(error, ERROR_LICENSE,
			     "give NAME or NAME:COUNT, or several with commas between them%s",
			     *at == '|' ? "; a choice with '|' is not supported" : "");
			return NULL;
		}
		g_array_append_val(items, item);
	}
	return g_steal_pointer(&items);
}
