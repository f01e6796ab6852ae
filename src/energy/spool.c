#include "energy/spool.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "wire/frame.h"

#define SUFFIX ".page"

char *energy_spool_path(const char *folder, const char *ledger, uint64_t sequence)
{
	g_autofree char *plain = g_strcanon(g_strdup(ledger), G_CSET_a_2_z G_CSET_DIGITS "-", '_');
	return g_strdup_printf("%s/%s.%012" PRIu64 SUFFIX, folder, plain, sequence);
}

bool energy_spool_put(const char *path, const Message *message, GError **error)
{
	g_autofree char *draft = g_strconcat(path, "~", NULL);
	g_autoptr(GBytes) frame = frame_encode(message);
	ProtobufCBinaryData bytes = message_bytes(frame);
	auto_close int fd =
		open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0660);
	if (fd >= 0 && file_write_all(fd, bytes.data, bytes.len) && close(file_steal(&fd)) == 0 &&
	    rename(draft, path) == 0)
		return true;
	fail_errno(error, "cannot write %s", path);
	unlink(draft);
	return false;
}

Message *energy_spool_get(arena *pool, const char *path, GError **error)
{
	g_autoptr(GString) bytes = file_read(path, FRAME_MAX_BYTES, error);
	if (!bytes)
		return NULL;
	Message *message = frame_decode(pool, bytes->str, bytes->len, NULL);
	if (!message)
		fail(error, ERROR_PROTOCOL, "%s is damaged", path);
	return message;
}

bool energy_spool_write(const char *folder, const EnergyBatch *batch, GError **error)
{
	g_autofree char *path = energy_spool_path(folder, batch->ledger, batch->sequence);
	return energy_spool_put(path, MESSAGE(ENERGY_BATCH, energy_batch, (EnergyBatch *)batch),
				error);
}

EnergyBatch *energy_spool_read(arena *pool, const char *path, GError **error)
{
	Message *message = energy_spool_get(pool, path, error);
	if (message && message->body_case == MESSAGE__BODY_ENERGY_BATCH)
		return message->energy_batch;
	if (message)
		fail(error, ERROR_PROTOCOL, "%s holds no batch", path);
	return NULL;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static GPtrArray *list_once(const char *folder)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
	for (const char *name = NULL; entries && (name = g_dir_read_name(entries));) {
		if (g_str_has_suffix(name, SUFFIX))
			g_ptr_array_add(paths, g_strdup_printf("%s/%s", folder, name));
	}
	g_ptr_array_sort(paths, by_name);
	return paths;
}

/* A listing may show a batch that was written meanwhile, and miss the one before it. A second
 * listing has that one, so each ledger is cut short at the first batch that only the second has. */
GPtrArray *energy_spool_list(const char *folder)
{
	g_autoptr(GPtrArray) first = list_once(folder);
	g_autoptr(GPtrArray) second = list_once(folder);
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *cut = NULL;
	for (guint i = 0; first->len && i < second->len; i++) {
		const char *path = second->pdata[i];
		if (cut && g_str_has_prefix(path, cut))
			continue;
		if (bsearch(&second->pdata[i], first->pdata, first->len, sizeof(char *), by_name)) {
			g_ptr_array_add(paths, g_strdup(path));
		} else {
			g_free(cut);
			cut = g_strndup(path, strlen(path) - strlen("000000000001" SUFFIX));
		}
	}
	return paths;
}
