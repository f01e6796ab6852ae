/* The bootstrap joins the inner cluster in a temporary folder, and stays as long as its input is
 * open. It is a subreaper, so the agent and the jobs stay in the site's step, and end with it. */
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/process.h"
#include "base/size.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/cluster.h"
#include "cmd/slipway/cluster/daemons.h"
#include "cmd/slipway/cluster/keeper.h"
#include "cmd/slipway/nest/agent_step.h"
#include "mpi/variables.h"
#include "node/launch/variables.h"
#include "wire/invitation.h"
#include "wire/tcp.h"

#define LEAVE_US (2 * SECOND_US)

typedef struct {
	const char *name;
	char *dir;
	bool debug;
	GString *line;
	daemons *agent; /* NULL until it has joined */
	pid_t agent_pid;
} node_bootstrap;

static uint32_t count_in(const char *variable)
{
	uint32_t count = 0;
	const char *text = getenv(variable);
	return text && number_parse_u32(text, 0, UINT32_MAX, &count) ? count : 0;
}

static uint64_t megabytes_in(const char *variable)
{
	uint64_t mb = 0;
	const char *text = getenv(variable);
	return text && size_parse_mb(text, &mb) ? mb : 0;
}

/* SLURM_GPUS_ON_NODE is newer than the list. */
static uint32_t count_gpus(void)
{
	const char *list = getenv("SLURM_STEP_GPUS");
	g_auto(GStrv) numbers = g_strsplit(list ? list : "", ",", -1);
	return MAX(count_in("SLURM_GPUS_ON_NODE"), g_strv_length(numbers));
}

static void take_jobs_gpus(const char *name)
{
	g_autofree char *lists = g_strdup(getenv(SITE_GPUS_VARIABLE));
	g_autofree char *key = g_strconcat(";", name, "=", NULL);
	char *own = lists ? strstr(lists, key) : NULL;
	unsetenv(SITE_GPUS_VARIABLE);
	/* A MIG device has no number by which CUDA would find it. */
	const char *visible = getenv("CUDA_VISIBLE_DEVICES");
	if (!own || (visible && strstr(visible, "MIG-")))
		return;
	own += strlen(key);
	*strchrnul(own, ';') = '\0';
	unsetenv("SLURM_GPUS_ON_NODE");
	setenv("SLURM_STEP_GPUS", own, 1);
	setenv("CUDA_VISIBLE_DEVICES", own, 1);
	setenv("ROCR_VISIBLE_DEVICES", own, 1);
}

/* What describes the site's step or its GPUs would be wrong in a nested one. */
static bool is_for_nested_tasks(const char *variable)
{
	static const char *const prefixes[] = {
		"SLURM",
		"SRUN_",
		"PMI",
		"SLIPWAY_",
		"CUDA_VISIBLE_DEVICES=",
		"CUDA_DEVICE_ORDER=",
		"ROCR_VISIBLE_DEVICES=",
		"HIP_VISIBLE_DEVICES=",
		"GPU_DEVICE_ORDINAL=",
		"ZE_AFFINITY_MASK=",
		"HOSTNAME=",
		"PWD=",
		"LD_LIBRARY_PATH=",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
		if (g_str_has_prefix(variable, prefixes[i]))
			return false;
	}
	return true;
}

/* The site's plug-ins and task prolog tell only its own step of such things as the network. */
static void list_site_variables(void)
{
	const char *given = getenv(SITE_GIVEN_VARIABLE);
	g_autoptr(environment) env = environment_from_strv(environ);
	variables_forget_enclosing_step(env);
	g_autoptr(GString) names = g_string_new(NULL);
	for (char *const *each = environment_strv(env); given && *each; each++) {
		g_autofree char *word = g_strdup_printf(" %.*s ", (int)strcspn(*each, "="), *each);
		if (g_str_has_prefix(*each, VARIABLES_SLINGSHOT) ||
		    (!strstr(given, word) && is_for_nested_tasks(*each)))
			g_string_append_printf(names, "%s%s", names->len ? " " : "",
					       g_strstrip(word));
	}
	setenv(VARIABLES_OF_SITE, names->str, 1);
}

static void offer(const node_bootstrap *self)
{
	uint32_t cpus = count_in("SLURM_CPUS_ON_NODE");
	uint32_t gpus = count_gpus();
	uint64_t mb = megabytes_in("SLURM_MEM_PER_NODE");
	mb = mb ? mb : megabytes_in("SLURM_MEM_PER_GPU") * gpus;
	mb = mb ? mb : megabytes_in("SLURM_MEM_PER_CPU") * cpus;
	g_autofree char *machine = tcp_machine();
	printf(BOOTSTRAP_TAG " offers %s %u %" PRIu64 " %u %s\n", self->name, cpus, mb, gpus,
	       machine);
	fflush(stdout);
}

static bool join(node_bootstrap *self, const char *token, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	Invitation *invitation = invitation_parse(token, pool, error);
	if (!invitation || !joined_host_join_temporary(self->dir, invitation, self->debug, error))
		return false;
	self->agent = daemons_of_agent(self->dir, self->name);
	self->agent_pid = daemons_pid(self->agent, 0);
	printf(BOOTSTRAP_TAG " joined %s\n", self->name);
	fflush(stdout);
	return true;
}

/* These two return whether to stay. */
static bool take_input(node_bootstrap *self, GError **error)
{
	char bytes[16 * KIB];
	ssize_t size = read(STDIN_FILENO, bytes, sizeof(bytes));
	size_t length = strlen(self->name);
	for (ssize_t i = 0; i < size && !self->agent; i++) {
		if (bytes[i] != '\n' && self->line->len < INVITATION_MAX_BYTES) {
			g_string_append_c(self->line, bytes[i]);
			continue;
		}
		const char *text = self->line->str;
		bool is_own = g_str_has_prefix(text, self->name);
		if (is_own && text[length] == '=')
			setenv(NEST_CPUS_VARIABLE, text + length + 1, 1);
		if (is_own && text[length] == ' ' && !join(self, text + length, error))
			return false;
		g_string_truncate(self->line, 0);
	}
	return size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
}

/* An agent that has been killed is replaced, and its jobs go on. One that the site has told to
 * stop is not. */
static bool take_signal(node_bootstrap *self, int signals, GError **error)
{
	struct signalfd_siginfo info;
	if (read(signals, &info, sizeof(info)) < 0 || info.ssi_signo != SIGCHLD)
		return false;
	int status = 0;
	for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		if (pid != self->agent_pid)
			continue;
		if (!WIFSIGNALED(status))
			return fail(error, ERROR_SYSTEM, "the agent has stopped");
		if (!joined_host_restart_temporary(self->dir, self->debug, error))
			return false;
		self->agent_pid = daemons_pid(self->agent, 0);
	}
	return true;
}

static int catch_signals(void)
{
	sigset_t set = process_block_signals(SIGNALS(SIGCHLD, SIGTERM, SIGINT, SIGHUP));
	/* The site's --signal goes to every step, and is meant for the command. */
	signal(SIGUSR1, SIG_IGN);
	signal(SIGUSR2, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

int node_bootstrap_run(bool debug)
{
	g_autofree char *dir = keeper_temporary_name("nest");
	g_autoptr(GString) line = g_string_new(NULL);
	node_bootstrap self = { getenv("SLURMD_NODENAME"), dir, debug, line };
	if (!self.name) {
		report_error("--bootstrap is for the step that 'slipway nest' starts");
		return EXIT_FAILURE;
	}
	take_jobs_gpus(self.name);
	list_site_variables();
	auto_close int signals = catch_signals();
	process_become_subreaper();
	offer(&self);
	g_autoptr(GError) error = NULL;
	for (bool stays = true; stays;) {
		struct pollfd events[] = { { STDIN_FILENO, POLLIN }, { signals, POLLIN } };
		if (poll(events, G_N_ELEMENTS(events), -1) > 0)
			stays = events[1].revents ? take_signal(&self, signals, &error)
						  : take_input(&self, &error);
	}
	if (error)
		report_error("on %s: %s", self.name, error->message);
	if (self.agent)
		daemons_stop(self.agent, STOP_ALL, false, g_get_monotonic_time() + LEAVE_US, NULL);
	daemons_free(self.agent);
	keeper_clean_up(&(keeper_plan){ dir, .temporary = true });
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
