/* What comes from the submitter's variables and folder. Settings come from the input variables that
 * the table names, and for srun those that describe its job. */
#pragma once

#include "spec/table.h"

typedef struct {
	const request_context *context;
	arena *pool;
	request_command command;
	unsigned part;
	int het_group; /* whose NAME_HET_GROUP_N to prefer; -1 for none */
} input_scope;

/* Appends the input variables' settings, but for the options that `overriding` sets. */
void inputs_read(const input_scope *scope, const GPtrArray *overriding, GPtrArray *settings);
/* Appends the shape of the job, or the step, in which srun runs. */
void inputs_read_job(const input_scope *scope, GPtrArray *settings);

/* The names that `command` reads for a row, strongest first. */
char **inputs_of(const option_row *row, request_command command);

/* NULL if it is unset or empty. */
const char *inputs_get(const request_context *context, const char *name);
/* The same, as it holds for one component of a heterogeneous job; -1 is any other job. */
const char *inputs_get_for_group(const request_context *context, const char *name, int het_group);
/* The id of the job in which this command runs, or NULL. */
const char *inputs_job_id(const request_context *context);
bool inputs_in_step(const request_context *context);
/* As a switch is read from a variable: empty, "yes" or a number other than 0. */
bool inputs_is_on(const char *value);

/* Paths in options. The results live in the arena. */
/* Taken from the current folder, whose name is the physical one, as in Slurm: $PWD only passes on
 * with the environment. Fails if that folder is gone. */
char *paths_absolute(const request_context *context, arena *pool, const char *path, GError **error);

/* Expands a leading "~/", as a shell does not after "--output=". In a file name pattern, the home
 * folder's own "%" are escaped. */
const char *paths_expand_home(const request_context *context, arena *pool, const char *path,
			      bool is_pattern);
