/* The limits that an association or a QOS can have. */
#pragma once

#include "core/states.h"

/* Their numbers are stored and sent, as are the reasons that follow from them. */
typedef enum {
	TRES_JOBS = 0,      /* that run */
	TRES_SUBMITTED = 1, /* jobs that run or wait */
	TRES_CPU = 2,
	TRES_MEMORY = 3, /* MB */
	TRES_NODE = 4,
	TRES_GPU = 5,
	TRES_WALL = 6, /* a job's time limit, in seconds */
	TRES_FIXED
} tres_id;

/* What a limit is on. */
typedef enum {
	LIMIT_GROUP = 0, /* all jobs of the QOS, or of the association and those below it */
	LIMIT_PER_JOB = 1,
	LIMIT_PER_USER = 2,
	LIMIT_PER_ACCOUNT = 3, /* only in a QOS */
	LIMIT_SCOPES
} limit_scope;

#define NO_LIMIT UINT64_MAX

typedef struct {
	uint64_t most[LIMIT_SCOPES][TRES_FIXED];
} limit_set;

job_reason limit_reason(bool of_qos, limit_scope scope, tres_id tres);
/* Slurm's word for such a reason; NULL for any other number. */
const char *limit_reason_name(uint32_t reason);
