/* Records as the controller would send them, and what the commands print for them. */
#pragma once

#include "unit.h"

#include "core/states.h"
#include "format/layout.h"

/* Wednesday 2030-01-02T12:00:00 UTC, and so many seconds later. */
#define AT(seconds) ((INT64_C(1893585600) + (seconds)) * SECOND_US)

static const cell_style queue_style = { "(null)", "N/A", .short_durations = true };
static const cell_style accounting_style = { "", "Unknown" };

/* Submitted at AT(0), and waiting for one CPU. */
static inline JobRecord *pending_job(arena *pool, uint32_t id, const char *name)
{
	JobRecord *job = message_new(pool, job_record);
	job->id = id;
	job->spec = message_new(pool, job_spec);
	job->spec->name = arena_strdup(pool, name);
	job->spec->shape = message_new(pool, shape);
	job->spec->work_dir = "/home/ada";
	job->cluster = "lab";
	job->partition = "main";
	job->nodelist = "";
	job->reason = REASON_RESOURCES;
	job->priority = job->nodes = job->cpus = job->tasks = 1;
	job->time_limit_s = -1;
	job->submit_us = job->eligible_us = AT(0);
	return job;
}

/* An `end_us` of 0 leaves it running. */
static inline JobRecord *started_job(arena *pool, uint32_t id, int64_t start_us, int64_t end_us)
{
	JobRecord *job = pending_job(pool, id, "started");
	job->state = end_us ? JOB_COMPLETED : JOB_RUNNING;
	job->reason = REASON_NONE;
	job->nodelist = "n1";
	job->start_us = start_us;
	job->end_us = end_us;
	return job;
}

/* Makes `job` one task, as in "3", or several, as in "[4-9]". */
static inline JobRecord *array_part(arena *pool, JobRecord *job, uint32_t array, const char *tasks)
{
	job->array = message_new(pool, array_part);
	job->array->job = array;
	if (*tasks == '[')
		job->array->tasks = arena_strdup(pool, tasks);
	else
		message_set(job->array, task, (uint32_t)strtoul(tasks, NULL, 10));
	return job;
}

static inline StepRecord *add_step(arena *pool, JobRecord *job, uint32_t id)
{
	StepRecord *step = message_new(pool, step_record);
	step->id = id;
	step->name = "step";
	step->state = job->state;
	step->nodelist = job->nodelist;
	step->start_us = job->start_us;
	step->end_us = job->end_us;
	step->cpus = step->tasks = 1;
	step->shape = message_new(pool, shape);
	step->usage = message_new(pool, usage);
	if (!job->steps)
		job->steps = arena_array(pool, StepRecord *, 8);
	return job->steps[job->n_steps++] = step;
}

/* These two free the layout. */
static inline char *line_of(layout *columns, row at)
{
	assert_non_null(columns);
	GString *line = g_string_new(NULL);
	layout_append_row(columns, &at, line);
	layout_free(columns);
	return g_string_free(line, FALSE);
}

static inline char *header_of(layout *columns)
{
	assert_non_null(columns);
	GString *line = g_string_new(NULL);
	layout_append_header(columns, line);
	layout_free(columns);
	return g_string_free(line, FALSE);
}

/* What squeue -o prints at AT(100). */
static inline char *queue_line(arena *pool, const JobRecord *job, const char *format)
{
	return line_of(layout_from_letters(job_fields, format, NULL),
		       (row){ &queue_style, pool, AT(100), job });
}

/* What sacct -P -o prints at AT(100). */
static inline char *accounting_line(arena *pool, const JobRecord *job, const StepRecord *step,
				    const char *fields)
{
	return line_of(layout_from_list(accounting_fields, fields, "|", false, NULL),
		       (row){ &accounting_style, pool, AT(100), job, step });
}
