/* The srun of a spawned step. The head of its spawn tree (spawn_tree.h) gives it an order instead
 * of a command line, and it carries its nodes' messages to and from the head's hub. */
#pragma once

#include "cmd/common/job_options.h"
#include "cmd/slurm/srun/spawn_tree.h"

/* Reads the order, finds free CPUs, and words it all as srun's own request. NULL after a failure,
 * which the head or the user has been told of. */
request *spawned_read_request(void);

typedef struct spawned spawned;

/* Tells the head that the step has started. The spawn socket then stays open until the process
 * exits. */
spawned *spawned_open(spawn_tree_step own);
void spawned_free(spawned *self);
/* A message for WIREUP_HUB. */
void spawned_receive(spawned *self, const Routed *routed);
