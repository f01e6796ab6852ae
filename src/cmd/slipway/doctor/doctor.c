/* slipway doctor: checks this host and its cluster, and says how to mend what is wrong. */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hostlist.h"
#include "base/process.h"
#include "base/program.h"
#include "base/text.h"
#include "cmd/command.h"
#include "cmd/common/client.h"
#include "cmd/common/listing/flags.h"
#include "cmd/slipway/cluster/daemons.h"
#include "cmd/slipway/cluster/locate.h"
#include "cmd/slipway/cluster/shell.h"
#include "cmd/slipway/doctor/check.h"
#include "config/folder.h"

/* Shared with the processes of the checks. */
static struct {
	unsigned counts[FINDING_KINDS];
	int64_t deadline_us; /* by the monotonic clock */
	bool controller_is_silent;
} * shared;
static const char *current_check;

void finding(finding_kind kind, const char *cure, const char *format, ...)
{
	static const char *const words[] = { "ok", "note", "warning", "PROBLEM" };
	g_autofree char *text = FORMATTED(format);
	g_autoptr(GString) lines = g_string_new(NULL);
	g_string_printf(lines, "%-8s %-12s ", words[kind], current_check);
	text_append_printable(lines, text);
	if (cure) {
		g_string_append_printf(lines, "\n%22sto mend: ", "");
		text_append_printable(lines, cure);
	}
	shared->counts[kind]++;
	puts(lines->str);
	fflush(stdout);
}

#define GRACE_US (3 * SECOND_US)  /* for what has been told to end */
#define MARGIN_US (2 * SECOND_US) /* for a check to report that something has timed out */
#define LONGEST_ANSWER_S 5
#define COMPLAINT_BYTES 300
#define EXIT_NOT_RUN 127

static sigset_t awaited;

void check_renew_timeout(const check_context *self)
{
	shared->deadline_us = g_get_monotonic_time() + self->timeout_s * SECOND_US + MARGIN_US;
}

/* Returns SIGCHLD if the child has ended, or with a `pid` of -1 if all have; 0 at the deadline,
 * which may move; or else the signal that has come. */
static int await_child(pid_t pid, const int64_t *deadline_us, int *wait_status)
{
	for (;;) {
		pid_t ended = waitpid(pid, wait_status, WNOHANG);
		if (ended < 0 || ended == pid)
			return SIGCHLD;
		int64_t left_us = *deadline_us - g_get_monotonic_time();
		if (left_us <= 0)
			return 0;
		struct timespec left = { left_us / SECOND_US, left_us % SECOND_US * 1000 };
		int number = ended ? 0 : sigtimedwait(&awaited, NULL, &left);
		if (number > 0 && number != SIGCHLD)
			return number;
	}
}

/* One that is stuck in the kernel is left there. */
static void end_descendants(void)
{
	int64_t deadline_us = g_get_monotonic_time() + GRACE_US;
	process_terminate_descendants(getpid(), SIGTERM);
	if (await_child(-1, &deadline_us, NULL) != SIGCHLD)
		process_signal_descendants(getpid(), SIGKILL);
}

static void choose_meter_settings(check_context *self)
{
	const energy_config *given = self->config ? &self->config->energy : NULL;
	g_auto(GStrv) lines = given ? energy_config_format(given, self->node ? self->node : "")
				    : g_new0(char *, 1);
	energy_config_parse(&self->energy, lines, NULL);
}

/* It ends without freeing anything. */
G_GNUC_NORETURN static void examine(check_context self, check_function *check)
{
	process_reset_signals();
	awaited = process_block_signals(SIGNALS(SIGCHLD));
	self.config = config_load(folder_config(self.dir), NULL);
	const daemons *own = daemons_load(self.dir, NULL);
	self.node = own ? own->entries[own->count - 1].node : NULL;
	choose_meter_settings(&self);
	GError *why = NULL;
	const Message *answer =
		shared->controller_is_silent
			? NULL
			: client_ask_once(self.dir, MESSAGE_EMPTY(CLUSTER_QUERY, cluster_query),
					  MESSAGE__BODY_CLUSTER_INFO,
					  MIN(self.timeout_s, LONGEST_ANSWER_S), self.pool, &why);
	self.cluster = answer ? answer->cluster_info : NULL;
	self.silence = why;
	shared->controller_is_silent = !answer;
	check_renew_timeout(&self);
	check(&self);
	_exit(EXIT_SUCCESS);
}

/* Returns 0, or the signal that has interrupted it. */
static int check_run(const check_context *given, const char *name, check_function *check)
{
	current_check = name;
	check_renew_timeout(given);
	pid_t child = fork();
	if (child == 0)
		examine(*given, check);
	int status = 0;
	int event = child < 0 ? SIGCHLD : await_child(child, &shared->deadline_us, &status);
	end_descendants();
	if (child < 0)
		finding(FINDING_PROBLEM, "raise the limit on processes, ulimit -u",
			"no process can be started for the check");
	else if (!event)
		finding(FINDING_PROBLEM,
			"dmesg may show a driver or a file system that is stuck; --timeout waits "
			"longer",
			"the check has hung, and was ended");
	else if (event == SIGCHLD && WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE)
		return SIGPIPE;
	else if (event == SIGCHLD && status)
		finding(FINDING_PROBLEM, "a library that it loads may be damaged; reinstall that",
			"the check has died, with status %d", process_shell_status(status));
	return event == SIGCHLD ? 0 : event;
}

check_program check_program_start(const check_context *self, const char *const *argv)
{
	check_renew_timeout(self);
	check_program made = { .output_fd = memfd_create("output", MFD_CLOEXEC),
			       .deadline_us =
				       g_get_monotonic_time() + self->timeout_s * SECOND_US };
	g_autoptr(environment) env = shell_environment(self->dir);
	g_autofree char *path = shell_path();
	environment_set(env, "PATH", path);
	g_autoptr(GError) error = NULL;
	program_spec spec = {
		(char **)argv, env, self->scratch, { 0, made.output_fd, made.output_fd }
	};
	if (!(made.pid = program_start(&spec, &error))) {
		made.status = EXIT_NOT_RUN;
		made.output = arena_strdup(self->pool, error->message);
	}
	return made;
}

void check_program_finish(const check_context *self, check_program *started)
{
	auto_close int output = started->output_fd;
	if (started->output)
		return;
	int status = 0;
	bool has_ended = await_child(started->pid, &started->deadline_us, &status);
	started->status = has_ended ? process_shell_status(status) : -1;
	if (!has_ended) {
		int64_t deadline_us = g_get_monotonic_time() + GRACE_US;
		shared->deadline_us = deadline_us + MARGIN_US;
		kill(started->pid, SIGTERM);
		if (!await_child(started->pid, &deadline_us, NULL))
			process_kill_tree(started->pid);
		check_renew_timeout(self);
	}
	started->output = arena_alloc(self->pool, 64 * KIB + 1);
	if (pread(output, started->output, 64 * KIB, 0) < 0)
		*started->output = '\0';
}

check_program check_program_run(const check_context *self, const char *const *argv)
{
	check_program started = check_program_start(self, argv);
	check_program_finish(self, &started);
	return started;
}

const char *check_program_failure(const check_context *self, const check_program *ended)
{
	if (ended->status < 0)
		return arena_adopt(self->pool,
				   g_strdup_printf("it had not ended after %u s", self->timeout_s));
	char *words = arena_adopt(self->pool, g_strndup(ended->output, COMPLAINT_BYTES));
	if (*g_strstrip(g_strdelimit(words, "\n\t", ' ')))
		return words;
	return arena_adopt(self->pool, g_strdup_printf("exit status %d", ended->status));
}

const char *check_hostlist(const check_context *self, GPtrArray *names)
{
	hostlist_sort((const char **)names->pdata, names->len);
	return arena_adopt(self->pool, hostlist_fold((const char **)names->pdata, names->len));
}

/* The list of checks, and the command. */

#define USUAL_TIMEOUT_S 30
#define EXIT_NOT_CHECKED 2

static const struct {
	const char *name;
	check_function *run;
	const char *help;
} checks[] = {
	{ "cluster", check_cluster, "the controller, its disk and its export" },
	{ "nodes", check_nodes, "that they are up, and can reach each other" },
	{ "containment", check_containment, "whether jobs get cgroups" },
	{ "meters", check_meters, "the sources of energy figures" },
	{ "gpus", check_gpus, "those on the bus, in the driver and in the cluster" },
	{ "libraries", check_libraries, "libpmix, OpenSSL and libpq" },
	{ "mpi", check_mpi, "that a program of each MPI on PATH starts as one world" },
};

typedef struct {
	const char *dir;
	uint32_t timeout_s;
	bool strict, as_task;
} settings;

static const flag flags[] = {
	{ "strict", 0, NULL, flag_set_true, offsetof(settings, strict), "fail for a warning too" },
	{ "timeout", 0, "SECONDS", flag_set_count, offsetof(settings, timeout_s),
	  "give up on anything that takes longer (" G_STRINGIFY(USUAL_TIMEOUT_S) ")" },
	{ "dir", 0, "DIR", flag_set_text, offsetof(settings, dir),
	  "the cluster's folder, instead of $SLIPWAY_DIR" },
	{ "task", 0, NULL, flag_set_true, offsetof(settings, as_task) },
	{ NULL },
};

static void add_help(help_page *page)
{
	help_add(page, PART_TITLE, "Checks");
	page->column = 16;
	for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
		help_add_command(page, checks[i].name, NULL, "", checks[i].help);
	help_add(page, PART_PROSE,
		 "All run, unless some are named. The exit status is 1 if there is a problem, and "
		 "2 if\nnothing could be checked.");
}

static const flag_table table = {
	" [CHECK...]", "Check this host and its cluster, and say how to mend what is wrong.", flags,
	add_help
};

static bool are_checks(char **names)
{
	for (; *names; names++) {
		size_t i = 0;
		while (i < G_N_ELEMENTS(checks) && !g_str_equal(*names, checks[i].name))
			i++;
		if (i == G_N_ELEMENTS(checks))
			return refuse("--help lists the checks", "there is no check '%s'", *names);
	}
	return true;
}

static int sum_up(const settings *given)
{
	unsigned problems = shared->counts[FINDING_PROBLEM];
	unsigned warnings = shared->counts[FINDING_WARNING];
	printf("\n%u problem%s, %u warning%s\n", problems, problems == 1 ? "" : "s", warnings,
	       warnings == 1 ? "" : "s");
	return problems || (given->strict && warnings) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run_checks(const settings *given, check_context *context, char **names)
{
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	if (shared == MAP_FAILED)
		g_error("out of memory");
	process_become_subreaper();
	awaited = process_heeded_signals(SIGNALS(SIGINT, SIGTERM, SIGHUP));
	sigaddset(&awaited, SIGCHLD);
	sigprocmask(SIG_BLOCK, &awaited, NULL);
	g_autoptr(GError) error = NULL;
	g_autofree char *made = g_dir_make_tmp("slipway-doctor-XXXXXX", &error);
	if (!made) {
		refuse("point TMPDIR at a folder that can be written", "%s", error->message);
		return EXIT_NOT_CHECKED;
	}
	context->scratch = arena_adopt(context->pool, g_canonicalize_filename(made, NULL));
	int interrupt = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(checks) && !interrupt; i++) {
		if (!*names || g_strv_contains((const char *const *)names, checks[i].name))
			interrupt = check_run(context, checks[i].name, checks[i].run);
	}
	file_remove_tree(context->scratch);
	process_reset_signals();
	if (interrupt)
		raise(interrupt);
	return sum_up(given);
}

int doctor_main(int argc, char **argv)
{
	settings given = { .timeout_s = USUAL_TIMEOUT_S };
	int status = 0;
	char **names = flags_parse(&table, argv, &given, &status);
	if (!names)
		return status ? EXIT_NOT_CHECKED : EXIT_SUCCESS;
	if (!are_checks(names))
		return EXIT_NOT_CHECKED;
	bool own = false;
	g_autofree char *dir =
		given.dir ? g_canonicalize_filename(given.dir, NULL) : locate_cluster(&own);
	g_autoptr(arena) pool = arena_new();
	check_context context = { dir, .timeout_s = given.timeout_s, .pool = pool };
	return given.as_task ? !nodes_dial_as_task(&context) : run_checks(&given, &context, names);
}
