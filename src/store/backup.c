/* A copy of the store, made a piece at a time while commits go on between the pieces. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "store/internal.h"

#define PAGES_AT_ONCE 1024

struct store_backup {
	char *path, *draft;
	store *copy;
	sqlite3_backup *progress;
};

void store_backup_free(store_backup *self)
{
	if (!self)
		return;
	sqlite3_backup_finish(self->progress);
	store_close(self->copy);
	if (self->draft)
		unlink(self->draft);
	g_free(self->draft);
	g_free(self->path);
	g_free(self);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(store_backup, store_backup_free)

store_backup *store_backup_begin(store *source, const char *path, GError **error)
{
	g_autoptr(store_backup) self = g_new0(store_backup, 1);
	self->path = g_strdup(path);
	g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
	int fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail_errno_null(error, "cannot write %s", path);
	close(fd);
	self->draft = g_steal_pointer(&draft);
	self->copy = store_connect(self->draft, error);
	if (!self->copy ||
	    !store_run_script(self->copy, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF",
			      error))
		return NULL;
	self->progress = sqlite3_backup_init(self->copy->db, "main", source->db, "main");
	return self->progress || store_fail(self->copy, error) ? g_steal_pointer(&self) : NULL;
}

/* By the time that the copy is used, the nodes have moved on. With no epoch on record, what it has
 * as running counts as lost, rather than as never started and so due to start again. */
static bool forget_epochs(store *copy, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GPtrArray) nodes = store_read_nodes(copy, pool, error);
	g_autoptr(store_batch) batch = store_batch_new();
	for (guint i = 0; nodes && i < nodes->len; i++) {
		((NodeRecord *)nodes->pdata[i])->epoch = NULL;
		store_put_node(batch, nodes->pdata[i]);
	}
	return nodes && store_commit(copy, batch, error);
}

bool store_backup_continue(store_backup *self, bool *done, GError **error)
{
	if (sqlite3_backup_step(self->progress, PAGES_AT_ONCE) == SQLITE_OK)
		return true;
	bool whole = sqlite3_backup_remaining(self->progress) == 0;
	if (sqlite3_backup_finish(g_steal_pointer(&self->progress)) != SQLITE_OK || !whole)
		return store_fail(self->copy, error);
	/* Only a new connection sees that the copy has the source's kind of log. */
	store_close(self->copy);
	self->copy = store_open(self->draft, error);
	if (!self->copy || !forget_epochs(self->copy, error))
		return false;
	g_clear_pointer(&self->copy, store_close);
	*done = store_give_name(self->draft, self->path, error);
	return *done;
}
