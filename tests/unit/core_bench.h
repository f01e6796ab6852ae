/* A core with four nodes of 4 CPUs, 1000 MB and 2 GPUs, and stand-ins for its driver and agents. */
#pragma once

#include "unit.h"

#include "base/hostlist.h"
#include "base/text.h"
#include "core/core.h"

#define START_US (1000 * SECOND_US)
#define NODE_COUNT 4

typedef struct {
	core *core;
	int64_t now_us;
	bool agents_answer;                      /* with `ready` and `released`, at once */
	unsigned effects[EFFECT_STEP_ENDED + 1]; /* how many of each kind there have been */
	GHashTable *final_states;                /* by job id */
} bench;

static inline node *node_at(const bench *self, guint index)
{
	return core_nodes(self->core)->pdata[index];
}

static inline void answer(bench *self, const effect *what)
{
	self->effects[what->kind]++;
	if (!self->agents_answer || !what->node || !what->node->up)
		return;
	if (what->kind == EFFECT_ALLOCATE)
		core_node_ready(self->core, what->node, what->key, NULL);
	else if (what->kind == EFFECT_RELEASE)
		core_node_released(self->core, what->node, what->key, NULL);
}

static inline void turn(bench *self)
{
	effect next;
	for (core_advance(self->core); core_next_effect(self->core, &next);
	     core_advance(self->core))
		answer(self, &next);
	for (const job *each = NULL; (each = core_next_changed_job(self->core));) {
		if (each->retired && !each->superseded)
			g_hash_table_insert(self->final_states, GUINT_TO_POINTER(each->id),
					    GUINT_TO_POINTER(each->state));
	}
	while (core_next_changed_step(self->core) || core_next_changed_node(self->core))
		continue;
	core_settle(self->core);
}

static inline void pass_time(bench *self, int64_t seconds)
{
	self->now_us += seconds * SECOND_US;
	core_set_time(self->core, self->now_us);
	turn(self);
}

static inline void register_node(bench *self, guint index, const char *epoch)
{
	node *target = node_at(self, index);
	core_node_registered(self->core, target, &(node_report){ target->size, epoch });
	turn(self);
}

#define ALL_NODES ((1U << NODE_COUNT) - 1)

/* `members` has a bit for each node. */
static inline void put_partition(bench *self, uint64_t members, partition terms)
{
	terms.nodes = (bitset){ &members, 1 };
	terms.max_time_s = terms.max_time_s ? terms.max_time_s : -1;
	core_put_partition(self->core, &terms, g_str_equal(terms.name, "main"));
}

static inline bench *bench_new(uint32_t threads_per_core)
{
	bench *self = g_new0(bench, 1);
	core_settings settings = { .next_job_id = 1,
				   .max_jobs = 100000,
				   .max_array_tasks = 1000000,
				   .requeue = true,
				   .ready_timeout_us = 60 * SECOND_US,
				   .node_timeout_us = 300 * SECOND_US,
				   .first_port = 100,
				   .last_port = 104 };
	self->now_us = START_US;
	self->agents_answer = true;
	self->core = core_new(&settings, self->now_us);
	self->final_states = g_hash_table_new(NULL, NULL);
	put_partition(self, ALL_NODES, (partition){ "main", .up = true });
	node_size size = { 4, 1, threads_per_core, .memory_mb = 1000 };
	gpus_set(&size, "gpu:2");
	for (guint i = 0; i < NODE_COUNT; i++) {
		g_autofree char *name = g_strdup_printf("n%u", i + 1);
		core_put_node(self->core, &(node_terms){ name, &size });
		register_node(self, i, "first");
	}
	return self;
}

static inline int bench_set_up(void **state)
{
	*state = bench_new(1);
	return 0;
}

static inline int bench_tear_down(void **state)
{
	bench *self = *state;
	core_free(self->core);
	g_hash_table_unref(self->final_states);
	g_free(self);
	return 0;
}

#define CORE_TEST(name) TEST_WITH(name, bench *self, bench_set_up, bench_tear_down)

#define SHAPE(...) (&(Shape){ PROTOBUF_C_MESSAGE_INIT(&shape__descriptor), __VA_ARGS__ })
#define SPEC(...)                                                                                  \
	with_defaults(&(JobSpec){ PROTOBUF_C_MESSAGE_INIT(&job_spec__descriptor), __VA_ARGS__ })

static inline JobSpec *with_defaults(JobSpec *spec)
{
	static Shape plain = SHAPE__INIT;
	spec->shape = spec->shape ? spec->shape : &plain;
	spec->name = spec->name ? spec->name : "job";
	spec->user_name = spec->user_name ? spec->user_name : "nobody";
	return spec;
}

static inline job *submit_all(bench *self, job_owner owner, JobSpec *const *components,
			      size_t count, GError **error)
{
	job *leader =
		core_submit(self->core, &(submission){ 7, 7, owner, components, count }, error);
	turn(self);
	return leader;
}

static inline job *submit_one(bench *self, job_owner owner, JobSpec *spec, GError **error)
{
	return submit_all(self, owner, &spec, 1, error);
}

#define SUBMIT(self, ...) submit_one(self, OWNER_SCRIPT, SPEC(__VA_ARGS__), NULL)

static inline void end_step_on(bench *self, const job *owner, uint32_t id, guint node_index,
			       int wait_status, end_cause cause)
{
	step_report report = {
		{ owner->id, owner->attempt, id }, wait_status, cause, self->now_us
	};
	core_step_ended(self->core, node_at(self, node_index), &report);
	turn(self);
}

static inline void end_script(bench *self, const job *owner, int wait_status)
{
	end_step_on(self, owner, STEP_BATCH, owner->allocs[0].node->index, wait_status, CAUSE_NONE);
}

static inline job_state final_state(const bench *self, uint32_t id)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(self->final_states, GUINT_TO_POINTER(id)));
}

/* "n1:3 n2:1": the tasks on each node. */
static inline char *layout_of(const job *target)
{
	GString *text = g_string_new(NULL);
	for (uint32_t i = 0; i < target->node_count; i++)
		g_string_append_printf(text, "%s%s:%u", i ? " " : "", target->allocs[i].node->name,
				       target->allocs[i].tasks);
	return g_string_free(text, FALSE);
}
