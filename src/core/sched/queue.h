/* The jobs that may start, kept so that reading the first few costs nothing for the rest.
 *
 * Jobs that ask for exactly the same stand in one job class, oldest first: if its first cannot
 * start, none can. Classes whose priorities move together, because they have one partition and one
 * association and QOS, form a priority group, whose order therefore never has to be worked out
 * again. A queue iterator merges the groups.
 *
 * A job with several partitions has a queue entry in a class for each. Classes are filed in their
 * groups only between iterations, so jobs may enter and leave while one is read. */
#pragma once

#include "core/internal.h"
#include "core/job/array.h"

typedef struct job_class job_class;

typedef struct queue_entry {
	job *leader;
	job_class *job_class;
	GSequenceIter *place;
	int64_t since_us;   /* from when its age counts; 0 if age has no weight */
	uint32_t seniority; /* its id, or its array's */
	struct queue_entry *next;
} queue_entry;

typedef enum {
	GROUP_AGING,
	GROUP_AGED,  /* waiting adds no more to their priority */
	GROUP_FIXED, /* --priority */
} group_kind;

typedef struct {
	const struct assoc_qos *assoc_qos;
	const partition *partition;
	group_kind kind;
	GSequence *classes;
	uint64_t sweep; /* the last that came here */
	int swept;      /* how many of the classes that one has passed */
} priority_group;

struct job_class {
	uint64_t hash;
	const job *model; /* any of its jobs */
	uint32_t option;  /* of their node filter */
	const partition *partition;
	GSequence *queue_entries;
	const queue_entry *first; /* NULL if it has none */

	bool is_stale; /* it is to be filed anew */
	priority_group *priority_group;
	GSequenceIter *place;
	double base, group_order;
	uint32_t seniority;

	bitset usable_nodes;
	job_reason unsatisfiable;
	uint64_t usable_version, unsatisfiable_version; /* when those two were found */
	job_reason refusal; /* by a limit, of what its first job would really have got */
};

typedef struct {
	GHashTable *classes, *groups; /* sets */
	GPtrArray *stale_classes;
	uint64_t entries; /* there have ever been */
	uint32_t length;
	bool ranks_are_stale;
} job_queue;

void queue_init(job_queue *queue);
void queue_clear(job_queue *queue);
/* After weights, or what the factors are measured against, have changed. */
void queue_rerank(core *self);
/* Files the classes that have changed. Not while an iterator is open. */
void queue_refresh(core *self, job_queue *queue);
/* Gives a job an entry for each of its partitions, and returns the first. The job is not changed.
 */
queue_entry *queue_add(core *self, job_queue *queue, job *leader);
void queue_mark_stale(job_queue *queue, job_class *jobs);

typedef struct {
	uint32_t tier;
	uint32_t seniority;
	double priority;
} rank;

/* Negative if `a` goes first. */
static inline int rank_compare(const rank *a, const rank *b)
{
	if (a->tier != b->tier)
		return a->tier > b->tier ? -1 : 1;
	if (a->priority != b->priority)
		return a->priority > b->priority ? -1 : 1;
	return COMPARE(a->seniority, b->seniority);
}

static inline uint32_t job_seniority(const job *leader)
{
	return leader->array ? leader->array->id : leader->id;
}
