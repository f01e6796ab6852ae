/* The agent's end of its spawner: a fresh, small process that forks the shepherds, which is quicker
 * than starting each anew, and gives them none of the agent's memory. */
#include <errno.h>
#include <unistd.h>

#include "agent/internal.h"
#include "agent/users.h"
#include "base/file.h"
#include "base/install.h"
#include "base/log.h"
#include "launch/spawn.h"
#include "wire/socket.h"

static void free_process(uv_handle_t *handle)
{
	g_free(handle);
}

static void on_spawner_exit(uv_process_t *process, int64_t status, int signal)
{
	log_error("the spawner has ended (status %d, signal %d)", (int)status, signal);
	uv_close((uv_handle_t *)process, free_process);
}

bool spawner_start(agent *self, GError **error)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(error, "cannot make a socket for the spawner");
	auto_close int ours = ends[0];
	auto_close int theirs = ends[1];
	g_autofree char *program = install_path(INSTALL_DAEMON);
	uv_stdio_container_t streams[] = {
		[STDIN_FILENO] = { UV_IGNORE },
		[STDOUT_FILENO] = { UV_IGNORE },
		[STDERR_FILENO] = { UV_INHERIT_FD, .data.fd = STDERR_FILENO },
		[SPAWNER_FD] = { UV_INHERIT_FD, .data.fd = theirs },
	};
	g_autoptr(environment) env = users_spawner_environment(self);
	uv_process_options_t options = { .exit_cb = on_spawner_exit,
					 .file = program,
					 .args = (char *[]){ program, "spawner", NULL },
					 .env = (char **)environment_strv(env),
					 .flags = UV_PROCESS_DETACHED,
					 .stdio_count = G_N_ELEMENTS(streams),
					 .stdio = streams };
	uv_process_t *process = g_new(uv_process_t, 1);
	int status = uv_spawn(self->loop, process, &options);
	if (status < 0) {
		uv_close((uv_handle_t *)process, free_process);
		return fail(error, ERROR_SYSTEM, "cannot start %s: %s", program,
			    uv_strerror(status));
	}
	self->spawner = file_steal(&ours);
	return true;
}

bool spawner_request(agent *self, const int *fds, size_t count, GError **error)
{
	for (int attempt = 0; attempt < 2; attempt++) {
		if (self->spawner < 0 && !spawner_start(self, error))
			return false;
		if (socket_send_fds(self->spawner, "", 1, fds, count) >= 0)
			return true;
		if (errno != EPIPE && errno != ECONNRESET)
			break;
		file_close(&self->spawner);
	}
	return fail_errno(error, "cannot reach the spawner");
}
