/* What the collector's files share. No job waits for it, so it uses its store on the loop. */
#pragma once

#include "base/loop.h"
#include "config/config.h"
#include "energy/ledger/ledger.h"
#include "export/exporter.h"

typedef struct {
	uv_loop_t *loop;
	const char *dir;
	GPtrArray *spools;
	config *config;
	store *store;
	exporter *exporter;
	loop_timer *timer;
	char *cluster;        /* whose batches it takes; NULL until the first has told */
	GHashTable *problems; /* from a node to the GStrv of its last batch */
	GHashTable *errors;   /* from a spool to what went wrong there last time */
} collector;

/* spools.c: the name that an earlier run has learnt, unless the config gives one. */
bool spools_recall_cluster(collector *self, const char *configured, GError **error);
/* Stores some of the batches that wait, and deletes their files. Returns whether there may be
 * more. */
bool spools_collect(collector *self);

/* answers.c: takes over a caller's socket. `context` is the collector. */
void answers_accept(void *context, int socket);
