/* The variables that make MPI libraries work with no help from the user. */
#pragma once

#include "mpi/wireup.h"

/* In the environment of a nested node's daemons: the names, with blanks between, of the variables
 * there that the site gave its step, and that tasks are to have too. */
#define VARIABLES_OF_SITE "SLIPWAY_NEST_VARIABLES"
/* These admit a step to HPE's network on one node, so a value from elsewhere is never right. */
#define VARIABLES_SLINGSHOT "SLINGSHOT_"

/* Removes what would make a task pass for a rank of the step that ran srun, and the defaults which
 * that step was given. The user's own settings stay. */
void variables_forget_enclosing_step(environment *env);

/* Sets what suits this step and node, where the user has not chosen otherwise. */
void variables_add_defaults(environment *env, const wireup_step *step);

/* The part of that which a batch script needs on a nested node. Elsewhere it does nothing. */
void variables_add_from_site(environment *env);

/* The part of that which a batch script on virtual nodes needs, for the ranks that mpirun starts
 * beside itself. Open MPI would pass over loopback, which may be the host's only interface. */
void variables_keep_to_loopback(environment *env);

/* Removes from a list of NAME=VALUE what this node's tasks were given as defaults, which need not
 * suit another step. Returns the new count. */
size_t variables_drop_defaults(char **variables, size_t count, const wireup_step *step);

/* The folder in which Open MPI keeps the files behind its shared memory.
 *
 * Left to itself it uses /dev/shm, where a killed rank leaves them, and where two nodes on one host
 * pick the same names and crash. So each step uses its scratch folder on each node.
 */

/* With PMIx; and on a virtual node always, because Open MPI's mpirun starts its daemons with no
 * protocol on offer, and its ranks inherit their variables. */
bool backing_is_needed(const wireup_step *step);

/* Makes it, and the scratch folder. */
bool backing_prepare(const wireup_step *step, GError **error);

/* For when MPI is about to start, because the scratch folder may be on a disk: turns the folder
 * into a link to a new one in /dev/shm, which the caller must remove. Returns NULL if it stays
 * where it is. That of a virtual node does: there, a sure clean-up is worth more than speed. */
char *backing_move_to_memory(const wireup_step *step);
