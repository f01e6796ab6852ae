#include "cmd/slurm/srun/task_states.h"

#include <string.h>
#include <sys/wait.h>

#include "base/bitset.h"
#include "base/process.h"
#include "base/tree.h"
#include "cmd/common/diagnostics.h"
#include "core/job/usage.h"

typedef enum {
	TASK_RUNNING,
	TASK_EXITED,
	TASK_FAILED,
	TASK_LOST,
} task_state;

struct task_states {
	const plan *step;
	uint8_t *states; /* by rank */
	uint32_t running;
	int exit_status;
};

task_states *task_states_new(const plan *step, arena *pool)
{
	task_states *self = arena_array(pool, task_states, 1);
	*self = (task_states){ step, arena_array(pool, uint8_t, step->task_count),
			       step->task_count };
	return self;
}

/* "task 3" or "tasks 0-2". */
static char *name_tasks(const bitset *ranks)
{
	g_autofree char *list = bitset_format(ranks);
	return g_strdup_printf("task%s %s", bitset_count(ranks) == 1 ? "" : "s", list);
}

static void report_exits(const task_states *self, const TasksExited *exited, const bitset *ranks)
{
	int status = exited->wait_status;
	const char *node = self->step->node_names[exited->node];
	g_autofree char *tasks = name_tasks(ranks);
	if (status == WAIT_OUT_OF_MEMORY)
		report_error("%s: %s: Out Of Memory", node, tasks);
	else if (WIFSIGNALED(status))
		report_error("%s: %s: %s%s", node, tasks, strsignal(WTERMSIG(status)),
			     WCOREDUMP(status) ? " (core dumped)" : "");
	else
		report_error("%s: %s: Exited with exit code %d", node, tasks, WEXITSTATUS(status));
}

bool task_states_note_exits(task_states *self, const TasksExited *exited, bool quiet)
{
	g_auto(bitset) ranks = { 0 };
	for (size_t i = 0; exited->node < self->step->node_count && i < exited->n_ranks; i++) {
		uint32_t rank = exited->ranks[i];
		if (rank >= self->step->task_count || self->states[rank] != TASK_RUNNING)
			continue;
		self->states[rank] = exited->wait_status ? TASK_FAILED : TASK_EXITED;
		self->running--;
		bitset_add(&ranks, rank);
	}
	if (!bitset_count(&ranks))
		return false;
	int status = exited->wait_status == WAIT_OUT_OF_MEMORY
			     ? 1
			     : process_shell_status(exited->wait_status);
	self->exit_status = MAX(self->exit_status, status);
	if (exited->wait_status && !quiet)
		report_exits(self, exited, &ranks);
	return true;
}

void task_states_note_loss(task_states *self, uint32_t node, bool subtree)
{
	const plan *step = self->step;
	for (uint32_t rank = 0; rank < step->task_count; rank++) {
		uint32_t home = step->task_nodes[rank];
		if (self->states[rank] == TASK_RUNNING &&
		    (subtree ? tree_contains(node, home, step->launch->tree_width)
			     : home == node)) {
			self->states[rank] = TASK_LOST;
			self->running--;
		}
	}
}

uint32_t task_states_running(const task_states *self)
{
	return self->running;
}

int task_states_exit_status(const task_states *self)
{
	return self->exit_status;
}

void task_states_report(const task_states *self, const char *step_name)
{
	static const char *const words[] = { "running", "exited", "exited abnormally", "unknown" };
	for (size_t state = 0; state < G_N_ELEMENTS(words); state++) {
		g_auto(bitset) ranks = { 0 };
		for (uint32_t rank = 0; rank < self->step->task_count; rank++) {
			if (self->states[rank] == state)
				bitset_add(&ranks, rank);
		}
		g_autofree char *tasks = name_tasks(&ranks);
		if (bitset_count(&ranks))
			report_info("%s %s: %s", step_name, tasks, words[state]);
	}
}
