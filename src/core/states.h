/* The words that describe jobs and steps. Their numbers are stored and sent: append, never
 * renumber. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define STEP_BATCH UINT32_C(0xfffffffb) /* the step id of a batch script */

/* Steps use the same states. */
typedef enum {
	JOB_PENDING = 0,
	JOB_RUNNING = 1,
	JOB_COMPLETING = 2, /* its outcome is known, and its nodes are being cleaned */
	JOB_COMPLETED = 3,
	JOB_FAILED = 4,
	JOB_CANCELLED = 5,
	JOB_TIMEOUT = 6,
	JOB_NODE_FAIL = 7,
	JOB_REQUEUED = 8,  /* this attempt ended, and the job has a later one */
	JOB_SUSPENDED = 9, /* only in records: to the core it is running, with its clock stopped */
	JOB_OUT_OF_MEMORY = 10,
	JOB_DEADLINE = 11, /* it could no longer have ended by its --deadline */
	JOB_STATE_COUNT
} job_state;

typedef enum {
	REASON_NONE = 0,
	REASON_PRIORITY = 1,
	REASON_RESOURCES = 2,
	REASON_HELD_USER = 3,
	REASON_HELD_ADMIN = 4,
	REASON_BEGIN_TIME = 5,
	REASON_NODES_UNAVAILABLE = 6,
	REASON_PARTITION_DOWN = 7,
	REASON_BAD_CONSTRAINTS = 8,
	REASON_PROLOG = 9,
	REASON_NON_ZERO_EXIT = 10,
	REASON_LAUNCH_FAILURE = 11,
	REASON_TIME_LIMIT = 12,
	REASON_NODE_DOWN = 13,
	REASON_RAISED_SIGNAL = 14,
	REASON_OUT_OF_MEMORY = 15,
	REASON_DEPENDENCY = 16,
	REASON_DEPENDENCY_NEVER = 17,
	REASON_ARRAY_TASK_LIMIT = 18,
	REASON_DEADLINE = 19,
	REASON_PARTITION_INACTIVE = 20,
	REASON_PARTITION_TIME_LIMIT = 21,
	REASON_PARTITION_NODE_LIMIT = 22,
	REASON_HELD_REQUEUED = 23,
	REASON_LICENSES = 24,
	REASON_ACCOUNT_NOT_ALLOWED = 30,
	REASON_QOS_NOT_ALLOWED = 31,
	REASON_FIRST_LIMIT = 32, /* and those that follow it: see core/assoc/limit.h */
	REASON_COUNT
} job_reason;

/* Why a job or a step was ended from outside. */
typedef enum {
	CAUSE_NONE = 0, /* it ended by itself */
	CAUSE_CANCEL = 1,
	CAUSE_TIME_LIMIT = 2,
	CAUSE_NODE_FAILURE = 3,
	CAUSE_REQUEUE = 4,
	CAUSE_JOB_ENDED = 5, /* a step outlived its job */
	CAUSE_CLIENT_LOST = 6,
	CAUSE_TASK_FAILURE = 7, /* --kill-on-bad-exit, or MPI */
	CAUSE_LAUNCH_FAILURE = 8,
	CAUSE_SHEPHERD_LOST = 9,
	CAUSE_OUT_OF_MEMORY = 10,
	CAUSE_NOT_STARTED = 11, /* its node could not launch it, and may be able to later */
} end_cause;

/* --mail-type */
typedef enum {
	MAIL_BEGIN = 1 << 0,
	MAIL_END = 1 << 1,
	MAIL_FAIL = 1 << 2,
	MAIL_REQUEUE = 1 << 3,
	MAIL_TIME_LIMIT = 1 << 4,
	MAIL_TIME_LIMIT_90 = 1 << 5,
	MAIL_TIME_LIMIT_80 = 1 << 6,
	MAIL_TIME_LIMIT_50 = 1 << 7,
	MAIL_STAGE_OUT = 1 << 8,   /* of burst buffers, so never */
	MAIL_ARRAY_TASKS = 1 << 9, /* for each task, rather than for the array */
	MAIL_INVALID_DEPEND = 1 << 10,
} mail_event;

/* What a job lives for. */
typedef enum {
	OWNER_SCRIPT = 0, /* sbatch: its script */
	OWNER_STEP = 1,   /* srun: its first step */
	OWNER_CLIENT = 2, /* salloc: the client */
	OWNER_NOBODY = 3, /* salloc --no-shell: until it is cancelled */
} job_owner;

typedef enum {
	DISTRIBUTION_DEFAULT = 0,
	DISTRIBUTION_BLOCK = 1,
	DISTRIBUTION_CYCLIC = 2,
	DISTRIBUTION_PLANE = 3,
	DISTRIBUTION_ARBITRARY = 4,
} task_distribution;

/* "PENDING" and "PD". A number from a later release is "UNKNOWN" and "?". */
const char *job_state_name(uint32_t state);
const char *job_state_code(uint32_t state);
bool job_state_is_final(uint32_t state);
bool job_state_may_change(job_state from, job_state to);

static inline bool job_reason_is_hold(uint32_t reason)
{
	return reason == REASON_HELD_USER || reason == REASON_HELD_ADMIN ||
	       reason == REASON_HELD_REQUEUED;
}

/* "JobHeldUser" */
const char *job_reason_name(uint32_t reason);

#define MAIL_EVENT_NAMES                                                                           \
	"NONE, BEGIN, END, FAIL, REQUEUE, INVALID_DEPEND, ALL, TIME_LIMIT, TIME_LIMIT_90, "        \
	"TIME_LIMIT_80, TIME_LIMIT_50 and ARRAY_TASKS"
/* "BEGIN,END", in any letter case; also "ALL" and "NONE". False if a word is not known. */
bool mail_events_parse(const char *text, uint32_t *events);
char *mail_events_format(uint32_t events);

/* Of two wait statuses, the one that a shell would report as the higher number. */
int wait_status_worst(int a, int b);
