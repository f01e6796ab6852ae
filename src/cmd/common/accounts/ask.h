/* Asking the scheduler, and printing the ruled tables of sacctmgr and sshare. */
#pragma once

#include "cmd/common/listing/listing.h"
#include "cmd/common/output.h"

/* Reports a failure, and then gives NULL. */
SchedulerReport *ask_scheduler(client *link, SchedulerQuery *query, arena *pool);
SchedulerReport *ask_about(client *link, SchedulerQuery__Topic topic, arena *pool);

typedef struct {
	const char *format;
	bool no_header, parsable, parsable2, json;
} table_options;

#define TABLE_FLAGS(at)                                                                            \
	{ "noheader",       'n', NULL, flag_set_true, (at) + offsetof(table_options, no_header),   \
	  "print no header" },                                                                     \
		{ "parsable",                                                                      \
		  'p',                                                                             \
		  NULL,                                                                            \
		  flag_set_true,                                                                   \
		  (at) + offsetof(table_options, parsable),                                        \
		  "end each value with '|'" },                                                     \
		{ "parsable2",                                                                     \
		  'P',                                                                             \
		  NULL,                                                                            \
		  flag_set_true,                                                                   \
		  (at) + offsetof(table_options, parsable2),                                       \
		  "put '|' between values" },                                                      \
	{                                                                                          \
		"json", 0, NULL, flag_set_true, (at) + offsetof(table_options, json), "print JSON" \
	}

/* `items` become the rows' `item`. Reports a bad format, and returns false. */
bool table_print(const json_form *form, const table_options *options, const char *default_format,
		 const GPtrArray *items, arena *pool);

/* A real number; in JSON an infinite one is null. */
cell cell_real(const row *at, double value, int decimals);
json_maker as_real;
