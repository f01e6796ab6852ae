#include "cmd/common/login.h"

#include <pwd.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/program.h"
#include "base/user.h"

/* Profiles may print; the variables follow this line. */
#define MARKER "slipway-environment-follows"

environment *login_basics(void)
{
	const struct passwd *entry = getpwuid(getuid());
	environment *env = environment_new();
	environment_set(env, "SHELL", entry && *entry->pw_shell ? entry->pw_shell : "/bin/sh");
	const char *home = g_getenv("HOME");
	environment_set(env, "HOME", home ? home : entry ? entry->pw_dir : "/");
	environment_set(env, "USER", user_name(getuid()));
	environment_set(env, "LOGNAME", user_name(getuid()));
	environment_set(env, "PATH", "/usr/local/bin:/usr/bin:/bin");
	return env;
}

/* The output goes to a file, since an agent that a profile starts would hold a pipe open. */
static pid_t start_shell(const environment *basics, bool plain, int output, GError **error)
{
	const char *shell = environment_get(basics, "SHELL");
	g_autofree char *name = g_strconcat(plain ? "" : "-", basename(shell), NULL);
	char *argv[] = { (char *)shell, name, "-c", ("echo " MARKER "; exec /usr/bin/env -0"),
			 NULL };
	program_spec spec = { argv, basics, .fds[1] = output, .renamed = true,
			      .leads = PROGRAM_OWN_SESSION };
	return program_start(&spec, error);
}

/* Returns false if it had to be killed. SIGCHLD is blocked. */
static bool await_shell(pid_t child, const sigset_t *child_signal, uint32_t timeout_s)
{
	int64_t deadline_us = g_get_monotonic_time() + timeout_s * SECOND_US;
	while (waitpid(child, NULL, WNOHANG) == 0) {
		int64_t left_us = deadline_us - g_get_monotonic_time();
		if (left_us <= 0) {
			kill(-child, SIGKILL);
			kill(child, SIGKILL);
			waitpid(child, NULL, 0);
			return false;
		}
		struct timespec left = { left_us / SECOND_US, left_us % SECOND_US * 1000 };
		sigtimedwait(child_signal, NULL, &left);
	}
	return true;
}

static bool run_shell(const environment *basics, bool plain, uint32_t timeout_s, int output,
		      GError **error)
{
	sigset_t child_signal;
	sigset_t before;
	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_signal, &before);
	pid_t child = start_shell(basics, plain, output, error);
	bool ended = child && (await_shell(child, &child_signal, timeout_s) ||
			       fail(error, ERROR_SYSTEM,
				    "your shell took more than %u seconds to start", timeout_s));
	sigprocmask(SIG_SETMASK, &before, NULL);
	return ended;
}

environment *login_run_shell(const environment *basics, bool plain, uint32_t timeout_s,
			     GError **error)
{
	auto_close int output = memfd_create("login", MFD_CLOEXEC);
	if (output < 0)
		return fail_errno_null(error, "cannot make a file in memory");
	if (!run_shell(basics, plain, timeout_s, output, error))
		return NULL;
	lseek(output, 0, SEEK_SET);
	g_autoptr(GString) text =
		file_read_fd(output, "your shell's output", ENVIRONMENT_MAX_BYTES, error);
	if (!text)
		return NULL;
	const char *marker = memmem(text->str, text->len, MARKER "\n", strlen(MARKER "\n"));
	if (!marker)
		return fail_null(error, ERROR_SYSTEM, "%s ended before it ran a command",
				 environment_get(basics, "SHELL"));
	const char *variables = marker + strlen(MARKER "\n");
	return environment_unpack(variables, text->len - (size_t)(variables - text->str));
}
