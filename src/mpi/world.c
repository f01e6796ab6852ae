/* One node's part of the step's MPI world: timers and messages for the state machines, and the
 * progress of each local rank. */
#include "mpi/world.h"

#include "base/number.h"
#include "base/text.h"
#include "mpi/effects.h"

void effects_abort(const effects *out, int exit_status, const char *format, ...)
{
	g_autofree char *why = FORMATTED(format);
	out->abort(out->context, exit_status, why);
}

#define TIMEOUT_VARIABLE "SLURM_PMIX_TIMEOUT"
#define ABORT_MESSAGE_MAX_BYTES 1024

typedef struct {
	uint32_t programs; /* that it has begun */
	bool finalized;    /* the last of them */
} progress;

static progress *progress_of(const world *self, uint32_t rank)
{
	progress *found = g_hash_table_lookup(self->ranks, GUINT_TO_POINTER(rank));
	if (!found) {
		found = g_new0(progress, 1);
		g_hash_table_insert(self->ranks, GUINT_TO_POINTER(rank), found);
	}
	return found;
}

static bool is_in_program(const progress *rank)
{
	return rank->programs && !rank->finalized;
}

static void send_message(void *context, uint32_t node, const PeerMessage *message)
{
	world *self = context;
	g_autoptr(GBytes) packed = message_pack(message);
	ProtobufCBinaryData bytes = message_bytes(packed);
	if (node != self->step->node) {
		self->host->send(self->host_context, node, bytes.data, bytes.len);
		return;
	}
	g_queue_push_tail(&self->to_self, g_steal_pointer(&packed));
	loop_timer_after(self->to_self_timer, 0);
}

static void deliver_to_self(void *context)
{
	world *self = context;
	while (!g_queue_is_empty(&self->to_self)) {
		g_autoptr(GBytes) packed = g_queue_pop_head(&self->to_self);
		g_autoptr(arena) pool = arena_new();
		ProtobufCBinaryData bytes = message_bytes(packed);
		world_receive(
			self, self->step->node,
			message_unpack(pool, &peer_message__descriptor, bytes.data, bytes.len));
	}
}

/* The first cause is the one to show: what follows it is its consequence. */
static void abort_step(void *context, int exit_status, const char *why)
{
	world *self = context;
	if (self->aborted)
		return;
	self->aborted = true;
	self->host->abort(self->host_context, exit_status, why);
}

static void set_fence_timer(world *self)
{
	loop_timer_at(self->fence_timer, fence_next_deadline(self->fences));
}

static void on_fence_timer(void *context)
{
	world *self = context;
	fence_expire(self->fences, clock_now_us());
	set_fence_timer(self);
}

void world_abort_for_late(world *self, const bitset *ranks)
{
	g_autofree char *list = bitset_format(ranks);
	effects_abort(&self->out, 1,
		      "MPI wire-up timed out waiting for rank%s %s on %s (" TIMEOUT_VARIABLE
		      " sets the limit, in seconds)",
		      bitset_count(ranks) == 1 ? "" : "s", list, world_node_name(self));
}

/* libpmix says nothing of a fence until every local rank is in it. What can be seen is that some
 * are in a program which others have not begun. */
static void on_startup_timer(void *context)
{
	world *self = context;
	g_auto(bitset) late = { 0 };
	bool awaited = false;
	for (uint32_t rank = 0; rank < self->step->task_count; rank++) {
		if (self->step->task_nodes[rank] != self->step->node)
			continue;
		const progress *each = progress_of(self, rank);
		if (each->programs < self->programs)
			bitset_add(&late, rank);
		else
			awaited |= is_in_program(each);
	}
	if (awaited && bitset_count(&late))
		world_abort_for_late(self, &late);
}

static bool read_timeout(const environment *env, int64_t *timeout_s, GError **error)
{
	const char *text = env ? environment_get(env, TIMEOUT_VARIABLE) : NULL;
	uint32_t seconds = 0;
	*timeout_s = -1;
	if (!text || !*text)
		return true;
	if (!number_parse_u32(text, 0, INT32_MAX, &seconds)) {
		g_autofree char *shown = text_printable(text);
		return fail(error, ERROR_INVALID,
			    TIMEOUT_VARIABLE " must be a number of seconds, not \"%s\"", shown);
	}
	*timeout_s = seconds;
	return true;
}

world *world_new(uv_loop_t *loop, const wireup_step *step, const wireup_host *host, void *context,
		 GError **error)
{
	int64_t timeout_s = -1;
	if (step->protocols && !read_timeout(step->user_environment, &timeout_s, error))
		return NULL;
	world *self = NEW(world, .loop = loop, .step = step);
	for (uint32_t rank = 0; rank < step->task_count; rank++)
		self->local_task_count += step->task_nodes[rank] == step->node;
	self->out = (effects){ send_message, abort_step, self };
	self->names = names_new(&self->out);
	self->host = host;
	self->host_context = context;
	self->fences = fence_table_new(step, &self->out);
	self->fence_timer = loop_timer_new(loop, on_fence_timer, self);
	self->timeout_s = timeout_s;
	self->watchdog = (watchdog){ .step = step,
				     .out = &self->out,
				     .begun = step->protocols & WIREUP_AWAITED ? 1 : 0 };
	self->ranks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	self->startup_timer = loop_timer_new(loop, on_startup_timer, self);
	self->to_self_timer = loop_timer_new(loop, deliver_to_self, self);
	return self;
}

void world_free(world *self)
{
	if (!self)
		return;
	names_free(self->names);
	fence_table_free(self->fences);
	loop_timer_free(self->fence_timer);
	g_hash_table_unref(self->ranks);
	loop_timer_free(self->startup_timer);
	g_queue_clear_full(&self->to_self, (GDestroyNotify)g_bytes_unref);
	loop_timer_free(self->to_self_timer);
	g_free(self);
}

void world_receive(world *self, uint32_t from, const PeerMessage *message)
{
	watchdog_receive(&self->watchdog, message);
	names_receive(self->names, from, message);
	fence_receive(self->fences, from, message, clock_now_us());
	set_fence_timer(self);
}

const char *world_node_name(const world *self)
{
	return self->step->node_names[self->step->node];
}

int64_t world_deadline_us(const world *self, bool starting_up)
{
	int64_t timeout_s = self->timeout_s;
	if (timeout_s < 0 && starting_up)
		timeout_s = WORLD_DEFAULT_TIMEOUT_S;
	return timeout_s > 0 ? clock_now_us() + timeout_s * SECOND_US : TIME_NEVER;
}

void world_fence(world *self, const fence_entry *entry)
{
	fence_enter(self->fences, entry);
	set_fence_timer(self);
}

static void abort_for_loss(world *self, uint32_t rank)
{
	effects_abort(&self->out, 1, "rank %u on %s cannot go on with MPI, because %s is lost",
		      rank, world_node_name(self), self->lost_node);
}

void world_node_lost(world *self, uint32_t node)
{
	if (self->lost_node || node >= self->step->node_count)
		return;
	self->lost_node = self->step->node_names[node];
	for (uint32_t rank = 0; rank < self->step->task_count; rank++) {
		if (self->step->task_nodes[rank] == self->step->node &&
		    is_in_program(progress_of(self, rank))) {
			abort_for_loss(self, rank);
			return;
		}
	}
}

void world_rank_began(world *self, uint32_t rank, int64_t deadline_us)
{
	progress *own = progress_of(self, rank);
	*own = (progress){ own->programs + 1 };
	if (own->programs > self->programs) {
		self->programs = own->programs;
		loop_timer_at(self->startup_timer, deadline_us);
	}
	if (self->lost_node)
		abort_for_loss(self, rank);
	watchdog_begun(&self->watchdog, own->programs);
}

void world_rank_finalized(world *self, uint32_t rank)
{
	progress_of(self, rank)->finalized = true;
}

void world_rank_aborted(world *self, uint32_t rank, int code, const char *message)
{
	/* An exit status has 8 bits, and a code such as 256 must not read as success. */
	int status = code & 0xff;
	if (code && !status)
		status = 1;
	g_autofree char *start = g_strndup(message ? message : "", ABORT_MESSAGE_MAX_BYTES);
	g_autofree char *shown = text_printable(g_strstrip(start));
	effects_abort(&self->out, status, "rank %u on %s aborted with code %d%s%s", rank,
		      world_node_name(self), code, *shown ? ": " : "", shown);
}

void world_rank_exited(world *self, uint32_t rank, int wait_status)
{
	/* After an abort here, a report of a task's exit could only compete with the true cause. */
	if (!self->step->protocols || self->aborted)
		return;
	const progress *own = progress_of(self, rank);
	uint32_t seen_through = own->programs - is_in_program(own);
	watchdog_exited(&self->watchdog,
			(watchdog_exit){ rank, wait_status, seen_through, own->finalized });
}
