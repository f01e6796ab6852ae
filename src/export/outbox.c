#include "export/outbox.h"

#include <string.h>

#include "base/clock.h"
#include "base/limits.h"
#include "energy/ledger/internal.h"
#include "export/exporter.h"

/* A later release may raise these but not lower them: a head may be in doubt across an upgrade. */
#define HEAD_ENTRIES 500
#define HEAD_BYTES (4 * MIB)

/* History is posted by reference, so that the store does not double in size. */
static bool post_history(store *self, void *data, GError **error)
{
	return store_execute(self, error,
			     "INSERT INTO outbox (kind, job_row) SELECT 'history', row FROM jobs"
			     " WHERE state <> 'PENDING' ORDER BY row",
			     "") &&
	       store_execute(self, error, "UPDATE outbox_source SET active = 1, last_token = 0",
			     "");
}

static bool commit_alone(store *self, store_change *change, const void *data, GError **error)
{
	g_autoptr(store_batch) changes = store_batch_new();
	store_add_change(changes, change, (void *)data, NULL);
	return store_commit(self, changes, error);
}

bool outbox_start_over(store *self, GError **error)
{
	return commit_alone(self, post_history, NULL, error);
}

bool outbox_switch(store *self, bool active, GError **error)
{
	GError *why = NULL;
	int64_t was_active = 0;
	statement *query = store_prepare(self, &why, "SELECT active FROM outbox_source", "");
	if (!ledger_read_number(self, query, &why, &was_active) || was_active == active)
		return no_failure(why, error);
	return active ? outbox_start_over(self, error)
		      : store_execute(self, error, "UPDATE outbox_source SET active = 0", "");
}

static void read_history(store *self, int64_t row, outbox_entry *entry, arena *pool, GError **why)
{
	int64_t is_there = 0;
	statement *query = store_prepare(self, why, "SELECT 1 FROM jobs WHERE row = ?", "i", row);
	if (ledger_read_number(self, query, why, &is_there) && is_there)
		entry->job = store_read_job(self, row, STEPS_ALL, pool, why);
}

/* Returns the size of its record. */
static size_t read_entry(store *self, statement *query, outbox_entry *entry, arena *pool,
			 GError **why)
{
	const char *kind = column_text(query, 2);
	int64_t row = sqlite3_column_int64(query, 3);
	const void *data = sqlite3_column_blob(query, 4);
	size_t size = (size_t)sqlite3_column_bytes(query, 4);
	*entry = (outbox_entry){ sqlite3_column_int64(query, 0), sqlite3_column_int64(query, 1),
				 (uint32_t)(row >> ATTEMPT_BITS),
				 (uint32_t)(row & (job_row(1, 0) - 1)) };
	if (!strcmp(kind, "history"))
		read_history(self, row, entry, pool, why);
	else if (!strcmp(kind, "step"))
		entry->step = message_unpack(pool, &step_record__descriptor, data, size);
	else if (!strcmp(kind, "page"))
		entry->batch = message_unpack(pool, &export_page__descriptor, data, size);
	else if ((entry->job = message_unpack(pool, &job_record__descriptor, data, size)))
		ledger_attach(self, entry->job, pool, why);
	return size;
}

bool outbox_read(store *self, outbox_head *head, GError **error)
{
	GError *why = NULL;
	g_autoptr(statement) source =
		store_prepare(self, &why, "SELECT id, last_token FROM outbox_source", "");
	if (!store_next_row(self, source, &why))
		return no_failure(why, error) &&
		       fail(error, ERROR_STORE, "the store %s has lost its outbox", self->path);
	head->source = arena_strdup(head->pool, column_text(source, 0));
	head->last_token = sqlite3_column_int64(source, 1);
	head->entries = arena_array(head->pool, outbox_entry, HEAD_ENTRIES);
	g_autoptr(statement) query = store_prepare(
		self, &why, "SELECT id, token, kind, job_row, record FROM outbox ORDER BY id", "");
	for (size_t bytes = 0; !why && head->count < HEAD_ENTRIES && bytes < HEAD_BYTES;) {
		if ((head->is_all = !store_next_row(self, query, &why)))
			break;
		bytes += read_entry(self, query, &head->entries[head->count++], head->pool, &why);
	}
	return no_failure(why, error);
}

static bool drop(store *self, void *data, GError **error)
{
	const outbox_entry *last = data;
	return store_execute(self, error, "DELETE FROM outbox WHERE id <= ?", "i", last->id) &&
	       store_execute(self, error, "UPDATE outbox_source SET last_token = ?", "i",
			     last->token);
}

bool outbox_drop(store *self, const outbox_entry *last, GError **error)
{
	return commit_alone(self, drop, last, error);
}

bool exporter_read_backlog(store *source, ExportState *state, GError **error)
{
	GError *why = NULL;
	g_autoptr(statement) query = store_prepare(source, &why,
						   "SELECT (SELECT max(id) FROM outbox) - id + 1, "
						   "made_s FROM outbox ORDER BY id LIMIT 1",
						   "");
	if (store_next_row(source, query, &why)) {
		state->backlog = column_amount(query, 0);
		state->oldest_us = sqlite3_column_int64(query, 1) * SECOND_US;
	}
	return no_failure(why, error);
}
