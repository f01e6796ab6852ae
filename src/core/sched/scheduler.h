/* What a driver sets in the scheduler, and asks of it. Accounts are in accounts.h. */
#pragma once

#include "core/core.h"

typedef enum {
	FACTOR_AGE,
	FACTOR_FAIR_SHARE,
	FACTOR_SIZE,
	FACTOR_PARTITION,
	FACTOR_QOS,
	FACTOR_COUNT
} priority_factor;

/* Which of the jobs behind the head of the queue is tried first. */
typedef enum {
	BACKFILL_URGENCY, /* see urgency_of in backfill.c */
	BACKFILL_PRIORITY,
	BACKFILL_NONE,
} backfill_order;

/* All zeroes is a cluster that nobody has configured. */
typedef struct {
	uint32_t weights[FACTOR_COUNT];
	int64_t half_life_s; /* of usage; 0 is no decay */
	int64_t max_age_s;   /* 0 is a week */
	bool favor_small;
	backfill_order backfill;
	uint32_t depth; /* how many kinds of job a pass looks at; 0 is the default */
	bool enforce_associations, enforce_qos;
	const char *licenses;          /* "matlab:3,ansys": interned, or NULL */
	bool shared;                   /* its users are not its administrators */
	int64_t (*stopwatch_us)(void); /* for the statistics alone; may be NULL */
} policy_settings;

void scheduler_configure(core *self, const policy_settings *settings);
const policy_settings *scheduler_settings(const core *self);

typedef struct {
	const partition *partition;
	double factors[FACTOR_COUNT]; /* each from 0 to 1 */
	uint32_t priority;
} priority_parts;

/* A priority_parts for each partition in which a pending job may start. */
GArray *scheduler_priorities(core *self, const job *target);
/* The leaders in the queue, in no order. */
GPtrArray *scheduler_queued_jobs(core *self);

typedef struct {
	int64_t start_us;
	char *nodelist;
} expected_start;

/* When and where a pending job starts if every job uses its whole time limit. NULL if that depends
 * on a job with no limit, or lies beyond what the plan can afford. It lasts until the next call. */
const expected_start *scheduler_plan(core *self, const job *target);

/* A LicenseRecord for each that the cluster has, in the order of their names. */
GPtrArray *scheduler_licenses(core *self, arena *pool);

/* In plain sentences, a line each, why a job that is in the queue has not started. */
char *scheduler_explain(core *self, job *target);

typedef struct {
	int64_t since_us;
	uint64_t submitted, started, completed, cancelled, failed, backfilled, backfilled_parts;
	uint64_t backfilled_before; /* the last reset */
	uint64_t pending, running, queued;
	uint64_t passes, examined, last_examined;
	int64_t last_pass_us, longest_pass_us, all_passes_us;
} scheduler_statistics;

scheduler_statistics *scheduler_stats(core *self);
