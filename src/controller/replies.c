/* A request that is sent again after a lost reply acts once.
 *
 * The answer to a request that has an id is committed with what the request did, and a repeat only
 * gets that answer. A signal or a notice changes no record, and a crash may come before or after it
 * has left. So its orders are kept with the answer, and a repeat sends them again; each has an id,
 * and a shepherd obeys an id once. An order for a node whose agent is away waits for the agent. */
#include "base/log.h"
#include "controller/commit.h"
#include "controller/internal.h"
#include "wire/frame.h"

#define KEEP_US (SECOND_US * 3600 * 24)
#define MOST_BYTES (16 * MIB)
#define MOST_ANSWER_BYTES (64 * KIB)

/* The record is kept packed, since few are ever looked at again. */
typedef struct {
	char *key;
	int64_t time_us;
	GBytes *record;
} reply;

struct replies {
	GHashTable *by_key;
	GQueue by_age;
	GHashTable *due; /* the set of those that have an order which is */
	size_t bytes;

	/* For the request that is being dealt with. */
	GPtrArray *orders;
	GHashTable *ordered; /* a set of steps */
	arena *pool;
};

static void reply_free(void *data)
{
	reply *self = data;
	g_free(self->key);
	g_bytes_unref(self->record);
	g_free(self);
}

static size_t cost_of(const reply *kept)
{
	return g_bytes_get_size(kept->record) + 8 * sizeof(reply);
}

static ReplyRecord *unpack(GBytes *record, arena *pool)
{
	ProtobufCBinaryData bytes = message_bytes(record);
	return message_unpack(pool, &reply_record__descriptor, bytes.data, bytes.len);
}

static void remember(struct replies *self, const ReplyRecord *record, GBytes *packed)
{
	reply *kept = g_hash_table_lookup(self->by_key, record->key);
	if (kept) {
		self->bytes -= cost_of(kept);
		g_bytes_unref(kept->record);
	} else {
		kept = g_new(reply, 1);
		*kept = (reply){ g_strdup(record->key), record->time_us };
		g_hash_table_insert(self->by_key, kept->key, kept);
		g_queue_push_tail(&self->by_age, kept);
	}
	kept->record = g_bytes_ref(packed);
	self->bytes += cost_of(kept);
	g_hash_table_remove(self->due, kept);
	for (size_t i = 0; i < record->n_orders; i++) {
		if (record->orders[i]->due)
			g_hash_table_add(self->due, kept);
	}
}

static void keep(controller *owner, const ReplyRecord *record)
{
	g_autoptr(GBytes) packed = message_pack(record);
	remember(owner->replies, record, packed);
	store_put_reply(turn_batch(owner), record->key, packed);
}

static void forget_oldest(controller *owner)
{
	struct replies *self = owner->replies;
	for (reply *oldest = NULL; (oldest = g_queue_peek_head(&self->by_age));) {
		if (self->bytes <= MOST_BYTES && oldest->time_us > clock_now_us() - KEEP_US)
			return;
		store_put_reply(turn_batch(owner), oldest->key, NULL);
		self->bytes -= cost_of(oldest);
		g_queue_pop_head(&self->by_age);
		g_hash_table_remove(self->due, oldest);
		g_hash_table_remove(self->by_key, oldest->key);
	}
}

void replies_load(controller *self)
{
	if (!self->replies) {
		self->replies = g_new(struct replies, 1);
		*self->replies = (struct replies){
			g_hash_table_new_full(g_str_hash, g_str_equal, NULL, reply_free),
			.due = g_hash_table_new(NULL, NULL),
			.orders = g_ptr_array_new(),
			.ordered = g_hash_table_new(NULL, NULL),
			.pool = arena_new(),
		};
	}
	g_hash_table_remove_all(self->replies->due);
	g_hash_table_remove_all(self->replies->by_key);
	g_queue_clear(&self->replies->by_age);
	self->replies->bytes = 0;
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) stored = store_read_replies(self->store, &error);
	if (!stored)
		log_error("a request that is sent again may act twice: %s", error->message);
	for (guint i = 0; stored && i < stored->len; i++) {
		g_autoptr(arena) pool = arena_new();
		const ReplyRecord *record = unpack(stored->pdata[i], pool);
		if (record)
			remember(self->replies, record, stored->pdata[i]);
	}
}

/* Returns false if the node's agent is away. An agent drops an order for a step that has ended. */
static bool send_order(controller *self, const ReplyRecord *record, const OrderRecord *order)
{
	const node *where = core_find_node(self->core, order->node);
	peer *agent = where ? self->agents[where->index].peer : NULL;
	if (!agent)
		return !where;
	if (record->text) {
		NotifyStep notice = { MESSAGE_OF(notify_step), .key = order->key,
				      .text = record->text, PRESENT(id, order->id) };
		turn_send(agent, MESSAGE(NOTIFY_STEP, notify_step, &notice));
	} else {
		SignalStep signal = { MESSAGE_OF(signal_step), .key = order->key,
				      .signal = record->signal, .task_only = order->task_only,
				      PRESENT(id, order->id) };
		turn_send(agent, MESSAGE(SIGNAL_STEP, signal_step, &signal));
	}
	return true;
}

/* All, or those that are due. Returns whether that has changed the record. */
static bool send_orders(controller *self, ReplyRecord *record, bool all)
{
	bool changed = false;
	FOR_REPEATED (OrderRecord *, order, record, orders) {
		bool due = (all || order->due) && !send_order(self, record, order);
		changed |= due != (bool)order->due;
		order->due = due;
	}
	return changed;
}

static char *key_of(const peer *from, const Message *request)
{
	return g_strdup_printf("%u/%.*s", from->uid, REQUEST_ID_MAX_BYTES, request->request_id);
}

bool replies_repeat(peer *from, const Message *request)
{
	controller *self = from->controller;
	g_autofree char *key = request->request_id ? key_of(from, request) : NULL;
	const reply *kept = key ? g_hash_table_lookup(self->replies->by_key, key) : NULL;
	if (!kept)
		return false;
	g_autoptr(arena) pool = arena_new();
	ReplyRecord *record = unpack(kept->record, pool);
	const Message *answer = frame_decode(pool, record->frame.data, record->frame.len, NULL);
	if (send_orders(self, record, true))
		keep(self, record);
	turn_reply(from, answer ? answer : MESSAGE_EMPTY(DONE, done));
	return true;
}

void replies_add_orders(controller *self, const step *target, bool task_only)
{
	struct replies *all = self->replies;
	if (!g_hash_table_add(all->ordered, (void *)target))
		return;
	StepKey *key = message_new(all->pool, step_key);
	key->job = target->job->id;
	key->attempt = target->job->attempt;
	key->step = target->id;
	uint64_t id = (uint64_t)g_random_int() << 32 | g_random_int();
	for (uint32_t i = 0; i < target->node_count; i++) {
		if (target->allocs[i].done)
			continue;
		OrderRecord *order = message_new(all->pool, order_record);
		*order = (OrderRecord){ order->base, target->allocs[i].of->node->name, key, id,
					task_only };
		g_ptr_array_add(all->orders, order);
	}
}

/* Of very many targets and refusals, a repeat hears only the first. */
static GBytes *encode_briefly(const Message *answer)
{
	if (answer->body_case != MESSAGE__BODY_OUTCOMES)
		return frame_encode(answer);
	Outcomes some = *answer->outcomes;
	while (some.n_targets && outcomes__get_packed_size(&some) > MOST_ANSWER_BYTES)
		some.n_targets /= 2;
	while (some.n_refusals > 1 && outcomes__get_packed_size(&some) > MOST_ANSWER_BYTES)
		some.n_refusals /= 2;
	return frame_encode(MESSAGE(OUTCOMES, outcomes, &some));
}

void replies_send(peer *to, const Message *request, const Message *answer)
{
	controller *self = to->controller;
	struct replies *all = self->replies;
	ReplyRecord record = REPLY_RECORD__INIT;
	if (request->body_case == MESSAGE__BODY_SIGNAL_JOBS)
		message_set(&record, signal, request->signal_jobs->signal);
	if (request->body_case == MESSAGE__BODY_NOTIFY_JOBS)
		record.text = request->notify_jobs->text;
	record.orders = (OrderRecord **)all->orders->pdata;
	record.n_orders = all->orders->len;
	send_orders(self, &record, true);
	turn_reply(to, answer);
	if (request->request_id) {
		g_autofree char *key = key_of(to, request);
		g_autoptr(GBytes) frame = encode_briefly(answer);
		record.key = key;
		record.time_us = clock_now_us();
		record.frame = message_bytes(frame);
		forget_oldest(self);
		keep(self, &record);
	}
	g_ptr_array_set_size(all->orders, 0);
	g_hash_table_remove_all(all->ordered);
	arena_free(all->pool);
	all->pool = arena_new();
}

void replies_send_due(controller *self)
{
	/* In order of age: a SIGCONT must not overtake its SIGSTOP. */
	const struct replies *all = self->replies;
	for (const GList *place = all->by_age.head; place && g_hash_table_size(all->due);
	     place = place->next) {
		const reply *kept = place->data;
		if (!g_hash_table_contains(all->due, kept))
			continue;
		g_autoptr(arena) pool = arena_new();
		ReplyRecord *record = unpack(kept->record, pool);
		if (send_orders(self, record, false))
			keep(self, record);
	}
}
