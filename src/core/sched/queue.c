#include "core/sched/queue.h"

#include "core/sched/policy_state.h"

/* All that the scheduler reads of a job, but its age. It has no padding, and is compared as bytes.
 */
typedef struct {
	const void *shape, *node_filter, *assoc_qos, *het_leader;
	int64_t time_limit_s, time_min_s, deadline_us;
	int32_t nice;
	uint32_t priority, option, has_default_limit;
} class_key;

static class_key key_of(const job *leader, uint32_t option)
{
	const JobSpec *spec = leader->spec;
	const job_resolution *resolved = &leader->resolved;
	return (class_key){ resolved->shape,
			    resolved->node_filter,
			    resolved->assoc_qos,
			    leader->het_size ? leader : NULL,
			    resolved->time_limit_s,
			    spec->time_min_s,
			    spec->time_min_s ? spec->deadline_us : 0,
			    spec->nice,
			    spec->priority,
			    option,
			    !spec->time_limit_s };
}

static uint64_t hash_key(const job *leader, uint32_t option)
{
	union {
		class_key asked;
		uint64_t words[sizeof(class_key) / sizeof(uint64_t)];
	} both = { key_of(leader, option) };
	uint64_t hash = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(both.words); i++) {
		hash = (hash ^ both.words[i]) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	return hash;
}

static guint class_hash(const void *key)
{
	return (guint)((const job_class *)key)->hash;
}

static gboolean classes_equal(const void *a, const void *b)
{
	const job_class *left = a;
	const job_class *right = b;
	if (left == right || left->hash != right->hash)
		return left == right;
	class_key both[] = { key_of(left->model, left->option),
			     key_of(right->model, right->option) };
	return !memcmp((const char *)&both[0], (const char *)&both[1], sizeof(class_key));
}

static guint group_hash(const void *key)
{
	const priority_group *each = key;
	return g_direct_hash(each->assoc_qos) * 31 + g_direct_hash(each->partition) + each->kind;
}

static gboolean groups_equal(const void *a, const void *b)
{
	const priority_group *left = a;
	const priority_group *right = b;
	return left->assoc_qos == right->assoc_qos && left->partition == right->partition &&
	       left->kind == right->kind;
}

static void group_free(void *data)
{
	g_sequence_free(((priority_group *)data)->classes);
	g_free(data);
}

static void class_free(job_class *jobs)
{
	g_sequence_free(jobs->queue_entries);
	bitset_clear(&jobs->usable_nodes);
	g_free(jobs);
}

void queue_init(job_queue *queue)
{
	queue->classes = g_hash_table_new(class_hash, classes_equal);
	queue->groups = g_hash_table_new_full(group_hash, groups_equal, group_free, NULL);
	queue->stale_classes = g_ptr_array_new();
}

void queue_mark_stale(job_queue *queue, job_class *jobs)
{
	if (!jobs->is_stale)
		g_ptr_array_add(queue->stale_classes, jobs);
	jobs->is_stale = true;
}

static void mark_all_stale(job_queue *queue)
{
	FOR_VALUES (job_class *, each, queue->classes)
		queue_mark_stale(queue, each);
}

void queue_clear(job_queue *queue)
{
	mark_all_stale(queue);
	g_ptr_array_set_free_func(queue->stale_classes, (GDestroyNotify)class_free);
	g_ptr_array_unref(queue->stale_classes);
	g_hash_table_unref(queue->classes);
	g_hash_table_unref(queue->groups);
}

/* Tasks get their ids in the order in which they leave the array's own record. */
static uint32_t order_in_array(const job *leader)
{
	return leader->id == job_seniority(leader) ? UINT32_MAX : leader->id;
}

static int by_age(const void *a, const void *b, void *unused)
{
	const queue_entry *left = a;
	const queue_entry *right = b;
	if (left->since_us != right->since_us)
		return left->since_us < right->since_us ? -1 : 1;
	if (left->seniority != right->seniority)
		return left->seniority < right->seniority ? -1 : 1;
	return COMPARE(order_in_array(left->leader), order_in_array(right->leader));
}

static job_class *find_class(job_queue *queue, const job *leader, uint32_t option)
{
	job_class wanted = { hash_key(leader, option), leader, option,
			     leader->resolved.node_filter->options[option].partition };
	job_class *found = g_hash_table_lookup(queue->classes, &wanted);
	if (found)
		return found;
	found = g_memdup2(&wanted, sizeof(wanted));
	found->queue_entries = g_sequence_new(g_free);
	g_hash_table_add(queue->classes, found);
	return found;
}

static void note_change(core *self)
{
	self->policy->changes++;
	self->must_schedule = true;
}

static int64_t since_of(const core *self, const job *leader)
{
	return priority_has_age(self) ? job_eligible_us(leader) : 0;
}

queue_entry *queue_add(core *self, job_queue *queue, job *leader)
{
	queue_entry *first = NULL;
	for (uint32_t option = leader->resolved.node_filter->option_count; option-- > 0;) {
		queue_entry *made = NEW(queue_entry, leader, find_class(queue, leader, option),
					.since_us = since_of(self, leader),
					.seniority = job_seniority(leader), .next = first);
		made->place = g_sequence_insert_sorted(made->job_class->queue_entries, made, by_age,
						       NULL);
		if (g_sequence_iter_is_begin(made->place))
			made->job_class->first = made;
		queue_mark_stale(queue, made->job_class);
		first = made;
	}
	return first;
}

void queue_enter(core *self, job *leader)
{
	job_queue *queue = &self->policy->queue;
	const queue_entry *had = leader->policy.queue_entry;
	if (had && !leader->het_size && had->since_us == since_of(self, leader) &&
	    had->job_class->hash == hash_key(leader, 0))
		return;
	queue_leave(self, leader);
	leader->policy.queue_entry = queue_add(self, queue, leader);
	if (!leader->policy.queue_entry)
		return;
	queue->entries++;
	queue->length++;
	note_change(self);
}

void queue_leave(core *self, job *leader)
{
	job_queue *queue = &self->policy->queue;
	if (!leader->policy.queue_entry)
		return;
	for (queue_entry *each = NULL; (each = leader->policy.queue_entry);) {
		job_class *jobs = each->job_class;
		leader->policy.queue_entry = each->next;
		GSequenceIter *next = g_sequence_iter_next(each->place);
		if (each == jobs->first)
			jobs->first = g_sequence_iter_is_end(next) ? NULL : g_sequence_get(next);
		g_sequence_remove(each->place);
		queue_mark_stale(queue, jobs);
		if (jobs->first)
			jobs->model = jobs->first->leader;
		else
			g_hash_table_remove(queue->classes, jobs);
	}
	queue->length--;
	note_change(self);
}

void queue_rerank(core *self)
{
	self->policy->queue.ranks_are_stale = true;
	note_change(self);
}

static int by_group_order(const void *a, const void *b, void *unused)
{
	const job_class *left = a;
	const job_class *right = b;
	return rank_compare(&(rank){ 0, left->seniority, left->group_order },
			    &(rank){ 0, right->seniority, right->group_order });
}

static void add_to_group(core *self, job_queue *queue, job_class *jobs, const queue_entry *first)
{
	priority_group wanted = { first->leader->resolved.assoc_qos, jobs->partition,
				  priority_kind(self, first) };
	jobs->priority_group = g_hash_table_lookup(queue->groups, &wanted);
	if (!jobs->priority_group) {
		wanted.classes = g_sequence_new(NULL);
		jobs->priority_group = g_memdup2(&wanted, sizeof(wanted));
		g_hash_table_add(queue->groups, jobs->priority_group);
	}
	jobs->is_stale = false;
	jobs->base = priority_base(self, first->leader, jobs->partition);
	jobs->group_order = priority_in_group(self, jobs, first);
	jobs->seniority = first->seniority;
	jobs->place =
		g_sequence_insert_sorted(jobs->priority_group->classes, jobs, by_group_order, NULL);
}

void queue_refresh(core *self, job_queue *queue)
{
	if (queue->ranks_are_stale)
		mark_all_stale(queue);
	queue->ranks_are_stale = false;
	FOR_POINTERS (job_class *, jobs, queue->stale_classes) {
		priority_group *former = jobs->priority_group;
		g_clear_pointer(&jobs->place, g_sequence_remove);
		if (jobs->first)
			add_to_group(self, queue, jobs, jobs->first);
		else
			class_free(jobs);
		if (former && g_sequence_is_empty(former->classes))
			g_hash_table_remove(queue->groups, former);
	}
	g_ptr_array_set_size(queue->stale_classes, 0);
}

static void add_leader(void *data, void *leaders)
{
	const queue_entry *each = data;
	if (each == each->leader->policy.queue_entry)
		g_ptr_array_add(leaders, each->leader);
}

GPtrArray *scheduler_queued_jobs(core *self)
{
	GPtrArray *leaders = g_ptr_array_new();
	FOR_VALUES (const job_class *, each, self->policy->queue.classes)
		g_sequence_foreach(each->queue_entries, add_leader, leaders);
	return leaders;
}
