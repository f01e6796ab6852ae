/* The controller's part in the energy ledger and in the export to PostgreSQL. */
#pragma once

#include "controller/peer.h"

/* export.c. It starts before the first commit, and stops after the last. */
void export_start(controller *self);
void export_follow_config(controller *self);
void export_committed(controller *self);
void export_stop(controller *self);
request_handler export_query;

/* meters.c: what agents say of their meters. */
void meters_start(controller *self);
request_handler meters_take_batch, meters_take_state, meters_take_flushed;
void meters_describe_node(const controller *self, const node *source, NodeRecord *record);
/* Has the meters close their pages, and calls back when those are committed, or are too late.
 * Without `idle_too`, nodes that have no job may be left alone. */
void meters_flush(controller *self, bool idle_too, void (*flushed)(void *context), void *context);
/* NULL unless the node is up and has told. */
const EnergyState *meters_state(const controller *self, const node *source);
void meters_agent_left(peer *who);

/* energy_report.c */
request_handler energy_query_report;

struct accounting {
	struct exporter *exporter;
	bool stopped;
	GHashTable *meters; /* from an agent's peer to what it has told */
	GHashTable *askers; /* a set of the peers whose reports are under way */

	uint64_t flush_id;
	GHashTable *unflushed; /* a set of the peers that this flush still waits for */
	GArray *flushing;      /* who waits for it; NULL if none is under way */
	GArray *waiting;       /* for the next */
	bool idle_too;         /* as one of those wishes */
	loop_timer *flush_timer;
	int64_t next_flush_us;
};
