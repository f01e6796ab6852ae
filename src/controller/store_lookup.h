/* A request that has to ask the store before it can be answered. The store is asked off the loop,
 * once all that happened before is committed. */
#pragma once

#include "controller/internal.h"

typedef struct inquiry inquiry;

typedef struct {
	/* On the worker. It may touch only the inquiry. */
	bool (*look)(inquiry *self, store *source, GError **error);
	/* As a request_handler. It sets `again` if the core has moved on meanwhile. */
	bool (*answer)(inquiry *self, GError **error);
} inquiry_steps;

struct inquiry {
	peer *from;
	const inquiry_steps *steps;
	arena *pool;
	Message *request;
	int64_t since_us; /* for `look`: how far back */
	bool again;
	GError *error;

	GPtrArray *jobs;     /* JobRecords, emptied before each look */
	GHashTable *arrays;  /* ArrayRecords by id */
	GHashTable *history; /* past_jobs by id; NULL for one that the store lacks */
	GArray *missing;     /* ids that `history` has yet to get */
};

/* Copies the request. */
inquiry *inquiry_start(peer *from, const Message *request, const inquiry_steps *steps);

/* For `look`. Takes over `rows`, which is NULL after a failure. Adds to `jobs` and `arrays`. */
bool inquiry_read_rows(inquiry *self, store *source, GArray *rows, GError **error);
bool inquiry_read_history(inquiry *self, store *source, GError **error);

/* Whether a dependency names jobs that neither the core nor the inquiry knows. They become
 * `missing`. With a NULL inquiry, this says whether one is needed. */
bool inquiry_lacks(inquiry *self, const core *state, const char *dependency_text);
