/* The agent's end of its spawner: a fresh, small process that forks the shepherds, which is quicker
 * than starting each anew, and gives them none of the agent's memory. One that dies or hangs is
 * replaced at the next launch or check. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/install.h"
#include "base/log.h"
#include "base/process.h"
#include "base/program.h"
#include "node/agent/internal.h"
#include "node/agent/users.h"
#include "node/launch/spawn.h"
#include "wire/socket.h"

#define LONGEST_TIMEOUT_S 10

struct spawner {
	agent *agent;
	pid_t pid;          /* 0 once it has ended */
	loop_watch *socket; /* NULL while there is none to ask */
	loop_timer *answer_due;
	bool is_asked;
};

uint64_t spawner_timeout_ms(const agent *self)
{
	return (uint64_t)MIN(network_silence_s(self->config->node_timeout_s), LONGEST_TIMEOUT_S) *
	       1000;
}

static void on_spawner_exit(void *context, pid_t pid, int status, int signal)
{
	spawner *self = context;
	log_error("the spawner has ended (status %d, signal %d)", status, signal);
	if (self->pid == pid)
		self->pid = 0;
}

static void take_answer(spawner *self, const char *fault)
{
	self->is_asked = false;
	loop_timer_stop(self->answer_due);
	health_spawner_said(self->agent, fault);
}

static void hang_up(spawner *self, const char *why)
{
	g_clear_pointer(&self->socket, loop_watch_free);
	if (self->is_asked)
		take_answer(self, why);
}

static void on_readable(void *context)
{
	spawner *self = context;
	int cause = 0;
	ssize_t got = read(loop_watch_fd(self->socket), &cause, sizeof(cause));
	if (got == sizeof(cause)) {
		g_autofree char *fault =
			g_strconcat("cannot fork a shepherd: ", g_strerror(cause), NULL);
		take_answer(self, cause ? fault : NULL);
	} else if (got >= 0 || errno != EAGAIN) {
		hang_up(self, "its spawner has ended");
	}
}

/* Its shepherds go on. The one that it has forked ahead may be what hangs, and has no step yet. */
void spawner_kill_hung(agent *owner)
{
	spawner *self = owner->spawner;
	if (self->pid && self->socket) {
		log_error("the spawner does not answer, so it is killed");
		g_autoptr(GArray) children = process_children(self->pid);
		kill(self->pid, SIGKILL);
		for (guint i = 0; i < children->len; i++) {
			pid_t child = g_array_index(children, pid_t, i);
			if (!process_is_named(child, SHEPHERD_NAME))
				kill(child, SIGKILL);
		}
	}
	hang_up(self, SPAWNER_HUNG);
}

static void on_no_answer(void *context)
{
	spawner_kill_hung(((spawner *)context)->agent);
}

static bool start(spawner *self, GError **error)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(error, "cannot make a socket for the spawner");
	auto_close int ours = ends[0];
	auto_close int theirs = ends[1];
	g_autofree char *program = install_path(INSTALL_DAEMON);
	g_autoptr(environment) env = users_spawner_environment(self->agent);
	program_spec spec = { (char *[]){ program, "spawner", NULL }, env,
			      .fds = { [STDERR_FILENO] = STDERR_FILENO, [SPAWNER_FD] = theirs } };
	uv_loop_t *loop = self->agent->loop;
	if (!(self->pid = program_start_on(loop, &spec, on_spawner_exit, self)))
		return fail_errno(error, "cannot start %s", program);
	self->socket = loop_watch_new(loop, file_steal(&ours), UV_READABLE, on_readable, self);
	return true;
}

bool spawner_ensure(agent *owner, GError **error)
{
	if (!owner->spawner) {
		spawner *made = owner->spawner = g_new(spawner, 1);
		*made = (spawner){ owner,
				   .answer_due = loop_timer_new(owner->loop, on_no_answer, made) };
	}
	return owner->spawner->socket || start(owner->spawner, error);
}

/* A burst of launches can fill the socket, and then the agent waits for the spawner to catch up. */
static bool send_request(const spawner *self, const int *fds, size_t count)
{
	struct pollfd room = { loop_watch_fd(self->socket), POLLOUT };
	while (socket_send_fds(room.fd, "", 1, fds, count) < 0) {
		if (errno != EAGAIN)
			return false;
		if (poll(&room, 1, (int)spawner_timeout_ms(self->agent)) == 0) {
			errno = ETIMEDOUT;
			return false;
		}
	}
	return true;
}

bool spawner_request(agent *owner, const int *fds, size_t count, GError **error)
{
	for (int attempt = 0; attempt < 2; attempt++) {
		if (!spawner_ensure(owner, error))
			return false;
		if (send_request(owner->spawner, fds, count))
			return true;
		if (errno == ETIMEDOUT)
			spawner_kill_hung(owner);
		else if (errno == EPIPE || errno == ECONNRESET)
			hang_up(owner->spawner, "its spawner has ended");
		else
			return fail_errno(error, "cannot reach the spawner");
	}
	return fail(error, ERROR_EXHAUSTED, "its spawner takes no request");
}

bool spawner_check(agent *owner, GError **error)
{
	if (!spawner_request(owner, NULL, 0, error))
		return false;
	owner->spawner->is_asked = true;
	loop_timer_after(owner->spawner->answer_due, spawner_timeout_ms(owner));
	return true;
}
