#include "node/launch/hook.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/install.h"
#include "base/loop.h"
#include "base/process.h"
#include "base/program.h"
#include "config/folder.h"

/* Runs the hook, which is $0, beside a watcher that kills its process group when descriptor 3 ends.
 * The daemon holds the other end, so no hook outlives the daemon that enforces its time limit.
 * As in Slurm, the programs that a pattern matches run in reverse order, up to the first failure.
 */
#define WRAPPER                                                                                    \
	"( (read -r _ <&3; kill -KILL 0) & ); exec 3<&-; [ -e \"$0\" ] && exec \"$0\"; IFS=; "     \
	"for each in $0; do set -- \"$each\" \"$@\"; done; for each; do \"$each\" || exit; done"

#define RETRY_MS 500
/* A shell that cannot fork fails like any other. By then its own processes are free again, and
 * perhaps those of other hooks, so a host that has fewer than this to spare is short of them. */
#define SPARE_PROCESSES 32

typedef struct {
	pid_t pid;
	uv_loop_t *loop;
	char *path;
	environment *env;
	int keepalive_fd;          /* -1 unless it runs */
	loop_timer *limit, *ended; /* the latter tries again, or calls `done` */
	uint32_t timeout_s;
	char *failure;
	bool tries_again;
	int64_t start_us; /* of the first try, by the monotonic clock */
	hook_retry *retries;
	hook_callback *done;
	void *context;
} hook;

static void start(hook *self);

static void on_ended(void *context)
{
	hook *self = context;
	if (self->tries_again) {
		g_clear_pointer(&self->failure, g_free);
		start(self);
		return;
	}
	loop_timer_free(self->limit);
	loop_timer_free(self->ended);
	self->done(self->context, self->failure);
	environment_free(self->env);
	g_free(self->path);
	g_free(self->failure);
	g_free(self);
}

/* Returns 0 or an errno. A child counts against the limits until it is reaped. */
static int try_forks(void)
{
	pid_t children[SPARE_PROCESSES];
	volatile size_t count = 0;
	/* NOLINTNEXTLINE(clang-analyzer-*fork): the child only exits */
	for (; count < SPARE_PROCESSES && (children[count] = vfork()) >= 0; count++) {
		if (children[count] == 0)
			_exit(0);
	}
	int cause = count < SPARE_PROCESSES ? errno : 0;
	for (size_t i = 0; i < count; i++)
		TEMP_FAILURE_RETRY(waitpid(children[i], NULL, 0));
	return cause;
}

/* `cause` is 0, or the errno that may explain a failure. */
static void finish(hook *self, int cause)
{
	bool is_in_time = !self->timeout_s ||
			  g_get_monotonic_time() - self->start_us < self->timeout_s * SECOND_US;
	g_autofree char *shortage =
		error_is_exhaustion(cause)
			? g_strdup_printf("cannot run %s: %s", self->path, g_strerror(cause))
			: NULL;
	self->tries_again = self->failure && is_in_time && self->retries(self->context, shortage);
	file_close(&self->keepalive_fd);
	loop_timer_after(self->ended, self->tries_again ? RETRY_MS : 0);
}

static void on_exit_of_hook(void *context, pid_t pid, int status, int signal)
{
	hook *self = context;
	kill(-pid, SIGKILL);
	loop_timer_stop(self->limit);
	if (!self->failure && signal)
		self->failure = g_strdup_printf("was killed by signal %d", signal);
	else if (!self->failure && status)
		self->failure = g_strdup_printf("exited with status %d", status);
	finish(self, self->failure ? try_forks() : 0);
}

static void on_limit(void *context)
{
	hook *self = context;
	self->failure = g_strdup_printf("ran past its limit of %u seconds", self->timeout_s);
	kill(-self->pid, SIGKILL);
}

static void start(hook *self)
{
	int ends[2] = { -1, -1 };
	bool has_pipe = pipe2(ends, O_CLOEXEC) == 0;
	auto_close int watched = ends[0];
	self->keepalive_fd = ends[1];
	char *argv[] = { "/bin/sh", "sh", "-c", (WRAPPER), self->path, NULL };
	program_spec shell = {
		argv, self->env, "/", { 0, STDERR_FILENO, STDERR_FILENO, watched }, .renamed = true
	};
	self->pid = has_pipe ? program_start_on(self->loop, &shell, on_exit_of_hook, self) : 0;
	if (!self->pid) {
		int cause = errno;
		self->failure =
			g_strdup_printf("could not start: %s: %s", self->path, g_strerror(cause));
		finish(self, cause);
	} else if (self->timeout_s) {
		loop_timer_after(self->limit, (uint64_t)self->timeout_s * 1000);
	}
}

void hook_run(uv_loop_t *loop, const char *path, const environment *env, const char *cluster_dir,
	      uint32_t timeout_s, hook_retry *retries, hook_callback *done, void *context)
{
	hook *self = NEW(hook, .loop = loop, .path = g_strdup(path), .env = environment_copy(env),
			 .timeout_s = timeout_s, .start_us = g_get_monotonic_time(),
			 .retries = retries, .done = done, .context = context);
	self->limit = loop_timer_new(loop, on_limit, self);
	self->ended = loop_timer_new(loop, on_ended, self);
	g_autofree char *commands = install_path(INSTALL_SLURM_COMMANDS);
	environment_setf(self->env, "PATH",
			 "%s:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
			 commands);
	environment_set(self->env, FOLDER_VARIABLE, cluster_dir);
	start(self);
}
