#include "mpi/fence.h"

#include "base/bitset.h"
#include "base/hostlist.h"
#include "base/tree.h"

/* It exists from this node's entry or a child's contribution, whichever is first, to its release.
 */
typedef struct {
	FenceId id;
	GByteArray *gathered;
	GHashTable *heard; /* the children that have contributed */
	bool entered;
	bool sent_up;

	/* Known once entered. */
	uint32_t *nodes; /* NULL for all */
	uint32_t node_count;
	uint32_t place; /* this node's, among them */
	int64_t deadline_us;
	void (*done)(void *context, const void *data, size_t size);
	void *context;
	GDestroyNotify free_context;
} fence;

/* Node 0 holds one at a time. */
typedef struct {
	FenceId id; /* no name: none is being held */
	bitset absent;
	uint32_t absent_count;
	int64_t deadline_us;
} roll_call;

struct fence_table {
	const wireup_step *step;
	const effects *out;
	GHashTable *open;    /* FenceId to fence */
	GHashTable *entries; /* name to how many fences of that name this node has entered */
	roll_call roll;
};

static guint hash_id(gconstpointer key)
{
	const FenceId *id = key;
	return g_str_hash(id->name) + (guint)id->round;
}

static gboolean same_id(gconstpointer a, gconstpointer b)
{
	const FenceId *x = a;
	const FenceId *y = b;
	return x->round == y->round && !g_strcmp0(x->name, y->name);
}

static FenceId make_id(const char *name, uint64_t round)
{
	return (FenceId){ MESSAGE_OF(fence_id), .name = (char *)name, .round = round };
}

static void free_fence(void *data)
{
	fence *self = data;
	if (self->free_context)
		self->free_context(self->context);
	g_free(self->id.name);
	g_byte_array_unref(self->gathered);
	g_hash_table_unref(self->heard);
	g_free(self->nodes);
	g_free(self);
}

static void end_roll_call(roll_call *roll)
{
	g_free(roll->id.name);
	bitset_clear(&roll->absent);
	*roll = (roll_call){ .deadline_us = TIME_NEVER };
}

fence_table *fence_table_new(const wireup_step *step, const effects *out)
{
	fence_table *table =
		NEW(fence_table, .step = step, .out = out,
		    .open = g_hash_table_new_full(hash_id, same_id, NULL, free_fence),
		    .entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL));
	table->roll.deadline_us = TIME_NEVER;
	return table;
}

void fence_table_free(fence_table *table)
{
	if (!table)
		return;
	g_hash_table_unref(table->open);
	g_hash_table_unref(table->entries);
	end_roll_call(&table->roll);
	g_free(table);
}

static uint64_t count_entries(const fence_table *table, const char *name)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(table->entries, name));
}

static bool has_entered(const fence_table *table, const FenceId *id)
{
	return id->round < count_entries(table, id->name);
}

/* NULL for a fence that is over. */
static fence *find_or_open(fence_table *table, const FenceId *id)
{
	fence *self = g_hash_table_lookup(table->open, id);
	if (self || has_entered(table, id))
		return self;
	self = g_new0(fence, 1);
	self->id = make_id(g_strdup(id->name), id->round);
	self->gathered = g_byte_array_new();
	self->heard = g_hash_table_new(NULL, NULL);
	self->deadline_us = TIME_NEVER;
	g_hash_table_insert(table->open, &self->id, self);
	return self;
}

static uint32_t node_at(const fence *self, uint32_t place)
{
	return self->nodes ? self->nodes[place] : place;
}

static FenceData make_data(fence *self, const void *data, size_t size)
{
	return (FenceData){ MESSAGE_OF(fence_data), .id = &self->id,
			    .data = (ProtobufCBinaryData){ size, (uint8_t *)data } };
}

static void release(fence_table *table, fence *self, const void *data, size_t size)
{
	g_hash_table_steal(table->open, &self->id);
	FenceData all = make_data(self, data, size);
	uint32_t first = 0;
	uint32_t children =
		tree_children(self->place, self->node_count, table->step->tree_width, &first);
	for (uint32_t i = 0; i < children; i++)
		effects_send(table->out, node_at(self, first + i),
			     PEER_MESSAGE(RELEASE, release, &all));
	self->done(self->context, data, size);
	free_fence(self);
}

static void advance(fence_table *table, fence *self)
{
	uint32_t width = table->step->tree_width;
	uint32_t first = 0;
	if (!self->entered || g_hash_table_size(self->heard) <
				      tree_children(self->place, self->node_count, width, &first))
		return;
	if (self->place == 0) {
		release(table, self, self->gathered->data, self->gathered->len);
		return;
	}
	FenceData subtree = make_data(self, self->gathered->data, self->gathered->len);
	effects_send(table->out, node_at(self, tree_parent(self->place, width)),
		     PEER_MESSAGE(CONTRIBUTION, contribution, &subtree));
	self->sent_up = true;
}

static bool gather(fence_table *table, fence *self, const void *data, size_t size)
{
	if (size > FENCE_MAX_BYTES - self->gathered->len) {
		effects_abort(
			table->out, 1,
			"the tasks exchange more than %zu MiB in one fence, which is the limit",
			FENCE_MAX_BYTES / MIB);
		return false;
	}
	if (size)
		g_byte_array_append(self->gathered, data, (guint)size);
	return true;
}

static uint32_t find_place(const fence *self, uint32_t node)
{
	if (!self->nodes)
		return node;
	uint32_t place = 0;
	while (place < self->node_count && self->nodes[place] != node)
		place++;
	g_assert(place < self->node_count);
	return place;
}

void fence_enter(fence_table *table, const fence_entry *entry)
{
	FenceId id = make_id(entry->name, count_entries(table, entry->name));
	fence *self = find_or_open(table, &id);
	g_hash_table_insert(table->entries, g_strdup(id.name), GSIZE_TO_POINTER(id.round + 1));
	self->nodes = g_memdup2(entry->nodes, entry->node_count * sizeof(uint32_t));
	self->node_count = self->nodes ? entry->node_count : table->step->node_count;
	self->place = find_place(self, table->step->node);
	self->deadline_us = entry->deadline_us;
	self->done = entry->done;
	self->context = entry->context;
	self->free_context = entry->free_context;
	self->entered = gather(table, self, entry->data, entry->size);
	advance(table, self);
}

static void on_contribution(fence_table *table, uint32_t from, const FenceData *subtree)
{
	fence *self = find_or_open(table, subtree->id);
	if (!self || g_hash_table_contains(self->heard, GUINT_TO_POINTER(from)) ||
	    !gather(table, self, subtree->data.data, subtree->data.len))
		return;
	g_hash_table_add(self->heard, GUINT_TO_POINTER(from));
	advance(table, self);
}

static void on_release(fence_table *table, const FenceData *all)
{
	fence *self = g_hash_table_lookup(table->open, all->id);
	if (self && self->sent_up)
		release(table, self, all->data.data, all->data.len);
}

static void on_overdue(fence_table *table, const FenceOverdue *overdue, int64_t now_us)
{
	roll_call *roll = &table->roll;
	if (roll->id.name)
		return;
	roll->id = make_id(g_strdup(overdue->id->name), overdue->id->round);
	roll->deadline_us = now_us + FENCE_ROLL_CALL_US;
	if (!overdue->n_nodes)
		bitset_add_range(&roll->absent, 0, table->step->node_count);
	for (size_t i = 0; i < overdue->n_nodes; i++) {
		if (overdue->nodes[i] < table->step->node_count)
			bitset_add(&roll->absent, overdue->nodes[i]);
	}
	roll->absent_count = bitset_count(&roll->absent);
	for (int node = -1; (node = bitset_next(&roll->absent, node + 1)) >= 0;)
		effects_send(table->out, (uint32_t)node,
			     PEER_MESSAGE(ROLL_CALL, roll_call, &roll->id));
}

/* With everybody present the fence is only slow, and is left to complete. */
static void on_present(roll_call *roll, uint32_t from, const FenceId *id)
{
	if (!same_id(&roll->id, id) || !bitset_has(&roll->absent, from))
		return;
	g_auto(bitset) present = { 0 };
	bitset_add(&present, from);
	bitset_remove_all(&roll->absent, &present);
	if (--roll->absent_count == 0)
		end_roll_call(roll);
}

void fence_receive(fence_table *table, uint32_t from, const PeerMessage *message, int64_t now_us)
{
	switch (message->body_case) {
	case PEER_MESSAGE__BODY_CONTRIBUTION:
		on_contribution(table, from, message->contribution);
		break;
	case PEER_MESSAGE__BODY_RELEASE:
		on_release(table, message->release);
		break;
	case PEER_MESSAGE__BODY_OVERDUE:
		on_overdue(table, message->overdue, now_us);
		break;
	case PEER_MESSAGE__BODY_ROLL_CALL:
		if (has_entered(table, message->roll_call))
			effects_send(table->out, from,
				     PEER_MESSAGE(PRESENT, present, message->roll_call));
		break;
	case PEER_MESSAGE__BODY_PRESENT:
		on_present(&table->roll, from, message->present);
		break;
	default:
		break;
	}
}

int64_t fence_next_deadline(const fence_table *table)
{
	int64_t next_us = table->roll.deadline_us;
	FOR_VALUES (fence *, open, table->open)
		next_us = MIN(next_us, open->deadline_us);
	return next_us;
}

static void report_absent(fence_table *table)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for (int node = -1; (node = bitset_next(&table->roll.absent, node + 1)) >= 0;)
		g_ptr_array_add(names, (char *)table->step->node_names[node]);
	g_autofree char *list = hostlist_fold((const char *const *)names->pdata, names->len);
	end_roll_call(&table->roll);
	effects_abort(table->out, 1,
		      "MPI wire-up timed out waiting for tasks on %s "
		      "(SLURM_PMIX_TIMEOUT sets the limit, in seconds)",
		      list);
}

static void report_overdue(fence_table *table, fence *self, int64_t now_us)
{
	FenceOverdue overdue = { MESSAGE_OF(fence_overdue), .id = &self->id, .nodes = self->nodes,
				 .n_nodes = self->nodes ? self->node_count : 0 };
	effects_send(table->out, 0, PEER_MESSAGE(OVERDUE, overdue, &overdue));
	/* Node 0 may be busy with the roll call of another fence. */
	self->deadline_us = now_us + 2 * FENCE_ROLL_CALL_US;
}

void fence_expire(fence_table *table, int64_t now_us)
{
	if (table->roll.deadline_us <= now_us)
		report_absent(table);
	FOR_VALUES (void *, open, table->open) {
		if (((fence *)open)->deadline_us <= now_us)
			report_overdue(table, open, now_us);
	}
}
