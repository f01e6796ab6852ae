/* The links down the step tree from srun or from one shepherd.
 *
 * Each standard stream has a window on each link, and its receiver gives credit as it passes bytes
 * on. So links are always read, and a stream that is stuck holds up no other message. */
#pragma once

#include <uv.h>

#include "core/states.h"
#include "node/launch/plan.h"

#define STREAM_WINDOW_BYTES (256 * KIB)
#define STREAM_CHUNK_BYTES (64 * KIB)
/* After so long with no answer from a node, the user is told which one. */
#define NODE_SILENCE_MS 5000

/* Ranks that have lost a peer can do nothing with KillWait. So the order to kill them also passes
 * srun, or a node, that --kill-on-bad-exit has reached first. */
static inline bool terminate_skips_kill_wait(const Terminate *order)
{
	return order->cause == CAUSE_TASK_FAILURE && order->signal == SIGKILL;
}

typedef struct branches branches;
typedef struct branch branch;

typedef struct {
	/* The owner calls branch_credit when it has passed the bytes on. */
	void (*output)(void *context, branch *from, const Output *output);
	/* Any other message from below. A link that breaks comes as a NodeLost, and a node that is
	 * slow to answer its dial as a Notice. */
	void (*received)(void *context, branch *from, Message *message);
	/* A branch has finished, or has taken input. */
	void (*progress)(void *context);
	/* A shepherd has been reached. This comes before its first message, and may be NULL. */
	void (*answered)(void *context);
} branch_handlers;

/* Dials nodes `first` to `first + count - 1` and sends them the launch. A dial is
 * repeated while the node's agent is away. Under --no-kill, the children of a node that is lost are
 * dialled in its place. Handlers are called from the loop. */
branches *branches_open(uv_loop_t *loop, const plan *step, uint32_t first, uint32_t count,
			const branch_handlers *handlers, void *context);
void branches_free(branches *self);

/* The step is ending, or has ended: a node that has not answered yet is soon given up. Sending a
 * Terminate implies this. */
void branches_expect_end(branches *self);
/* Whether just one node has been dialled, and is still to answer. */
bool branches_await_first_answer(const branches *self);
bool branches_finished(const branches *self);
/* `except` may be NULL. */
void branches_send(branches *self, const Message *message, const branch *except);
/* Sends towards `node`. False if that is not below any branch. */
bool branches_route(branches *self, uint32_t node, const Message *message);

/* No bytes are the end of input. */
void branches_send_input(branches *self, const void *data, size_t size);
void branches_relay_input(branches *self, const Input *input);
/* What the slowest branch has not taken yet. */
size_t branches_input_backlog(const branches *self);

void branch_credit(branch *from, uint32_t stream, size_t bytes);
