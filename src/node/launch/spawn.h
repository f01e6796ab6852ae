/* Between an agent and its shepherds.
 *
 * The agent asks its spawner for a shepherd with a packet of descriptors. The shepherd listens on
 * the control socket, so an agent that starts later can connect too; each packet there is one
 * frame, and the connection ends when the shepherd does. The spawner sends back an errno when it
 * cannot fork. A packet with no descriptors asks it to try, and then it also sends 0.
 *
 * The spool file outlives them both. It is empty until a shepherd claims it, then zeroes, then a
 * frame with the step's result. Until the shepherd starts a task or dials another node, the first
 * byte is not zero. The shepherd holds a lock on it, which tells its pid. An agent
 * that has waited long enough takes the lock itself and makes the file one byte long, and then no
 * shepherd starts with it. */
#pragma once

#include "wire/message.h"

#define SPAWNER_FD 3
#define CONTROL_PACKET_MAX_BYTES 8192
#define SPOOL_BYTES 2048
#define SHEPHERD_NAME "slipway-step"
/* A shepherd has the name of its control socket open under this number. */
#define SHEPHERD_CONTROL_PATH_FD 63

enum {
	SPAWN_FD_MESSAGE, /* a file with a Spawn frame */
	SPAWN_FD_SPOOL,
	SPAWN_FD_CONTROL,
	SPAWN_FD_PARENT, /* the link towards srun; a batch step has none */
	SPAWN_FD_COUNT
};

/* Also reserves the room for the result, so that a disk that fills later cannot lose it. */
bool spool_claim(int fd, GError **error);
/* Before anything is started that could not be started again. */
bool spool_begin(int fd, GError **error);
/* Returns whether no shepherd has claimed the file. Then none can. */
bool spool_revoke(const char *path);
bool spool_write_result(int fd, const StepResult *result, GError **error);

/* NULL if there is no result; *started then says whether a shepherd ever had the file. One that
 * died before spool_begin has the result CAUSE_NOT_STARTED. Sets *error if the file may be readable
 * later. */
StepResult *spool_read_result(const char *path, bool *started, arena *pool, GError **error);
