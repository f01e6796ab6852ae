/* A script or an environment can hold secrets, so it leaves the disk with its job. For `scontrol
 * requeue`, the most recent stay in memory until MinJobAge is over. */
#include "controller/commit.h"
#include "controller/internal.h"

typedef struct {
	controller *controller;
	char *hash;
	GBytes *content;
	int64_t expiry_us;
	GList link;
} cached_script;

struct script_cache {
	GHashTable *by_hash;
	GHashTable *wanted; /* hashes that a commit is about to fetch */
	GQueue by_age;
	size_t bytes;
	loop_timer *expiry;
};

static void cached_script_free(void *data)
{
	cached_script *each = data;
	g_free(each->hash);
	g_clear_pointer(&each->content, g_bytes_unref);
	g_free(each);
}

static size_t cost_of(const cached_script *each)
{
	return g_bytes_get_size(each->content) + 2 * sizeof(cached_script);
}

static void forget_oldest(void *context)
{
	struct script_cache *self = context;
	for (cached_script *oldest = NULL; (oldest = g_queue_peek_head(&self->by_age));) {
		if (self->bytes <= SCRIPT_CACHE_MAX_BYTES && oldest->expiry_us > clock_now_us()) {
			loop_timer_at(self->expiry, oldest->expiry_us);
			return;
		}
		self->bytes -= cost_of(oldest);
		g_queue_unlink(&self->by_age, &oldest->link);
		g_hash_table_remove(self->by_hash, oldest->hash);
	}
}

static struct script_cache *script_cache_of(controller *owner)
{
	if (!owner->script_cache) {
		struct script_cache *self = owner->script_cache = g_new0(struct script_cache, 1);
		self->by_hash =
			g_hash_table_new_full(g_str_hash, g_str_equal, NULL, cached_script_free);
		self->wanted = g_hash_table_new(g_str_hash, g_str_equal);
		self->expiry = loop_timer_new(owner->loop, forget_oldest, self);
	}
	return owner->script_cache;
}

static bool renew(controller *owner, const char *hash)
{
	struct script_cache *self = script_cache_of(owner);
	cached_script *known = g_hash_table_lookup(self->by_hash, hash);
	if (!known)
		return false;
	known->expiry_us = clock_now_us() + owner->config->min_job_age_s * SECOND_US;
	g_queue_unlink(&self->by_age, &known->link);
	g_queue_push_tail_link(&self->by_age, &known->link);
	return true;
}

static void on_fetched(void *context, bool committed)
{
	cached_script *fetched = context;
	struct script_cache *self = fetched->controller->script_cache;
	g_hash_table_remove(self->wanted, fetched->hash);
	if (!fetched->content) {
		cached_script_free(fetched);
		return;
	}
	fetched->link.data = fetched;
	g_queue_push_tail_link(&self->by_age, &fetched->link);
	g_hash_table_insert(self->by_hash, fetched->hash, fetched);
	self->bytes += cost_of(fetched);
	renew(fetched->controller, fetched->hash);
	forget_oldest(self);
}

void script_cache_keep(controller *self, uint32_t id, const JobPrivate *hashes)
{
	const char *both[] = { hashes->script_hash, hashes->environment_hash };
	for (size_t i = 0; i < G_N_ELEMENTS(both) && both[i]; i++) {
		if (!renew(self, both[i]) &&
		    !g_hash_table_contains(self->script_cache->wanted, both[i])) {
			cached_script *wanted = NEW(cached_script, self, g_strdup(both[i]));
			g_hash_table_add(self->script_cache->wanted, wanted->hash);
			store_fetch_file(turn_batch(self), both[i], &wanted->content);
			turn_defer(self, on_fetched, wanted);
		}
		store_drop_file(turn_batch(self), id, both[i]);
	}
}

bool script_cache_restore(controller *self, uint32_t id, const JobPrivate *hashes)
{
	GHashTable *by_hash = script_cache_of(self)->by_hash;
	const cached_script *script = g_hash_table_lookup(by_hash, hashes->script_hash);
	const cached_script *variables = g_hash_table_lookup(by_hash, hashes->environment_hash);
	if (!script || !variables)
		return false;
	store_put_file(turn_batch(self), id, script->hash, message_bytes(script->content));
	store_put_file(turn_batch(self), id, variables->hash, message_bytes(variables->content));
	return true;
}
