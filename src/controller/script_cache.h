/* The script and environment of a job that has ended leave the store at once, and stay in memory
 * for as long as it could be requeued. */
#pragma once

#include "controller/state.h"

void script_cache_keep(controller *self, uint32_t id, const JobPrivate *hashes);
/* Puts them back in the store, unless they are gone. */
bool script_cache_restore(controller *self, uint32_t id, const JobPrivate *hashes);
