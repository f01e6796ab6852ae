/* Words into settings, with a hint for each of the usual mistakes. */
#pragma once

#include "spec/table.h"

typedef struct {
	arena *pool;
	request_command command;
	setting model; /* gives each setting its origin, part, place and line */
	GPtrArray *settings;
	refusal *why;
} setting_reader;

/* Moves *words, which ends in NULL, to the first operand. The values point into the words. */
bool scan_options(const setting_reader *reader, char *const **words);

/* The words live in the arena, and end in NULL. */
typedef struct {
	char **words;
	size_t count;
} operand_list;

/* A command line, in the parts that ":" sets apart. Options end at the script or the command. */
typedef struct {
	GPtrArray *settings;
	/* An operand_list for each part. A part with none of its own has those of the next, so that
	 * sbatch and salloc, whose operands run to the end of the line, have the same in all. */
	GArray *operands;
} command_line;

void command_line_clear(command_line *line);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(command_line, command_line_clear)

bool command_line_read(arena *pool, request_command command, int argc, char **argv,
		       command_line *line, refusal *why);
