/* PMI's key-value space and attributes. A barrier merges what the tasks of all nodes have put. */

#include "mpi/pmi/pmi.h"

/* The length of the shortest beginning that gives the whole list when it is repeated. */
static uint32_t find_period(const uint32_t *nodes, uint32_t count)
{
	/* border[i] is the longest proper beginning of nodes[0..i] that is also its end. */
	g_autofree uint32_t *border = g_new0(uint32_t, count);
	for (uint32_t i = 1, length = 0; i < count; i++) {
		while (length && nodes[i] != nodes[length])
			length = border[length - 1];
		length += nodes[i] == nodes[length];
		border[i] = length;
	}
	return count - border[count - 1];
}

static uint32_t run_length(const uint32_t *nodes, uint32_t count, uint32_t start)
{
	uint32_t end = start;
	while (end < count && nodes[end] == nodes[start])
		end++;
	return end - start;
}

char *pmi_mapping_format(const uint32_t *task_nodes, uint32_t task_count)
{
	/* MPICH 4 repeats from the first triple that starts at node 0, not from the first one. */
	uint32_t count = task_count;
	if (task_nodes[0] == 0 && run_length(task_nodes, count, 0) < count)
		count = find_period(task_nodes, count);

	GString *text = g_string_new("(vector");
	for (uint32_t rank = 0; rank < count;) {
		uint32_t first = task_nodes[rank];
		uint32_t each = run_length(task_nodes, count, rank);
		uint32_t nodes = 0;
		while (rank < count && task_nodes[rank] == first + nodes &&
		       run_length(task_nodes, count, rank) == each) {
			nodes++;
			rank += each;
		}
		g_string_append_printf(text, ",(%u,%u,%u)", first, nodes, each);
	}
	return g_string_free(g_string_append_c(text, ')'), FALSE);
}

#define MAPPING_KEY "PMI_process_mapping"
/* MPICH 4 reads a whole reply into 1,024 bytes. Given no mapping, it compares host names. */
#define MAPPING_MAX_BYTES 980

typedef struct {
	pmi_request *request;
	pmi_answer *answer;
	char *key; /* of the node attribute that it waits for */
} waiter;

struct pmi_store {
	world *world;
	char *name;
	char *mapping; /* made when it is first asked for */
	char *universe_size;
	size_t put_bytes;

	GHashTable *values;
	GByteArray *unshared;   /* puts since the last barrier: keys and values that end in NUL */
	GHashTable *in_barrier; /* waiters, by rank */
	loop_timer *barrier_timer; /* from the first of them to the last */

	GHashTable *node_attributes;
	GQueue attribute_waiters;
};

static waiter *new_waiter(pmi_request *request, pmi_answer *answer, const char *key)
{
	waiter waiting = { pmi_request_ref(request), answer, g_strdup(key) };
	return g_memdup2(&waiting, sizeof(waiting));
}

static void free_waiter(void *data)
{
	waiter *waiting = data;
	pmi_request_unref(waiting->request);
	g_free(waiting->key);
	g_free(waiting);
}

static void on_barrier_overdue(void *context)
{
	const pmi_store *store = context;
	const wireup_step *step = store->world->step;
	g_auto(bitset) late = { 0 };
	for (uint32_t rank = 0; rank < step->task_count; rank++) {
		if (step->task_nodes[rank] == step->node &&
		    !g_hash_table_contains(store->in_barrier, GUINT_TO_POINTER(rank)))
			bitset_add(&late, rank);
	}
	world_abort_for_late(store->world, &late);
}

pmi_store *pmi_store_new(world *shared)
{
	pmi_store *store = g_new0(pmi_store, 1);
	store->world = shared;
	store->name = g_strdup_printf("%u.%u", shared->step->job, shared->step->step);
	store->universe_size = g_strdup_printf("%u", shared->step->task_count);
	store->values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	store->unshared = g_byte_array_new();
	store->in_barrier = g_hash_table_new_full(NULL, NULL, NULL, free_waiter);
	store->barrier_timer = loop_timer_new(shared->loop, on_barrier_overdue, store);
	store->node_attributes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	return store;
}

void pmi_store_free(pmi_store *store)
{
	if (!store)
		return;
	g_free(store->name);
	g_free(store->mapping);
	g_free(store->universe_size);
	g_hash_table_unref(store->values);
	g_byte_array_unref(store->unshared);
	g_hash_table_unref(store->in_barrier);
	loop_timer_free(store->barrier_timer);
	g_hash_table_unref(store->node_attributes);
	g_queue_clear_full(&store->attribute_waiters, free_waiter);
	g_free(store);
}

const char *pmi_store_name(const pmi_store *store)
{
	return store->name;
}

static bool put_into(pmi_store *store, GHashTable *table, const char *key, const char *value)
{
	size_t key_length = strlen(key);
	size_t value_length = strlen(value);
	size_t total = store->put_bytes + key_length + value_length + 2;
	if (key_length > PMI_KEY_MAX_BYTES || value_length > PMI_VALUE_MAX_BYTES ||
	    total > PMI_STORE_MAX_BYTES)
		return false;
	store->put_bytes = total;
	g_hash_table_insert(table, g_strdup(key), g_strdup(value));
	return true;
}

bool pmi_store_put(pmi_store *store, const char *key, const char *value)
{
	if (!put_into(store, store->values, key, value))
		return false;
	g_byte_array_append(store->unshared, (const guint8 *)key, (guint)strlen(key) + 1);
	g_byte_array_append(store->unshared, (const guint8 *)value, (guint)strlen(value) + 1);
	return true;
}

static const char *get_mapping(pmi_store *store)
{
	const wireup_step *step = store->world->step;
	if (!store->mapping)
		store->mapping = pmi_mapping_format(step->task_nodes, step->task_count);
	return strlen(store->mapping) <= MAPPING_MAX_BYTES ? store->mapping : NULL;
}

const char *pmi_store_get(pmi_store *store, const char *key)
{
	return strcmp(key, MAPPING_KEY) ? g_hash_table_lookup(store->values, key)
					: get_mapping(store);
}

/* Every node merges the same bytes, so all agree on a key that was put on several. */
static void merge(pmi_store *store, const char *data, size_t size)
{
	const char *key = NULL;
	for (const char *end = NULL; size && (end = memchr(data, 0, size)); data = end + 1) {
		if (key)
			g_hash_table_insert(store->values, g_strdup(key), g_strdup(data));
		key = key ? NULL : data;
		size -= (size_t)(end + 1 - data);
	}
}

static gboolean leave_barrier(void *rank, void *data, void *unused)
{
	waiter *waiting = data;
	waiting->answer(waiting->request, NULL);
	return TRUE;
}

static void on_barrier_done(void *context, const void *data, size_t size)
{
	pmi_store *store = context;
	merge(store, data, size);
	g_hash_table_foreach_remove(store->in_barrier, leave_barrier, NULL);
}

bool pmi_store_barrier(pmi_store *store, pmi_request *request, pmi_answer *answer, GError **error)
{
	void *rank = GUINT_TO_POINTER(request->rank);
	if (g_hash_table_contains(store->in_barrier, rank))
		return fail(error, ERROR_PROTOCOL, "it is in a barrier already");
	g_hash_table_insert(store->in_barrier, rank, new_waiter(request, answer, NULL));
	if (g_hash_table_size(store->in_barrier) == 1)
		loop_timer_at(store->barrier_timer, world_deadline_us(store->world, false));
	if (g_hash_table_size(store->in_barrier) < store->world->local_task_count)
		return true;

	loop_timer_stop(store->barrier_timer);
	g_autoptr(GByteArray) puts = store->unshared;
	store->unshared = g_byte_array_new();
	fence_entry entry = { .name = "pmi",
			      .data = puts->data,
			      .size = puts->len,
			      .deadline_us = world_deadline_us(store->world, false),
			      .done = on_barrier_done,
			      .context = store };
	world_fence(store->world, &entry);
	return true;
}

const char *pmi_store_get_job_attribute(pmi_store *store, const char *key)
{
	if (!strcmp(key, MAPPING_KEY))
		return get_mapping(store);
	return strcmp(key, "universeSize") ? NULL : store->universe_size;
}

bool pmi_store_put_node_attribute(pmi_store *store, const char *key, const char *value)
{
	if (!put_into(store, store->node_attributes, key, value))
		return false;
	for (GList *item = store->attribute_waiters.head, *next = NULL; item; item = next) {
		waiter *waiting = item->data;
		next = item->next;
		if (strcmp(waiting->key, key))
			continue;
		waiting->answer(waiting->request, value);
		g_queue_delete_link(&store->attribute_waiters, item);
		free_waiter(waiting);
	}
	return true;
}

void pmi_store_get_node_attribute(pmi_store *store, const char *key, bool wait,
				  pmi_request *request, pmi_answer *answer)
{
	const char *value = g_hash_table_lookup(store->node_attributes, key);
	if (value || !wait || store->attribute_waiters.length >= PMI_STORE_MAX_WAITING)
		answer(request, value);
	else
		g_queue_push_tail(&store->attribute_waiters, new_waiter(request, answer, key));
}
