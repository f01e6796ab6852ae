/* Keeps a series of similar records in little memory: each as its difference from an earlier one,
 * the model, which lives for as long as any refers to it. Deltas are for memory only. */
#pragma once

#include <glib.h>

#include "base/arena.h"

/* *model is NULL at first, and becomes `whole` when that is too unlike it. The caller owns both
 * *model and the result. */
GBytes *delta_new(GBytes **model, GBytes *whole);
/* The record again, valid while both the pool and the delta are. */
const void *delta_expand(GBytes *delta, arena *pool, size_t *size);
