/* What the core's files share with each other. */
#pragma once

#include "core/core.h"
#include "core/job/dependency.h"
#include "core/resource/cluster_state.h"

struct core {
	core_settings settings;
	int64_t now_us;

	GPtrArray *nodes;
	bitset vacant;
	GHashTable *nodes_by_name;
	cluster_state available, capacity; /* now, and when no job runs */
	bitset unusable;                   /* down or drained */
	GPtrArray *partitions;
	GHashTable *partitions_by_name; /* also the absent ones */
	partition *default_partition;
	uint64_t tables_version; /* rises with each change to nodes or partitions */
	bool tables_changed;     /* since tables_catch_up */
	GHashTable *node_filters;

	GHashTable *jobs; /* by id */
	GHashTable *active;
	policy *policy;
	GHashTable *arrays; /* by id */
	GTree *conditions, *jobs_by_name;
	bool has_singletons; /* or has had */
	GArray *reviews;     /* ids of pending leaders */
	GSequence *timers;
	bool must_schedule, paused;
	struct {
		core_timer timer; /* for its next pass */
		uint64_t number;
		bool is_under_way, is_wanted;
	} sweep; /* see schedule.c */

	GArray *effects;
	guint effects_taken;
	uint64_t revision;
	GQueue changed_jobs, changed_steps, changed_nodes, changed_arrays;
	GArray *patches, *late_results;
	GPtrArray *ended_jobs, *ended_steps, *ended_arrays, *ended_nodes;
};

/* core.c */
#define EMIT(self, ...) core_emit(self, &(effect){ __VA_ARGS__ })
void core_emit(core *self, const effect *what);
void core_timer_set(core *self, core_timer *timer, int64_t when_us);
void job_changed(core *self, job *target);
void step_changed(core *self, step *target);
void node_changed(core *self, node *target);

/* node/table.c */
/* Brings all that follows from the nodes and partitions up to date. */
void tables_catch_up(core *self);
/* With what is known in place of each part that is not declared. */
node_size node_size_merge(const node_size *declared, const node_size *known);
/* An absent one, if there is none of that name. */
partition *partition_obtain(core *self, const char *name);
void partition_free(partition *target);

/* node/node.c. A node is counted: its slot has one reference, and so has each job_alloc. */
node *node_new(const char *name);
node *node_ref(node *target);
void node_unref(node *target);
void node_resize(core *self, node *target, const node_size *size);
void node_take(core *self, job_alloc *alloc);
void node_give_back(core *self, job_alloc *alloc);
/* After an allocation has lent its CPUs, or has taken them back. */
void node_recount(core *self, node *target);
job_alloc *node_find_alloc(const node *target, work_key key);
/* Its work is lost: every job that holds a part of it fails, or goes on without it. */
void node_give_up(core *self, node *target, const char *why);

/* model.c */
/* `origin` is as in a submission. */
job *job_new(job *leader, const JobSpec *spec, const JobPrivate *origin);
/* What a next attempt, and a task that leaves its array, take over from `source`. */
job *job_copy(const job *source, job *leader);
void job_set_spec(job *target, const JobSpec *spec);
void job_free(job *target);
step *step_new(job *owner, uint32_t id, const StepSpec *spec, uint32_t node_count);
void step_free(step *target);

/* resolve.c */
/* Resolves a stored job, which keeps the defaults that it was given and is refused nothing. */
void job_resolve(core *self, job *target, const JobRecord *stored);
/* Resolves a new or a changed one, which also gets the defaults, and has to fit and be allowed. */
bool job_admit(core *self, job *target, bool by_admin, GError **error);
job_resolution job_resolution_copy(const job_resolution *source);
void job_resolution_clear(job_resolution *target);

/* submit.c */
/* The components of a checked request, with no ids and not in the core. */
job *job_draft(core *self, const submission *request, GError **error);

/* job.c */
typedef struct {
	job_state outcome;
	end_cause cause;
	job_reason reason;
	const char *explanation;
	int64_t end_us; /* 0 is now */
} job_ending;

void job_add(core *self, job *target);
void job_begin(core *self, job *leader);
/* Stores a changed time limit or start, and tells the nodes. */
void job_renew_deadline(core *self, job *target);
void job_run_epilog(core *self, job *target);
void job_review_ready(core *self, job *leader);
void job_end(core *self, job *target, const job_ending *ending);
void job_end_whole(core *self, job *member, const job_ending *ending);
/* Through no fault of its own: a batch job is requeued if it may be, or if its script has not
 * started. */
void job_fail(core *self, job *member, const job_ending *ending, bool hold);
/* Whether nothing of a job that has nodes can have run yet. */
bool job_has_not_begun(const job *leader);
/* For a job of which nothing has run: it goes back to its place in the queue, whatever its kind. */
void job_put_back(core *self, job *member, const char *explanation);
/* The script of a job that was given up has ended by itself. Returns whether that ends an attempt
 * which was waiting to run it again. */
bool job_take_late_ending(core *self, job *leader, uint32_t attempt, const job_ending *ending,
			  int wait_status);
/* Queues the attempt that follows one which has retired. */
void job_requeue(core *self, job *ended);
void job_release_alloc(core *self, job_alloc *alloc);
void job_review_released(core *self, job *target);

/* waiting.c */
/* Puts a pending leader in the queue or takes it out, as its hold, dependency, begin time and array
 * say. */
void job_review_queue(core *self, job *leader);
/* The same when the event at hand is over. That may also cancel it. */
void job_review_later(core *self, job *leader);
void job_run_reviews(core *self);

/* array.c. A record joins when it is enlisted, and leaves when it retires. */
void array_add(core *self, job_array *array);
void array_create(core *self, job *record, uint32_t throttle);
void array_changed(core *self, job_array *array);
/* After a pending record's reason has been worked out. */
void array_note_reason(core *self, job *record);
void array_join(job *record);
void array_leave(core *self, job *record);
/* Returns whether it is the array's first. */
bool array_task_began(core *self, job *task);
/* A task that had ended is to run again. */
void array_revive(core *self, job *task);
bool array_is_throttled(const job *record);
task_set array_ended_tasks(const job_array *array);
/* `tasks` are some of a pending record's, and not all. The new record has no dependency, and
 * is not queued. */
job *array_split(core *self, job *record, const task_set *tasks, bool as_task);
void array_move(core *self, job *from, job *to, const task_set *tasks);
/* For a queued job that has been placed: the job to give the allocations to and to begin, which is
 * itself or a task that is split from it. NULL if its array's throttle has taken it out of the
 * queue. */
job *job_take_task(core *self, job *queued);

/* dependency.c */
int dependency_compare(const void *a, const void *b);
/* Parses a dependency, and decides what can be decided now. */
dependency *dependency_prepare(const core *self, const char *text, GHashTable *history,
			       bool for_array, GError **error);
bool dependency_leads_to(const core *self, const dependency *prepared, const job *waiter);
/* Takes over `prepared`, which may be NULL. `waiter` is in the core. */
void dependency_attach(core *self, job *waiter, dependency *prepared, GHashTable *history);
void dependency_watch(core *self, job *waiter);
/* All of `source`, which may be NULL, or only that condition of it. */
void dependency_copy(core *self, job *to, const dependency *source, const condition *only);
void dependency_drop(core *self, job *waiter);
/* `target` has begun, or has retired for good. */
void dependency_job_moved(core *self, const job *target);
/* Drops a dependency that is met. */
verdict dependency_review(core *self, job *waiter);
int64_t dependency_due_us(const job *waiter);

/* job/singleton.c */
int singleton_compare(const void *a, const void *b);
/* Also after it has begun. */
void singleton_add(core *self, job *leader);
void singleton_remove(core *self, job *leader);
bool singleton_may_start(const core *self, const job *leader);

/* mail.c */
void mail_event_came(core *self, job *leader, mail_event event);
void mail_job_began(core *self, job *leader, bool begins_array);
void mail_job_ended(core *self, job *leader);

/* suspend.c: stops the count of suspended time. */
void job_end_suspension(core *self, job *target);

/* job/timers.c */
/* When a pending job can no longer keep its --deadline. */
int64_t job_too_late_us(const job *target);
bool job_awaits_begin(const job *target);
void job_review_timer(core *self, job *target);
void job_timer_fired(core *self, job *target);

/* step.c */
void step_occupy(step_alloc *alloc);
step *step_start_batch(core *self, job *leader);
/* Ends what still runs in an allocation whose node will report no more. */
void step_abandon(core *self, job_alloc *alloc, end_cause cause);

/* step_placement.c: a step with its allocations, not yet started. */
step *step_place(core *self, const step_request *request, GError **error);

/* schedule.c */
void schedule_run(core *self);
/* The next pass of a sweep. No review and no other pass is due. */
void schedule_sweep(core *self);
