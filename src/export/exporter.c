/* The exporter works one round at a time: read the head of the outbox, deliver it, drop it. The
 * drop is synced before the next head is read, so after any failure only the head can be in doubt,
 * and the database's token settles that. */
#include "export/exporter.h"

#include "base/clock.h"
#include "base/loop.h"
#include "export/tables.h"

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
	if (g_strcmp0(message, self->error))
		self->owner.changed(self->owner.context, message);
	g_free(self->error);
	self->error = g_strdup(message);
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
	outbox_drop(self->store, &head->entries[head->count - 1], &self->round.error);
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
