/* The limits that an association or a QOS can have. */
#pragma once

#include "core/resource/tres.h"
#include "core/states.h"

/* What a limit is on. These numbers are stored and sent, as are the reasons that follow from them.
 */
typedef enum {
	LIMIT_GROUP = 0, /* all jobs of the QOS, or of the association and those below it */
	LIMIT_PER_JOB = 1,
	LIMIT_PER_USER = 2,
	LIMIT_PER_ACCOUNT = 3, /* only in a QOS */
	LIMIT_SCOPES
} limit_scope;

#define NO_LIMIT UINT64_MAX

/* All zeroes is no limits: each count is one more than its limit. */
typedef struct {
	tres_vector above[LIMIT_SCOPES];
} limit_set;

static inline uint64_t limit_get(const limit_set *self, limit_scope scope, tres_id tres)
{
	return (uint64_t)tres_get(&self->above[scope], tres) - 1;
}

void limit_put(limit_set *self, limit_scope scope, tres_id tres, uint64_t most);
/* Whether it has any limit; or with `like`, one of a kind that that has too. */
bool limit_any(const limit_set *self, const limit_set *like);

/* A type of GPU has the reasons of all GPUs. */
job_reason limit_reason(bool of_qos, limit_scope scope, tres_id tres);
/* Slurm's word for such a reason; NULL for any other number. */
const char *limit_reason_name(uint32_t reason);
