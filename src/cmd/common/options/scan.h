/* Words into settings, by the rules of getopt_long: abbreviations, clusters of letters, and
 * optional values that must touch their option. Unlike getopt it keeps no state, and it recognises
 * the usual slips. */
#pragma once

#include "cmd/common/options/refusal.h"
#include "cmd/common/options/setting.h"

typedef struct {
	arena *pool;
	request_command command;
	setting model; /* gives each setting its origin, part, place and line */
	GPtrArray *settings;
	refusal *why;
} option_scanner;

/* Moves *words, which ends in NULL, to the first operand. The values point into the words. */
bool scan_options(const option_scanner *scanner, char *const **words);
