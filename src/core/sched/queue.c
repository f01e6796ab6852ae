#include "core/sched/queue.h"

#include <string.h>

#include "core/sched/policy_state.h"
#include "core/select/node_filter.h"

/* All that the scheduler reads of a job, but its age. */
typedef struct {
	shape shape;
	const void *site, *charge, *het_leader;
	int64_t time_limit_s, time_min_s, default_limit_s, finish_by_us;
	int32_t nice;
	uint32_t fixed_priority, option;
} demand;

/* Demands are compared as bytes. Stray padding could only split a lane in two. */
static void describe(demand *made, const job *leader, uint32_t option)
{
	memset(made, 0, sizeof(*made));
	made->shape = leader->shape;
#if __has_builtin(__builtin_clear_padding)
	__builtin_clear_padding(&made->shape);
#endif
	made->site = leader->policy.site;
	made->charge = leader->policy.charge;
	made->het_leader = leader->het_size ? leader : NULL;
	made->time_limit_s = leader->time_limit_s;
	made->time_min_s = leader->time_min_s;
	made->default_limit_s = leader->policy.default_limit_s;
	made->finish_by_us = leader->time_min_s ? leader->finish_by_us : 0;
	made->nice = leader->nice;
	made->fixed_priority = leader->fixed_priority;
	made->option = option;
}

static uint64_t hash_demand(const job *leader, uint32_t option)
{
	union {
		demand asked;
		uint64_t words[sizeof(demand) / sizeof(uint64_t)];
	} both;
	describe(&both.asked, leader, option);
	uint64_t hash = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(both.words); i++) {
		hash = (hash ^ both.words[i]) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	return hash;
}

static guint lane_hash(const void *key)
{
	return (guint)((const lane *)key)->hash;
}

static gboolean lanes_equal(const void *a, const void *b)
{
	const lane *left = a;
	const lane *right = b;
	if (left == right || left->hash != right->hash)
		return left == right;
	demand both[2];
	describe(&both[0], left->model, left->option);
	describe(&both[1], right->model, right->option);
	return !memcmp((const char *)&both[0], (const char *)&both[1], sizeof(demand));
}

static guint line_hash(const void *key)
{
	const line *each = key;
	return g_direct_hash(each->charge) * 31 + g_direct_hash(each->partition) + each->kind;
}

static gboolean lines_equal(const void *a, const void *b)
{
	const line *left = a;
	const line *right = b;
	return left->charge == right->charge && left->partition == right->partition &&
	       left->kind == right->kind;
}

static void line_free(void *data)
{
	g_sequence_free(((line *)data)->lanes);
	g_free(data);
}

static void lane_free(lane *jobs)
{
	g_sequence_free(jobs->tickets);
	bitset_clear(&jobs->reach);
	g_free(jobs);
}

void queue_init(job_queue *queue)
{
	queue->lanes = g_hash_table_new(lane_hash, lanes_equal);
	queue->lines = g_hash_table_new_full(line_hash, lines_equal, line_free, NULL);
	queue->loose = g_ptr_array_new();
}

void queue_loosen(job_queue *queue, lane *jobs)
{
	if (!jobs->is_loose)
		g_ptr_array_add(queue->loose, jobs);
	jobs->is_loose = true;
}

static void loosen_each(void *key, void *value, void *queue)
{
	queue_loosen(queue, key);
}

void queue_clear(job_queue *queue)
{
	g_hash_table_foreach(queue->lanes, loosen_each, queue);
	g_ptr_array_set_free_func(queue->loose, (GDestroyNotify)lane_free);
	g_ptr_array_unref(queue->loose);
	g_hash_table_unref(queue->lanes);
	g_hash_table_unref(queue->lines);
}

/* Tasks get their ids in the order in which they leave the array's own record. */
static uint32_t order_in_array(const job *leader)
{
	return leader->id == job_seniority(leader) ? UINT32_MAX : leader->id;
}

static int by_age(const void *a, const void *b, void *unused)
{
	const ticket *left = a;
	const ticket *right = b;
	if (left->since_us != right->since_us)
		return left->since_us < right->since_us ? -1 : 1;
	if (left->seniority != right->seniority)
		return left->seniority < right->seniority ? -1 : 1;
	uint32_t first = order_in_array(left->leader);
	uint32_t second = order_in_array(right->leader);
	return (first > second) - (first < second);
}

static lane *find_lane(job_queue *queue, const job *leader, uint32_t option)
{
	lane wanted = { hash_demand(leader, option), leader, option,
			leader->policy.site->options[option].partition };
	lane *found = g_hash_table_lookup(queue->lanes, &wanted);
	if (found)
		return found;
	found = g_memdup2(&wanted, sizeof(wanted));
	found->tickets = g_sequence_new(g_free);
	g_hash_table_add(queue->lanes, found);
	return found;
}

static void note_change(core *self)
{
	self->policy->changes++;
	self->must_schedule = true;
}

void queue_enter(core *self, job *leader)
{
	job_queue *queue = &self->policy->queue;
	int64_t since_us = priority_has_age(self) ? job_eligible_us(leader) : 0;
	const ticket *had = leader->policy.ticket;
	if (had && !leader->het_size && had->since_us == since_us &&
	    had->lane->hash == hash_demand(leader, 0))
		return;
	queue_leave(self, leader);
	if (!leader->policy.site)
		return;
	for (uint32_t option = leader->policy.site->option_count; option-- > 0;) {
		ticket *made = g_new(ticket, 1);
		*made = (ticket){ leader, find_lane(queue, leader, option), .since_us = since_us,
				  .seniority = job_seniority(leader),
				  .next = leader->policy.ticket };
		made->place = g_sequence_insert_sorted(made->lane->tickets, made, by_age, NULL);
		queue_loosen(queue, made->lane);
		leader->policy.ticket = made;
	}
	queue->entries++;
	queue->length++;
	note_change(self);
}

void queue_leave(core *self, job *leader)
{
	job_queue *queue = &self->policy->queue;
	if (!leader->policy.ticket)
		return;
	for (ticket *each = NULL; (each = leader->policy.ticket);) {
		lane *jobs = each->lane;
		leader->policy.ticket = each->next;
		g_sequence_remove(each->place);
		queue_loosen(queue, jobs);
		const ticket *first = lane_first(jobs);
		if (first)
			jobs->model = first->leader;
		else
			g_hash_table_remove(queue->lanes, jobs);
	}
	queue->length--;
	note_change(self);
}

void queue_rerank(core *self)
{
	self->policy->queue.ranks_are_stale = true;
	note_change(self);
}

void queue_reconsider(core *self)
{
	sites_renew(self);
	self->policy->terrain++;
	queue_rerank(self);
}

static int by_standing(const void *a, const void *b, void *unused)
{
	const lane *left = a;
	const lane *right = b;
	return rank_compare(&(rank){ 0, left->seniority, left->standing },
			    &(rank){ 0, right->seniority, right->standing });
}

static void file_lane(core *self, lane *jobs, const ticket *first)
{
	job_queue *queue = &self->policy->queue;
	line wanted = { first->leader->policy.charge, jobs->partition, priority_kind(self, first) };
	jobs->line = g_hash_table_lookup(queue->lines, &wanted);
	if (!jobs->line) {
		wanted.lanes = g_sequence_new(NULL);
		jobs->line = g_memdup2(&wanted, sizeof(wanted));
		g_hash_table_add(queue->lines, jobs->line);
	}
	jobs->is_loose = false;
	jobs->base = priority_base(self, first->leader, jobs->partition);
	jobs->standing = priority_standing(self, jobs, first);
	jobs->seniority = first->seniority;
	jobs->place = g_sequence_insert_sorted(jobs->line->lanes, jobs, by_standing, NULL);
}

void queue_tidy(core *self)
{
	job_queue *queue = &self->policy->queue;
	if (queue->ranks_are_stale)
		g_hash_table_foreach(queue->lanes, loosen_each, queue);
	queue->ranks_are_stale = false;
	for (guint i = 0; i < queue->loose->len; i++) {
		lane *jobs = queue->loose->pdata[i];
		line *former = jobs->line;
		g_clear_pointer(&jobs->place, g_sequence_remove);
		const ticket *first = lane_first(jobs);
		if (first)
			file_lane(self, jobs, first);
		else
			lane_free(jobs);
		if (former && g_sequence_is_empty(former->lanes))
			g_hash_table_remove(queue->lines, former);
	}
	g_ptr_array_set_size(queue->loose, 0);
}

static void add_leader(void *data, void *leaders)
{
	const ticket *each = data;
	if (each == each->leader->policy.ticket)
		g_ptr_array_add(leaders, each->leader);
}

static void add_leaders(void *key, void *value, void *leaders)
{
	g_sequence_foreach(((lane *)key)->tickets, add_leader, leaders);
}

GPtrArray *scheduler_queued_jobs(core *self)
{
	GPtrArray *leaders = g_ptr_array_new();
	g_hash_table_foreach(self->policy->queue.lanes, add_leaders, leaders);
	return leaders;
}
