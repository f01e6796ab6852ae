/* What the scheduler keeps in the core's records, and what the rest of the core tells it. */
#pragma once

#include "base/error.h"
#include "core/states.h"

struct core;
struct job;

/* A partition's part in priority, and whom it lets in. The lists have commas between their names,
 * are interned, and are NULL if they were not given. */
typedef struct {
	uint32_t tier, job_factor;
	const char *allow_accounts, *deny_accounts, *allow_qos, *deny_qos;
} partition_policy;

/* All zeroes in a new job. */
typedef struct {
	struct queue_entry *queue_entry; /* while a leader is in the queue */
	struct running_job *running;     /* while it has nodes */
	struct assoc_qos *counted_in;
	uint32_t counted; /* as so many submitted jobs */
	bool noticed;
} job_policy;

typedef struct policy policy;

policy *policy_new(struct core *owner);
/* Before the jobs are freed. */
void policy_free(policy *self);

/* Refuses a new job that is one too many for its user, account or QOS. */
bool policy_admit(struct core *self, const struct job *leader, GError **error);
/* A job of the core is new or has changed. Limits and usage catch up with it when they are next
 * needed, and at the latest in policy_catch_up, which must come before any job is freed. */
void policy_notice(struct core *self, struct job *target);
void policy_catch_up(struct core *self);

/* The queue holds the leaders that may start. A job whose request changes leaves it, and enters
 * again. Both are harmless to repeat. */
void queue_enter(struct core *self, struct job *leader);
void queue_leave(struct core *self, struct job *leader);
/* Nodes or partitions have changed. */
void policy_follow_tables(struct core *self);

/* Why a job waits. For a queued one this is worked out when asked, so it costs no pass; for any
 * other it is the job's own `reason`. */
job_reason policy_reason(struct core *self, const struct job *target);
/* Higher goes first; 0 while held. */
uint32_t policy_priority(struct core *self, const struct job *target);
