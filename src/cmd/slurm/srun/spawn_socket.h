/* The socket between the head of a spawn tree (spawn_tree.h) and the srun of a step that it has
 * spawned.
 *
 * Routed messages to and from WIREUP_HUB cross it as they are, and so does the head's Terminate.
 * What the two sruns say to each other is a SpawnMessage, routed from the hub to the hub. */
#pragma once

#include "mpi/spawn_socket.pb-c.h"
#include "node/launch/plan.h"

/* A spawned step's srun gets this one argument, and this descriptor. */
#define SPAWN_SOCKET_ARGUMENT "--spawned-step"
#define SPAWN_SOCKET_FD 3

/* A pointer to a SpawnMessage that lives to the end of the block. */
#define SPAWN_SOCKET_NOTE(KIND, field, value)                                                      \
	(&(SpawnMessage){ PROTOBUF_C_MESSAGE_INIT(&spawn_message__descriptor),                     \
			  .body_case = SPAWN_MESSAGE__BODY_##KIND, .field = (value) })

/* Starts that srun, for the cluster in `dir`. Returns the head's end of the socket, or -1. */
int spawn_socket_start(const char *dir, int output, int errors, pid_t *pid, GError **error);

Message *spawn_socket_wrap(arena *pool, const SpawnMessage *note);
/* NULL if `message` is no note. */
const SpawnMessage *spawn_socket_unwrap(arena *pool, const Message *message);

/* It points into `step`. */
StepStarted *spawn_socket_describe(arena *pool, const plan *step);
