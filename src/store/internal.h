/* Statements, for the store's own files. */
#pragma once

#include <sqlite3.h>

#include "store/store.h"

/* Where an array's patches are, among those of jobs. */
static inline int64_t array_row(uint32_t id)
{
	return -(int64_t)id;
}

/* How SQLite reaches the store's file; see scrub.c. */
typedef struct {
	sqlite3_io_methods used;
	const sqlite3_io_methods *original;
} store_file_methods;

struct store {
	sqlite3 *db;
	char *path;
	GHashTable *statements; /* by the address of their SQL text */
	store_file_methods methods;
	GQueue snapshots; /* the oldest first */
	size_t snapshot_bytes;
	char *long_hash; /* the last long file that was read: an array's tasks all need it */
	GBytes *long_file;
	bool needs_scrub;
	bool has_patches; /* or has had since it was opened */
};

/* A prepared statement that is in use; clean-up makes it ready for the next use. */
typedef sqlite3_stmt statement;
void statement_done(statement *query);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(statement, statement_done)

/* `sql` is a literal. `types` has a letter for each parameter: i for an int64_t, t for a string or
 * NULL, b for a GBytes. Strings and bytes must outlive the statement's use. */
statement *store_prepare(store *self, GError **error, const char *sql, const char *types, ...);
/* The same, for a statement with no result. */
bool store_execute(store *self, GError **error, const char *sql, const char *types, ...);
/* False at the end of the rows and on failure, which sets *error. `query` may be NULL. */
bool store_next_row(store *self, statement *query, GError **error);

/* ERROR_STORE, with what SQLite says. */
bool store_fail(store *self, GError **error);
/* Statements with no parameters, one after the other. */
bool store_run_script(store *self, const char *sql, GError **error);

/* Opens a file whatever is in it. */
store *store_connect(const char *path, GError **error);
/* Renames a file that is closed, and syncs both it and the new name. */
bool store_give_name(const char *draft, const char *path, GError **error);

/* patches.c */
bool patches_open(store *self, GError **error);
bool patches_delete(store *self, int64_t row, GError **error);
/* These give the record as its patches make it. They may change `base`. */
JobRecord *patches_apply_to_job(store *self, JobRecord *base, arena *pool, GError **why);
ArrayRecord *patches_apply_to_array(store *self, ArrayRecord *base, arena *pool, GError **why);

/* read.c: with its patches, but no steps. */
JobRecord *read_job_row(store *self, int64_t row, arena *pool, GError **why);

/* snapshot.c */
#define NO_STEP INT64_C(-1)
typedef struct {
	int64_t row, step;
	GBytes *record; /* NULL if there was none */
	bool is_live, is_superseded;
} former_row;
/* NULL if that job or step is as it was, or `self` is NULL. */
const former_row *snapshot_find(const store_snapshot *self, int64_t row, int64_t step);
/* Before each change of a job or a step. */
bool snapshots_keep(store *self, int64_t row, int64_t step, GError **error);

/* schema.c */
bool schema_create(store *self, GError **error);
bool schema_upgrade(store *self, GError **error);

/* scrub.c: before the first write, and after the first read. */
bool scrub_prepare(store *self, GError **error);
void scrub_open_log(store *self);

/* ledger/schema.c */
extern const char ledger_2[], outbox_2[];

/* write.c: a change of any kind. The batch takes over `data`; `free_data` may be NULL. */
typedef bool store_change(store *self, void *data, GError **error);
void store_add_change(store_batch *batch, store_change *apply, void *data,
		      GDestroyNotify free_data);

/* write.c */
void store_forget_long_file(store *self);

/* Hands on the error of store_next_row, which cannot tell it by its result. */
static inline bool no_failure(GError *why, GError **error)
{
	if (why)
		g_propagate_error(error, why);
	return !why;
}
