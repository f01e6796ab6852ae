/* Questions to the scheduler: accounts, priorities, statistics, the queue in a few numbers, and
 * why a job waits. */
#include "controller/commit.h"
#include "controller/internal.h"
#include "core/assoc/accounts.h"
#include "core/sched/scheduler.h"
#include "wire/message.h"

/* The queue in a few numbers, for `slipway metrics`. */

static guint hash_kind(const void *key)
{
	const QueueCount *kind = key;
	return g_str_hash(kind->partition) + kind->reason * JOB_STATE_COUNT + kind->state;
}

static gboolean is_same_kind(const void *a, const void *b)
{
	const QueueCount *left = a;
	const QueueCount *right = b;
	return left->state == right->state && left->reason == right->reason &&
	       g_str_equal(left->partition, right->partition);
}

static QueueCount kind_of(const job *each)
{
	return (QueueCount){ MESSAGE_OF(queue_count), .partition = (char *)job_partition(each),
			     .state = each->suspended_since_us ? JOB_SUSPENDED : each->state,
			     .reason = each->state == JOB_PENDING ? each->reason : REASON_NONE };
}

static uint64_t cpus_of(const job *each)
{
	uint64_t cpus = job_has_started(each) ? 0 : each->resolved.least_cpus;
	for (uint32_t i = 0; i < each->node_count; i++)
		cpus += bitset_count(&each->allocs[i].held.cpus);
	return cpus * job_task_count(each);
}

/* Fills in report->queue, in one pass over the core's records. */
static void queue_count_report(const core *state, SchedulerReport *report, arena *pool)
{
	g_autoptr(GHashTable) counts = g_hash_table_new(hash_kind, is_same_kind);
	FOR_VALUES (const job *, each, core_jobs(state)) {
		/* A component of a heterogeneous job stays in the core until the last has ended. */
		if (job_state_is_final(each->state))
			continue;
		QueueCount kind = kind_of(each);
		QueueCount *count = g_hash_table_lookup(counts, &kind);
		if (!count) {
			count = arena_copy(pool, &kind, sizeof(kind));
			g_hash_table_add(counts, count);
		}
		count->jobs += job_task_count(each);
		count->cpus += cpus_of(each);
	}
	guint length = 0;
	report->queue = arena_adopt(pool, g_hash_table_get_keys_as_array(counts, &length));
	report->n_queue = length;
}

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
