/* The export to PostgreSQL: it carries the store's outbox to the database, exactly once and in
 * order, and tries again through any outage. Only a thread of its own waits for the database.
 *
 * An exporter lives as long as the process, since that thread may be waiting when the loop ends. */
#pragma once

#include <uv.h>

#include "store/store.h"

typedef struct exporter exporter;

typedef struct {
	/* Runs `work` when and where the store may be used, then `done` on the loop. */
	void (*submit)(void *context, void (*work)(void *data), void (*done)(void *data),
		       void *data);
	void *context;
} exporter_owner;

exporter *exporter_new(uv_loop_t *loop, store *source, const exporter_owner *owner);
/* Call it before the first commit, and whenever these may have changed. With no `database` nothing
 * more goes into the outbox, and what is there stays. */
void exporter_configure(exporter *self, const char *cluster, const char *database);
/* Something has been committed. */
void exporter_poke(exporter *self);
/* Runs the loop for a few seconds at most, to send what is left; then starts nothing more. */
void exporter_finish(exporter *self);

/* The two halves of an answer: the first where the store may be used, the second on the loop. The
 * state points into the exporter. */
bool exporter_read_backlog(store *source, ExportState *state, GError **error);
void exporter_describe(const exporter *self, ExportState *state);
