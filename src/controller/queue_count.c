#include "controller/queue_count.h"

#include "core/sched/scheduler.h"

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

void queue_count_report(const core *state, SchedulerReport *report, arena *pool)
{
	g_autoptr(GHashTable) counts = g_hash_table_new(hash_kind, is_same_kind);
	GHashTableIter all;
	g_hash_table_iter_init(&all, core_jobs(state));
	for (const job *each = NULL; g_hash_table_iter_next(&all, NULL, (void **)&each);) {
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
