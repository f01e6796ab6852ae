/* The pages that have been closed and not yet committed, oldest first. */
#pragma once

#include "wire/message.h"

/* Beyond these, the oldest are dropped. */
#define OUTBOX_MAX_PAGES 50000
#define OUTBOX_MAX_BYTES (128 * MIB)

typedef struct {
	uint64_t place; /* rises from each page to the next, from 1 */
	char *ledger;
	uint64_t sequence;
	GBytes *frame; /* NULL in a shared folder */
} outbox_page;

typedef struct {
	char *folder;
	bool shared;  /* with other meters and a collector, which takes the pages from there */
	GQueue pages; /* outbox_page */
	size_t bytes;
	uint64_t last_place;
} meter_outbox;

/* Takes in what is in the folder: of a shared one, only the pages of `ledger`. */
meter_outbox *outbox_open(const char *folder, bool shared, const char *ledger);
void outbox_free(meter_outbox *outbox);
/* A page that cannot be written is still kept in memory. One that is there already stays once. */
bool outbox_add(meter_outbox *outbox, const EnergyPage *page, GError **error);
void outbox_commit(meter_outbox *outbox, const EnergyCommitted *committed);
