/* Fences, connects and disconnects across namespaces. Each node that has a member calls once, and
 * all get the concatenation of what they brought. A collective is named by its kind and its
 * members, however they were spelled, and a node's nth call under a name is matched with the nth of
 * the others. */
#include <string.h>

#include "base/bitset.h"
#include "mpi/fence.h"
#include "mpi/hub/internal.h"

/* The ranks of one step that take part in a collective. */
typedef struct {
	hub_step *step;
	bitset ranks, nodes, arrived;
} participant;

typedef struct {
	GArray *participants; /* in order of namespace */
	uint32_t missing;
	GArray *callers;
	GByteArray *gathered;
	bool overflowed;
} collective;

static void clear_participant(void *data)
{
	participant *self = data;
	bitset_clear(&self->ranks);
	bitset_clear(&self->nodes);
	bitset_clear(&self->arrived);
}

static void collective_free(collective *self)
{
	g_array_unref(self->participants);
	g_array_unref(self->callers);
	g_byte_array_unref(self->gathered);
	g_free(self);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(collective, collective_free)

static void free_rounds(void *rounds)
{
	g_queue_free_full(rounds, (GDestroyNotify)collective_free);
}

void collectives_open(hub *self)
{
	self->collectives = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_rounds);
}

void collectives_close(hub *self)
{
	g_hash_table_unref(self->collectives);
}

static participant *find_participant(const collective *self, const void *handle)
{
	for (guint i = 0; i < self->participants->len; i++) {
		participant *each = &g_array_index(self->participants, participant, i);
		if (each->step->handle == handle)
			return each;
	}
	return NULL;
}

static bool add_member(collective *self, hub_step *step, const ProcId *member)
{
	if (!step || (member->has_rank && member->rank >= step->about.size))
		return false;
	if (!find_participant(self, step->handle))
		g_array_append_vals(self->participants, &(participant){ step }, 1);
	participant *own = find_participant(self, step->handle);
	uint32_t first = member->has_rank ? member->rank : 0;
	uint32_t count = member->has_rank ? 1 : step->about.size;
	bitset_add_range(&own->ranks, first, count);
	for (uint32_t rank = first; rank < first + count; rank++) {
		self->missing += !bitset_has(&own->nodes, step->task_nodes[rank]);
		bitset_add(&own->nodes, step->task_nodes[rank]);
	}
	return true;
}

static int compare_participants(const void *a, const void *b)
{
	return strcmp(((const participant *)a)->step->about.name,
		      ((const participant *)b)->step->about.name);
}

/* NULL if a member does not exist. */
static collective *collective_new(const hub *self, const Collective *request)
{
	g_autoptr(collective) made = g_new0(collective, 1);
	made->participants = g_array_new(FALSE, FALSE, sizeof(participant));
	g_array_set_clear_func(made->participants, clear_participant);
	made->callers = g_array_new(FALSE, FALSE, sizeof(hub_caller));
	made->gathered = g_byte_array_new();
	for (size_t i = 0; i < request->n_members; i++) {
		const ProcId *member = request->members[i];
		if (!add_member(made, g_hash_table_lookup(self->steps, member->nspace), member))
			return NULL;
	}
	g_array_sort(made->participants, compare_participants);
	return g_steal_pointer(&made);
}

static char *name_collective(const collective *self, Collective__Kind kind)
{
	GString *name = g_string_new(NULL);
	g_string_printf(name, "%d", kind);
	for (guint i = 0; i < self->participants->len; i++) {
		const participant *each = &g_array_index(self->participants, participant, i);
		g_autofree char *ranks = bitset_format(&each->ranks);
		g_string_append_printf(name, " %s:%s", each->step->about.name, ranks);
	}
	return g_string_free(name, FALSE);
}

static void refuse_all(const hub *self, const collective *failed)
{
	for (guint i = 0; i < failed->callers->len; i++)
		hub_refuse(self, g_array_index(failed->callers, hub_caller, i));
}

static void release(const hub *self, const collective *full)
{
	g_autofree Namespace **namespaces = g_new(Namespace *, full->participants->len);
	for (guint i = 0; i < full->participants->len; i++)
		namespaces[i] = &g_array_index(full->participants, participant, i).step->about;
	HubReply reply = HUB_REPLY__INIT;
	reply.n_namespaces = full->participants->len;
	reply.namespaces = namespaces;
	reply.has_data = true;
	reply.data = (ProtobufCBinaryData){ full->gathered->len, full->gathered->data };
	for (guint i = 0; i < full->callers->len; i++)
		hub_grant(self, g_array_index(full->callers, hub_caller, i), reply);
}

static collective *find_round(const GQueue *rounds, hub_caller caller)
{
	for (const GList *each = rounds->head; each; each = each->next) {
		if (!bitset_has(&find_participant(each->data, caller.step)->arrived, caller.node))
			return each->data;
	}
	return NULL;
}

static void arrive(collective *self, hub_caller caller, ProtobufCBinaryData data)
{
	bitset_add(&find_participant(self, caller.step)->arrived, caller.node);
	g_array_append_val(self->callers, caller);
	self->missing--;
	self->overflowed |= data.len > FENCE_MAX_BYTES - self->gathered->len;
	if (data.len && !self->overflowed)
		g_byte_array_append(self->gathered, data.data, (guint)data.len);
}

void collectives_enter(hub *self, hub_caller caller, const Collective *request)
{
	g_autoptr(collective) fresh = collective_new(self, request);
	const participant *own = fresh ? find_participant(fresh, caller.step) : NULL;
	if (!own || !bitset_has(&own->nodes, caller.node)) {
		hub_refuse(self, caller);
		return;
	}
	g_autofree char *name = name_collective(fresh, request->kind);
	if (!g_hash_table_contains(self->collectives, name))
		g_hash_table_insert(self->collectives, g_strdup(name), g_queue_new());
	GQueue *rounds = g_hash_table_lookup(self->collectives, name);
	collective *round = find_round(rounds, caller);
	if (!round) {
		round = g_steal_pointer(&fresh);
		g_queue_push_tail(rounds, round);
	}
	arrive(round, caller, request->data);
	if (round->missing)
		return;
	(round->overflowed ? refuse_all : release)(self, round);
	g_queue_remove(rounds, round);
	collective_free(round);
	if (g_queue_is_empty(rounds))
		g_hash_table_remove(self->collectives, name);
}

void collectives_cancel(hub *self, const hub_step *gone)
{
	GHashTableIter each;
	g_hash_table_iter_init(&each, self->collectives);
	for (void *rounds = NULL; g_hash_table_iter_next(&each, NULL, &rounds);) {
		if (!find_participant(g_queue_peek_head(rounds), gone->handle))
			continue;
		for (const GList *round = ((GQueue *)rounds)->head; round; round = round->next)
			refuse_all(self, round->data);
		g_hash_table_iter_remove(&each);
	}
}
