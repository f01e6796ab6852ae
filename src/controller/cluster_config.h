/* The running cluster's config, its run-time changes and its keys: in memory, in the store, and on
 * their way to the core and the agents. A function that fails has changed nothing. */
#pragma once

#include "controller/state.h"

/* A start calls the first before it builds the core, and the second once it listens. */
bool cluster_config_load(controller *self, GError **error);
bool cluster_config_save(controller *self, GError **error);
/* After a failed commit: back to what the store has. */
bool cluster_config_revert(controller *self, GError **error);
/* Gives a stopped cluster's folder the files that a start reads before the store. */
bool cluster_config_unpack(const char *dir, store *source, GError **error);

bool cluster_config_reread(controller *self, GError **error);
/* `changes` are lines of config/changes.h. */
bool cluster_config_change(controller *self, const config_lines *changes, GError **error);
/* After a change to controller.keys: stores them, and closes the links of keys that are gone. */
void cluster_config_keys_changed(controller *self);
