#include "core/node/weights.h"

#include <string.h>

void tiers_add(tiers *self, uint64_t weight, uint32_t node)
{
	uint32_t place = self->count;
	while (place > 0 && self->list[place - 1].weight >= weight)
		place--;
	if (place == self->count || self->list[place].weight != weight) {
		self->list = g_renew(tier, self->list, self->count + 1);
		memmove(self->list + place + 1, self->list + place,
			(self->count++ - place) * sizeof(tier));
		self->list[place] = (tier){ .weight = weight };
	}
	bitset_add(&self->list[place].nodes, node);
}

void tiers_clear(tiers *self)
{
	for (uint32_t i = 0; i < self->count; i++)
		bitset_clear(&self->list[i].nodes);
	g_free(self->list);
	*self = (tiers){ 0 };
}
