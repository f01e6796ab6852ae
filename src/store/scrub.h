/* Getting deleted scripts and environments out of the store's files. */
#pragma once

#include "store/store.h"

/* Whether the write-ahead log may still hold one. */
bool store_needs_scrub(const store *self);
/* Carries the log into the store, and starts a blank one. */
bool store_scrub(store *self, GError **error);
