/* A script or an environment can hold secrets, so it leaves the disk with its job. For `scontrol
 * requeue`, the most recent stay in memory until MinJobAge is over. */
#include "base/clock.h"
#include "base/limits.h"
#include "controller/internal.h"

typedef struct {
	controller *controller;
	char *hash;
	GBytes *content;
	int64_t expiry_us;
	GList link;
} leftover;

struct leftovers {
	GHashTable *by_hash;
	GHashTable *wanted; /* hashes that a commit is about to fetch */
	GQueue by_age;
	size_t bytes;
	loop_timer *expiry;
};

static void leftover_free(void *data)
{
	leftover *each = data;
	g_free(each->hash);
	g_clear_pointer(&each->content, g_bytes_unref);
	g_free(each);
}

static size_t cost_of(const leftover *each)
{
	return g_bytes_get_size(each->content) + 2 * sizeof(leftover);
}

static void forget_oldest(void *context)
{
	struct leftovers *self = context;
	for (leftover *oldest = NULL; (oldest = g_queue_peek_head(&self->by_age));) {
		if (self->bytes <= LEFTOVERS_MAX_BYTES && oldest->expiry_us > clock_now_us()) {
			loop_timer_at(self->expiry, oldest->expiry_us);
			return;
		}
		self->bytes -= cost_of(oldest);
		g_queue_unlink(&self->by_age, &oldest->link);
		g_hash_table_remove(self->by_hash, oldest->hash);
	}
}

static struct leftovers *leftovers_of(controller *owner)
{
	if (!owner->leftovers) {
		struct leftovers *self = owner->leftovers = g_new0(struct leftovers, 1);
		self->by_hash = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, leftover_free);
		self->wanted = g_hash_table_new(g_str_hash, g_str_equal);
		self->expiry = loop_timer_new(owner->loop, forget_oldest, self);
	}
	return owner->leftovers;
}

static bool renew(controller *owner, const char *hash)
{
	struct leftovers *self = leftovers_of(owner);
	leftover *known = g_hash_table_lookup(self->by_hash, hash);
	if (!known)
		return false;
	known->expiry_us = clock_now_us() + owner->config->min_job_age_s * SECOND_US;
	g_queue_unlink(&self->by_age, &known->link);
	g_queue_push_tail_link(&self->by_age, &known->link);
	return true;
}

static void on_fetched(void *context, bool committed)
{
	leftover *fetched = context;
	struct leftovers *self = fetched->controller->leftovers;
	g_hash_table_remove(self->wanted, fetched->hash);
	if (!fetched->content) {
		leftover_free(fetched);
		return;
	}
	fetched->link.data = fetched;
	g_queue_push_tail_link(&self->by_age, &fetched->link);
	g_hash_table_insert(self->by_hash, fetched->hash, fetched);
	self->bytes += cost_of(fetched);
	renew(fetched->controller, fetched->hash);
	forget_oldest(self);
}

void leftovers_keep(controller *self, uint32_t id, const JobPrivate *hashes)
{
	const char *both[] = { hashes->script_hash, hashes->environment_hash };
	for (size_t i = 0; i < G_N_ELEMENTS(both) && both[i]; i++) {
		if (!renew(self, both[i]) &&
		    !g_hash_table_contains(self->leftovers->wanted, both[i])) {
			leftover *wanted = g_new(leftover, 1);
			*wanted = (leftover){ self, g_strdup(both[i]) };
			g_hash_table_add(self->leftovers->wanted, wanted->hash);
			store_fetch_file(turn_batch(self), both[i], &wanted->content);
			turn_defer(self, on_fetched, wanted);
		}
		store_drop_file(turn_batch(self), id, both[i]);
	}
}

bool leftovers_restore(controller *self, uint32_t id, const JobPrivate *hashes)
{
	GHashTable *by_hash = leftovers_of(self)->by_hash;
	const leftover *script = g_hash_table_lookup(by_hash, hashes->script_hash);
	const leftover *variables = g_hash_table_lookup(by_hash, hashes->environment_hash);
	if (!script || !variables)
		return false;
	store_put_file(turn_batch(self), id, script->hash, message_bytes(script->content));
	store_put_file(turn_batch(self), id, variables->hash, message_bytes(variables->content));
	return true;
}
