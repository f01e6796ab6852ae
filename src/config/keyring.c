/* As text, a line is "NAME KIND KEY", with the key in base 64. */
#include "config/keyring.h"

#include <sys/random.h>

static const char *const kind_names[] = {
	[KEY_OF_NODE] = "node",
	[KEY_OF_LOGIN] = "login",
	[KEY_REVOKED] = "revoked",
};

static void entry_free(void *data)
{
	keyring_entry *entry = data;
	explicit_bzero(entry->key, sizeof(entry->key));
	g_free(entry->name);
	g_free(entry);
}

static keyring_entry *put(keyring *self, const char *name, key_kind kind)
{
	keyring_entry *entry = NEW(keyring_entry, g_strdup(name), kind);
	g_hash_table_replace(self, entry->name, entry);
	return entry;
}

static bool load_line(keyring *self, const char *line)
{
	g_auto(GStrv) words = g_strsplit(line, " ", -1);
	gsize size = 0;
	g_autofree guchar *key =
		g_strv_length(words) == 3 ? g_base64_decode(words[2], &size) : NULL;
	for (key_kind kind = 0; size == KEYRING_KEY_BYTES && kind <= KEY_REVOKED; kind++) {
		if (!strcmp(words[1], kind_names[kind])) {
			memcpy(put(self, words[0], kind)->key, key, size);
			return true;
		}
	}
	return !*line;
}

keyring *keyring_parse(const char *text, GError **error)
{
	g_autoptr(GHashTable) self =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, entry_free);
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	for (unsigned i = 0; lines[i]; i++) {
		if (!load_line(self, lines[i]))
			return fail_null(error, ERROR_INVALID,
					 "line %u of the hosts' keys is damaged", i + 1);
	}
	return g_steal_pointer(&self);
}

char *keyring_format(keyring *self)
{
	GString *text = g_string_new(NULL);
	FOR_VALUES (const keyring_entry *, entry, self) {
		g_autofree char *key = g_base64_encode(entry->key, sizeof(entry->key));
		g_string_append_printf(text, "%s %s %s\n", entry->name, kind_names[entry->kind],
				       key);
	}
	return g_string_free(text, FALSE);
}

const keyring_entry *keyring_find(keyring *self, const char *name)
{
	return g_hash_table_lookup(self, name);
}

const keyring_entry *keyring_issue(keyring *self, const char *name, key_kind kind)
{
	keyring_entry *entry = put(self, name, kind);
	if (TEMP_FAILURE_RETRY(getrandom(entry->key, sizeof(entry->key), 0)) != sizeof(entry->key))
		g_error("the kernel gives no random bytes: %s", g_strerror(errno));
	return entry;
}
