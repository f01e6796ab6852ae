/* Job traces in the Standard Workload Format, plain or compressed with gzip. */
#pragma once

#include "base/error.h"

#define TRACE_MAX_PROCESSORS 16777216U

typedef struct {
	int64_t submit_s, run_s, limit_s;
	uint32_t processors;
} trace_job;

typedef struct {
	uint32_t processors;
	GArray *jobs; /* in order of submission */
	uint64_t dropped;
} trace;

/* Set `processors` first to overrule the header. The trace must be cleared, after a failure too. */
bool trace_read(trace *self, const char *path, GError **error);
void trace_clear(trace *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(trace, trace_clear)
