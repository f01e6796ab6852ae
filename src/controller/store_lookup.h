/* A request that has to ask the store before it can be answered. The store is asked off the loop,
 * once all that happened before is committed. */
#pragma once

#include "controller/peer.h"

typedef struct store_lookup store_lookup;

typedef struct {
	/* On the worker. It may touch only the look-up. */
	bool (*look)(store_lookup *self, store *source, GError **error);
	/* As a request_handler. It sets `again` if the core has moved on meanwhile. */
	bool (*answer)(store_lookup *self, GError **error);
} store_lookup_steps;

struct store_lookup {
	peer *from;
	const store_lookup_steps *steps;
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
store_lookup *store_lookup_start(peer *from, const Message *request,
				 const store_lookup_steps *steps);

/* For `look`. Takes over `rows`, which is NULL after a failure. Adds to `jobs` and `arrays`. */
bool store_lookup_read_rows(store_lookup *self, store *source, GArray *rows, GError **error);
bool store_lookup_read_history(store_lookup *self, store *source, GError **error);

/* Whether a dependency names jobs that neither the core nor the look-up knows. They become
 * `missing`. With a NULL look-up, this says whether one is needed. */
bool store_lookup_lacks(store_lookup *self, const core *state, const char *dependency_text);
