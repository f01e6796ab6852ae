#include "wireup/watchdog.h"

#include <sys/wait.h>

#include "base/process.h"
#include "base/tree.h"

static void end_step(const watchdog *self)
{
	const wireup_step *step = self->step;
	int status = self->wait_status;
	g_autofree char *fate =
		WIFSIGNALED(status)
			? g_strdup_printf("was killed by signal %d (%s)", WTERMSIG(status),
					  g_strsignal(WTERMSIG(status)))
			: g_strdup_printf("exited with status %d", WEXITSTATUS(status));
	outlet_abort(self->out, MAX(process_shell_status(status), 1),
		     "rank %u on %s %s without finalizing MPI", self->deserter,
		     step->node_names[step->task_nodes[self->deserter]], fate);
}

static void pass_on(const watchdog *self, const PeerMessage *fact)
{
	const wireup_step *step = self->step;
	if (self->begun && self->deserted)
		end_step(self);
	else if (step->node > 0)
		outlet_send(self->out, tree_parent(step->node, step->tree_width), fact);
}

void watchdog_begun(watchdog *self)
{
	if (self->begun)
		return;
	self->begun = true;
	pass_on(self, PEER_MESSAGE(BEGUN, begun, &(WireupBegun)WIREUP_BEGUN__INIT));
}

void watchdog_deserted(watchdog *self, uint32_t rank, int wait_status)
{
	if (self->deserted || rank >= self->step->task_count)
		return;
	self->deserted = true;
	self->deserter = rank;
	self->wait_status = wait_status;
	Desertion desertion = DESERTION__INIT;
	desertion.rank = rank;
	desertion.wait_status = wait_status;
	pass_on(self, PEER_MESSAGE(DESERTION, desertion, &desertion));
}

void watchdog_receive(watchdog *self, const PeerMessage *message)
{
	if (message->body_case == PEER_MESSAGE__BODY_BEGUN)
		watchdog_begun(self);
	else if (message->body_case == PEER_MESSAGE__BODY_DESERTION)
		watchdog_deserted(self, message->desertion->rank, message->desertion->wait_status);
}
