/* Asking whoever keeps the ledger: a cluster's controller or, beside stock Slurm, a collector. */
#pragma once

#include "cmd/common/listing/flags.h"
#include "wire/message.h"

typedef struct {
	const char *dir, *collector;
} keeper_choice;

/* The rows of a flag table that fill a keeper_choice at `offset`. */
#define KEEPER_FLAGS(offset)                                                                       \
	{ "dir",                                                                                   \
	  0,                                                                                       \
	  "DIR",                                                                                   \
	  flag_set_text,                                                                           \
	  (offset) + offsetof(keeper_choice, dir),                                                 \
	  "the cluster's folder, instead of $SLIPWAY_DIR" },                                       \
	{                                                                                          \
		"collector", 0, "DIR", flag_set_text,                                              \
			(offset) + offsetof(keeper_choice, collector),                             \
			"beside stock Slurm: the collector's folder", "SLIPWAY_COLLECTOR"          \
	}

/* -S and -E, into an int64_t. */
flag_setter ask_set_start;
flag_setter ask_set_end;

EnergyJobChoice *ask_job_choice(const Target *target, arena *pool);

/* Reports a failure, and then returns NULL. */
Message *ask_ledger(const keeper_choice *keeper, Message *request, Message__BodyCase expected,
		    arena *pool);
