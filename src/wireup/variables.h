/* The variables that make MPI libraries work with no help from the user. */
#pragma once

#include "wireup/wireup.h"

/* Removes what would make a task pass for a rank of the step that ran srun, and the defaults which
 * that step was given. The user's own settings stay. */
void variables_forget_enclosing_step(environment *env);

/* Sets what suits this step and node, where the user has not chosen otherwise. */
void variables_add_defaults(environment *env, const wireup_step *step);

/* The part of that which a batch script on virtual nodes needs, for the ranks that mpirun starts
 * beside itself. Open MPI would pass over loopback, which may be the host's only interface. */
void variables_keep_to_loopback(environment *env);
