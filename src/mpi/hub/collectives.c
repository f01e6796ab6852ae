/* Fences, connects and disconnects across namespaces. Each node that has a member calls once, and
 * all get the concatenation of what they brought. A meeting is named by its kind and its members,
 * however they were spelled, and a node's nth call under a name meets the nth of the others. */
#include <string.h>

#include "base/bitset.h"
#include "mpi/fence.h"
#include "mpi/hub/internal.h"

/* One step's share in a meeting. */
typedef struct {
	hub_step *step;
	bitset ranks, nodes, arrived;
} party;

typedef struct {
	GArray *parties; /* in order of namespace */
	uint32_t missing;
	GArray *callers;
	GByteArray *gathered;
	bool overflowed;
} meeting;

static void clear_party(void *data)
{
	party *self = data;
	bitset_clear(&self->ranks);
	bitset_clear(&self->nodes);
	bitset_clear(&self->arrived);
}

static void meeting_free(meeting *self)
{
	g_array_unref(self->parties);
	g_array_unref(self->callers);
	g_byte_array_unref(self->gathered);
	g_free(self);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(meeting, meeting_free)

static void free_rounds(void *rounds)
{
	g_queue_free_full(rounds, (GDestroyNotify)meeting_free);
}

void meetings_open(hub *self)
{
	self->meetings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_rounds);
}

void meetings_close(hub *self)
{
	g_hash_table_unref(self->meetings);
}

static party *find_party(const meeting *self, const void *handle)
{
	for (guint i = 0; i < self->parties->len; i++) {
		party *each = &g_array_index(self->parties, party, i);
		if (each->step->handle == handle)
			return each;
	}
	return NULL;
}

static bool invite(meeting *self, hub_step *step, const Member *member)
{
	if (!step || (member->has_rank && member->rank >= step->about.size))
		return false;
	if (!find_party(self, step->handle))
		g_array_append_vals(self->parties, &(party){ step }, 1);
	party *own = find_party(self, step->handle);
	uint32_t first = member->has_rank ? member->rank : 0;
	uint32_t count = member->has_rank ? 1 : step->about.size;
	bitset_add_range(&own->ranks, first, count);
	for (uint32_t rank = first; rank < first + count; rank++) {
		self->missing += !bitset_has(&own->nodes, step->task_nodes[rank]);
		bitset_add(&own->nodes, step->task_nodes[rank]);
	}
	return true;
}

static int compare_parties(const void *a, const void *b)
{
	return strcmp(((const party *)a)->step->about.name, ((const party *)b)->step->about.name);
}

/* NULL if a member does not exist. */
static meeting *meeting_new(const hub *self, const Meeting *request)
{
	g_autoptr(meeting) made = g_new0(meeting, 1);
	made->parties = g_array_new(FALSE, FALSE, sizeof(party));
	g_array_set_clear_func(made->parties, clear_party);
	made->callers = g_array_new(FALSE, FALSE, sizeof(hub_caller));
	made->gathered = g_byte_array_new();
	for (size_t i = 0; i < request->n_members; i++) {
		const Member *member = request->members[i];
		if (!invite(made, g_hash_table_lookup(self->steps, member->nspace), member))
			return NULL;
	}
	g_array_sort(made->parties, compare_parties);
	return g_steal_pointer(&made);
}

static char *name_meeting(const meeting *self, Meeting__Kind kind)
{
	GString *name = g_string_new(NULL);
	g_string_printf(name, "%d", kind);
	for (guint i = 0; i < self->parties->len; i++) {
		const party *each = &g_array_index(self->parties, party, i);
		g_autofree char *ranks = bitset_format(&each->ranks);
		g_string_append_printf(name, " %s:%s", each->step->about.name, ranks);
	}
	return g_string_free(name, FALSE);
}

static void refuse_all(const hub *self, const meeting *failed)
{
	for (guint i = 0; i < failed->callers->len; i++)
		hub_refuse(self, g_array_index(failed->callers, hub_caller, i));
}

static void release(const hub *self, const meeting *full)
{
	g_autofree Namespace **namespaces = g_new(Namespace *, full->parties->len);
	for (guint i = 0; i < full->parties->len; i++)
		namespaces[i] = &g_array_index(full->parties, party, i).step->about;
	HubReply reply = HUB_REPLY__INIT;
	reply.n_namespaces = full->parties->len;
	reply.namespaces = namespaces;
	reply.has_data = true;
	reply.data = (ProtobufCBinaryData){ full->gathered->len, full->gathered->data };
	for (guint i = 0; i < full->callers->len; i++)
		hub_grant(self, g_array_index(full->callers, hub_caller, i), reply);
}

static meeting *find_round(const GQueue *rounds, hub_caller caller)
{
	for (const GList *each = rounds->head; each; each = each->next) {
		if (!bitset_has(&find_party(each->data, caller.step)->arrived, caller.node))
			return each->data;
	}
	return NULL;
}

static void arrive(meeting *self, hub_caller caller, ProtobufCBinaryData data)
{
	bitset_add(&find_party(self, caller.step)->arrived, caller.node);
	g_array_append_val(self->callers, caller);
	self->missing--;
	self->overflowed |= data.len > FENCE_MAX_BYTES - self->gathered->len;
	if (data.len && !self->overflowed)
		g_byte_array_append(self->gathered, data.data, (guint)data.len);
}

void meetings_enter(hub *self, hub_caller caller, const Meeting *request)
{
	g_autoptr(meeting) fresh = meeting_new(self, request);
	const party *own = fresh ? find_party(fresh, caller.step) : NULL;
	if (!own || !bitset_has(&own->nodes, caller.node)) {
		hub_refuse(self, caller);
		return;
	}
	g_autofree char *name = name_meeting(fresh, request->kind);
	if (!g_hash_table_contains(self->meetings, name))
		g_hash_table_insert(self->meetings, g_strdup(name), g_queue_new());
	GQueue *rounds = g_hash_table_lookup(self->meetings, name);
	meeting *round = find_round(rounds, caller);
	if (!round) {
		round = g_steal_pointer(&fresh);
		g_queue_push_tail(rounds, round);
	}
	arrive(round, caller, request->data);
	if (round->missing)
		return;
	(round->overflowed ? refuse_all : release)(self, round);
	g_queue_remove(rounds, round);
	meeting_free(round);
	if (g_queue_is_empty(rounds))
		g_hash_table_remove(self->meetings, name);
}

void meetings_cancel(hub *self, const hub_step *gone)
{
	GHashTableIter each;
	g_hash_table_iter_init(&each, self->meetings);
	for (void *rounds = NULL; g_hash_table_iter_next(&each, NULL, &rounds);) {
		if (!find_party(g_queue_peek_head(rounds), gone->handle))
			continue;
		for (const GList *round = ((GQueue *)rounds)->head; round; round = round->next)
			refuse_all(self, round->data);
		g_hash_table_iter_remove(&each);
	}
}
