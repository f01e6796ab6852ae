/* A record's place in a job array, as the commands spell it. */
#pragma once

#include "format/field.h"

/* These have no value for a job that is in no array. */
cell array_job(const row *at);
cell array_tasks(const row *at); /* "3", or "4-9%2", cut to the style's length */
cell array_throttle(const row *at);
/* For a job that is in one: "12_3" or "12_[4-9%2]". */
cell array_id(const row *at);

/* Calls `visit` for each task of a record of several, or else once. A row lasts for the call. */
void array_each_task(const row *at, void (*visit)(const row *at, void *context), void *context);
