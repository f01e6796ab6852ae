/* The spawner reads nothing but descriptors, so its memory, which every shepherd inherits, holds
 * nothing of any job. It is a subreaper: a child that is not a shepherd is what a killed shepherd
 * left.
 *
 * Each shepherd is forked ahead of its step, and waits for it, so that a launch does not wait for
 * the fork. */
#include "node/shepherd/spawner.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "node/shepherd/internal.h"
#include "wire/socket.h"
#include "wire/tcp.h"

/* The next shepherd is not forked until a launch is this old, or a shepherd has ended, so that its
 * fork does not take a core from the launch. */
#define LAUNCH_MS 50

typedef struct {
	int agent, signals;
	int preforked;         /* a socket to it, or -1 */
	GHashTable *shepherds; /* a set of pids */
	bool prefork_is_due;
} spawner;

static void kill_strays(const spawner *self)
{
	g_autoptr(GArray) children = process_children(getpid());
	for (guint i = 0; i < children->len; i++) {
		pid_t child = g_array_index(children, pid_t, i);
		if (!g_hash_table_contains(self->shepherds, GINT_TO_POINTER(child)))
			process_kill_tree(child);
	}
}

static void reap(spawner *self)
{
	struct signalfd_siginfo ignored;
	if (read(self->signals, &ignored, sizeof(ignored)) < 0)
		return;
	bool strays = false;
	int status = 0;
	for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
		strays |= !g_hash_table_remove(self->shepherds, GINT_TO_POINTER(pid)) || status;
	if (strays)
		kill_strays(self);
}

/* `held` are the descriptors of a request that it is not to inherit. */
static bool prefork(spawner *self, const int *held, size_t count)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return false;
	auto_close int ours = ends[0];
	auto_close int theirs = ends[1];
	pid_t pid = fork();
	if (pid == 0) {
		close(self->agent);
		close(self->signals);
		close(ours);
		for (size_t i = 0; i < count; i++)
			close(held[i]);
		_exit(shepherd_run(theirs));
	}
	if (pid < 0)
		return false;
	g_hash_table_add(self->shepherds, GINT_TO_POINTER(pid));
	self->preforked = file_steal(&ours);
	return true;
}

/* 0 or an errno. An agent that does not read these is not waited for. */
static void tell_agent(const spawner *self, int cause)
{
	send(self->agent, &cause, sizeof(cause), MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* A launch takes a shepherd and a task. Returns 0 or an errno. */
static int try_forks(spawner *self)
{
	self->prefork_is_due = false;
	if (self->preforked < 0 && !prefork(self, NULL, 0))
		return errno;
	pid_t child = fork();
	if (child == 0)
		_exit(0);
	return child > 0 && waitpid(child, NULL, 0) == child ? 0 : errno;
}

static bool hand_over(spawner *self, const int *fds, size_t count)
{
	auto_close int preforked = file_steal(&self->preforked);
	return preforked >= 0 && socket_send_fds(preforked, "", 1, fds, count) >= 0;
}

static void serve_request(spawner *self)
{
	int fds[SOCKET_MAX_FDS];
	size_t count = 0;
	char byte = 0;
	if (socket_receive_fds(self->agent, &byte, 1, fds, &count) <= 0) {
		file_close(&self->agent);
		file_close(&self->preforked);
		self->prefork_is_due = false;
		return;
	}
	if (count == 0) {
		tell_agent(self, try_forks(self));
		return;
	}
	/* Once here, rather than in every shepherd. */
	if (count > SPAWN_FD_PARENT && tcp_is_socket(fds[SPAWN_FD_PARENT]))
		tls_load(NULL);
	if (!hand_over(self, fds, count) &&
	    !(prefork(self, fds, count) && hand_over(self, fds, count)))
		tell_agent(self, errno);
	for (size_t i = 0; i < count; i++)
		close(fds[i]);
	self->prefork_is_due = true;
}

int spawner_run(int agent_socket)
{
	sigset_t children = process_block_signals(SIGNALS(SIGCHLD));
	/* It ends by itself, and must not leave its shepherds before then. */
	signal(SIGTERM, SIG_IGN);
	process_become_subreaper();
	g_autoptr(GHashTable) shepherds = g_hash_table_new(NULL, NULL);
	spawner self = { agent_socket, signalfd(-1, &children, SFD_CLOEXEC), -1, shepherds };
	if (self.signals < 0 || fcntl(agent_socket, F_SETFD, FD_CLOEXEC) < 0) {
		log_error("the spawner is for an agent to start: %s", g_strerror(errno));
		return 1;
	}
	file_set_nonblocking(agent_socket, false);
	while (self.agent >= 0 || g_hash_table_size(shepherds) > 0) {
		struct pollfd events[] = { { self.agent, POLLIN }, { self.signals, POLLIN } };
		if (poll(events, G_N_ELEMENTS(events), self.prefork_is_due ? LAUNCH_MS : -1) < 0)
			continue;
		if (events[1].revents)
			reap(&self);
		if (events[0].revents) {
			serve_request(&self);
		} else if (self.prefork_is_due) {
			self.prefork_is_due = false;
			if (!prefork(&self, NULL, 0))
				tell_agent(&self, errno);
		}
	}
	process_end_descendants();
	return 0;
}
