/* The queue and the history, which are the same rows, in one SQLite file.
 *
 * Every call blocks. One process has the file open, and uses it from one thread at a time. */
#pragma once

#include "core/states.h"
#include "wire/message.h"

#define STORE_VERSION 3

typedef struct store store;

/* Makes the store if there is none, and upgrades one from an earlier release. Refuses a damaged
 * one, and one from a later release. */
store *store_open(const char *path, GError **error);
void store_close(store *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(store, store_close)

/* ---- Writing: changes are collected, then committed together ---- */

typedef struct store_batch store_batch;

store_batch *store_batch_new(void);
void store_batch_free(store_batch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(store_batch, store_batch_free)
bool store_batch_is_empty(const store_batch *batch);
/* Between these two, store_commit may run on another thread while changes are still added. It
 * writes them as they come, and commits after the end. */
void store_batch_begin_stream(store_batch *batch);
void store_batch_end_stream(store_batch *batch);

typedef enum {
	JOB_ROW_LIVE, /* the controller needs it after a restart */
	JOB_ROW_ENDED,
	JOB_ROW_SUPERSEDED, /* by a later attempt */
} job_row_kind;

/* The batch keeps copies. */
void store_put_job(store_batch *batch, const JobRecord *record, job_row_kind kind);
void store_put_step(store_batch *batch, uint32_t job, uint32_t attempt, const StepRecord *record);
void store_put_array(store_batch *batch, const ArrayRecord *record);
void store_put_node(store_batch *batch, const NodeRecord *record);
void store_drop_node(store_batch *batch, const char *name);
/* Of a user, an account, an association or a QOS. A NULL record deletes. */
void store_put_account(store_batch *batch, uint32_t id, const AccountRecord *record);
/* A packed ReplyRecord, for a request that may be sent again. NULL deletes. */
void store_put_reply(store_batch *batch, const char *key, GBytes *record);
/* A text of the cluster's own, such as its config. If it is as before, nothing is written. */
void store_put_text(store_batch *batch, const char *name, const char *text);
/* A script or an environment, which is kept once for all jobs that have the same. An array counts
 * as one job. */
void store_put_file(store_batch *batch, uint32_t job, const char *hash,
		    ProtobufCBinaryData content);
char *store_hash_file(ProtobufCBinaryData content);
/* `job` has no more use for a file. It is overwritten if no other has. */
void store_drop_file(store_batch *batch, uint32_t job, const char *hash);
/* Sets *content during the commit, or leaves it if the file is gone. */
void store_fetch_file(store_batch *batch, const char *hash, GBytes **content);

/* A step's result, and what it makes of a job that lived for that step. */
typedef struct {
	uint32_t job, attempt, step;
	char *node;
	int wait_status;
	int64_t end_us;
	Usage *usage;
	job_state step_state, outcome;
	job_reason reason;
	char *explanation;
	bool drops_next_attempt; /* which is pending */
} store_late_result;

/* Changes nothing unless the history has that step as failed with that node. */
void store_amend(store_batch *batch, const store_late_result *late);

/* Deletes some of the jobs that ended before a time. The commit sets *has_more if some are left. */
void store_purge_jobs(store_batch *batch, int64_t before_us, bool *has_more);

/* When it returns true, the changes are on the disk. Otherwise none is. */
bool store_commit(store *self, store_batch *batch, GError **error);
/* The same, but they reach the disk only with the next commit. */
bool store_commit_unsynced(store *self, store_batch *batch, GError **error);

/* ---- Reading: records are allocated in `pool` ---- */

/* A job's row number holds its id and its attempt, so the table is in the order of both. */
#define ATTEMPT_BITS 24
static inline int64_t job_row(uint32_t id, uint32_t attempt)
{
	return (int64_t)id << ATTEMPT_BITS | attempt;
}

/* Where a row comes in a listing. An array's tasks are together and in their own order, whatever
 * ids they were given. A row may be negated, as a mark that the order ignores. */
typedef struct {
	int64_t order, row;
} job_place;
/* `array` is 0 for none, and `task` is -1 in a record of several. */
job_place store_place(int64_t row, uint32_t array, int64_t task);
int store_compare_places(const void *a, const void *b);
/* Whether a query wants a live job, if it names no ids or that job's. A NULL name passes. */
bool store_query_wants(const JobQuery *query, uint32_t uid, const char *name, int64_t submit_us);

/* The jobs and steps as they are now, however they change later. Only purged ones vanish from it.
 */
typedef struct store_snapshot store_snapshot;
store_snapshot *store_snapshot_open(store *self, GError **error);
void store_snapshot_close(store *self, store_snapshot *snapshot);
/* After each commit, before it is used: it is given up if it has to keep too much. */
bool store_snapshot_check(const store_snapshot *self, GError **error);
/* Whether a job has changed since. */
bool store_snapshot_differs(const store_snapshot *self, int64_t row);

/* Which rows a query wants, in order of id, array task and attempt, as an array of int64_t.
 * `recent` must have been turned into a time. */
GArray *store_find_jobs(store *self, const JobQuery *query, GError **error);
/* The same, a piece at a time, with room for commits between. `query` must outlive it. Until it has
 * the rows, store_search_on returns NULL with no error. In a `snapshot`, which may be NULL, it
 * finds no live job: the caller has those at hand. */
typedef struct store_search store_search;
store_search *store_search_new(const JobQuery *query, GError **error);
GArray *store_search_on(store *source, const store_snapshot *snapshot, store_search *self,
			GError **error);
/* Before it has begun. It takes over an array of job_place, and puts their rows among its own. */
void store_search_set_live(store_search *self, GArray *places);
void store_search_free(store_search *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(store_search, store_search_free)

GArray *store_find_live_jobs(store *self, GError **error);
/* The rows of the job that a request made: none if there is no such job. */
GArray *store_find_request(store *self, const char *request_id, uint32_t uid, GError **error);

typedef enum {
	STEPS_NONE,
	STEPS_LIVE,
	STEPS_ALL,
} step_choice;

/* ERROR_JOB_ID if there is no such row: it may have been purged since it was found. */
JobRecord *store_read_job(store *self, int64_t row, step_choice steps, arena *pool, GError **error);
/* The same, for a job whose steps may be too many to hold at once. `snapshot` may be NULL. */
typedef struct {
	int64_t first;     /* a step's id; a read moves it on */
	size_t most_bytes; /* and one step more */
	bool has_more;
} step_range;
JobRecord *store_read_job_page(store *self, const store_snapshot *snapshot, int64_t row,
			       step_choice steps, step_range *page, arena *pool, GError **error);
/* The last attempt of a job. NULL with no error if there is none. */
JobRecord *store_read_latest(store *self, uint32_t id, arena *pool, GError **error);
/* NULL with no error if `id` is no array's. */
ArrayRecord *store_read_array(store *self, uint32_t id, arena *pool, GError **error);
/* NodeRecords. */
GPtrArray *store_read_nodes(store *self, arena *pool, GError **error);
/* AccountRecords, with their ids added to `ids` (uint32_t). */
GPtrArray *store_read_accounts(store *self, GArray *ids, arena *pool, GError **error);
/* Packed ReplyRecords, as GBytes, in the order in which they were first put. */
GPtrArray *store_read_replies(store *self, GError **error);
/* From each name of store_put_text to its text. */
GHashTable *store_read_texts(store *self, GError **error);
/* 0 if there has never been a job. */
bool store_read_last_job_id(store *self, uint32_t *id, GError **error);

/* backup.c */

typedef struct store_backup store_backup;

/* The copy gets its name only when it is whole. */
store_backup *store_backup_begin(store *source, const char *path, GError **error);
/* Copies the next piece. When it sets *done, the copy is on the disk. */
bool store_backup_continue(store_backup *self, bool *done, GError **error);
void store_backup_free(store_backup *self);

/* scrub.c: getting deleted scripts and environments out of the store's files. */

/* Whether the write-ahead log may still hold one. */
bool store_needs_scrub(const store *self);
/* Carries the log into the store, and starts a blank one. */
bool store_scrub(store *self, GError **error);
