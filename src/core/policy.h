/* What the scheduler keeps in the core's records, and what the rest of the core tells it. */
#pragma once

#include "base/error.h"
#include "core/states.h"

struct core;
struct job;

typedef enum {
	FACTOR_AGE,
	FACTOR_FAIR_SHARE,
	FACTOR_SIZE,
	FACTOR_PARTITION,
	FACTOR_QOS,
	FACTOR_COUNT
} priority_factor;

typedef enum {
	BACKFILL_SHORTEST, /* the job with the shortest time limit is tried first */
	BACKFILL_PRIORITY,
	BACKFILL_NONE,
} backfill_order;

/* All zeroes is a cluster that nobody has configured. */
typedef struct {
	uint32_t weights[FACTOR_COUNT];
	int64_t half_life_s; /* of usage; 0 is no decay */
	int64_t max_age_s;
	bool favor_small;
	backfill_order backfill;
	bool enforce_associations, enforce_qos;
} policy_settings;

typedef struct {
	uint32_t tier, job_factor;
} partition_policy;

typedef struct {
	const char *account, *qos; /* as asked, or NULL; they need last only until policy_bind */
} policy_request;

/* A job's next attempt, and a task that leaves its array, take over `charge` and nothing else. */
typedef struct {
	struct {
		struct association *association;
		struct quality *qos;
	} charge;

	struct ticket *ticket;   /* while a leader is in the queue */
	struct holder *holder;   /* while it has nodes */
	uint32_t counted;        /* how many jobs it counts as, among those submitted */
	int64_t charged_from_us; /* while its use is adding up; else 0 */
} job_policy;

typedef struct policy policy;

policy *policy_new(struct core *owner);
/* Before the jobs are freed. */
void policy_free(policy *self);

/* Finds a job's account and QOS. With a NULL `error` the job was accepted before, and is not
 * refused. A job that is in the core must then be reviewed, and its leader queued anew. */
bool policy_bind(struct core *self, struct job *target, const policy_request *asked,
		 GError **error);
/* Refuses a new job that a limit would never let start, or that is one too many. */
bool policy_admit(struct core *self, const struct job *leader, GError **error);
/* Brings the counts of limits, usage and running jobs up to date with a job that is in the core.
 * It is cheap when nothing has changed. */
void policy_review(struct core *self, struct job *target);

/* The queue holds the leaders that may start. A job whose request changes leaves it, and enters
 * again. Leaving is harmless for one that is not in it. */
void queue_enter(struct core *self, struct job *leader);
void queue_leave(struct core *self, struct job *leader);
bool queue_has(const struct job *leader);
/* Nodes, partitions or settings have changed, so a job that could not start at all now might. */
void queue_reconsider(struct core *self);

/* Why a job waits. For a queued one this is worked out when asked, so it costs no pass. */
job_reason policy_reason(const struct core *self, const struct job *target);
/* Higher goes first; 0 while held. */
uint32_t policy_priority(const struct core *self, const struct job *target);
