/* Opening the store, and its statements. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "store/internal.h"
#include "version.h"

bool store_fail(store *self, GError **error)
{
	int cause = sqlite3_system_errno(self->db);
	int code = sqlite3_errcode(self->db);
	bool tell_cause = cause && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN);
	return fail(error, ERROR_STORE, "the store %s: %s%s%s", self->path,
		    sqlite3_errmsg(self->db), tell_cause ? ": " : "",
		    tell_cause ? g_strerror(cause) : "");
}

void statement_done(statement *query)
{
	sqlite3_reset(query);
	sqlite3_clear_bindings(query);
}

static int bind(statement *query, int index, char type, va_list *args)
{
	if (type == 'i')
		return sqlite3_bind_int64(query, index, va_arg(*args, int64_t));
	if (type == 't')
		return sqlite3_bind_text(query, index, va_arg(*args, const char *), -1,
					 SQLITE_STATIC);
	ProtobufCBinaryData bytes = message_bytes(va_arg(*args, GBytes *));
	return sqlite3_bind_blob64(query, index, bytes.len ? (const void *)bytes.data : "",
				   bytes.len, SQLITE_STATIC);
}

static statement *prepare(store *self, GError **error, const char *sql, const char *types,
			  va_list *args)
{
	statement *query = g_hash_table_lookup(self->statements, sql);
	int status = SQLITE_OK;
	if (!query) {
		status = sqlite3_prepare_v3(self->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &query,
					    NULL);
		if (query)
			g_hash_table_insert(self->statements, (void *)sql, query);
	}
	for (int i = 0; status == SQLITE_OK && types[i]; i++)
		status = bind(query, i + 1, types[i], args);
	if (status == SQLITE_OK)
		return query;
	store_fail(self, error);
	return NULL;
}

statement *store_prepare(store *self, GError **error, const char *sql, const char *types, ...)
{
	va_list args;
	va_start(args, types);
	statement *query = prepare(self, error, sql, types, &args);
	va_end(args);
	return query;
}

bool store_execute(store *self, GError **error, const char *sql, const char *types, ...)
{
	va_list args;
	va_start(args, types);
	g_autoptr(statement) query = prepare(self, error, sql, types, &args);
	va_end(args);
	return query && (sqlite3_step(query) == SQLITE_DONE || store_fail(self, error));
}

bool store_next_row(store *self, statement *query, GError **error)
{
	if (!query)
		return false;
	int status = sqlite3_step(query);
	return status == SQLITE_ROW || (status != SQLITE_DONE && store_fail(self, error));
}

bool store_run_script(store *self, const char *sql, GError **error)
{
	return sqlite3_exec(self->db, sql, NULL, NULL, NULL) == SQLITE_OK ||
	       store_fail(self, error);
}

static void finalize(void *query)
{
	sqlite3_finalize(query);
}

/* Exclusive locking also keeps the log's index in memory, so a network file system will do. */
store *store_connect(const char *path, GError **error)
{
	if (strverscmp(sqlite3_libversion(), SQLITE_FLOOR) < 0) {
		fail(error, ERROR_STORE,
		     "the store needs SQLite " SQLITE_FLOOR " or later, and the library that was "
		     "loaded is %s; install a newer one, or check LD_LIBRARY_PATH",
		     sqlite3_libversion());
		return NULL;
	}
	/* Its count of memory takes a lock for each allocation. After the first time this is
	 * refused.
	 */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	g_autoptr(store) self = g_new0(store, 1);
	self->path = g_strdup(path);
	self->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
	if (sqlite3_open_v2(path, &self->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL)) {
		store_fail(self, error);
		return NULL;
	}
	/* A controller that was just killed may hold its lock for a moment longer. */
	sqlite3_busy_timeout(self->db, 2000);
	return store_run_script(self, "PRAGMA locking_mode = EXCLUSIVE", error)
		       ? g_steal_pointer(&self)
		       : NULL;
}

static bool sync_path(const char *path, GError **error)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	return (fd >= 0 && fsync(fd) == 0) || fail_errno(error, "cannot sync %s", path);
}

bool store_give_name(const char *draft, const char *path, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(path);
	return sync_path(draft, error) &&
	       (rename(draft, path) == 0 || fail_errno(error, "cannot make %s", path)) &&
	       sync_path(folder, error);
}

/* The store gets its name only when it is whole, so a file of that name that lacks the schema is
 * known to be damaged rather than new. */
static bool create(const char *path, GError **error)
{
	g_autofree char *log = g_strconcat(path, "-wal", NULL);
	if (access(log, F_OK) == 0)
		return fail(
			error, ERROR_STORE,
			"the store %s is missing, though its log is there; restore it, or remove "
			"%s to start with no queue and no history",
			path, log);
	g_autofree char *draft = g_strconcat(path, ".new", NULL);
	int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail_errno(error, "cannot make %s", draft);
	close(fd);
	store *made = store_connect(draft, error);
	bool written =
		made &&
		store_run_script(made, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN",
				 error) &&
		schema_create(made, error) &&
		store_run_script(made, "COMMIT; PRAGMA journal_mode = WAL", error);
	store_close(made);
	return written && store_give_name(draft, path, error);
}

store *store_open(const char *path, GError **error)
{
	if (access(path, F_OK) < 0 && errno == ENOENT && !create(path, error))
		return NULL;
	g_autoptr(store) self = store_connect(path, error);
	/* The log is cut back to 16 MiB after a large commit. */
	bool ready = self &&
		     store_run_script(self,
				      "PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY; "
				      "PRAGMA journal_size_limit = 16777216",
				      error) &&
		     scrub_prepare(self, error) && schema_upgrade(self, error) &&
		     patches_open(self, error);
	if (ready)
		scrub_open_log(self);
	return ready ? g_steal_pointer(&self) : NULL;
}

void store_close(store *self)
{
	if (!self)
		return;
	g_hash_table_unref(self->statements);
	store_forget_long_file(self);
	sqlite3_close(self->db);
	g_free(self->path);
	g_free(self);
}
