/* The batches that have been closed and not yet committed, oldest first. */
#pragma once

#include "wire/message.h"

/* Beyond these, the oldest are dropped. */
#define OUTBOX_MAX_BATCHES 50000
#define OUTBOX_MAX_BYTES (128 * MIB)

typedef struct {
	uint64_t place; /* rises from each batch to the next, from 1 */
	char *ledger;
	uint64_t sequence;
	GBytes *frame; /* NULL in a shared folder */
} outbox_batch;

typedef struct {
	char *folder;
	bool shared;    /* with other meters and a collector, which takes the batches from there */
	GQueue batches; /* outbox_batch */
	size_t bytes;
	uint64_t last_place;
} meter_outbox;

/* Takes in what is in the folder: of a shared one, only the batches of `ledger`. */
meter_outbox *outbox_open(const char *folder, bool shared, const char *ledger);
void outbox_free(meter_outbox *outbox);
/* A batch that cannot be written is still kept in memory. One that is there already stays once. */
bool outbox_add(meter_outbox *outbox, const EnergyBatch *batch, GError **error);
void outbox_commit(meter_outbox *outbox, const EnergyCommitted *committed);
