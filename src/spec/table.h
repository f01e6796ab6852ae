/* The options of sbatch, salloc and srun. The table drives the command line, #SBATCH lines, the
 * input variables and --help, and a test holds docs/compatibility.md to it.
 *
 * Its sections are in the table_*.c files, where an option is one row, and a small function unless
 * it only sets a field. */
#pragma once

#include "base/scanner.h"
#include "spec/request.h"

#define ALL_COMMANDS (SBATCH | SALLOC | SRUN)

typedef struct draft draft;

typedef enum {
	CARRIES = 1 << 0,         /* on to the later components of a heterogeneous request */
	AT_ONCE = 1 << 1,         /* applied before the script is read, and so not a directive */
	IS_PATH = 1 << 2,         /* "~/" is expanded, and a directive may not hold "$NAME" */
	IS_PATTERN = 1 << 3,      /* a path in which "%" is special */
	EXPLAINS = 1 << 4,        /* the value "help" prints its row */
	SHARED_VARIABLE = 1 << 5, /* sbatch and salloc read its SLURM_ variable too */
	SET_BY_STEP = 1 << 6,     /* inside a step, its variable describes that step */
	OF_SCRIPT = 1 << 7,       /* sbatch takes it from the first component alone */
	IGNORED = 1 << 8,         /* harmless to accept with no effect */
} option_flag;

typedef struct {
	const char *name;
	char letter;
	const char *argument; /* as --help shows it: "" for none, "=TIME", "[=SECONDS]" */
	unsigned commands;    /* request_command bits */
	unsigned flags;       /* option_flag bits */
	/* The value is NULL if there is none. A row with no function is refused, unless it is
	 * IGNORED. */
	bool (*set)(draft *self, const char *value);
	/* The first that is set counts. A command reads those with its prefix, and "*_" is that
	 * prefix: SBATCH_, SALLOC_, or for srun SLURM_, which also reads SRUN_. */
	const char *variables;
	const char *help;  /* for a row with no function: why, or what to use instead */
	const char *alias; /* an old spelling */
	/* For the functions that serve many rows (draft.c). */
	struct {
		size_t owner, member, size, presence;
	} into;
	uint32_t most;
} option_row;

typedef struct {
	const char *title;
	const option_row *rows;
	size_t count;
} option_section;

#define OPTION_SECTION(title, rows)                                                                \
	{                                                                                          \
		title, rows, G_N_ELEMENTS(rows)                                                    \
	}

extern const option_section shape_options, gpu_options, job_options, batch_options,
	priority_options, task_options, command_options, ignored_options, refused_options;

/* Ends in NULL. */
extern const option_section *const option_sections[];

/* The rows of one command, in the table's order. The caller frees the array. */
GPtrArray *table_rows(request_command command);
/* By whole name or alias. NULL if the command has none. */
const option_row *table_find(request_command command, const char *name, size_t length);

static inline value_rule option_value_rule(const option_row *row)
{
	return !*row->argument         ? VALUE_NONE
	       : *row->argument == '=' ? VALUE_REQUIRED
				       : VALUE_OPTIONAL;
}

const char *request_command_name(request_command command);

/* From the weakest to the strongest. */
typedef enum {
	FROM_JOB, /* a variable that describes the job in which srun runs */
	FROM_SCRIPT,
	FROM_VARIABLE,
	FROM_COMMAND_LINE,
} setting_origin;

/* An option as one of the sources gave it. The sources only collect settings; request.c puts them
 * in order and applies them. Settings live in the request's arena, and lists do not own them. */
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
