/* Where an agent that runs as root meets its users. It hands each step's files to the step's user,
 * and afterwards reads none of them. On a cluster of one user, these change nothing. */
#pragma once

#include "base/environment.h"
#include "node/agent/internal.h"

/* Checks that this process can serve the config, and opens the node's run folder to its users. */
bool users_prepare(agent *self, GError **error);
/* Whether this node runs a step as that user. */
bool users_admit(const agent *self, const Grant *grant, GError **error);
/* Makes the step's scratch folder, and gives that, its script (or NULL) and its record to its user.
 * The record stays out of reach, in a private folder; its owner is a note for the next agent. */
bool users_hand_over_files(const node_step *step, int record, const char *scratch,
			   const char *script, GError **error);
uint32_t users_owner_of_record(const agent *self, const char *path);
/* Removes a scratch folder. What a user has left there takes none of the loop's time. */
void users_remove_scratch(const agent *self, const char *path);

/* The agent's environment, less what users must not inherit from root's shell. */
environment *users_spawner_environment(const agent *self);
/* The controller's variables for a hook, less any that would steer the program itself. */
environment *users_hook_environment(const agent *self, char *const *variables);
