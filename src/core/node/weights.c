#include "core/node/weights.h"

#include <string.h>

void weight_sets_add(weight_sets *self, uint64_t weight, uint32_t node)
{
	uint32_t place = self->count;
	while (place > 0 && self->list[place - 1].weight >= weight)
		place--;
	if (place == self->count || self->list[place].weight != weight) {
		self->list = g_renew(weight_set, self->list, self->count + 1);
		memmove(self->list + place + 1, self->list + place,
			(self->count++ - place) * sizeof(weight_set));
		self->list[place] = (weight_set){ .weight = weight };
	}
	bitset_add(&self->list[place].nodes, node);
}

void weight_sets_clear(weight_sets *self)
{
	for (uint32_t i = 0; i < self->count; i++)
		bitset_clear(&self->list[i].nodes);
	g_free(self->list);
	*self = (weight_sets){ 0 };
}
