/* From a config to the core. */
#pragma once

#include "config/config.h"
#include "core/core.h"

/* Takes a core from one config to the next. `former` is NULL for a new core. */
void configure_core(core *state, const config *former, const config *settings);
/* Drains the nodes that the config takes out of service. */
void configure_drains(core *state, const config *settings);
/* For a node of `settings`. */
bool configure_changes_hardware(const config *former, const config *settings, const char *name);
