/* The keys of Slurm's slurm.conf that have no effect here. They are accepted, so that a site's file
 * loads, and they are listed, so that none is ignored in silence. */
#pragma once

#include "config/keys.h"

/* Why the key has no effect, or NULL if Slurm has no such key in that scope. */
const char *foreign_reason(key_scope scope, const char *name);
/* Adds the names of a scope's keys, as strings for g_free. */
void foreign_add_names(key_scope scope, GPtrArray *names);
