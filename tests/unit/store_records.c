/* What the store keeps, finds and purges. */
#include "unit.h"

#include <sys/stat.h>

#include "core/states.h"
#include "store/internal.h"

static JobRecord *record_of(uint32_t id, job_state state, int64_t end_us, arena *pool)
{
	JobRecord *record = message_new(pool, job_record);
	record->id = id;
	record->state = state;
	record->end_us = end_us;
	record->spec = message_new(pool, job_spec);
	record->spec->name = "'); DROP TABLE jobs; -- \xff";
	record->spec->shape = message_new(pool, shape);
	record->internal = message_new(pool, job_private);
	record->internal->request_id = arena_adopt(pool, g_strdup_printf("request %u", id));
	return record;
}

static void put(store *target, const JobRecord *record, job_row_kind kind)
{
	g_autoptr(store_batch) batch = store_batch_new();
	store_put_job(batch, record, kind);
	assert_true(store_commit(target, batch, NULL));
}

/* "1.0 2.0": ids and attempts. Frees `rows`. */
static char *describe(store *source, GArray *rows)
{
	g_autoptr(arena) pool = arena_new();
	GString *text = g_string_new(NULL);
	for (guint i = 0; i < rows->len; i++) {
		const JobRecord *record = store_read_job(source, g_array_index(rows, int64_t, i),
							 STEPS_NONE, pool, NULL);
		g_string_append_printf(text, "%s%u.%u", i ? " " : "", record->id, record->attempt);
	}
	g_array_unref(rows);
	return g_string_free(text, FALSE);
}

POOL_TEST(what_was_committed_is_there_after_reopening)
{
	const JobRecord *written = record_of(41, JOB_PENDING, 0, pool);
	store *first = store_open("reopened.db", NULL);
	put(first, written, JOB_ROW_LIVE);
	assert_int_equal(access("reopened.db-shm", F_OK), -1);
	store_close(first);

	g_autoptr(store) second = store_open("reopened.db", NULL);
	uint32_t last = 0;
	assert_true(store_read_last_job_id(second, &last, NULL));
	assert_int_equal(last, 41);
	g_autoptr(GArray) rows = store_find_request(second, "request 41", 0, NULL);
	const JobRecord *read =
		store_read_job(second, g_array_index(rows, int64_t, 0), STEPS_ALL, pool, NULL);
	assert_string_equal(read->spec->name, written->spec->name);
	assert_text(describe(second, store_find_request(second, "request 4", 0, NULL)), "");
	assert_text(describe(second, store_find_request(second, "request 41", 7, NULL)), "");
}

POOL_TEST(queries_pick_by_id_time_and_attempt)
{
	g_autoptr(store) opened = store_open("queried.db", NULL);
	put(opened, record_of(1, JOB_COMPLETED, 100, pool), JOB_ROW_ENDED);
	JobRecord *requeued = record_of(2, JOB_REQUEUED, 200, pool);
	put(opened, requeued, JOB_ROW_SUPERSEDED);
	requeued->attempt = 1;
	put(opened, requeued, JOB_ROW_LIVE);
	for (uint32_t offset = 0; offset < 2; offset++) {
		JobRecord *component = record_of(3 + offset, JOB_FAILED, 300, pool);
		component->het_size = 2;
		component->het_offset = offset;
		put(opened, component, JOB_ROW_ENDED);
	}
	assert_text(describe(opened, store_find_live_jobs(opened, NULL)), "2.1");
	JobQuery query = { MESSAGE_OF(job_query), .ended_after_us = 150 };
	assert_text(describe(opened, store_find_jobs(opened, &query, NULL)), "2.1 3.0 4.0");
	query.all_attempts = true;
	query.jobs = (uint32_t[]){ 4, 9, 3, 2 };
	query.n_jobs = 4;
	assert_text(describe(opened, store_find_jobs(opened, &query, NULL)), "2.0 2.1 3.0 4.0");
	query.n_jobs = 1;
	assert_text(describe(opened, store_find_jobs(opened, &query, NULL)), "4.0");
}

#define MANY_JOBS 5000

/* Tasks of array 1, which all end at the same moment. */
static void put_many(store *target, uint32_t first, uint32_t last, job_row_kind kind)
{
	g_autoptr(store_batch) batch = store_batch_new();
	for (uint32_t id = first; id <= last; id++) {
		g_autoptr(arena) pool = arena_new();
		JobRecord *record = record_of(id, JOB_CANCELLED, 100, pool);
		record->array = message_new(pool, array_part);
		record->array->job = 1;
		message_set(record->array, task, MANY_JOBS - id);
		store_put_job(batch, record, kind);
	}
	assert_true(store_commit(target, batch, NULL));
}

TEST(a_long_search_pauses_and_finds_what_had_ended_at_its_moment)
{
	g_autoptr(store) opened = store_open("long.db", NULL);
	JobQuery query = { MESSAGE_OF(job_query), .jobs = &(uint32_t){ 1 } };
	for (query.n_jobs = 0; query.n_jobs <= 1; query.n_jobs++) {
		put_many(opened, 1, 4000, JOB_ROW_ENDED);
		put_many(opened, 4001, 4500, JOB_ROW_LIVE);
		store_snapshot *moment = store_snapshot_open(opened, NULL);
		g_autoptr(store_search) search = store_search_new(&query, NULL);
		assert_null(store_search_on(opened, moment, search, NULL));
		put_many(opened, 1000, 3000, JOB_ROW_SUPERSEDED);
		put_many(opened, 4001, query.n_jobs ? MANY_JOBS : 4500, JOB_ROW_ENDED);
		GArray *rows = NULL;
		for (int piece = 0; !rows && piece < 10; piece++)
			rows = store_search_on(opened, moment, search, NULL);
		store_snapshot_close(opened, moment);
		assert_int_equal(rows ? rows->len : 0, 4000);
		g_array_remove_range(rows, 2, 4000 - 3);
		assert_text(describe(opened, rows), "4000.0 3999.0 1.0");
	}
}

POOL_TEST(a_snapshot_that_has_to_keep_too_much_is_given_up)
{
	g_autoptr(store) opened = store_open("kept.db", NULL);
	JobRecord *record = record_of(1, JOB_PENDING, 0, pool);
	record->spec->comment = arena_adopt(pool, g_strnfill(MIB, 'x'));
	put(opened, record, JOB_ROW_LIVE);
	store_snapshot *moments[300];
	for (size_t i = 0; i < G_N_ELEMENTS(moments); i++)
		moments[i] = store_snapshot_open(opened, NULL);
	put(opened, record, JOB_ROW_ENDED);
	for (size_t i = 0; i < G_N_ELEMENTS(moments); i++) {
		assert_int_equal(store_snapshot_check(moments[i], NULL), i >= 300 - 255);
		store_snapshot_close(opened, moments[i]);
	}
}

typedef struct {
	store *target;
	store_batch *batch;
	GAsyncQueue *reached;
	bool fails;
} stream;

static void *commit_stream(void *data)
{
	const stream *self = data;
	return GINT_TO_POINTER(store_commit(self->target, self->batch, NULL));
}

static bool reach(store *target, void *data, GError **error)
{
	stream *self = data;
	g_async_queue_push(self->reached, self);
	return !self->fails;
}

static void put_range(store_batch *batch, uint32_t first, uint32_t last)
{
	g_autoptr(arena) pool = arena_new();
	for (uint32_t id = first; id <= last; id++)
		store_put_job(batch, record_of(id, JOB_PENDING, 0, pool), JOB_ROW_LIVE);
}

/* The commit is half way through before the stream ends. Returns how many jobs are then stored. */
static guint stream_jobs(store *target, bool fails)
{
	g_autoptr(store_batch) batch = store_batch_new();
	g_autoptr(GAsyncQueue) reached = g_async_queue_new();
	stream self = { target, batch, reached, fails };
	put_range(batch, 1, 10);
	store_batch_begin_stream(batch);
	GThread *thread = g_thread_new("commit", commit_stream, &self);
	put_range(batch, 11, MANY_JOBS / 2);
	store_add_change(batch, reach, &self, NULL);
	put_range(batch, MANY_JOBS / 2 + 1, MANY_JOBS - 10);
	g_async_queue_pop(reached);
	put_range(batch, MANY_JOBS - 9, MANY_JOBS);
	store_batch_end_stream(batch);
	assert_int_equal(GPOINTER_TO_INT(g_thread_join(thread)), !fails);
	g_autoptr(GArray) rows = store_find_jobs(target, &(JobQuery)JOB_QUERY__INIT, NULL);
	return rows->len;
}

TEST(a_streamed_batch_is_stored_whole_or_not_at_all)
{
	g_autoptr(store) opened = store_open("streamed.db", NULL);
	assert_int_equal(stream_jobs(opened, true), 0);
	assert_int_equal(stream_jobs(opened, false), MANY_JOBS);
}

static bool has_file(store *source, const char *hash)
{
	g_autoptr(GBytes) content = NULL;
	g_autoptr(store_batch) batch = store_batch_new();
	store_fetch_file(batch, hash, &content);
	assert_true(store_commit(source, batch, NULL));
	return content && g_bytes_get_size(content) == 3;
}

TEST(a_file_is_kept_until_its_last_job_has_ended)
{
	g_autoptr(store) opened = store_open("files.db", NULL);
	g_autoptr(store_batch) batch = store_batch_new();
	ProtobufCBinaryData script = { 3, (uint8_t *)"a\0b" };
	g_autofree char *hash = store_hash_file(script);
	store_put_file(batch, 1, hash, script);
	store_put_file(batch, 2, hash, script);
	assert_true(store_commit(opened, batch, NULL));
	for (uint32_t id = 1; id <= 2; id++) {
		assert_true(has_file(opened, hash));
		g_autoptr(store_batch) next = store_batch_new();
		store_drop_file(next, id, hash);
		assert_true(store_commit(opened, next, NULL));
	}
	assert_false(has_file(opened, hash));
}

POOL_TEST(the_log_shrinks_after_a_large_commit)
{
	g_autoptr(store) opened = store_open("shrinking.db", NULL);
	g_autoptr(store_batch) batch = store_batch_new();
	g_autofree uint8_t *zeroes = g_malloc0(24 * MIB);
	store_put_file(batch, 1, "large", (ProtobufCBinaryData){ 24 * MIB, zeroes });
	assert_true(store_commit(opened, batch, NULL));
	put(opened, record_of(1, JOB_PENDING, 0, pool), JOB_ROW_LIVE);
	struct stat log;
	assert_int_equal(stat("shrinking.db-wal", &log), 0);
	assert_in_range(log.st_size, 4 * MIB, 16 * MIB);
}

TEST(what_is_not_a_store_is_refused)
{
	write_file("text.db", "This is not a database, though it is long enough to have a header.");
	write_file("orphan.db-wal", "");
	const char *const paths[] = { "text.db", "orphan.db" };
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		g_autoptr(GError) error = NULL;
		assert_null(store_open(paths[i], &error));
		assert_non_null(strstr(error->message, paths[i]));
	}
	assert_int_equal(access("orphan.db", F_OK), -1);
}
