/* sdiag: what the scheduler has done, in the layout that monitoring tools read from Slurm's. */
#include <stdio.h>

#include "cmd/command.h"
#include "cmd/common/accounts/ask.h"

#define RULE "*******************************************************"

typedef struct {
	bool reset, json;
	const char *clusters;
} settings;

static const flag flags[] = {
	{ "all", 'a', NULL, flag_accept },
	{ "reset", 'r', NULL, flag_set_true, offsetof(settings, reset), "set the counts to 0" },
	{ "json", 0, NULL, flag_set_true, offsetof(settings, json), "print JSON" },
	{ "cluster|clusters", 'M', "LIST", flag_set_text, offsetof(settings, clusters),
	  "these clusters, or all", "SLURM_CLUSTERS" },
	{ "sort-by-id", 'i' },
	{ "sort-by-time", 't' },
	{ "sort-by-time2", 'T' },
	QUERY_FLAGS,
	{ NULL },
};

static const flag_table options = { "", "Show the scheduler's counts and timings.", flags };

typedef struct {
	const char *label; /* with what comes before it */
	const char *key;
	uint64_t value;
} figure;

static void print_moment(const char *label, int64_t when_us)
{
	g_autoptr(GDateTime) when = g_date_time_new_from_unix_local(when_us / SECOND_US);
	g_autofree char *text = g_date_time_format(when, "%a %b %d %H:%M:%S %Y");
	printf("%s %s (%" PRId64 ")\n", label, text, when_us / SECOND_US);
}

static void print_figures(const figure *figures, int64_t since_us, bool as_json)
{
	int64_t now_us = clock_now_us();
	if (!as_json) {
		puts(RULE);
		print_moment("sdiag output at", now_us);
		print_moment("Data since     ", since_us);
		puts(RULE);
		for (; figures->label; figures++)
			printf("%s %" PRIu64 "\n", figures->label, figures->value);
		return;
	}
	json_t *all = json_pack("{sI sI}", "req_time", (json_int_t)(now_us / SECOND_US),
				"req_time_start", (json_int_t)(since_us / SECOND_US));
	for (; figures->label; figures++)
		json_object_set_new(all, figures->key, json_integer((json_int_t)figures->value));
	json_t *whole = document_trailer();
	json_object_set_new(whole, "statistics", all);
	json_print(whole);
}

static void print_statistics(const SchedulerStatistics *stats, bool as_json)
{
	uint64_t passes = MAX(stats->passes, 1);
	uint64_t minutes = (uint64_t)MAX((clock_now_us() - stats->since_us) / SECOND_US / 60, 1);
	uint64_t mean_us = (uint64_t)stats->all_passes_us / passes;
	/* Every pass backfills, so the two sections describe the same passes. */
	const figure figures[] = {
		{ "Server thread count: ", "server_thread_count", 1 },
		{ "\nJobs submitted:", "jobs_submitted", stats->submitted },
		{ "Jobs started:  ", "jobs_started", stats->started },
		{ "Jobs completed:", "jobs_completed", stats->completed },
		{ "Jobs canceled: ", "jobs_canceled", stats->cancelled },
		{ "Jobs failed:   ", "jobs_failed", stats->failed },
		{ "\nJobs pending:  ", "jobs_pending", stats->pending },
		{ "Jobs running:  ", "jobs_running", stats->running },
		{ "\nMain schedule statistics (microseconds):\n\tLast cycle:  ",
		  "schedule_cycle_last", (uint64_t)stats->last_pass_us },
		{ "\tMax cycle:   ", "schedule_cycle_max", (uint64_t)stats->longest_pass_us },
		{ "\tTotal cycles:", "schedule_cycle_total", stats->passes },
		{ "\tMean cycle:  ", "schedule_cycle_mean", mean_us },
		{ "\tMean depth cycle: ", "schedule_cycle_mean_depth", stats->examined / passes },
		{ "\tCycles per minute:", "schedule_cycle_per_minute", stats->passes / minutes },
		{ "\tLast queue length:", "schedule_queue_length", stats->queued },
		{ "\nBackfilling stats\n\tTotal backfilled jobs (since last slurm start):",
		  "bf_backfilled_jobs", stats->backfilled_before + stats->backfilled },
		{ "\tTotal backfilled jobs (since last stats cycle start):",
		  "bf_last_backfilled_jobs", stats->backfilled },
		{ "\tTotal backfilled heterogeneous job components:", "bf_backfilled_het_jobs",
		  stats->backfilled_parts },
		{ "\tTotal cycles:", "bf_cycle_counter", stats->passes },
		{ "\tLast cycle:", "bf_cycle_last", (uint64_t)stats->last_pass_us },
		{ "\tMean cycle:", "bf_cycle_mean", mean_us },
		{ "\tLast depth cycle:", "bf_last_depth", stats->last_examined },
		{ "\tDepth Mean:", "bf_depth_mean", stats->examined / passes },
		{ 0 },
	};
	print_figures(figures, stats->since_us, as_json);
}

static bool show(client *link, void *context)
{
	const settings *self = context;
	g_autoptr(arena) pool = arena_new();
	SchedulerQuery query = { MESSAGE_OF(scheduler_query),
				 .topic = SCHEDULER_QUERY__TOPIC__STATISTICS,
				 PRESENT(reset, self->reset) };
	const SchedulerReport *report = ask_scheduler(link, &query, pool);
	if (!report || !report->statistics)
		return false;
	if (self->reset)
		puts("Reset scheduling statistics");
	else
		print_statistics(report->statistics, self->json);
	return true;
}

int sdiag_main(int argc, char **argv)
{
	settings self = { 0 };
	int status = 0;
	char **operands = flags_parse(&options, argv, &self, &status);
	if (!operands)
		return status;
	if (*operands)
		return !refuse("sdiag takes only options", "Unrecognized option: %s", *operands);
	return !query_each_cluster(self.clusters, !self.json, show, &self);
}
