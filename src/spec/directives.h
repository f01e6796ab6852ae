/* The #SBATCH lines of a script: those that start in column one, before its first command. */
#pragma once

#include "spec/script.h"
#include "spec/table.h"

/* The caller provides the arrays. */
typedef struct {
	GPtrArray *settings;
	GPtrArray *warnings; /* strings in the arena */
	unsigned part_count; /* one more than there are "#SBATCH hetjob" lines */
	const char *foreign; /* the place of the first #PBS or #BSUB line, or NULL */
} script_directives;

bool directives_read(arena *pool, const batch_script *script, script_directives *found,
		     refusal *why);
