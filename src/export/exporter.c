/* The exporter works one round at a time: read the head of the outbox, deliver it, drop it. The
 * drop is synced before the next head is read, so after any failure only the head can be in doubt,
 * and the database's token settles that. */
#include "export/exporter.h"

#include "base/log.h"
#include "base/loop.h"
#include "energy/ledger/internal.h"
#include "export/tables.h"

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

/* Posts those jobs again, for a database that is not the one that took the last entry. */
static bool outbox_start_over(store *self, GError **error)
{
	return commit_alone(self, post_history, NULL, error);
}

/* Switching it on also posts the jobs that have started before. */
static bool outbox_switch(store *self, bool active, GError **error)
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
		entry->batch = message_unpack(pool, &export_batch__descriptor, data, size);
	else if ((entry->job = message_unpack(pool, &job_record__descriptor, data, size)))
		ledger_attach(self, entry->job, pool, why);
	return size;
}

/* Into a head that has a pool and is otherwise zeroed. */
static bool outbox_read(store *self, outbox_head *head, GError **error)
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

/* The rounds of delivery. */

#define GATHER_MS 200 /* changes that follow each other share a round, and its syncs */
#define LONGEST_PAUSE_MS 5000
#define FINISH_TIMEOUT_US (3 * SECOND_US)

/* What the store's tasks and the thread work on, one after the other. */
typedef struct {
	char *cluster, *database;
	postgres *db; /* kept from round to round */
	outbox_head head;
	bool is_behind;
	GError *error;
} attempt;

struct exporter {
	uv_loop_t *loop;
	store *store;
	exporter_owner owner;
	char *cluster, *database;
	bool is_configured;

	loop_timer *timer;
	uv_async_t delivered;
	GThread *thread;
	attempt round;
	bool busy;   /* a round is under way */
	bool wanted; /* another is due, and if none is under way the timer is set */
	bool finishing, stopped;
	uint64_t pause_ms;

	bool connected; /* the last round went well */
	char *error;
	int64_t exported_us, failing_since_us;
};

static void submit(exporter *self, void (*work)(void *data), void (*done)(void *data))
{
	self->owner.submit(self->owner.context, work, done, self);
}

static void note_outcome(exporter *self, const GError *error)
{
	const char *message = error ? error->message : NULL;
	if (!error || !self->error)
		self->failing_since_us = error ? clock_now_us() : 0;
	if (message && g_strcmp0(message, self->error))
		log_error("the export waits: %s", message);
	else if (!message && self->error)
		log_info("the export goes on");
	text_replace(&self->error, message);
}

static void end_round(void *data)
{
	exporter *self = data;
	attempt *this = &self->round;
	note_outcome(self, this->error);
	self->busy = false;
	self->connected = this->db && !this->error;
	self->wanted |= this->error || (this->database && !this->head.is_all);
	self->pause_ms = this->error ? CLAMP(2 * self->pause_ms, GATHER_MS, LONGEST_PAUSE_MS) : 0;
	if (self->wanted && !self->stopped) {
		bool gather = !this->error && this->head.is_all && !self->finishing;
		loop_timer_after(self->timer, gather ? GATHER_MS : self->pause_ms);
	}
	if (self->finishing)
		uv_stop(self->loop); /* so that exporter_finish looks again */
	g_clear_error(&this->error);
	g_clear_pointer(&this->head.pool, arena_free);
}

static void drop_head(void *data)
{
	exporter *self = data;
	const outbox_head *head = &self->round.head;
	commit_alone(self->store, drop, &head->entries[head->count - 1], &self->round.error);
}

static void start_over(void *data)
{
	exporter *self = data;
	self->round.head.is_all = false;
	outbox_start_over(self->store, &self->round.error);
}

static void on_delivered(uv_async_t *handle)
{
	exporter *self = handle->data;
	const attempt *this = &self->round;
	g_thread_join(g_steal_pointer(&self->thread));
	if (this->error || self->stopped || (!this->head.count && !this->is_behind)) {
		end_round(self);
	} else if (this->is_behind) {
		submit(self, start_over, end_round);
	} else {
		self->exported_us = clock_now_us();
		submit(self, drop_head, end_round);
	}
}

static bool try_to_deliver(attempt *this)
{
	if (!this->db && (!(this->db = postgres_connect(this->database, &this->error)) ||
			  !tables_migrate(this->db, &this->error)))
		return false;
	return tables_deliver(this->db, this->cluster, &this->head, &this->is_behind, &this->error);
}

static void *deliver(void *data)
{
	exporter *self = data;
	if (!try_to_deliver(&self->round))
		g_clear_pointer(&self->round.db, postgres_close);
	uv_async_send(&self->delivered);
	return NULL;
}

static void read_head(void *data)
{
	exporter *self = data;
	attempt *this = &self->round;
	if (outbox_switch(self->store, this->database, &this->error) && this->database)
		outbox_read(self->store, &this->head, &this->error);
}

/* With nothing to send it still connects once, so that the tables exist and a mistake shows. */
static void on_head_read(void *data)
{
	exporter *self = data;
	attempt *this = &self->round;
	if (!this->error && this->database && !self->stopped && (this->head.count || !this->db))
		self->thread = g_thread_try_new("export", deliver, self, &this->error);
	if (!self->thread)
		end_round(self);
}

static void begin_round(void *context)
{
	exporter *self = context;
	attempt *this = &self->round;
	if (g_strcmp0(this->database, self->database))
		g_clear_pointer(&this->db, postgres_close);
	g_free(this->cluster);
	g_free(this->database);
	*this = (attempt){
		g_strdup(self->cluster), g_strdup(self->database), this->db, { arena_new() }
	};
	self->busy = true;
	self->wanted = false;
	submit(self, read_head, on_head_read);
}

exporter *exporter_new(uv_loop_t *loop, store *source, const exporter_owner *owner)
{
	exporter *self = g_new(exporter, 1);
	*self = (exporter){ loop, source, *owner,
			    .timer = loop_timer_new(loop, begin_round, self) };
	uv_async_init(loop, &self->delivered, on_delivered);
	self->delivered.data = self;
	return self;
}

void exporter_configure(exporter *self, const char *cluster, const char *database)
{
	if (self->is_configured && !g_strcmp0(cluster, self->cluster) &&
	    !g_strcmp0(database, self->database))
		return;
	g_free(self->cluster);
	g_free(self->database);
	self->cluster = g_strdup(cluster);
	self->database = g_strdup(database);
	self->is_configured = self->wanted = true;
	self->connected = false;
	loop_timer_stop(self->timer);
	if (!self->busy && !self->stopped)
		begin_round(self);
}

void exporter_poke(exporter *self)
{
	if (!self->database || self->wanted || self->stopped)
		return;
	self->wanted = true;
	if (!self->busy)
		loop_timer_after(self->timer, self->finishing ? 0 : GATHER_MS);
}

static void give_up(void *context)
{
	exporter *self = context;
	self->stopped = true;
	uv_stop(self->loop);
}

void exporter_finish(exporter *self)
{
	loop_timer *timeout = loop_timer_new(self->loop, give_up, self);
	uv_update_time(self->loop);
	loop_timer_after(timeout, FINISH_TIMEOUT_US / 1000);
	self->finishing = true;
	/* The database may be back since the last attempt, so a failing export gets one more. */
	if (self->wanted && !self->busy) {
		loop_timer_stop(self->timer);
		begin_round(self);
	}
	while (!self->stopped && (self->busy || (self->wanted && !self->error)))
		uv_run(self->loop, UV_RUN_ONCE);
	self->stopped = true;
	loop_timer_stop(self->timer);
	loop_timer_free(timeout);
	if (!self->busy)
		g_clear_pointer(&self->round.db, postgres_close);
}

void exporter_describe(const exporter *self, ExportState *state)
{
	state->configured = self->database != NULL;
	state->connected = self->connected;
	state->error = self->error;
	state->exported_us = self->exported_us;
	state->failing_since_us = self->failing_since_us;
}
