#include "mpi/pmix/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/install.h"
#include "base/text.h"

#define LOG_NAME "pmix-server.log"
#define LOG_SHOWN_BYTES 400
#define LOADER_FAILURE 127
#define INSTALL_HINT                                                                               \
	"PMIx needs libpmix " PMIX_FLOOR " or later (on Debian, the package libpmix2) on every "   \
	"node"

bool helper_is_built(void)
{
	g_autofree char *program = install_path(HELPER_PROGRAM);
	return access(program, F_OK) == 0;
}

/* The shepherd's own, with the user's settings for libpmix, which must match the tasks'. */
static environment *make_environment(const wireup_step *step)
{
	environment *env = environment_from_strv(environ);
	environment_unset_prefix(env, "PMIX_");
	environment_unset_prefix(env, "HWLOC_");
	if (step->user_environment) {
		for (char *const *each = environment_strv(step->user_environment); *each; each++) {
			if (g_str_has_prefix(*each, "PMIX_MCA_"))
				environment_put(env, *each);
		}
	}
	/* The tasks were told of this store before the server ran. It also makes no files. */
	environment_set(env, "PMIX_MCA_gds", "hash");
	/* Loading hwloc's plug-ins takes longer than all the rest of the start. */
	environment_set(env, "HWLOC_PLUGINS_PATH", "/dev/null");
	/* libpmix will not start for a user who has no home. */
	environment_default(env, "HOME", step->scratch_dir);
	return env;
}

/* Returns an errno value. */
static int spawn(pid_t *pid, char *program, const wireup_step *step, int channel, int listener)
{
	/* Out of the way first, so that placing one descriptor cannot close the other. */
	auto_close int high_channel = fcntl(channel, F_DUPFD_CLOEXEC, CHANNEL_LISTENER_FD + 1);
	auto_close int high_listener = fcntl(listener, F_DUPFD_CLOEXEC, CHANNEL_LISTENER_FD + 1);
	if (high_channel < 0 || high_listener < 0)
		return errno;
	g_autofree char *log = g_build_filename(step->scratch_dir, LOG_NAME, NULL);
	posix_spawn_file_actions_t files;
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, high_channel, CHANNEL_FD);
	posix_spawn_file_actions_adddup2(&files, high_listener, CHANNEL_LISTENER_FD);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_addopen(&files, STDERR_FILENO, log, O_WRONLY | O_CREAT, 0600);

	/* A signal for the tasks may go to everything below the shepherd. */
	sigset_t all;
	sigfillset(&all);
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

	g_autoptr(environment) env = make_environment(step);
	int result = posix_spawn(pid, program, &files, &attributes, (char *[]){ program, NULL },
				 environment_strv(env));
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&files);
	return result;
}

bool helper_start(helper *self, uv_loop_t *loop, const wireup_step *step, int listener,
		  const link_handlers *handlers, void *context, GError **error)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(error, "cannot make a socket");
	auto_close int ours = ends[0];
	auto_close int theirs = ends[1];
	g_autofree char *program = install_path(HELPER_PROGRAM);
	pid_t pid = 0;
	int cause = spawn(&pid, program, step, theirs, listener);
	if (cause)
		return fail(error, ERROR_SYSTEM, "cannot run %s: %s%s", program, g_strerror(cause),
			    cause == ENOENT ? "; " HELPER_BUILD_HINT : "");
	*self = (helper){ pid, link_open(loop, file_steal(&ours), handlers, context) };
	return true;
}

void helper_stop(helper *self)
{
	/* Only the pid of a child that nobody has reaped is sure to be the server's still. */
	if (self->pid && waitpid(self->pid, NULL, WNOHANG) == 0) {
		kill(self->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(self->pid, NULL, 0));
	}
	link_abort(self->link);
	*self = (helper){ 0 };
}

static char *read_log_end(const wireup_step *step)
{
	g_autofree char *log = g_build_filename(step->scratch_dir, LOG_NAME, NULL);
	auto_close int fd = open(log, O_RDONLY | O_CLOEXEC);
	char words[LOG_SHOWN_BYTES + 1] = { 0 };
	off_t start = lseek(fd, 0, SEEK_END) - LOG_SHOWN_BYTES;
	if (pread(fd, words, LOG_SHOWN_BYTES, MAX(start, 0)) < 0)
		words[0] = 0;
	return text_printable(g_strstrip(g_strdelimit(words, "\n", ' ')));
}

char *helper_explain_exit(const wireup_step *step, int wait_status)
{
	if (WIFSIGNALED(wait_status))
		return g_strdup_printf("was killed by signal %d (%s)", WTERMSIG(wait_status),
				       g_strsignal(WTERMSIG(wait_status)));
	g_autofree char *words = read_log_end(step);
	int status = WEXITSTATUS(wait_status);
	return g_strdup_printf("exited with status %d%s%s%s", status, *words ? ": " : "", words,
			       status == LOADER_FAILURE ? "; " INSTALL_HINT : "");
}
