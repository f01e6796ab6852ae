/* What an event stores when lists of tasks and of dependencies are long, with a real store. */
#include <sys/wait.h>

#include "controller/internal.h"
#include "controller/records.h"
#include "core/job/array.h"
#include "store/internal.h"
#include "store/patches.h"
#include "unit.h"

#define FAILURE W_EXITCODE(1, 0)

typedef struct {
	controller owner;
	int64_t now_us;
	size_t bytes;   /* of the records and patches that have been stored */
	unsigned turns; /* that have stored a patch */
} cluster;

static node *only_node(const cluster *self)
{
	return core_nodes(self->owner.core)->pdata[0];
}

static void count_bytes(sqlite3_context *call, int count, sqlite3_value **values)
{
	((cluster *)sqlite3_user_data(call))->bytes += (size_t)sqlite3_value_bytes(values[0]);
}

static void commit(cluster *self)
{
	core *state = self->owner.core;
	effect next;
	for (core_advance(state); core_next_effect(state, &next); core_advance(state)) {
		if (next.kind == EFFECT_ALLOCATE)
			core_node_ready(state, next.node, next.key, NULL);
		else if (next.kind == EFFECT_RELEASE)
			core_node_released(state, next.node, next.key, NULL);
	}
	g_autoptr(store_batch) batch = store_batch_new();
	self->turns += core_patches(state)->len > 0;
	changes_collect(&self->owner, batch, NULL);
	core_settle(state);
	assert_true(store_commit(self->owner.store, batch, NULL));
}

/* As after a crash. The node still runs what it did. */
static void restart(cluster *self)
{
	core_free(self->owner.core);
	store_close(self->owner.store);
	store *opened = self->owner.store = store_open("state.db", NULL);
	assert_non_null(opened);
	sqlite3_create_function(opened->db, "stored", 1, SQLITE_UTF8, self, count_bytes, NULL,
				NULL);
	assert_true(store_run_script(
		opened,
		"PRAGMA synchronous = OFF;"
		"CREATE TEMP TRIGGER a AFTER INSERT ON jobs BEGIN SELECT stored(new.record); END;"
		"CREATE TEMP TRIGGER b AFTER UPDATE ON jobs BEGIN SELECT stored(new.record); END;"
		"CREATE TEMP TRIGGER c AFTER INSERT ON arrays BEGIN SELECT stored(new.record); END;"
		"CREATE TEMP TRIGGER d AFTER INSERT ON patches BEGIN SELECT stored(new.content); "
		"END",
		NULL));
	core *state = self->owner.core = restore_core_at(&self->owner, self->now_us, NULL);
	assert_non_null(state);
	node *where = only_node(self);
	work_key keys[4];
	for (guint i = 0; i < where->allocs->len; i++) {
		const job *owner = ((const job_alloc *)where->allocs->pdata[i])->job;
		keys[i] = (work_key){ owner->id, owner->attempt, STEP_BATCH };
	}
	core_node_registered(state, where,
			     &(node_report){ where->size, "first", keys, keys, NULL,
					     where->allocs->len, where->allocs->len });
	commit(self);
}

static void cluster_clear(cluster *self)
{
	core_free(self->owner.core);
	store_close(self->owner.store);
	config_free(self->owner.config);
	g_free(self->owner.agents);
	unlink("state.db");
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(cluster, cluster_clear)

static void cluster_start(cluster *self)
{
	g_autoptr(config_lines) lines = config_lines_new();
	config_lines_add_text(lines, "the test", "NodeName=n1 CPUs=4 RealMemory=1000", NULL);
	self->owner.config = config_from_lines(lines, NULL);
	self->owner.agents = g_new0(agent_state, 1);
	self->now_us = INT64_C(2000000000) * SECOND_US;
	restart(self);
}

static uint32_t submit(cluster *self, char *tasks, char *awaited, uint32_t throttle, bool hold)
{
	g_autoptr(arena) pool = arena_new();
	JobSpec *request = message_new(pool, job_spec);
	request->shape = message_new(pool, shape);
	request->name = request->user_name = "user";
	request->array = tasks;
	request->array_throttle = throttle;
	request->dependency = awaited;
	request->hold = hold;
	const job *made = core_submit(self->owner.core,
				      &(submission){ 7, 7, OWNER_SCRIPT, &request, 1 }, NULL);
	assert_non_null(made);
	uint32_t id = made->id;
	commit(self);
	return id;
}

/* `count` tasks with uneven gaps, each after `prefix`. */
static char *uneven(uint32_t count, const char *prefix, const char *suffix, const char *between)
{
	GString *text = g_string_new(NULL);
	for (uint32_t i = 0, task = 1; i < count; task += 1 + i++ % 3)
		g_string_append_printf(text, "%s%s%u%s", i ? between : "", prefix, task, suffix);
	return g_string_free(text, FALSE);
}

/* Returns false if no job runs. */
static bool end_a_job(cluster *self, guint which, int wait_status)
{
	node *where = only_node(self);
	if (!where->allocs->len)
		return false;
	const job *owner =
		((const job_alloc *)where->allocs->pdata[which % where->allocs->len])->job;
	core_step_ended(self->owner.core, where,
			&(step_report){ { owner->id, owner->attempt, STEP_BATCH },
					wait_status,
					.end_us = self->now_us });
	commit(self);
	return true;
}

static size_t bytes_for_events(uint32_t length)
{
	g_auto(cluster) self = { 0 };
	cluster_start(&self);
	g_autofree char *tasks = uneven(length, "", "", ",");
	g_autofree char *each_ok = uneven(length, "afterok:1_", "", ",");
	g_autofree char *each_begun = uneven(length, "after:1_", "+5", ",");
	submit(&self, tasks, NULL, 0, true);
	submit(&self, NULL, each_ok, 0, false);
	submit(&self, NULL, each_begun, 0, false);
	submit(&self, tasks, "aftercorr:1", 0, true);
	self.bytes = 0;
	core_hold(self.owner.core, core_find_job(self.owner.core, 1, NULL), false, false, NULL);
	commit(&self);
	for (guint i = 0; i < 40; i++)
		assert_true(end_a_job(&self, i, i % 3 ? 0 : FAILURE));
	return self.bytes;
}

TEST(an_event_stores_no_more_when_the_lists_are_longer)
{
	size_t bytes = bytes_for_events(1000);
	assert_in_range(bytes_for_events(20000), bytes * 9 / 10, bytes * 11 / 10);
}

static void assert_same_tasks(const char *stored, const task_set *tasks)
{
	g_auto(task_set) parsed = { 0 };
	assert_true(!stored || task_set_parse(&parsed, stored, NULL));
	g_autofree char *expected = task_set_format(tasks);
	assert_text(task_set_format(&parsed), expected);
}

static void assert_stored(cluster *self, const job *live)
{
	g_autoptr(arena) pool = arena_new();
	const JobRecord *stored = store_read_latest(self->owner.store, live->id, pool, NULL);
	const JobRecord *now = records_job(&self->owner, live, pool);
	assert_int_equal(stored->internal->hold, live->hold);
	assert_int_equal(stored->eligible_us, now->eligible_us);
	assert_int_equal(g_strcmp0(stored->dependency, now->dependency), 0);
	assert_int_equal(stored->internal->n_dependency_due_us, now->internal->n_dependency_due_us);
	for (size_t i = 0; i < now->internal->n_dependency_due_us; i++)
		assert_int_equal(stored->internal->dependency_due_us[i],
				 now->internal->dependency_due_us[i]);
	if (!live->array || live->is_task)
		return;
	assert_same_tasks(stored->array->tasks, &live->tasks);
	const ArrayRecord *array = store_read_array(self->owner.store, live->array->id, pool, NULL);
	assert_same_tasks(array->failed, &live->array->failed);
	assert_int_equal(array->start_us, live->array->start_us);
	assert_int_equal(array->worst_status, live->array->worst_status);
}

static void assert_all_stored(cluster *self)
{
	g_autoptr(GList) jobs = g_hash_table_get_values(core_jobs(self->owner.core));
	for (const GList *place = jobs; place; place = place->next) {
		if (!((const job *)place->data)->is_task)
			assert_stored(self, place->data);
	}
}

TEST(the_store_reads_as_the_core_is_after_every_event)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_auto(cluster) self = { 0 };
	cluster_start(&self);
	g_autofree char *tasks = uneven(240, "", "", ",");
	g_autofree char *each_ended = uneven(240, "afterany:1_", "", ",");
	g_autofree char *each_ok = uneven(240, "afterok:1_", "", ",");
	g_autofree char *each_begun = uneven(240, "after:1_", "+1", ",");
	submit(&self, tasks, NULL, 0, false);
	uint32_t after_all = submit(&self, NULL, each_ended, 0, false);
	uint32_t after_delays = submit(&self, NULL, each_begun, 0, false);
	uint32_t never = submit(&self, NULL, each_ok, 0, false);
	uint32_t second = submit(&self, tasks, "aftercorr:1", 2, false);
	guint ended = 0;
	guint failed = 0;
	for (; only_node(&self)->allocs->len; ended++) {
		bool fails =
			core_find_array(self.owner.core, 1) && g_rand_int_range(random, 0, 4) == 0;
		failed += fails;
		core_set_time(self.owner.core, self.now_us += 10 * SECOND_US);
		if (ended == 20 || ended == 90)
			core_hold(self.owner.core, core_find_job(self.owner.core, after_all, NULL),
				  ended == 20, false, NULL);
		end_a_job(&self, 0, fails ? FAILURE : 0);
		assert_all_stored(&self);
		if (ended == 50) {
			assert_true(store_merge_patches(self.owner.store, NULL));
			assert_true(patches_open(self.owner.store, NULL));
			assert_false(self.owner.store->has_patches);
			assert_all_stored(&self);
		}
		if (g_rand_int_range(random, 0, 30) == 0)
			restart(&self);
	}
	assert_in_range(self.turns, 100, ended);
	assert_null(core_find_job(self.owner.core, after_all, NULL));
	assert_null(core_find_job(self.owner.core, after_delays, NULL));
	assert_int_equal(core_find_job(self.owner.core, never, NULL)->reason,
			 REASON_DEPENDENCY_NEVER);
	/* Each task has run once, but for those whose counterparts have failed. */
	uint32_t given_up = core_find_array(self.owner.core, second)->live;
	assert_in_range(given_up, 1, failed);
	assert_int_equal(ended, 2 + 2 * 240 - given_up);
}
