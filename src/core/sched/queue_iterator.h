/* The lanes of the queue in the order of their first jobs, read no further than is needed. */
#pragma once

#include "core/sched/queue.h"

typedef struct {
	lane *lane;
	job *leader; /* the lane's first */
	rank rank;
	bool leads_line; /* the next lane of its line follows it */
	uint32_t line_depth;
	/* For the order of backfill. */
	double favor; /* what nice and the like have given it */
	double urgency;
} candidate;

/* A binary heap of candidates. */
typedef struct {
	GArray *items;
	bool (*goes_before)(const candidate *a, const candidate *b);
} candidate_heap;

void heap_push(candidate_heap *heap, const candidate *added);
bool heap_pop(candidate_heap *heap, candidate *first);
bool candidate_ranks_before(const candidate *a, const candidate *b);

/* The first ticket of a lane that is still to start, or NULL. */
typedef const ticket *lane_reader(void *context, lane *jobs);

typedef struct {
	core *core;
	lane_reader *first_of;
	void *context;
	candidate_heap heap;
	candidate last; /* its line is yet to move on */
	uint32_t depth, examined;
	bool was_cut_short;
} agenda;

/* After `depth` lanes, each line gives only its first few. */
void agenda_open(agenda *self, core *state, uint32_t depth, lane_reader *first_of, void *context);
void agenda_close(agenda *self);
bool agenda_next(agenda *self, candidate *next);
/* The rest of the last candidate's line is of no interest. */
void agenda_drop_line(agenda *self);
/* Makes a candidate its lane's present first job. False if there is none. */
bool agenda_renew(agenda *self, candidate *each);
