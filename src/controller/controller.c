/* Starting and stopping. */
#include "controller/controller.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/user.h"
#include "config/folder.h"
#include "controller/commit.h"
#include "controller/internal.h"
#include "controller/network.h"
#include "store/patches.h"
#include "wire/socket.h"
#include "wire/users.h"

/* For whoever is removing the sockets to finish. */
#define CLEANER_MS 50
#define SOCKET_RETRY_MS 1000

static void close_peers(controller *self)
{
	g_autoptr(GList) peers = g_hash_table_get_keys(self->peers);
	for (GList *place = peers; place; place = place->next)
		peer_close(place->data);
}

void controller_reset(controller *self)
{
	close_peers(self);
	core *fresh =
		cluster_config_revert(self, &self->fatal) ? restore_core(self, &self->fatal) : NULL;
	if (!fresh) {
		uv_stop(self->loop);
		return;
	}
	core_free(self->core);
	self->core = fresh;
	agents_follow_nodes(self, true);
}

static void on_connection(void *context, int socket)
{
	peer_accept(context, socket);
}

/* No command could find this controller any more, and its commits would go nowhere. */
static void on_lock_changed(uv_fs_event_t *handle, const char *name, int events, int status)
{
	controller *self = handle->data;
	if (!self->fatal && file_is_deleted(self->lock)) {
		fail(&self->fatal, ERROR_STORE, "the cluster's folder has been deleted");
		uv_stop(self->loop);
	}
}

static void watch_lock(controller *self)
{
	g_autofree char *path = folder_lock(self->dir, NULL);
	uv_fs_event_init(self->loop, &self->lock_watch);
	self->lock_watch.data = self;
	uv_fs_event_start(&self->lock_watch, on_lock_changed, path, 0);
}

/* The socket that commands and agents call. Its folder is in /tmp, where a cleaner may remove it.
 */
typedef struct {
	controller *controller;
	listener *listener;
	uv_fs_event_t folder_watch;
	loop_timer *review;
	bool has_complained;
} local_socket;

static void on_folder_changed(uv_fs_event_t *handle, const char *name, int events, int status)
{
	const local_socket *own = handle->data;
	if (events & UV_RENAME)
		loop_timer_after(own->review, CLEANER_MS);
}

static bool open_socket(local_socket *own, GError **error)
{
	controller *self = own->controller;
	g_autofree char *path = folder_controller_socket(self->dir, error);
	g_autofree char *address = path ? socket_address_of_path(path) : NULL;
	int socket = address ? users_listen(address, error) : -1;
	if (socket < 0)
		return false;
	listener_free(own->listener);
	own->listener = listener_new(self->loop, socket, on_connection, self);
	g_autofree char *folder = g_path_get_dirname(path);
	uv_fs_event_stop(&own->folder_watch);
	uv_fs_event_start(&own->folder_watch, on_folder_changed, folder, 0);
	return true;
}

static void review_socket(void *context)
{
	local_socket *own = context;
	const controller *self = own->controller;
	g_autofree char *path = folder_controller_socket(self->dir, NULL);
	if (path && access(path, F_OK) == 0)
		return;
	g_autoptr(GError) error = NULL;
	if (folder_restore_run(self->dir, &error) && open_socket(own, &error)) {
		log_error("its socket had been removed, and has been made again");
		network_beat_now(self);
	} else {
		if (!own->has_complained)
			log_error("its socket has been removed: %s", error->message);
		loop_timer_after(own->review, SOCKET_RETRY_MS);
	}
	own->has_complained = error != NULL;
}

static bool serve(controller *self, GError **error)
{
	/* Its handle lives as long as the loop. */
	static local_socket own;
	own = (local_socket){ self, .review = loop_timer_new(self->loop, review_socket, &own) };
	uv_fs_event_init(self->loop, &own.folder_watch);
	own.folder_watch.data = &own;
	if (!open_socket(&own, error))
		return false;
	loop_stop_on_signals(self->loop);
	watch_lock(self);
	agents_follow_nodes(self, true);
	turn_start(self);
	export_start(self);
	log_info("controller of %s started; the next job is %u", self->config->cluster_name,
		 core_next_job_id(self->core));
	idle_watch *idle = nested_watch_idle(self);
	uv_run(self->loop, UV_RUN_DEFAULT);
	nested_stop_watching(idle);

	/* What was not committed was not acknowledged either, and will be sent again. */
	uv_prepare_stop(&self->before_poll);
	uv_fs_event_stop(&own.folder_watch);
	loop_timer_free(own.review);
	listener_free(own.listener);
	worker_finish(self);
	close_peers(self);
	worker_finish(self); /* their listings have ended */
	export_stop(self);
	g_autoptr(GError) why = NULL;
	if (!self->fatal && !store_merge_patches(self->store, &why))
		log_error("%s", why->message);
	log_info("controller stopped");
	return !self->fatal || fail(error, ERROR_STORE, "%s", self->fatal->message);
}

/* A mark beside the store tells one that is lost from one that never was. */
static store *open_store(const char *dir, GError **error)
{
	g_autofree char *path = folder_store(dir);
	g_autofree char *mark = folder_store_mark(dir);
	if (access(path, F_OK) < 0 && access(mark, F_OK) == 0) {
		fail(error, ERROR_STORE,
		     "the store %s is missing; restore it, or remove %s to start with no queue and "
		     "no "
		     "history",
		     path, mark);
		return NULL;
	}
	/* A backup may have been copied in with any mode, and users can enter a shared folder. */
	chmod(path, S_IRUSR | S_IWUSR);
	store *opened = store_open(path, error);
	if (opened)
		mknod(mark, S_IFREG | 0600, 0);
	return opened;
}

bool controller_run(const char *dir, bool paused, GError **error)
{
	/* It lives as long as the process: hooks and closing handles may still point to it. */
	static controller the_controller;
	controller *self = &the_controller;
	*self = (controller){ .loop = uv_default_loop(), .dir = dir, .paused = paused };

	g_autofree char *lock_path = folder_lock(dir, NULL);
	/* The lock is never released: that it is held is how commands know that this process runs.
	 */
	if ((self->lock = file_lock(lock_path, false, error)) < 0)
		return false;
	g_autoptr(store) opened = open_store(dir, error);
	self->store = opened;
	if (!opened || !cluster_config_load(self, error) ||
	    !(self->core = restore_core(self, error)))
		return false;
	self->owner_name = user_name(getuid());
	self->peers = g_hash_table_new(NULL, NULL);
	self->watchers = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	self->operators = g_ptr_array_new();
	self->port_waiters = g_ptr_array_new();
	return worker_start(self, error) && network_start(self, error) &&
	       cluster_config_save(self, error) && serve(self, error);
}

bool controller_unpack(const char *dir, GError **error)
{
	g_autofree char *lock_path = folder_lock(dir, NULL);
	g_autofree char *store_path = folder_store(dir);
	auto_close int lock = file_lock(lock_path, false, error);
	g_autoptr(store) opened = lock < 0 ? NULL : store_open(store_path, error);
	return opened && cluster_config_unpack(dir, opened, error);
}
