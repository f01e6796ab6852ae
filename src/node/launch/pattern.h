/* File name patterns, as in --output=%x-%j.out. */
#pragma once

#include "wire/message.h"

typedef struct {
	const JobRecord *job;
	uint32_t step;    /* or STEP_BATCH */
	const char *node; /* NULL leaves %N as it is */
	uint32_t node_index;
	uint32_t rank;
} pattern_values;

/* A relative result is taken from `work_dir`. A pattern with a backslash only loses those. */
char *pattern_expand(const char *pattern, const pattern_values *values, const char *work_dir);

/* Whether it can name different files for different tasks or nodes. */
bool pattern_varies(const char *pattern);

/* Opens a file for a task's output, and makes any folders that it lacks, but never the job's
 * working folder. Writes go to the end even without `append`, so that several writers do not
 * overwrite each other. */
int pattern_open_output(const char *path, const char *work_dir, bool append, GError **error);
