/* What a step's tasks have used, for sacct and sstat. A job's line has none of these. */
#pragma once

#include "format/field.h"

/* For "rss": usage_max_rss, usage_max_rss_node, usage_max_rss_task and usage_average_rss. */
#define USAGE_FIELDS(end, name)                                                                    \
	cell usage_##end##_##name(const row *at), usage_##end##_##name##_node(const row *at),      \
		usage_##end##_##name##_task(const row *at), usage_average_##name(const row *at)

USAGE_FIELDS(min, cpu);
USAGE_FIELDS(max, rss);
USAGE_FIELDS(max, virtual);
USAGE_FIELDS(max, pages);
USAGE_FIELDS(max, read);
USAGE_FIELDS(max, write);

/* For "max": usage_in_max and usage_out_max, which are lists such as "cpu=00:00:01,mem=3M". */
#define USAGE_LISTS(name) cell usage_in_##name(const row *at), usage_out_##name(const row *at)

USAGE_LISTS(average);
USAGE_LISTS(total);
USAGE_LISTS(max);
USAGE_LISTS(max_node);
USAGE_LISTS(max_task);
USAGE_LISTS(min);
USAGE_LISTS(min_node);
USAGE_LISTS(min_task);
