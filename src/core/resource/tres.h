/* Trackable resources (TRES): the table of all that is counted, and vectors of counts over it.
 *
 * The table belongs to the process. It has fixed rows, and gains one for each type of GPU and each
 * licence that the cluster has had. The core only looks up what a request names, so no user can
 * make it grow there. */
#pragma once

#include "base/base.h"

typedef uint32_t tres_id;

/* These numbers are stored and sent, in limits and their reasons. Those of later rows are not.
 * Three are no TRES in Slurm, and have no name, but are limited in the same way. */
enum {
	TRES_JOBS = 0,      /* that run */
	TRES_SUBMITTED = 1, /* jobs that run or wait */
	TRES_CPU = 2,
	TRES_MEMORY = 3, /* MB */
	TRES_NODE = 4,
	TRES_GPU = 5,  /* of any type */
	TRES_WALL = 6, /* a job's time limit, in seconds */
	TRES_FIXED
};

#define GPU_TYPE_PREFIX "gres/gpu:"
#define LICENSE_PREFIX "license/"

/* The row of a prefix and a name. It is added if it is new. */
tres_id tres_intern(const char *prefix, const char *name);
/* TRES_UNKNOWN, of which every vector has 0, if there is none. */
#define TRES_UNKNOWN UINT32_MAX
tres_id tres_find(const char *prefix, const char *name);
/* "gres/gpu", or NULL. */
const char *tres_name(tres_id id);
/* For messages: "GPU(s)". */
const char *tres_unit(tres_id id);

/* A count for each row. It grows as needed; all zeroes is the empty vector. */
typedef struct {
	int64_t *of;
	uint32_t length;
} tres_vector;

/* A vector of one fixed row, which lives to the end of the block. */
#define TRES_ONLY(id, count) (&(const tres_vector){ (int64_t[]){ [id] = (count) }, (id) + 1 })

static inline int64_t tres_get(const tres_vector *self, tres_id id)
{
	return id < self->length ? self->of[id] : 0;
}

void tres_add(tres_vector *self, tres_id id, int64_t count);
/* `sign` is 1 or -1. In these two, `other` may be NULL. */
void tres_add_all(tres_vector *self, const tres_vector *other, int sign);
bool tres_covers(const tres_vector *self, const tres_vector *other);
void tres_clear(tres_vector *self);
/* For one from g_new0. */
void tres_free(void *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tres_vector, tres_clear)
