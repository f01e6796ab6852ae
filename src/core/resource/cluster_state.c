#include "core/resource/cluster_state.h"

cluster_state cluster_state_copy(const cluster_state *source)
{
	cluster_state made = { g_memdup2(source->nodes,
					 source->node_count * sizeof(free_resources)),
			       source->node_count };
	tres_add_all(&made.cluster, &source->cluster, 1);
	return made;
}

void cluster_state_clear(cluster_state *self)
{
	g_free(self->nodes);
	tres_clear(&self->cluster);
	*self = (cluster_state){ 0 };
}

static int64_t free_cpus(const free_resources *node)
{
	return MAX(node->tres.cpus, 0);
}

void cluster_state_set_node(cluster_state *self, uint32_t index, free_resources free)
{
	if (index >= self->node_count)
		self->nodes = g_renew(free_resources, self->nodes, index + 1);
	while (index >= self->node_count)
		self->nodes[self->node_count++] = (free_resources){ 0 };
	tres_add(&self->cluster, TRES_CPU, free_cpus(&free) - free_cpus(&self->nodes[index]));
	self->nodes[index] = free;
}

void cluster_state_add(cluster_state *self, const GArray *requests, int sign)
{
	int64_t gained_cpus = 0;
	FOR_NODE_REQUESTS (each, requests) {
		free_resources *node = &self->nodes[each->node];
		gained_cpus -= free_cpus(node);
		node_tres_add(&node->tres, &each->tres, sign);
		gained_cpus += free_cpus(node);
	}
	tres_add(&self->cluster, TRES_CPU, gained_cpus);
}

bool cluster_state_has(const cluster_state *self, const GArray *requests)
{
	FOR_NODE_REQUESTS (each, requests) {
		for (uint32_t i = 0; i < NODE_TRES_SLOTS; i++) {
			if (each->tres.of[i] > MAX(self->nodes[each->node].tres.of[i], 0))
				return false;
		}
	}
	return !requests || tres_get(&self->cluster, TRES_CPU) > 0;
}

void cluster_state_narrow(cluster_state *self, const cluster_state *other, const GArray *requests,
			  GArray *taken)
{
	FOR_NODE_REQUESTS (each, requests) {
		node_tres *free = &self->nodes[each->node].tres;
		if (free->cpus <= 0)
			continue;
		node_request excess = { each->node };
		for (uint32_t i = 0; i < NODE_TRES_SLOTS; i++)
			excess.tres.of[i] =
				MAX(free->of[i] - other->nodes[each->node].tres.of[i], 0);
		node_tres_add(free, &excess.tres, -1);
		g_array_append_val(taken, excess);
	}
	for (tres_id id = 0; id < self->cluster.length; id++)
		self->cluster.of[id] = MIN(self->cluster.of[id], tres_get(&other->cluster, id));
}
