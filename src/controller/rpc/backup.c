/* slipway backup. The controller writes the file, since nobody else can open the store. */
#include "controller/internal.h"
#include "controller/rpc/rpc.h"
#include "store/store.h"

typedef struct {
	peer *to;
	char *path;
	store_backup *copy;
	bool given_up, done;
	GError *error;
} backup;

static void copy_piece(void *data)
{
	backup *self = data;
	if (!self->copy)
		self->copy =
			store_backup_begin(self->to->controller->store, self->path, &self->error);
	if (self->copy && !self->given_up)
		store_backup_continue(self->copy, &self->done, &self->error);
	if (self->given_up || self->done || self->error)
		g_clear_pointer(&self->copy, store_backup_free);
}

static void on_piece_copied(void *data)
{
	backup *self = data;
	if (self->copy) {
		self->given_up = !self->to->link;
		worker_submit(self->to->controller, copy_piece, on_piece_copied, self);
		return;
	}
	/* This depends on no commit, which on a full disk would fail. */
	Failure failure = self->error ? failure_from_error(self->error) : (Failure)FAILURE__INIT;
	link_send(self->to->link,
		  self->error ? MESSAGE(FAILURE, failure, &failure) : MESSAGE_EMPTY(DONE, done));
	peer_unref(self->to);
	g_clear_error(&self->error);
	g_free(self->path);
	g_free(self);
}

bool backup_store(peer *from, Message *request, GError **error)
{
	if (from->far)
		return fail(error, ERROR_INVALID,
			    "the controller writes the file, so take a backup on its host, %s",
			    g_get_host_name());
	if (!g_path_is_absolute(request->backup->path))
		return fail(error, ERROR_PROTOCOL, "a backup needs an absolute path");
	backup *self = NEW(backup, peer_ref(from), g_strdup(request->backup->path));
	worker_submit(from->controller, copy_piece, on_piece_copied, self);
	return true;
}
