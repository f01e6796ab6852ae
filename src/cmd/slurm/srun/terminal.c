#include "cmd/slurm/srun/terminal.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

static struct termios saved, raw;
static volatile sig_atomic_t is_raw;
static bool is_lent;

bool terminal_read_size(Terminal *size)
{
	struct winsize window;
	terminal__init(size);
	if (ioctl(STDIN_FILENO, TIOCGWINSZ, &window) < 0)
		return false;
	size->rows = window.ws_row;
	size->columns = window.ws_col;
	return true;
}

/* From the background, the modes are somebody else's. */
static void set_saved_modes(void)
{
	pid_t foreground = tcgetpgrp(STDIN_FILENO);
	if (foreground < 0 || foreground == getpgrp())
		tcsetattr(STDIN_FILENO, TCSANOW, &saved);
}

/* The default action comes in the middle. Only a signal that stops gets past it. */
static void on_signal(int number)
{
	int errno_before = errno;
	struct sigaction own;
	if (is_raw)
		set_saved_modes();
	sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, &own);
	raise(number);
	sigaction(number, &own, NULL);
	if (is_raw)
		tcsetattr(STDIN_FILENO, TCSANOW, &raw);
	errno = errno_before;
}

static void guard_against_signals(void)
{
	static const int signals[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGABRT, SIGBUS,
				       SIGFPE,  SIGUSR1, SIGSEGV, SIGUSR2, SIGPIPE, SIGALRM,
				       SIGTERM, SIGTRAP, SIGXCPU, SIGXFSZ, SIGTSTP };
	const struct sigaction guard = { .sa_handler = on_signal,
					 .sa_flags = SA_NODEFER | SA_RESTART };
	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
		struct sigaction before;
		if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
			sigaction(signals[i], &guard, NULL);
	}
}

void terminal_make_raw(void)
{
	/* This stops a background process, which would else save the modes of the shell's editor.
	 */
	tcdrain(STDIN_FILENO);
	if (!is_raw && tcgetattr(STDIN_FILENO, &saved) < 0)
		return;
	raw = saved;
	cfmakeraw(&raw);
	guard_against_signals();
	is_raw = true;
	is_raw = tcsetattr(STDIN_FILENO, TCSADRAIN, &raw) == 0;
}

void terminal_restore(void)
{
	if (is_raw)
		set_saved_modes();
	is_raw = false;
}

bool terminal_is_raw(void)
{
	return is_raw;
}

void terminal_lend(void)
{
	is_lent = tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &saved) == 0;
}

void terminal_reclaim(bool child_was_killed)
{
	if (!is_lent)
		return;
	/* After Ctrl-Z and bg, the foreground is the user's own shell, which is alive. */
	pid_t foreground = tcgetpgrp(STDIN_FILENO);
	if (foreground > 0 && kill(-foreground, 0) < 0 && errno == ESRCH) {
		sighandler_t before = signal(SIGTTOU, SIG_IGN);
		tcsetpgrp(STDIN_FILENO, getpgrp());
		signal(SIGTTOU, before);
	}
	if (child_was_killed)
		set_saved_modes();
}
