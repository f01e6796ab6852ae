/* Commit, then act. Events change the core at once, but what they send waits in a turn. Before the
 * loop sleeps, the turn's changes go to the store, and when they are synced its messages leave.
 * Whatever happens during that sync shares the next turn. */

#include "controller/commit.h"

#include <malloc.h>

#include "base/log.h"
#include "controller/internal.h"
#include "controller/records.h"
#include "controller/rpc/rpc.h"
#include "wire/frame.h"

#define MESSAGES_AT_ONCE 256
#define CLOSE_READINGS_US 1000
#define REPORTS_IN_A_TURN 2048
#define JOBS_TO_STREAM 512
#define LARGE_QUEUE 2048
#define LONG_SCRIPT_BYTES 16384
#define REST_AFTER_FAILURE_US SECOND_US

typedef struct {
	peer *to;
	bool is_reply;
	GBytes *frame;
	bool lacks_files; /* which the commit fetches */
	GBytes *script, *environment;
	char *script_hash;
	size_t cost; /* in its user's bytes in flight */
} outgoing_message;

typedef struct {
	void (*act)(void *context, bool committed);
	void *context;
} action;

struct turn {
	controller *controller;
	store_batch *batch;
	GPtrArray *outgoing;
	GArray *actions;
	unsigned reports; /* from agents */
	GError *error;
};

static void outgoing_free(void *data)
{
	outgoing_message *each = data;
	each->to->use->bytes -= each->cost;
	peer_unref(each->to);
	g_clear_pointer(&each->frame, g_bytes_unref);
	g_clear_pointer(&each->script, g_bytes_unref);
	g_free(each->script_hash);
	g_clear_pointer(&each->environment, g_bytes_unref);
	g_free(each);
}

static turn *turn_new(controller *self)
{
	return NEW(turn, self, store_batch_new(), g_ptr_array_new_with_free_func(outgoing_free),
		   g_array_new(FALSE, FALSE, sizeof(action)));
}

static void turn_end(turn *done, bool committed)
{
	FOR_ELEMENTS (const action *, each, done->actions)
		each->act(each->context, committed);
	g_array_unref(done->actions);
	store_batch_free(done->batch);
	g_ptr_array_unref(done->outgoing);
	g_clear_error(&done->error);
	g_free(done);
}

static turn *swap_turn(controller *self)
{
	turn *closed = self->open_turn;
	self->open_turn = turn_new(self);
	return closed;
}

store_batch *turn_batch(controller *self)
{
	return self->open_turn->batch;
}

void turn_defer(controller *self, void (*act)(void *context, bool committed), void *context)
{
	g_array_append_val(self->open_turn->actions, ((action){ act, context }));
}

/* Takes over `frame`. `more_bytes` is the most that the commit can add to it. */
static outgoing_message *add_outgoing(peer *to, GBytes *frame, size_t more_bytes)
{
	outgoing_message *added = NEW(outgoing_message, .to = peer_ref(to), .frame = frame);
	added->cost = to->node ? 0 : sizeof(*added) + g_bytes_get_size(frame) + more_bytes;
	to->use->bytes += added->cost;
	g_ptr_array_add(to->controller->open_turn->outgoing, added);
	return added;
}

void turn_send_frame(peer *to, GBytes *frame)
{
	add_outgoing(to, g_bytes_ref(frame), 0);
}

void turn_send(peer *to, const Message *message)
{
	add_outgoing(to, frame_encode(message), 0);
}

void turn_reply(peer *to, const Message *message)
{
	add_outgoing(to, frame_encode(message), 0)->is_reply = true;
}

void turn_reply_failure(peer *to, const GError *error)
{
	Failure failure = failure_from_error(error);
	turn_reply(to, MESSAGE(FAILURE, failure, &failure));
}

void turn_send_with_files(peer *to, const Message *message, const JobPrivate *hashes)
{
	outgoing_message *added =
		add_outgoing(to, frame_encode(message), SCRIPT_MAX_BYTES + ENVIRONMENT_MAX_BYTES);
	added->lacks_files = true;
	added->script_hash = g_strdup(hashes->script_hash);
	store_batch *batch = turn_batch(to->controller);
	store_fetch_file(batch, hashes->script_hash, &added->script);
	store_fetch_file(batch, hashes->environment_hash, &added->environment);
}

/* An array's script may hold its whole list of indices, so a long one is not sent twice in a row.
 * An agent of another build may not know of that. */
static void add_script(Grant *grant, const outgoing_message *each)
{
	peer *to = each->to;
	if (g_bytes_get_size(each->script) >= LONG_SCRIPT_BYTES && to->link && to->node &&
	    !to->controller->agents[to->node->index].schema) {
		message_set(grant, keeps_script, true);
		if (!g_strcmp0(to->kept_script_hash, each->script_hash))
			return;
		text_replace(&to->kept_script_hash, each->script_hash);
	}
	message_set(grant, script, message_bytes(each->script));
}

static void send_one(const outgoing_message *each)
{
	if (!each->lacks_files) {
		link_send_frame(each->to->link, each->frame);
		return;
	}
	g_autoptr(arena) pool = arena_new();
	ProtobufCBinaryData frame = message_bytes(each->frame);
	Message *message = frame_decode(pool, frame.data, frame.len, NULL);
	if (message->body_case == MESSAGE__BODY_SCRIPT) {
		if (each->script)
			message->script->text = message_bytes(each->script);
	} else if (each->script && each->environment) {
		Grant *grant = message->body_case == MESSAGE__BODY_GRANT ? message->grant
									 : message->allocate->batch;
		add_script(grant, each);
		message_set(grant, environment, message_bytes(each->environment));
	}
	link_send(each->to->link, message);
}

/* A peer's messages leave in one write. They are gathered a few hundred at a time, so that a large
 * turn is not held in memory twice. */
static void send_all(turn *done)
{
	outgoing_message **outgoing = (outgoing_message **)done->outgoing->pdata;
	for (guint first = 0; first < done->outgoing->len; first += MESSAGES_AT_ONCE) {
		guint end = MIN(first + MESSAGES_AT_ONCE, done->outgoing->len);
		for (guint i = first; i < end; i++) {
			link_cork(outgoing[i]->to->link);
			send_one(outgoing[i]);
		}
		for (guint i = first; i < end; i++)
			link_uncork(outgoing[i]->to->link);
	}
	turn_end(done, true);
}

static void refuse_all(turn *failed, const GError *why)
{
	Failure failure = failure_from_error(why);
	FOR_POINTERS (const outgoing_message *, each, failed->outgoing) {
		if (each->is_reply)
			link_send(each->to->link, MESSAGE(FAILURE, failure, &failure));
	}
	turn_end(failed, false);
}

static void commit(void *data)
{
	turn *closed = data;
	store_commit(closed->controller->store, closed->batch, &closed->error);
}

/* The core has run ahead of a commit that failed, so it is rebuilt from the store. Agents and
 * waiting clients reconnect as after a crash, and repeat what they have to say. */
static void on_committed(void *data)
{
	turn *closed = data;
	controller *self = closed->controller;
	self->committing = false;
	purge_plan_scrub(self);
	if (!closed->error) {
		send_all(closed);
		export_committed(self);
		return;
	}
	log_error("%s", closed->error->message);
	refuse_all(swap_turn(self), closed->error);
	refuse_all(closed, closed->error);
	controller_reset(self);
	replies_load(self);
	self->resume_us = g_get_monotonic_time() + REST_AFTER_FAILURE_US;
}

/* The core goes by the wall clock, because its times are stored and shown. That clock may be set,
 * so it is held against the monotonic one, which also stands still while the host sleeps. */
void turn_update_time(controller *self)
{
	int64_t before_us = 0;
	int64_t now_us = 0;
	do {
		before_us = g_get_monotonic_time();
		now_us = clock_now_us();
	} while (g_get_monotonic_time() - before_us > CLOSE_READINGS_US);
	int64_t step_us = now_us - before_us - self->clock_offset_us;
	if (self->clock_offset_us && llabs(step_us) >= CLOCK_LEAST_STEP_US) {
		log_info("the clock has stepped by %+.1f s", (double)step_us / SECOND_US);
		core_clock_stepped(self->core, step_us);
	}
	self->clock_offset_us += step_us;
	core_set_time(self->core, now_us);
}

static void run_core(controller *self)
{
	turn_update_time(self);
	effect next;
	for (core_advance(self->core); core_next_effect(self->core, &next);
	     core_advance(self->core)) {
		do {
			if (next.kind >= EFFECT_JOB_GRANTED)
				client_events_send(self, &next);
			else if (next.kind == EFFECT_MAIL)
				mail_send(self, &next);
			else
				orders_carry_out(self, &next);
		} while (core_next_effect(self->core, &next));
	}
	cluster_answer_operators(self);
}

static void collect_changes(controller *self)
{
	changes_collect(self, turn_batch(self), script_cache_keep);
	scheduling_collect(self);
	core_settle(self->core);
	/* When a large queue has gone, its memory goes back to the system. */
	guint jobs = g_hash_table_size(core_jobs(self->core));
	self->most_jobs = MAX(self->most_jobs, jobs);
	if (self->most_jobs >= LARGE_QUEUE && jobs < self->most_jobs / 16) {
		self->most_jobs = 0;
		malloc_trim(0);
	}
}

/* What is left of the rest after a failed commit; 0 or less if there is none. */
static int64_t rest_left_us(const controller *self)
{
	return self->resume_us - g_get_monotonic_time();
}

/* Returns false if the turn has changed nothing, and is still open. Of many jobs, the store writes
 * the first while the loop packs the rest: `scancel` of 10,000 jobs takes 172 ms, against 233. */
static bool start_commit(controller *self)
{
	run_core(self);
	turn *closing = self->open_turn;
	bool streams = core_count_changed_jobs(self->core) >= JOBS_TO_STREAM;
	if (streams) {
		store_batch_begin_stream(closing->batch);
		worker_submit(self, commit, on_committed, closing);
	}
	collect_changes(self);
	loop_timer_at(self->wake, core_next_timer_us(self->core));
	if (store_batch_is_empty(closing->batch))
		return false;
	self->committing = true;
	swap_turn(self);
	if (streams)
		store_batch_end_stream(closing->batch);
	else
		worker_submit(self, commit, on_committed, closing);
	return true;
}

static void before_poll(uv_prepare_t *handle)
{
	controller *self = handle->data;
	int64_t rest_us = rest_left_us(self);
	if (rest_us > 0)
		loop_timer_after(self->wake, (uint64_t)rest_us / 1000 + 1);
	else if (!self->committing && !start_commit(self) &&
		 (self->open_turn->outgoing->len || self->open_turn->actions->len))
		send_all(swap_turn(self));
	query_begin_listings(self);
}

/* Otherwise all agents would fall into step: the loop would rest while the store commits one wave
 * of their reports, and the store while the loop reads the next. */
void turn_count_report(controller *self)
{
	if (++self->open_turn->reports % REPORTS_IN_A_TURN == 0 && !self->committing &&
	    rest_left_us(self) <= 0 && uv_is_active((uv_handle_t *)&self->before_poll))
		start_commit(self);
}

/* Waking the loop is enough: before_poll does the rest. */
static void on_wake(void *context)
{
}

void turn_start(controller *self)
{
	self->open_turn = turn_new(self);
	self->wake = loop_timer_new(self->loop, on_wake, self);
	uv_prepare_init(self->loop, &self->before_poll);
	self->before_poll.data = self;
	uv_prepare_start(&self->before_poll, before_poll);
	peer_limits_start(self);
	replies_load(self);
	purge_start(self);
}
