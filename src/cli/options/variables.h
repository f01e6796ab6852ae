/* Settings from the environment: the input variables that the table names, and for srun those that
 * describe its job. */
#pragma once

#include "cli/options/setting.h"

typedef struct {
	arena *pool;
	request_command command;
	unsigned part;
	int het_group; /* whose NAME_HET_GROUP_N to prefer; -1 for none */
} variable_scope;

/* Appends the input variables' settings, but for the options that `overriding` sets. */
void variables_read(const variable_scope *scope, const GPtrArray *overriding, GPtrArray *settings);
/* Appends the shape of the job, or the step, in which srun runs. */
void variables_read_job(const variable_scope *scope, GPtrArray *settings);

/* The names that `command` reads for a row, strongest first. */
char **variables_of(const option_row *row, request_command command);

/* NULL if it is unset or empty. */
const char *variables_get(const char *name);
/* The id of the job in which this command runs, or NULL. */
const char *variables_job_id(void);
bool variables_in_step(void);
/* As a switch is read from a variable: empty, "yes" or a number other than 0. */
bool variables_is_on(const char *value);
