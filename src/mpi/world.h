/* One node's share of the step's MPI world: what the protocols have in common. It joins the state
 * machines to the loop and to the shepherd, and knows how far each local rank has come. */
#pragma once

#include "base/bitset.h"
#include "base/loop.h"
#include "mpi/fence.h"
#include "mpi/names.h"
#include "mpi/watchdog.h"

#define WORLD_DEFAULT_TIMEOUT_S 300

typedef struct {
	uv_loop_t *loop;
	const wireup_step *step;
	uint32_t local_task_count;
	effects out;
	name_service *names;

	/* The rest is for world.c alone. */
	const wireup_host *host;
	void *host_context;
	fence_table *fences;
	loop_timer *fence_timer;
	int64_t timeout_s; /* SLURM_PMIX_TIMEOUT, or -1 */
	watchdog watchdog;
	GHashTable *ranks; /* the progress of each local one, from its first sign of life */
	uint32_t programs; /* the most that one of them has begun */
	loop_timer *startup_timer;
	GQueue to_self; /* packed messages */
	loop_timer *to_self_timer;
	const char *lost_node; /* the first, or NULL */
	bool aborted;
} world;

/* A way for tasks to join the world. `self` is what `open` returned. */
typedef struct {
	wireup_protocol protocol;
	void *(*open)(world *shared, GError **error);
	void (*close)(void *self);
	bool (*prepare_task)(void *self, uint32_t rank, environment *env, int *fd, GError **error);
	/* Whatever the task said must have been passed to the world when this returns. */
	void (*task_exited)(void *self, uint32_t rank, int wait_status);
	/* These are optional. */
	void (*stop_helpers)(void *self);
	void (*child_exited)(void *self, pid_t pid, int wait_status);
	void (*receive)(void *self, uint32_t from, const PeerMessage *message);
} world_service;

extern const world_service pmi_service, pmix_service;

world *world_new(uv_loop_t *loop, const wireup_step *step, const wireup_host *host, void *context,
		 GError **error);
void world_free(world *self);
void world_receive(world *self, uint32_t from, const PeerMessage *message);
void world_node_lost(world *self, uint32_t node);

const char *world_node_name(const world *self);

/* The deadline of a wait that starts now. Unless the user has set a limit, only a wait that is
 * surely part of start-up has one: MPI_Finalize fences too, and a rank may be hours late for that.
 */
int64_t world_deadline_us(const world *self, bool starting_up);
void world_fence(world *self, const fence_entry *entry);
/* Local ranks have kept others here waiting past a deadline. */
void world_abort_for_late(world *self, const bitset *ranks);

/* What local ranks do. A task may run several MPI programs, one after the other. The first
 * to begin each gives the deadline for the rest of the node. */
void world_rank_began(world *self, uint32_t rank, int64_t deadline_us);
void world_rank_finalized(world *self, uint32_t rank);
/* `message` is the task's own text, or NULL. */
void world_rank_aborted(world *self, uint32_t rank, int code, const char *message);
void world_rank_exited(world *self, uint32_t rank, int wait_status);
