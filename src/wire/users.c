#include "wire/users.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "wire/frame.h"
#include "wire/socket.h"

/* A relayed command takes two descriptors, so that is a quarter of them. */
#define PARTS_OF_LIMIT 8

G_STATIC_ASSERT(sizeof(gid_t) == sizeof(uint32_t));

/* A chmod afterwards would turn away the callers who wait for a daemon to be back. */
int users_listen(const char *address, GError **error)
{
	mode_t before = umask(0);
	int socket = socket_listen(address, SOCK_STREAM, error);
	umask(before);
	return socket;
}

GArray *users_peer_groups(int socket)
{
	GArray *groups = g_array_new(FALSE, FALSE, sizeof(gid_t));
	socklen_t size = 0;
	if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0 || errno != ERANGE)
		return groups;
	g_array_set_size(groups, size / sizeof(gid_t));
	if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups->data, &size) < 0)
		g_array_set_size(groups, 0);
	return groups;
}

static guint change_count(uint32_t uid, int change)
{
	static GHashTable *counts;
	if (uid == 0 || uid == getuid())
		return 0;
	if (!counts)
		counts = g_hash_table_new(NULL, NULL);
	void *key = GUINT_TO_POINTER(uid);
	guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, key)) + (guint)change;
	if (count)
		g_hash_table_insert(counts, key, GUINT_TO_POINTER(count));
	else
		g_hash_table_remove(counts, key);
	return count;
}

bool users_take_place(uint32_t uid, int socket)
{
	guint count = change_count(uid, 1);
	struct rlimit files = { 0 };
	if (!count || getrlimit(RLIMIT_NOFILE, &files) < 0 ||
	    count <= files.rlim_cur / PARTS_OF_LIMIT)
		return true;
	users_leave_place(uid);
	g_autoptr(GError) why = NULL;
	fail(&why, ERROR_FULL, "you have %u connections to this daemon, and may have no more",
	     count - 1);
	Failure failure = failure_from_error(why);
	frame_send(socket, MESSAGE(FAILURE, failure, &failure), NULL);
	close(socket);
	return false;
}

void users_leave_place(uint32_t uid)
{
	change_count(uid, -1);
}

bool users_have_given_up(int socket, const Message *request)
{
	return (request->body_case == MESSAGE__BODY_SUBMIT || request->request_id) &&
	       socket_is_hung_up(socket);
}
