/* Questions to the scheduler: accounts, priorities, statistics and why a job waits. */
#include "controller/scheduling.h"

#include "controller/commit.h"
#include "controller/queue_count.h"
#include "core/assoc/accounts.h"
#include "core/sched/scheduler.h"

#define PAGE_JOBS 20000

static int by_id(const void *a, const void *b)
{
	uint32_t left = (*(const job *const *)a)->id;
	uint32_t right = (*(const job *const *)b)->id;
	return (left > right) - (left < right);
}

static void add_priorities(core *state, const job *leader, GPtrArray *records, arena *pool)
{
	g_autoptr(GArray) all = scheduler_priorities(state, leader);
	FOR_ELEMENTS (const priority_parts *, parts, all) {
		PriorityRecord *record = message_new(pool, priority_record);
		record->job = leader->id;
		record->uid = leader->uid;
		record->user = leader->resolved.assoc_qos->user->name;
		record->partition = parts->partition->name;
		record->priority = parts->priority;
		record->nice = leader->spec->nice;
		record->n_factors = FACTOR_COUNT;
		record->factors = arena_copy(pool, parts->factors, sizeof(parts->factors));
		g_ptr_array_add(records, record);
	}
}

static void report_priorities(core *state, const SchedulerQuery *query, SchedulerReport *report,
			      arena *pool)
{
	g_autoptr(GPtrArray) leaders =
		query->n_jobs ? g_ptr_array_new() : scheduler_queued_jobs(state);
	for (size_t i = 0; i < query->n_jobs; i++) {
		job *found = core_find_job(state, query->jobs[i], NULL);
		if (found && found->leader->policy.queue_entry)
			g_ptr_array_add(leaders, found->leader);
	}
	g_ptr_array_sort(leaders, by_id);
	g_autoptr(GPtrArray) records = g_ptr_array_new();
	uint32_t last = query->after_job;
	for (guint i = 0; i < leaders->len && !report->more; i++) {
		const job *each = leaders->pdata[i];
		if (each->id > last)
			add_priorities(state, each, records, pool);
		last = MAX(last, each->id);
		message_set(report, more, records->len >= PAGE_JOBS);
	}
	report->n_priorities = records->len;
	report->priorities = arena_adopt(pool, g_ptr_array_steal(records, NULL));
	report->n_weights = FACTOR_COUNT;
	report->weights = (uint32_t *)scheduler_settings(state)->weights;
}

static SchedulerStatistics *report_statistics(core *state, bool reset, arena *pool)
{
	scheduler_statistics *stats = scheduler_stats(state);
	SchedulerStatistics *made = message_new(pool, scheduler_statistics);
	*made = (SchedulerStatistics){
		made->base,
		stats->since_us,
		stats->submitted,
		stats->started,
		stats->completed,
		stats->cancelled,
		stats->failed,
		stats->backfilled,
		stats->backfilled_parts,
		stats->pending,
		stats->running,
		stats->queued,
		stats->passes,
		stats->examined,
		stats->last_examined,
		stats->last_pass_us,
		stats->longest_pass_us,
		stats->all_passes_us,
		stats->backfilled_before,
	};
	if (reset)
		*stats = (scheduler_statistics){ clock_now_us(),
						 .backfilled_before = stats->backfilled_before +
								      stats->backfilled };
	return made;
}

bool scheduling_query(peer *from, Message *request, GError **error)
{
	const SchedulerQuery *query = request->scheduler_query;
	core *state = from->controller->core;
	g_autoptr(arena) pool = arena_new();
	SchedulerReport report = SCHEDULER_REPORT__INIT;
	report.cluster = from->controller->config->cluster_name;
	if (query->topic == SCHEDULER_QUERY__TOPIC__ACCOUNTS) {
		scheduling_report_accounts(state, query->first_account, &report, pool);
	} else if (query->topic == SCHEDULER_QUERY__TOPIC__PRIORITIES) {
		report_priorities(state, query, &report, pool);
	} else if (query->topic == SCHEDULER_QUERY__TOPIC__STATISTICS) {
		report.statistics = report_statistics(state, query->reset, pool);
		if (query->with_queue)
			queue_count_report(state, &report, pool);
	} else {
		job *target = query->n_jobs ? core_find_job(state, query->jobs[0], NULL) : NULL;
		if (target && target->state == JOB_PENDING && target->reason == REASON_PRIORITY)
			report.explanation = arena_adopt(pool, scheduler_explain(state, target));
	}
	turn_reply(from, MESSAGE(SCHEDULER_REPORT, scheduler_report, &report));
	return true;
}
