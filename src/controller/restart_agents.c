/* RestartAgents: starts the agents of this host again when they die or hang, long before their jobs
 * are given up. For a restart of the controller, see restore.c.
 *
 * Whoever starts or stops daemons holds the folder's lock, so this never undoes a `slipway down` or
 * races a `slipway up`. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/install.h"
#include "base/log.h"
#include "base/program.h"
#include "config/folder.h"
#include "controller/network.h"

#define FIRST_PAUSE_MS 100
#define LONGEST_PAUSE_MS 10000
/* After so long without a start, the pause is the first one again. */
#define CALM_US (60 * SECOND_US)
/* In which an agent takes its own lock, by which commands find it. */
#define STARTING_MS 1000

struct restarts {
	loop_timer *timer;
	bool is_due;
	uint64_t pause_ms;
	int64_t last_start_us; /* by the monotonic clock */
	int folder_lock;       /* while agents are starting; else -1 */
};

static bool applies_to(const controller *self, const node *target)
{
	return self->config->restart_agents && !self->paused &&
	       self->agents[target->index].is_local;
}

static void start_agent(const controller *self, char *name)
{
	g_autofree char *program = install_path(INSTALL_DAEMON);
	g_autofree char *log_path = folder_log(self->dir, name);
	auto_close int log = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	int out = log < 0 ? STDERR_FILENO : log;
	char *argv[] = { program, "agent", "--dir", (char *)self->dir, "--node", name, NULL };
	if (program_start_on(self->loop, &(program_spec){ argv, .fds = { 0, out, out } }, NULL,
			     NULL))
		log_info("started the agent of %s again", name);
	else
		log_error("cannot start the agent of %s again: %s", name, g_strerror(errno));
}

static void look_after(struct restarts *state, uint64_t delay_ms)
{
	state->is_due = true;
	loop_timer_after(state->timer, delay_ms);
}

/* Those that have run here, and are not connected: only the dead ones, if `dead`. */
static GPtrArray *find_missing(const controller *self, bool dead)
{
	GPtrArray *names = g_ptr_array_new();
	g_autofree char *path = folder_node(self->dir, "");
	g_autoptr(GDir) folders = g_dir_open(path, 0, NULL);
	for (const char *name = NULL; folders && (name = g_dir_read_name(folders));) {
		const node *each = core_find_node(self->core, name);
		if (!each || self->agents[each->index].peer || !applies_to(self, each))
			continue;
		g_autofree char *lock = folder_lock(self->dir, each->name);
		if (access(lock, F_OK) == 0 && !(dead && file_lock_holder(lock)))
			g_ptr_array_add(names, each->name);
	}
	return names;
}

static void on_timer(void *context)
{
	controller *self = context;
	struct restarts *state = self->network->restarts;
	state->is_due = false;
	g_autoptr(GPtrArray) missing = find_missing(self, false);
	if (state->folder_lock >= 0 || !missing->len) {
		file_close(&state->folder_lock);
		if (missing->len)
			look_after(state, state->pause_ms);
		return;
	}
	g_autofree char *path = folder_command_lock(self->dir);
	state->folder_lock = file_lock(path, false, NULL);
	g_autoptr(GPtrArray) dead = state->folder_lock < 0 ? NULL : find_missing(self, true);
	if (!dead || !dead->len) {
		file_close(&state->folder_lock);
		look_after(state, state->pause_ms);
		return;
	}
	for (guint i = 0; i < dead->len; i++)
		start_agent(self, dead->pdata[i]);
	/* However often an agent dies, there are several tries before its jobs are given up. */
	uint64_t longest_ms = CLAMP((uint64_t)self->config->node_timeout_s * 250, FIRST_PAUSE_MS,
				    LONGEST_PAUSE_MS);
	state->pause_ms = MIN(2 * state->pause_ms, longest_ms);
	state->last_start_us = g_get_monotonic_time();
	look_after(state, STARTING_MS);
}

void restart_review(controller *self)
{
	if (!self->network->restarts) {
		self->network->restarts = g_new(struct restarts, 1);
		*self->network->restarts =
			(struct restarts){ loop_timer_new(self->loop, on_timer, self),
					   .pause_ms = FIRST_PAUSE_MS, .folder_lock = -1 };
	}
	struct restarts *state = self->network->restarts;
	if (g_get_monotonic_time() - state->last_start_us > CALM_US)
		state->pause_ms = FIRST_PAUSE_MS;
	if (!state->is_due)
		look_after(state, state->pause_ms);
}

void restart_agent_came(controller *self)
{
	struct restarts *state = self->network->restarts;
	if (state->folder_lock < 0)
		return;
	g_autoptr(GPtrArray) missing = find_missing(self, false);
	if (missing->len)
		return;
	file_close(&state->folder_lock);
	loop_timer_stop(state->timer);
	state->is_due = false;
}

bool restart_hung_agent(const controller *self, const node *target)
{
	g_autofree char *lock = folder_lock(self->dir, target->name);
	pid_t agent = applies_to(self, target) ? file_lock_holder(lock) : 0;
	return agent > 0 && kill(agent, SIGKILL) == 0;
}
