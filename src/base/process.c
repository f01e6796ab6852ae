#include "base/process.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"

#define PROC_FILE_MAX_BYTES (64 * MIB)
#define FREEZE_WAIT_US 500000 /* a process that is stuck in the kernel never stops */
#define FREEZE_PAUSE_US 100

void process_become_subreaper(void)
{
	prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static GArray *pids_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(pid_t));
}

/* The entries of a /proc folder that are numbers. */
static GArray *list_pids(const char *folder)
{
	GArray *pids = pids_new();
	g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
	for (const char *name = NULL; entries && (name = g_dir_read_name(entries));) {
		uint32_t pid = 0;
		if (number_parse_u32(name, 1, INT32_MAX, &pid))
			g_array_append_val(pids, pid);
	}
	return pids;
}

static GString *read_proc(pid_t pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
	return file_read(path, PROC_FILE_MAX_BYTES, NULL);
}

static void add_listed_children(GArray *pids, pid_t parent)
{
	g_autofree char *folder = g_strdup_printf("/proc/%d/task", parent);
	g_autoptr(GArray) threads = list_pids(folder);
	for (guint i = 0; i < threads->len; i++) {
		g_autofree char *name =
			g_strdup_printf("task/%d/children", g_array_index(threads, pid_t, i));
		g_autoptr(GString) text = read_proc(parent, name);
		uint64_t number = 0;
		for (const char *at = text ? text->str : "";
		     number_scan(&at, INT32_MAX, &number);) {
			pid_t child = (pid_t)number;
			g_array_append_val(pids, child);
			at += strspn(at, " ");
		}
	}
}

static pid_t parent_of(pid_t pid)
{
	g_autoptr(GString) stat = read_proc(pid, "stat");
	const char *at = stat ? strrchr(stat->str, ')') : NULL;
	uint64_t parent = 0;
	if (at && strlen(at) > strlen(") S ")) {
		at += strlen(") S ");
		number_scan(&at, INT32_MAX, &parent);
	}
	return (pid_t)parent;
}

/* For kernels built without the "children" files: every process, as pairs of pid and parent. */
static GArray *snapshot_if_needed(void)
{
	if (access("/proc/thread-self/children", F_OK) == 0)
		return NULL;
	GArray *pairs = pids_new();
	g_autoptr(GArray) all = list_pids("/proc");
	for (guint i = 0; i < all->len; i++) {
		pid_t pid = g_array_index(all, pid_t, i);
		g_array_append_vals(pairs, (pid_t[]){ pid, parent_of(pid) }, 2);
	}
	return pairs;
}

static void add_children(GArray *pids, pid_t parent, const GArray *snapshot)
{
	if (!snapshot) {
		add_listed_children(pids, parent);
		return;
	}
	for (guint i = 0; i < snapshot->len; i += 2) {
		if (g_array_index(snapshot, pid_t, i + 1) == parent)
			g_array_append_val(pids, g_array_index(snapshot, pid_t, i));
	}
}

GArray *process_children(pid_t parent)
{
	g_autoptr(GArray) snapshot = snapshot_if_needed();
	GArray *pids = pids_new();
	add_children(pids, parent, snapshot);
	return pids;
}

GArray *process_descendants(pid_t ancestor)
{
	g_autoptr(GArray) snapshot = snapshot_if_needed();
	GArray *pids = pids_new();
	add_children(pids, ancestor, snapshot);
	for (guint i = 0; i < pids->len; i++)
		add_children(pids, g_array_index(pids, pid_t, i), snapshot);
	return pids;
}

static const char *status_field(const GString *status, const char *label)
{
	const char *field = strstr(status->str, label);
	return field ? field + strlen(label) : "";
}

process_state process_fate(pid_t pid)
{
	g_autoptr(GString) status = read_proc(pid, "status");
	if (!status)
		return PROCESS_GONE;
	/* The main thread can be a zombie while the others are still on their way out. */
	char state = *status_field(status, "\nState:\t");
	if (state == 'Z' || state == 'X')
		return g_ascii_strtoull(status_field(status, "\nThreads:\t"), NULL, 10) > 1
			       ? PROCESS_DYING
			       : PROCESS_GONE;
	uint64_t pending = g_ascii_strtoull(status_field(status, "\nShdPnd:\t"), NULL, 16);
	return pending >> (SIGKILL - 1) & 1 ? PROCESS_DYING : PROCESS_LIVES;
}

bool process_is_named(pid_t pid, const char *name)
{
	g_autoptr(GString) own = read_proc(pid, "comm");
	return own && !strcmp(g_strchomp(own->str), name);
}

unsigned process_signal_descendants(pid_t ancestor, int signal)
{
	g_autoptr(GArray) pids = process_descendants(ancestor);
	for (guint i = 0; i < pids->len; i++)
		kill(g_array_index(pids, pid_t, i), signal);
	return pids->len;
}

static bool is_in_motion(pid_t pid)
{
	g_autoptr(GString) status = read_proc(pid, "status");
	const char *state = status ? status_field(status, "\nState:\t") : "";
	return *state == 'R' || *state == 'D';
}

/* A fork that is under way completes before its process stops. So the list is whole when all on it
 * stand still, and a sweep after that finds nobody new. */
static GArray *freeze_descendants(pid_t ancestor)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GArray *frozen = pids_new();
	int64_t deadline_us = g_get_monotonic_time() + FREEZE_WAIT_US;
	for (guint still = 0;;) {
		g_autoptr(GArray) pids = process_descendants(ancestor);
		for (guint i = 0; i < pids->len; i++) {
			pid_t pid = g_array_index(pids, pid_t, i);
			if (g_hash_table_add(seen, GINT_TO_POINTER(pid)) && kill(pid, SIGSTOP) == 0)
				g_array_append_val(frozen, pid);
		}
		if (still == frozen->len || g_get_monotonic_time() > deadline_us)
			return frozen;
		while (still < frozen->len && g_get_monotonic_time() <= deadline_us) {
			if (is_in_motion(g_array_index(frozen, pid_t, still)))
				g_usleep(FREEZE_PAUSE_US);
			else
				still++;
		}
	}
}

void process_terminate_descendants(pid_t ancestor, int signal)
{
	g_autoptr(GArray) pids = freeze_descendants(ancestor);
	for (guint i = 0; i < pids->len; i++)
		kill(g_array_index(pids, pid_t, i), signal);
	/* Children go first, so that no shell finds one of its own stopped. */
	for (guint i = pids->len; i > 0; i--)
		kill(g_array_index(pids, pid_t, i - 1), SIGCONT);
}

bool process_kill_tree(pid_t top)
{
	g_autoptr(GArray) pids = process_descendants(top);
	bool killed = kill(top, SIGKILL) == 0;
	for (guint i = 0; i < pids->len; i++)
		kill(g_array_index(pids, pid_t, i), SIGKILL);
	return killed;
}

void process_end_descendants(void)
{
	for (;;) {
		pid_t reaped = waitpid(-1, NULL, WNOHANG);
		if (reaped < 0 && errno == ECHILD)
			return;
		/* What was forked during one sweep is orphaned by it, and found by the next. */
		if (reaped == 0 && process_signal_descendants(getpid(), SIGKILL) > 0)
			waitpid(-1, NULL, 0);
	}
}

static bool has_variable(pid_t pid, const char *variable)
{
	g_autoptr(GString) env = read_proc(pid, "environ");
	for (size_t at = 0; env && at < env->len; at += strlen(env->str + at) + 1) {
		if (!strcmp(env->str + at, variable))
			return true;
	}
	return false;
}

void process_kill_marked(const char *variable)
{
	/* A process that was sent SIGKILL forks no more, so a pass that meets no new one is the
	 * last. */
	g_autoptr(GHashTable) killed = g_hash_table_new(NULL, NULL);
	for (bool found = true; found;) {
		found = false;
		g_autoptr(GArray) all = list_pids("/proc");
		for (guint i = 0; i < all->len; i++) {
			pid_t pid = g_array_index(all, pid_t, i);
			if (pid == getpid() || !has_variable(pid, variable) ||
			    !g_hash_table_add(killed, GINT_TO_POINTER(pid)))
				continue;
			found |= process_kill_tree(pid);
		}
	}
}

pid_t process_fork_blocked(void)
{
	sigset_t all;
	sigset_t before;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	pid_t pid = fork();
	if (pid != 0)
		sigprocmask(SIG_SETMASK, &before, NULL);
	return pid;
}

sigset_t process_signal_set(const int *numbers)
{
	sigset_t set;
	sigemptyset(&set);
	for (; *numbers; numbers++)
		sigaddset(&set, *numbers);
	return set;
}

sigset_t process_block_signals(const int *numbers)
{
	sigset_t set = process_signal_set(numbers);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return set;
}

sigset_t process_heeded_signals(const int *numbers)
{
	sigset_t set = process_signal_set(numbers);
	for (struct sigaction action; *numbers; numbers++) {
		if (sigaction(*numbers, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			sigdelset(&set, *numbers);
	}
	return set;
}

void process_reset_signals(void)
{
	/* glibc's sigaction refuses its own two signals, which its posix_spawn leaves ignored, as
	 * under make. To the kernel, whose struct is smaller, all zeroes is the default action. */
	static const struct sigaction zeroes;
	for (int number = 1; number < NSIG; number++)
		syscall(SYS_rt_sigaction, number, &zeroes, NULL, (size_t)(NSIG / 8));
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

int process_shell_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int process_signal_parse(const char *text)
{
	static const char *const names[] = {
		[SIGHUP] = "HUP",   [SIGINT] = "INT",     [SIGQUIT] = "QUIT", [SIGILL] = "ILL",
		[SIGTRAP] = "TRAP", [SIGABRT] = "ABRT",   [SIGBUS] = "BUS",   [SIGFPE] = "FPE",
		[SIGKILL] = "KILL", [SIGUSR1] = "USR1",   [SIGSEGV] = "SEGV", [SIGUSR2] = "USR2",
		[SIGPIPE] = "PIPE", [SIGALRM] = "ALRM",   [SIGTERM] = "TERM", [SIGCHLD] = "CHLD",
		[SIGCONT] = "CONT", [SIGSTOP] = "STOP",   [SIGTSTP] = "TSTP", [SIGTTIN] = "TTIN",
		[SIGTTOU] = "TTOU", [SIGURG] = "URG",     [SIGXCPU] = "XCPU", [SIGXFSZ] = "XFSZ",
		[SIGPROF] = "PROF", [SIGWINCH] = "WINCH", [SIGPWR] = "PWR",   [SIGSYS] = "SYS",
	};
	uint32_t number = 0;
	if (number_parse_u32(text, 1, NSIG - 1, &number))
		return (int)number;
	if (!g_ascii_strncasecmp(text, "SIG", 3))
		text += 3;
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		if (names[i] && !g_ascii_strcasecmp(text, names[i]))
			return (int)i;
	}
	return -1;
}

void process_add_arguments(GStrvBuilder *argv, ...)
{
	va_list words;
	va_start(words, argv);
	for (const char *word = NULL; (word = va_arg(words, const char *));)
		g_strv_builder_add(argv, word);
	va_end(words);
}
