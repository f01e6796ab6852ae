/* slipway simulate: what a scheduling policy makes of a trace. */
#include <stdio.h>

#include "cmd/command.h"
#include "cmd/common/listing/flags.h"
#include "cmd/common/output.h"
#include "cmd/slipway/simulate/replay.h"

typedef struct {
	const char *policy;
	uint32_t processors;
	bool json;
} settings;

static const struct {
	const char *name;
	policy_settings settings;
} policies[] = {
	{ "default", { .backfill = BACKFILL_URGENCY } },
	{ "easy", { .backfill = BACKFILL_PRIORITY, .depth = UINT32_MAX } },
	{ "fcfs", { .backfill = BACKFILL_NONE } },
};

static const flag flags[] = {
	{ "policy", 0, "fcfs|easy|default", flag_set_text, offsetof(settings, policy),
	  "the last is what an unconfigured cluster runs" },
	{ "processors", 0, "N", flag_set_count, offsetof(settings, processors),
	  "the machine's size, instead of the trace's MaxProcs" },
	{ "json", 0, NULL, flag_set_true, offsetof(settings, json), "print the figures as JSON" },
	{ NULL },
};

static const flag_table options = {
	" TRACE.swf[.gz]",
	"Replay a trace in the Standard Workload Format through the controller's scheduler.", flags
};

static void print_figures(const settings *self, const char *name, const trace *source,
			  const replay_figures *found)
{
	if (self->json) {
		json_print(json_pack(
			"{ss sI sI sI sf sI sf sI sf}", "policy", name, "processors",
			(json_int_t)source->processors, "jobs", (json_int_t)found->jobs, "dropped",
			(json_int_t)source->dropped, "mean_wait_s", found->mean_wait_s,
			"max_wait_s", (json_int_t)found->max_wait_s, "mean_bounded_slowdown",
			found->mean_bounded_slowdown, "backfilled", (json_int_t)found->backfilled,
			"utilisation", found->utilisation));
		return;
	}
	printf("policy                 %s\n"
	       "processors             %u\n"
	       "jobs                   %" PRIu64 "\n"
	       "dropped                %" PRIu64 "\n"
	       "mean_wait_s            %.1f\n"
	       "max_wait_s             %" PRId64 "\n"
	       "mean_bounded_slowdown  %.2f\n"
	       "backfilled             %" PRIu64 "\n"
	       "utilisation            %.3f\n",
	       name, source->processors, found->jobs, source->dropped, found->mean_wait_s,
	       found->max_wait_s, found->mean_bounded_slowdown, found->backfilled,
	       found->utilisation);
}

static bool run(const settings *self, char **operands)
{
	size_t chosen = 0;
	while (chosen < G_N_ELEMENTS(policies) &&
	       g_ascii_strcasecmp(self->policy, policies[chosen].name))
		chosen++;
	if (chosen == G_N_ELEMENTS(policies))
		return refuse("give fcfs, easy or default", "there is no policy '%s'",
			      self->policy);
	if (!operands[0] || operands[1])
		return refuse("as in: slipway simulate log.swf.gz --policy easy", "give one trace");
	if (self->processors > TRACE_MAX_PROCESSORS)
		return refuse("give fewer", "a machine has at most %u processors",
			      TRACE_MAX_PROCESSORS);
	g_autoptr(GError) error = NULL;
	g_auto(trace) source = { self->processors };
	replay_figures found;
	if (!trace_read(&source, operands[0], &error) ||
	    !replay(&source, &policies[chosen].settings, &found, &error)) {
		report_failure(NULL, error);
		return false;
	}
	print_figures(self, policies[chosen].name, &source, &found);
	return true;
}

int simulate_main(int argc, char **argv)
{
	settings self = { "default" };
	char **operands = NULL;
	int status = 0;
	return flags_parse(&options, argc, argv, &self, &operands, &status) ? !run(&self, operands)
									    : status;
}
