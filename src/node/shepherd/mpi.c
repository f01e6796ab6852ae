/* Offers the step's tasks wire-up, and carries its messages and its abort along the tree. */
#include <signal.h>
#include <unistd.h>

#include "node/shepherd/internal.h"

static void on_send(void *context, uint32_t node, const void *data, size_t size)
{
	shepherd *self = context;
	Routed routed = { MESSAGE_OF(routed), .from = self->plan->launch->node, .to = node,
			  .payload = (ProtobufCBinaryData){ size, (uint8_t *)data } };
	tree_route(self, &routed);
}

static void on_abort(void *context, int exit_status, const char *why)
{
	Terminate order = { MESSAGE_OF(terminate), .cause = CAUSE_TASK_FAILURE,
			    .explanation = (char *)why, PRESENT(exit_status, exit_status),
			    PRESENT(signal, SIGKILL) };
	shepherd_terminate(context, &order, NULL);
}

bool mpi_offer(shepherd *self, GError **error)
{
	static const wireup_host host = { on_send, on_abort };
	const plan *whole = self->plan;
	const Spawn *spawn = self->spawn;
	bool shares_host = plan_shares_host(whole, spawn);
	uint32_t tasks_on_host = shares_host ? whole->task_count : self->here->alloc->tasks;
	wireup_step *step = arena_array(self->pool, wireup_step, 1);
	*step = (wireup_step){
		.job = whole->nodes[0].part->granted->job->id,
		.step = plan_step_id(self->step),
		.protocols = whole->launch->protocols,
		.secret = whole->launch->secret,
		.node = whole->launch->node,
		.node_count = whole->node_count,
		.tree_width = whole->launch->tree_width,
		.node_names = whole->node_names,
		.task_count = whole->task_count,
		.task_nodes = whole->task_nodes,
		.task_apps = whole->task_apps,
		.universe_size = whole->launch->universe_size,
		.scratch_dir = spawn->scratch_dir,
		.topology_path = spawn->topology_path,
		.shares_host = shares_host,
		.spans_hosts = plan_spans_hosts(whole),
		.oversubscribed = tasks_on_host > spawn->n_host_cpus ||
				  self->here->alloc->tasks > self->here->alloc->cpu_count,
		.tasks_are_root = self->spec->container && geteuid() != 0,
		.user_environment = self->env,
	};
	self->wireup = wireup_new(self->loop, step, &host, self, error);
	return self->wireup != NULL;
}
