#include "mpi/wireup.h"

#include "base/tree.h"
#include "mpi/variables.h"
#include "mpi/world.h"
#include "wire/message.h"

static const world_service *const services[] = { &pmix_service, &pmi_service };
#define SERVICE_COUNT G_N_ELEMENTS(services)

struct wireup {
	world *world;
	void *open[SERVICE_COUNT]; /* NULL where the protocol is not on offer */
};

/* libpmix believes a client that says whose it is. Should another user get as far as that, it must
 * still name the namespace, which only the step's user can learn. */
char *wireup_nspace(uint32_t job, uint32_t step, const char *secret)
{
	return g_strdup_printf("slipway-%u-%u-%.64s", job, step, secret);
}

wireup *wireup_new(uv_loop_t *loop, const wireup_step *step, const wireup_host *host, void *context,
		   GError **error)
{
	wireup *self = NEW(wireup, .world = world_new(loop, step, host, context, error));
	bool ready = self->world && (!backing_is_needed(step) || backing_prepare(step, error));
	for (size_t i = 0; ready && i < SERVICE_COUNT; i++) {
		if (step->protocols & services[i]->protocol) {
			self->open[i] = services[i]->open(self->world, error);
			ready = self->open[i] != NULL;
		}
	}
	if (!ready)
		g_clear_pointer(&self, wireup_free);
	return self;
}

void wireup_free(wireup *self)
{
	if (!self)
		return;
	for (size_t i = 0; i < SERVICE_COUNT; i++) {
		if (self->open[i])
			services[i]->close(self->open[i]);
	}
	world_free(self->world);
	g_free(self);
}

bool wireup_prepare_task(wireup *self, uint32_t rank, environment *env, int *fd, GError **error)
{
	*fd = -1;
	variables_forget_enclosing_step(env);
	for (size_t i = 0; i < SERVICE_COUNT; i++) {
		if (self->open[i] &&
		    !services[i]->prepare_task(self->open[i], rank, env, fd, error))
			return false;
	}
	variables_add_defaults(env, self->world->step);
	return true;
}

void wireup_task_exited(wireup *self, uint32_t rank, int wait_status)
{
	for (size_t i = 0; i < SERVICE_COUNT; i++) {
		if (self->open[i])
			services[i]->task_exited(self->open[i], rank, wait_status);
	}
	world_rank_exited(self->world, rank, wait_status);
}

void wireup_stop_helpers(wireup *self)
{
	for (size_t i = 0; i < SERVICE_COUNT; i++) {
		if (self->open[i] && services[i]->stop_helpers)
			services[i]->stop_helpers(self->open[i]);
	}
}

void wireup_finish(wireup *self)
{
	const wireup_step *step = self->world->step;
	if (step->node > 0 && step->protocols & WIREUP_PMIX)
		effects_send(
			&self->world->out, tree_parent(step->node, step->tree_width),
			PEER_MESSAGE(FINISHED, finished, &(SubtreeFinished)SUBTREE_FINISHED__INIT));
}

void wireup_child_exited(wireup *self, pid_t pid, int wait_status)
{
	for (size_t i = 0; i < SERVICE_COUNT; i++) {
		if (self->open[i] && services[i]->child_exited)
			services[i]->child_exited(self->open[i], pid, wait_status);
	}
}

void wireup_node_lost(wireup *self, uint32_t node)
{
	world_node_lost(self->world, node);
}

void wireup_receive(wireup *self, uint32_t from_node, const void *data, size_t size)
{
	g_autoptr(arena) pool = arena_new();
	const PeerMessage *message = message_unpack(pool, &peer_message__descriptor, data, size);
	if (!message || (from_node >= self->world->step->node_count && from_node != WIREUP_HUB)) {
		effects_abort(&self->world->out, 1, "%s received a damaged MPI wire-up message",
			      world_node_name(self->world));
		return;
	}
	world_receive(self->world, from_node, message);
	for (size_t i = 0; i < SERVICE_COUNT; i++) {
		if (self->open[i] && services[i]->receive)
			services[i]->receive(self->open[i], from_node, message);
	}
}
