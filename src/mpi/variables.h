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
