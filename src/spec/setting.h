/* An option as one of the sources gave it. The sources only collect settings; request.c puts them
 * in order and applies them. Settings live in the request's arena, and lists do not own them. */
#pragma once

#include "spec/table.h"

/* From the weakest to the strongest. */
typedef enum {
	FROM_JOB, /* a variable that describes the job in which srun runs */
	FROM_SCRIPT,
	FROM_VARIABLE,
	FROM_COMMAND_LINE,
} setting_origin;

typedef struct {
	const option_row *option;
	const char *value; /* NULL if it has none */
	setting_origin origin;
	unsigned part;     /* how many ":" or "#SBATCH hetjob" came before it */
	const char *place; /* "job.sh:3" or a variable; NULL for the command line */
	const char *line;  /* the directive that held it, or NULL */
} setting;

/* The last setting of the option with this name, or NULL. */
const setting *setting_find(const GPtrArray *settings, const char *name);
/* As in --hint=help. */
bool setting_asks_for_help(const setting *given);
