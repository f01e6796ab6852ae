/* The meters that run on this host and have a source, for `slipway status`. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* Adds "meters", a list of {node, pid, sources}, if there is any. One that all of the host's nodes
 * share has no node. */
void meters_add_json(json_t *status, const char *dir);
void meters_print(const char *dir);
/* An array of pid_t. */
GArray *meters_pids(const char *dir);
