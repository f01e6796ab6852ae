/* Asking whoever keeps the ledger: a cluster's controller or, beside stock Slurm, a collector. */
#pragma once

#include "cmd/common/listing/flags.h"
#include "wire/message.h"

typedef struct {
	const char *dir, *collector;
} ledger_location;

/* The rows of a flag table that fill a ledger_location at `offset`. */
#define LEDGER_FLAGS(offset)                                                                       \
	{ "dir",                                                                                   \
	  0,                                                                                       \
	  "DIR",                                                                                   \
	  flag_set_text,                                                                           \
	  (offset) + offsetof(ledger_location, dir),                                               \
	  "the cluster's folder, instead of $SLIPWAY_DIR" },                                       \
	{                                                                                          \
		"collector", 0, "DIR", flag_set_text,                                              \
			(offset) + offsetof(ledger_location, collector),                           \
			"beside stock Slurm: the collector's folder", "SLIPWAY_COLLECTOR"          \
	}

/* -S and -E, into an int64_t. */
flag_setter ask_set_start;
flag_setter ask_set_end;

EnergyJobChoice *ask_job_choice(const Target *target, arena *pool);

/* Reports a failure, and then returns NULL. */
Message *ask_ledger(const ledger_location *ledger, Message *request, Message__BodyCase expected,
		    arena *pool);

/* For a cluster that is about to go for good, and its outbox with it. */

/* With AccountingDatabase: cancels the running jobs, and waits until the database has what happened
 * so far, or says why it has not. It stops waiting when `interrupt` can be read. Returns a link
 * that holds new jobs back, or -1. */
int export_wait(const char *dir, int interrupt);
