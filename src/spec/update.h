/* An update of a job is a sparse specification: a JobSpec, and the paths of those of its fields
 * that count, such as "shape.min_nodes". */
#pragma once

#include "wire/message.h"

#define UPDATE_MAX_FIELDS 64

/* What a change of some fields asks of a job. Bits. */
typedef enum {
	UPDATE_RESOLVES = 1, /* it is admitted again, as a new job is */
	UPDATE_PENDING = 2,
	UPDATE_SCRIPT = 4, /* it is a batch job */
} update_need;

/* With no target and no changes. */
UpdateJob *update_new(arena *pool);
/* Makes a field count, and returns its address. `path` has to outlive the update. */
void *update_add(UpdateJob *update, const char *path);
void update_remove(UpdateJob *update, const char *path);
bool update_has(const UpdateJob *update, const char *path);

/* Refuses a field that cannot be updated. The functions below rely on it. */
bool update_check(const UpdateJob *update, GError **error);
unsigned update_needs(const UpdateJob *update);
/* A copy of `spec` with the changes, which points into both. */
JobSpec *update_apply(const UpdateJob *update, const JobSpec *spec, arena *pool);
