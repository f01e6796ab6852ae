/* A job's place in the queue. */
#include "cli/options/draft.h"

#define NO_PRIORITIES "jobs are taken in the order of their submission"

static bool refuse_nice(draft *self, const char *value)
{
	return !g_strcmp0(value, "0") || draft_refuse_option(self);
}

static const option_row rows[] = {
	{ "nice", 0, "[=N]", ALL_COMMANDS, 0, refuse_nice, NULL, NO_PRIORITIES },
	{ "priority", 0, "=N", ALL_COMMANDS, 0, NULL, NULL, NO_PRIORITIES },
	{ "time-min", 0, "=TIME", ALL_COMMANDS, 0, NULL, NULL,
	  "a time limit is never lowered; give the one that you need with --time" },
};

const option_section priority_options = OPTION_SECTION("Priority", rows);
