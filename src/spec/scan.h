/* Words into settings, with a hint for each of the usual mistakes. */
#pragma once

#include "spec/refusal.h"
#include "spec/setting.h"

typedef struct {
	arena *pool;
	request_command command;
	setting model; /* gives each setting its origin, part, place and line */
	GPtrArray *settings;
	refusal *why;
} setting_reader;

/* Moves *words, which ends in NULL, to the first operand. The values point into the words. */
bool scan_options(const setting_reader *reader, char *const **words);
