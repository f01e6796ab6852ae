#include "wire/users.h"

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

user_use *users_find(uint32_t uid)
{
	static GHashTable *all;
	if (!all)
		all = g_hash_table_new(NULL, NULL);
	user_use *found = g_hash_table_lookup(all, GUINT_TO_POINTER(uid));
	if (!found) {
		found = g_memdup2(&(user_use){ uid }, sizeof(*found));
		g_hash_table_insert(all, GUINT_TO_POINTER(uid), found);
	}
	return found;
}

unsigned users_percent(const user_use *user)
{
	struct rlimit files = { 0 };
	if (user->uid == 0 || user->uid == getuid() || getrlimit(RLIMIT_NOFILE, &files) < 0)
		return 0;
	return (unsigned)((uint64_t)user->connections * 100 /
			  MAX(files.rlim_cur / PARTS_OF_LIMIT, 1));
}

bool users_check_bytes(const user_use *user, GError **error)
{
	return user->bytes <= USER_IN_FLIGHT_MAX_BYTES ||
	       fail(error, ERROR_FULL,
		    "your commands have over %zu MiB of requests and unread answers in flight",
		    USER_IN_FLIGHT_MAX_BYTES / MIB);
}

static bool turn_away(int socket, const GError *why)
{
	Failure failure = failure_from_error(why);
	frame_send(socket, MESSAGE(FAILURE, failure, &failure), NULL);
	close(socket);
	return false;
}

bool users_take_place(uint32_t uid, int socket)
{
	user_use *user = users_find(uid);
	if (users_percent(user) < 100) {
		user->connections++;
		return true;
	}
	g_autoptr(GError) why = NULL;
	fail(&why, ERROR_FULL, "you have %u connections to this daemon, and may have no more",
	     user->connections);
	return turn_away(socket, why);
}

bool users_admit_caller(uint32_t uid, int socket)
{
	g_autoptr(GError) why = NULL;
	return users_check_bytes(users_find(uid), &why) ? users_take_place(uid, socket)
							: turn_away(socket, why);
}

void users_leave_place(uint32_t uid)
{
	users_find(uid)->connections--;
}

bool users_have_given_up(int socket, const Message *request)
{
	return (request->body_case == MESSAGE__BODY_SUBMIT || request->request_id) &&
	       socket_is_hung_up(socket);
}
