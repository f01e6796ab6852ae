/* What a job waits for, as --dependency says it: "afterok:20:21,after:23+10",
 * "afterany:4?singleton".
 */
#pragma once

#include "base/error.h"
#include "core/core.h"

#define NO_TASK UINT32_MAX
#define ALL_TASKS (UINT32_MAX - 1)

typedef enum {
	AFTER_START,
	AFTER_ANY,
	AFTER_BURST_BUFFER, /* there are none, so it is AFTER_ANY */
	AFTER_OK,
	AFTER_NOT_OK,
	AFTER_CORRESPONDING,
	SINGLETON,
} condition_kind;

typedef enum {
	VERDICT_OPEN,
	VERDICT_MET,
	VERDICT_FAILED,
} verdict;

typedef struct {
	condition_kind kind;
	uint32_t job, task; /* `task` may be NO_TASK or ALL_TASKS */
	uint32_t delay_min;
	int64_t due_us; /* once only the delay is left; else 0 */
	verdict verdict;
	job *waiter;   /* while it is open, and a job in the core has it */
	uint64_t file; /* what it is filed under meanwhile */
} condition;

struct dependency {
	bool any; /* one condition is enough */
	uint32_t count;
	/* These are kept once a job in the core has it. */
	uint32_t met, failed; /* how many of the conditions */
	uint32_t by_task;     /* how many are an aftercorr between arrays */
	int64_t due_us;       /* the first of an open one, or TIME_NEVER */
	condition conditions[];
};

/* What the history knows of a job that has left the core. */
typedef struct {
	bool completed;
	int64_t start_us; /* or when it was cancelled */
	job_array *array; /* if the id is an array's */
} past_job;

/* To be freed with g_free. It also reads what dependency_format writes. */
dependency *dependency_parse(const char *text, GError **error);
/* Whether a text asks for no dependency at all. It may be NULL. */
bool dependency_is_none(const char *text);
/* The conditions that are not met: "afterok:12_*(unfulfilled),afterok:9(failed)". */
char *dependency_format(const dependency *self);
/* As that writes it, less the verdict. */
char *condition_name(const condition *item);
/* Of a job in the core. */
verdict dependency_verdict(const dependency *self);
/* Adds the leaders that its open conditions name. `whole` may be NULL. */
void dependency_add_awaited(const core *self, const dependency *whole, GPtrArray *jobs);
