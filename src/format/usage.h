/* What a step's tasks have used, for sacct and sstat. A job's line has none of these. */
#pragma once

#include "core/job/usage.h"
#include "format/field.h"

typedef enum {
	SHOW_VALUE,
	SHOW_NODE,
	SHOW_TASK,
} usage_aspect;

typedef enum {
	OF_MOST,
	OF_LEAST,
	OF_AVERAGE,
	OF_TOTAL,
} usage_statistic;

typedef struct {
	usage_statistic which;
	usage_aspect shown;
	used_quantity what;
} usage_choice;

/* For a field's `get`: one figure, or a list such as "cpu=00:00:01,mem=3M". */
#define USAGE(which, shown, what) FIELD_FOR(usage_figure, usage_choice, which, shown, what)
#define USAGE_IN(which, shown) FIELD_FOR(usage_list_in, usage_choice, which, shown)
#define USAGE_OUT(which, shown) FIELD_FOR(usage_list_out, usage_choice, which, shown)
cell usage_figure(const row *at, const void *argument);
cell usage_list_in(const row *at, const void *argument);
cell usage_list_out(const row *at, const void *argument);
