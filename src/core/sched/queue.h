/* The jobs that may start, kept so that reading the first few costs nothing for the rest.
 *
 * Jobs that ask for exactly the same stand in one lane, oldest first: if its first cannot start,
 * none can. Lanes whose priorities move together, because they have one partition and one charge,
 * form a line, whose order therefore never has to be worked out again. An agenda merges the lines.
 *
 * A job with several partitions has a ticket in a lane for each. Lanes are filed in their lines
 * only between agendas, so jobs may enter and leave while one is read. */
#pragma once

#include "core/internal.h"
#include "core/job/array.h"

typedef struct lane lane;

typedef struct ticket {
	job *leader;
	lane *lane;
	GSequenceIter *place;
	int64_t since_us;   /* from when its age counts; 0 if age has no weight */
	uint32_t seniority; /* its id, or its array's */
	struct ticket *next;
} ticket;

typedef enum {
	LINE_AGING,
	LINE_AGED,  /* waiting adds no more to their priority */
	LINE_FIXED, /* --priority */
} line_kind;

typedef struct {
	const struct charge *charge;
	const partition *partition;
	line_kind kind;
	GSequence *lanes;
} line;

struct lane {
	uint64_t hash;
	const job *model; /* any of its jobs */
	uint32_t option;  /* of their site */
	const partition *partition;
	GSequence *tickets;

	bool is_loose; /* it is to be filed anew */
	line *line;
	GSequenceIter *place;
	double base, standing;
	uint32_t seniority;

	bitset reach;
	job_reason misfit;
	uint64_t reach_terrain, misfit_terrain; /* when those two were found */
	job_reason refusal; /* by a limit, of what its first job would really have got */

	GSequenceIter *unplayed; /* in the forecast with this serial number */
	uint64_t play_serial;
};

typedef struct {
	GHashTable *lanes, *lines; /* sets */
	GPtrArray *loose;
	uint64_t entries; /* there have ever been */
	uint32_t length;
	bool ranks_are_stale;
} job_queue;

void queue_init(job_queue *queue);
void queue_clear(job_queue *queue);
/* After weights, or what the factors are measured against, have changed. */
void queue_rerank(core *self);
/* Files the lanes that have changed. Not while an agenda is open. */
void queue_tidy(core *self);
void queue_loosen(job_queue *queue, lane *jobs);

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
	return (a->seniority > b->seniority) - (a->seniority < b->seniority);
}

static inline const ticket *lane_first(const lane *jobs)
{
	GSequenceIter *first = g_sequence_get_begin_iter(jobs->tickets);
	return g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
}

static inline uint32_t job_seniority(const job *leader)
{
	return leader->array ? leader->array->id : leader->id;
}
