/* The records that the core keeps. Drivers read them, and change them only through core.h and
 * restore.h. A job or a step that has ended stays readable until core_settle. */
#pragma once

#include "base/task_set.h"
#include "core/job/usage.h"
#include "core/node/node.h"
#include "core/resource/gpus.h"
#include "core/sched/policy.h"
#include "wire/intern.h"

#define NO_USER UINT32_MAX

typedef struct job job;
typedef struct step step;
typedef struct job_array job_array;
typedef struct dependency dependency;

/* What a job has of one node. */
typedef struct {
	job *job;
	node *node;
	resources held;
	uint32_t tasks;
	uint32_t counted_cpus; /* of those it holds, the ones that are neither lent nor in an
				  earlier allocation */
	bool ready;            /* its prolog has run */
	bool released;
	bool lost; /* released because the node failed */
	bool lent; /* the job was suspended, so others may have its CPUs */

	GPtrArray *steps; /* step_alloc, of the steps that have not ended */
	resources busy;   /* held by those of them that do not overlap */
} job_alloc;

/* What a step has of one node. */
typedef struct {
	step *step;
	job_alloc *of;
	resources held;
	bool own_gpus; /* it asked for them, rather than seeing all of the job's */
	uint32_t tasks;
	bool done;
} step_alloc;

struct step {
	job *job;
	uint32_t id;
	uint32_t group;       /* the id of the first of the parts that were started with it */
	const StepSpec *spec; /* interned */
	char *request_id;     /* by which its srun finds it again; or NULL */
	job_state state;
	bitset ports;

	step_alloc *allocs;
	uint32_t node_count, unfinished;

	int64_t start_us, end_us, suspended_us;
	end_cause told;  /* why it was told to end */
	end_cause cause; /* why its tasks did end, as its nodes report */
	uint32_t cancelled_by;
	int wait_status;
	step_usage usage;
	bool changed;
};

/* What the cluster makes of a specification. It is worked out at a submission, an update and a
 * restart, and passed on to each attempt and each task of an array. */
typedef struct {
	const Shape *shape; /* interned; from shape_normalize, and with the default memory */
	struct node_filter *node_filter;
	struct assoc_qos *assoc_qos;
	int64_t time_limit_s;             /* its own, or else a partition's default */
	uint32_t least_nodes, least_cpus; /* what it would get on an empty cluster */
	bool requeue;
} job_resolution;

/* What an attempt was granted as it started, beside its allocations. */
typedef struct {
	const char *partition; /* its name, interned by GLib */
	int64_t time_limit_s;  /* backfill, a deadline or the end of a nest may have cut it */
} job_run;

/* Stored. On a job that has started, it counts if the job is requeued. */
typedef enum {
	HOLD_NONE = 0,
	HOLD_USER = 1,
	HOLD_REQUEUE = 2, /* a user's, with which the job was requeued */
	HOLD_ADMIN = 3,
} job_hold;

/* One attempt at a job. A heterogeneous job is a list of these that start together: its leader,
 * then the other components. Any other job is its own leader. */
struct job {
	uint32_t id, attempt;
	uint32_t failed_launches; /* of its earlier attempts, those that never started */
	uint32_t uid, gid;
	job_owner owner;
	job *leader, *next_component;
	uint32_t het_offset, het_size; /* both 0 unless it is heterogeneous */

	/* What was asked for: interned, so an update replaces it. Its array, dependency and begin
	 * time change as the job waits, and are taken out of it into the fields below. */
	const JobSpec *spec;
	job_resolution resolved;
	job_run run;
	const JobPrivate *files; /* interned: the hashes of a leader's script and environment */
	char *request_id;        /* in the record that a submission made */
	job_policy policy;
	uint32_t mail_sent;

	job_array *array; /* or NULL */
	task_set tasks;   /* of the array */
	bool is_task;     /* it is 12_3, rather than 12_[3] or 12_[3-9] */
	bool ends_array;  /* it was the last to retire */
	uint32_t twin; /* a record that differs only in that one of the two has met an aftercorr */
	GList array_link; /* in array->pending */

	job_state state, outcome;
	job_reason reason;
	char *explanation;
	int64_t submit_us, begin_us, start_us, end_us;
	int64_t suspended_since_us; /* 0 unless it is suspended */
	int64_t suspended_us;       /* in the suspensions that are over */
	end_cause cause;
	uint32_t cancelled_by;
	int wait_status, derived_wait_status;

	job_alloc *allocs;
	uint32_t node_count, unready, unreleased;
	GPtrArray *steps; /* those that have not ended */
	bool allocated;   /* its nodes have been told */
	bool in_controller_prolog, in_controller_epilog;
	bool warned, told_of_limit;

	/* These count in the leader only. */
	job_hold hold;
	dependency *dependency; /* until it is met */
	bool singleton;         /* each attempt waits for the jobs of its name, until it starts */
	int64_t unblocked_us;   /* since when neither of these holds it back; else 0 */
	char *singleton_name;   /* an interned GRefString, so that equal names are one pointer */
	uint32_t name_rank;     /* among the jobs of its name */
	bool review_due;
	bool ready;          /* work may start */
	bool may_have_begun; /* its client may have heard, before a restart, that it was ready */
	bool requeue_next;
	int64_t retry_us; /* after a failed launch: the next attempt waits until then */
	/* From when a node's failure ends an attempt until the next one begins: a result of the
	 * lost script counts if it was written by then. Otherwise 0. */
	int64_t late_until_us;
	uint32_t next_step;
	int64_t client_deadline_us; /* after a restart, for its client to come back; else 0 */

	int64_t ready_deadline_us;
	core_timer timer;
	bool retired;    /* every component has ended: the core is about to forget it */
	bool superseded; /* by a later attempt */
	bool is_void;    /* it never began, since the attempt before it turned out to have ended */
	bool changed;
	uint32_t patches_left; /* see job/patch.h */
	uint64_t revision;     /* of the core, when it last changed */
};

#define FOR_COMPONENTS(each, member)                                                               \
	for (job * (each) = (member)->leader; (each); (each) = (each)->next_component)

static inline bool job_has_started(const job *self)
{
	return self->node_count > 0;
}

static inline bool job_is_held(const job *self)
{
	return self->leader->hold && !job_has_started(self->leader);
}

/* What it has, or until it starts what it asks for. */
static inline int64_t job_time_limit_s(const job *self)
{
	return job_has_started(self) ? self->run.time_limit_s : self->resolved.time_limit_s;
}

/* The first of its array's tasks that it has. */
static inline uint32_t job_task(const job *self)
{
	return self->tasks.runs->first;
}

static inline bool job_mails_for_array(const job *self)
{
	return self->array && !(self->spec->mail_events & MAIL_ARRAY_TASKS);
}

/* For a job that is not in the core. */
void job_free_components(job *leader);
/* Where it runs, or until it starts the partitions in which it may, with commas. */
const char *job_partition(const job *self);
/* How many jobs a record stands for. */
uint32_t job_task_count(const job *self);
/* From when it could start if there were room; 0 while it is held or has a dependency. */
int64_t job_eligible_us(const job *self);
/* TIME_NEVER if there is no limit, while it is suspended, and while prologs run: a job starts over
 * when they are done. */
int64_t job_deadline_us(const job *self);
int64_t step_deadline_us(const step *self);
/* NULL unless it is running. */
step *job_find_step(const job *self, uint32_t id);
/* The running steps of a group, in all components and in the order of their parts. */
GPtrArray *job_find_group(const job *member, uint32_t group);
