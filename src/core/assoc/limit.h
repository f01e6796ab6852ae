/* The limits that an association or a QOS can have. */
#pragma once

#include "core/states.h"

/* Their numbers are stored and sent, as are the reasons that follow from them. */
typedef enum {
	MEASURE_JOBS = 0,      /* that run */
	MEASURE_SUBMITTED = 1, /* jobs that run or wait */
	MEASURE_CPUS = 2,
	MEASURE_MEMORY = 3, /* MB */
	MEASURE_NODES = 4,
	MEASURE_GPUS = 5,
	MEASURE_WALL = 6, /* a job's time limit, in seconds */
	MEASURE_COUNT
} limit_measure;

/* What a limit is on. */
typedef enum {
	SPAN_GROUP = 0, /* all jobs of the QOS, or of the association and those below it */
	SPAN_JOB = 1,
	SPAN_USER = 2,
	SPAN_ACCOUNT = 3, /* only in a QOS */
	SPAN_COUNT
} limit_span;

#define NO_LIMIT UINT64_MAX

typedef struct {
	uint64_t most[SPAN_COUNT][MEASURE_COUNT];
} limit_set;

job_reason limit_reason(bool of_qos, limit_span span, limit_measure measure);
/* Slurm's word for such a reason; NULL for any other number. */
const char *limit_reason_name(uint32_t reason);
