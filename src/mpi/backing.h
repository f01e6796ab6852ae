/* The folder in which Open MPI keeps the files behind its shared memory.
 *
 * Left to itself it uses /dev/shm, where a killed rank leaves them, and where two nodes on one host
 * pick the same names and crash. So each step uses its scratch folder on each node.
 */
#pragma once

#include "mpi/wireup.h"

/* With PMIx; and on a virtual node always, because Open MPI's mpirun starts its daemons with no
 * protocol on offer, and its ranks inherit their variables. */
bool backing_is_needed(const wireup_step *step);
char *backing_path(const wireup_step *step);

/* Makes it, and the scratch folder. */
bool backing_prepare(const wireup_step *step, GError **error);

/* For when MPI is about to start, because the scratch folder may be on a disk: turns the folder
 * into a link to a new one in /dev/shm, which the caller must remove. Returns NULL if it stays
 * where it is. That of a virtual node does: there, a sure clean-up is worth more than speed. */
char *backing_move_to_memory(const wireup_step *step);
