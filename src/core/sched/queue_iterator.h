/* The classes of the queue in the order of their first jobs, read no further than is needed. */
#pragma once

#include "core/sched/queue.h"

typedef struct {
	job_class *job_class;
	job *leader; /* the class's first */
	rank rank;
	bool leads_group; /* the next class of its group follows it */
	uint32_t group_depth;
	/* For backfill. */
	job_reason refusal; /* by a limit, of what it would really have got */
	double favor;       /* what nice and the like have given it */
	double urgency;
} ranked_class;

/* A binary heap of those. */
typedef struct {
	GArray *items;
	bool (*goes_before)(const ranked_class *a, const ranked_class *b);
} class_heap;

void heap_push(class_heap *heap, const ranked_class *added);
bool heap_pop(class_heap *heap, ranked_class *first);
bool class_ranks_before(const ranked_class *a, const ranked_class *b);

/* The first queue entry of a class that is still to start, or NULL. */
typedef const queue_entry *class_reader(void *context, job_class *jobs);

typedef struct {
	core *core;
	class_reader *first_of;
	void *context;
	class_heap heap;
	ranked_class last; /* its group is yet to move on */
	uint32_t depth, examined;
	uint64_t sweep; /* the number of the sweep that it goes on with, or 0 */
	uint32_t swept; /* classes that it has read for that */
	bool was_cut_short;
} queue_iterator;

/* After `depth` classes, each group gives only its first few. With a `sweep` that is not 0, up to
 * `depth` more follow: those that no earlier iterator of that sweep has reached. */
void queue_iterator_open(queue_iterator *self, core *state, uint32_t depth, uint64_t sweep,
			 class_reader *first_of, void *context);
/* Reads the classes of another queue too. */
void queue_iterator_merge(queue_iterator *self, const job_queue *other);
void queue_iterator_close(queue_iterator *self);
bool queue_iterator_next(queue_iterator *self, ranked_class *next);
/* The rest of the last class's group is of no interest. */
void queue_iterator_skip_group(queue_iterator *self);
/* Moves on to the class's present first job. False if there is none. */
bool queue_iterator_refresh(queue_iterator *self, ranked_class *each);
