/* The display that --x11 gives a node's tasks. It is an abstract socket, which X clients try first:
 * it opens no port, and goes with the shepherd however that ends. */
#include <fcntl.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "node/launch/xauthority.h"
#include "node/shepherd/internal.h"
#include "wire/socket.h"

/* Well above those of real servers, of ssh and of xvfb-run. */
#define FIRST_DISPLAY 2000
#define DISPLAY_COUNT 8000

static void send_to_srun(void *context, uint32_t node, const Message *message)
{
	tree_send_up(context, message);
}

/* Anybody on the host can connect to an abstract socket, and use up the step's connections. */
static void on_client(void *context, int socket)
{
	shepherd *self = context;
	struct ucred client;
	if (socket_peer(socket, &client, NULL) && client.uid == getuid() && !self->recorded)
		tunnels_open(self->x11, self->plan->launch->node, socket);
	else
		close(socket);
}

/* A server that listens on the file alone keeps its number. */
static bool claim_display(int socket, uint32_t number)
{
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	char *path = name.sun_path + 1;
	int length = g_snprintf(path, sizeof(name.sun_path) - 1, "/tmp/.X11-unix/X%u", number);
	socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
	return access(path, F_OK) < 0 && bind(socket, (struct sockaddr *)&name, size) == 0;
}

static int listen_on_free_display(uint32_t *number, GError **error)
{
	auto_close int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	for (uint32_t i = 0; fd >= 0 && i < DISPLAY_COUNT; i++) {
		*number = FIRST_DISPLAY + i;
		if (claim_display(fd, *number) && listen(fd, TUNNELS_MAX) == 0)
			return file_steal(&fd);
	}
	fail_errno(error, "cannot open an X display");
	return -1;
}

static bool write_authority(const shepherd *self, const char *path, uint32_t number, GError **error)
{
	g_autoptr(GString) content = xauthority_format(number, self->plan->launch->x11_cookie.data);
	auto_close int fd = g_mkdir_with_parents(self->spawn->scratch_dir, 0700) == 0
				    ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
				    : -1;
	return (fd >= 0 && file_write_all(fd, content->str, content->len)) ||
	       fail_errno(error, "cannot write %s", path);
}

bool x11_open(shepherd *self, GError **error)
{
	static const tunnel_handlers handlers = { send_to_srun };
	if (self->plan->launch->x11_cookie.len != XAUTHORITY_COOKIE_BYTES)
		return fail(error, ERROR_PROTOCOL, "the launch is malformed");
	uint32_t number = 0;
	auto_close int socket = listen_on_free_display(&number, error);
	g_autofree char *authority = g_build_filename(self->spawn->scratch_dir, "Xauthority", NULL);
	if (socket < 0 || !write_authority(self, authority, number, error))
		return false;
	self->x11 = tunnels_new(self->loop, &handlers, self);
	listener_new(self->loop, file_steal(&socket), on_client, self);
	environment_setf(self->env, "DISPLAY", ":%u", number);
	environment_set(self->env, "XAUTHORITY", authority);
	/* So that an srun in a task carries the display on to its own nodes. */
	environment_set(self->env, "SRUN_X11", "all");
	return true;
}
