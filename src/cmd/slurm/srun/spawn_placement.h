/* Where in a job there is room for spawned tasks, which take one CPU each.
 *
 * A CPU is free unless a task of a running step needs it. That is more than the controller would
 * give a new step, because one without --exact holds all of the job's CPUs on its nodes. */
#pragma once

#include "mpi/hub.pb-c.h"
#include "wire/message.h"

/* A node's name for each task, set apart by commas: the job's nodes are filled in their order.
 * `job` comes with its steps. Too few free CPUs is ERROR_NODES_BUSY. */
char *spawn_placement_choose(const JobRecord *job, const SpawnRequest *request, GError **error);

/* MPI_UNIVERSE_SIZE: the step's tasks, and as many as its first could spawn if no other step ran.
 */
uint32_t spawn_placement_universe_size(const StepGranted *granted);
