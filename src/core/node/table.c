/* The tables of nodes and partitions, and the only functions that change them.
 *
 * A node's index is its slot, and does not change while the node is in the cluster. A node that is
 * removed leaves a vacant slot, which has a nameless node of no size that is never up. So sets and
 * arrays of nodes need no repair, and the next new node takes the lowest such slot.
 *
 * Nothing here visits a job. Jobs name nodes and partitions through their node filters, and each
 * of those looks its names up again only when the scheduler next asks about it. A partition
 * that is gone is kept, empty, for as long as a filter names it, so that it can come back. */

#include "core/sched/policy_state.h"

static void note_change(core *self)
{
	self->tables_changed = self->must_schedule = true;
	self->tables_version++;
}

static gboolean is_forgotten(void *name, void *each, void *unused)
{
	return ((const partition *)each)->is_absent && !((const partition *)each)->filters;
}

void tables_catch_up(core *self)
{
	if (!self->tables_changed)
		return;
	self->tables_changed = false;
	g_hash_table_foreach_remove(self->partitions_by_name, is_forgotten, NULL);
	policy_follow_tables(self);
}

/* ---- Nodes ---- */

static node *fill_slot(core *self, uint32_t index, const char *name)
{
	node *made = self->nodes->pdata[index] = node_new(name);
	made->index = index;
	node_resize(self, made, &made->size);
	bitset_add(&self->unusable, index);
	note_change(self);
	return made;
}

static node *add_node(core *self, const char *name)
{
	int index = bitset_next(&self->vacant, 0);
	if (index >= 0) {
		bitset_remove(&self->vacant, (uint32_t)index);
		node_unref(self->nodes->pdata[index]);
	} else {
		index = (int)self->nodes->len;
		g_ptr_array_add(self->nodes, NULL);
	}
	node *made = fill_slot(self, (uint32_t)index, name);
	g_hash_table_insert(self->nodes_by_name, made->name, made);
	core_node_lost(self, made);
	return made;
}

node_size node_size_merge(const node_size *declared, const node_size *known)
{
	node_size merged = *declared;
	if (!merged.cpus) {
		merged.cpus = known->cpus;
		merged.sockets = known->sockets;
		merged.threads_per_core = known->threads_per_core;
	}
	if (!merged.memory_mb)
		merged.memory_mb = known->memory_mb;
	if (!merged.gpus) {
		merged.gpus = known->gpus;
		merged.gres = known->gres;
	}
	return merged;
}

node *core_put_node(core *self, const node_terms *terms)
{
	static char *const none[] = { NULL };
	char *const *features = terms->features ? terms->features : none;
	node *target = core_find_node(self, terms->name);
	target = target ? target : add_node(self, terms->name);
	if (!terms->size && target->weight == terms->weight &&
	    g_strv_equal((const char **)target->features, (const char **)features))
		return target;
	if (terms->size) {
		node_size merged = node_size_merge(terms->size, &target->size);
		node_resize(self, target, &merged);
	}
	g_strfreev(target->features);
	target->features = g_strdupv((char **)features);
	target->weight = terms->weight;
	note_change(self);
	return target;
}

void core_remove_node(core *self, node *target)
{
	node_give_up(self, target, "it was removed from the cluster");
	core_timer_set(self, &target->timeout, TIME_NEVER);
	if (target->changed)
		g_queue_remove(&self->changed_nodes, target);
	FOR_POINTERS (partition *, each, self->partitions)
		bitset_remove(&each->nodes, target->index);
	g_hash_table_remove(self->nodes_by_name, target->name);
	g_ptr_array_add(self->ended_nodes, target);
	bitset_add(&self->vacant, target->index);
	fill_slot(self, target->index, "");
}

node *core_find_node(const core *self, const char *name)
{
	return g_hash_table_lookup(self->nodes_by_name, name);
}

const GPtrArray *core_nodes(const core *self)
{
	return self->nodes;
}

const bitset *core_unusable_nodes(const core *self)
{
	return &self->unusable;
}

/* ---- Partitions ---- */

void partition_free(partition *target)
{
	bitset_clear(&target->nodes);
	g_free(target->name);
	g_free(target);
}

partition *partition_obtain(core *self, const char *name)
{
	partition *found = g_hash_table_lookup(self->partitions_by_name, name);
	if (!found) {
		found = g_new(partition, 1);
		*found = (partition){ g_strdup(name), .max_time_s = -1, .is_absent = true };
		g_hash_table_insert(self->partitions_by_name, found->name, found);
	}
	return found;
}

static bool has_same_terms(const partition *a, const partition *b)
{
	return a->up == b->up && a->closed == b->closed && a->min_nodes == b->min_nodes &&
	       a->max_nodes == b->max_nodes && a->max_time_s == b->max_time_s &&
	       a->default_time_s == b->default_time_s &&
	       !memcmp(&a->policy, &b->policy, sizeof(a->policy)) &&
	       bitset_within(&a->nodes, &b->nodes) && bitset_within(&b->nodes, &a->nodes);
}

const partition *core_put_partition(core *self, const partition *terms, bool is_default)
{
	partition *target = partition_obtain(self, terms->name);
	if (target->is_absent)
		g_ptr_array_add(self->partitions, target);
	if (target->is_absent || !has_same_terms(target, terms))
		note_change(self);
	partition next = *terms;
	next.name = target->name;
	next.filters = target->filters;
	next.nodes = (bitset){ 0 };
	bitset_add_all(&next.nodes, &terms->nodes);
	bitset_clear(&target->nodes);
	*target = next;
	if (is_default)
		self->default_partition = target;
	return target;
}

void core_remove_partition(core *self, const char *name)
{
	partition *target = core_find_partition(self, name);
	g_ptr_array_remove(self->partitions, target);
	bitset_clear(&target->nodes);
	target->is_absent = true;
	if (self->default_partition == target)
		self->default_partition = NULL;
	note_change(self);
}

partition *core_find_partition(const core *self, const char *name)
{
	partition *found = g_hash_table_lookup(self->partitions_by_name, name);
	return found && !found->is_absent ? found : NULL;
}

const GPtrArray *core_partitions(const core *self)
{
	return self->partitions;
}
