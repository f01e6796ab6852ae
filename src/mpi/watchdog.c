#include "mpi/watchdog.h"

#include <sys/wait.h>

#include "base/process.h"
#include "base/tree.h"
#include "wire/message.h"

static void end_step(const watchdog *self)
{
	const wireup_step *step = self->step;
	const watchdog_exit *gone = &self->first_exit;
	int status = gone->wait_status;
	g_autofree char *ending =
		WIFSIGNALED(status)
			? g_strdup_printf("was killed by signal %d (%s)", WTERMSIG(status),
					  g_strsignal(WTERMSIG(status)))
			: g_strdup_printf("exited with status %d", WEXITSTATUS(status));
	g_autofree char *fault =
		gone->finalized
			? g_strdup_printf(
				  "after %u MPI program(s), and other ranks have begun one more",
				  gone->programs)
			: g_strdup("without finalizing MPI");
	effects_abort(self->out, MAX(process_shell_status(status), 1), "rank %u on %s %s %s",
		      gone->rank, step->node_names[step->task_nodes[gone->rank]], ending, fault);
}

static void pass_on(const watchdog *self, const PeerMessage *fact)
{
	const wireup_step *step = self->step;
	if (self->has_exit && self->begun > self->first_exit.programs)
		end_step(self);
	else if (step->node > 0)
		effects_send(self->out, tree_parent(step->node, step->tree_width), fact);
}

void watchdog_begun(watchdog *self, uint32_t programs)
{
	if (programs <= self->begun)
		return;
	self->begun = programs;
	WireupBegun begun = WIREUP_BEGUN__INIT;
	message_set(&begun, programs, programs);
	pass_on(self, PEER_MESSAGE(BEGUN, begun, &begun));
}

void watchdog_exited(watchdog *self, watchdog_exit gone)
{
	if ((self->has_exit && gone.programs >= self->first_exit.programs) ||
	    gone.rank >= self->step->task_count)
		return;
	self->has_exit = true;
	self->first_exit = gone;
	TaskExit task_exit = { MESSAGE_OF(task_exit), .rank = gone.rank,
			       .wait_status = gone.wait_status, PRESENT(programs, gone.programs),
			       PRESENT(finalized, gone.finalized) };
	pass_on(self, PEER_MESSAGE(TASK_EXIT, task_exit, &task_exit));
}

void watchdog_receive(watchdog *self, const PeerMessage *message)
{
	if (message->body_case == PEER_MESSAGE__BODY_BEGUN) {
		watchdog_begun(self, message->begun->programs);
	} else if (message->body_case == PEER_MESSAGE__BODY_TASK_EXIT) {
		const TaskExit *exited = message->task_exit;
		watchdog_exited(self, (watchdog_exit){ exited->rank, exited->wait_status,
						       exited->programs, exited->finalized });
	}
}
