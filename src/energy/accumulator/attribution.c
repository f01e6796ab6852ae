/* Three divisions, each by the largest-remainder method in whole microjoules:
 *
 * 1. The static energy, by the part of the device that each claim holds. The rest is idle.
 * 2. The dynamic energy, by the same weights, for exclusive claims. On a device that does not
 *    follow CPU time this is for all claims, and the rest is idle.
 * 3. On one that does, the remaining dynamic energy by CPU time. That of no job is "other". */
#include "energy/accumulator/attribution.h"

#include <glib.h>
#include <stdlib.h>

__extension__ typedef unsigned __int128 wide;

typedef struct {
	uint64_t key, weight, amount;
	wide remainder;
} part;

static int by_remainder(const void *a, const void *b)
{
	const part *left = *(part *const *)a;
	const part *right = *(part *const *)b;
	if (left->remainder != right->remainder)
		return left->remainder > right->remainder ? -1 : 1;
	return (left->key > right->key) - (left->key < right->key);
}

/* By largest remainder, among `count` parts and one more of `rest_weight`, whose amount it returns.
 * That one gets all if nobody has a weight. */
static uint64_t divide(uint64_t total, part *parts, size_t count, uint64_t rest_weight)
{
	parts[count] = (part){ UINT64_MAX, rest_weight };
	wide weights = 0;
	for (size_t i = 0; i <= count; i++)
		weights += parts[i].weight;
	if (!weights)
		weights = parts[count].weight = 1;
	g_autofree part **order = g_new(part *, count + 1);
	uint64_t left = total;
	for (size_t i = 0; i <= count; i++) {
		wide product = (wide)total * parts[i].weight;
		parts[i].amount = (uint64_t)(product / weights);
		parts[i].remainder = product % weights;
		left -= parts[i].amount;
		order[i] = &parts[i];
	}
	qsort((void *)order, count + 1, sizeof(part *), by_remainder);
	for (size_t i = 0; i <= count && i < left; i++)
		order[i]->amount++;
	return parts[count].amount;
}

static uint64_t divide_by_holding(uint64_t total, part *parts, size_t count)
{
	uint64_t unheld = HELD_WHOLE;
	for (size_t i = 0; i < count; i++)
		unheld -= MIN(unheld, parts[i].weight);
	return divide(total, parts, count, unheld);
}

void energy_attribute(energy_interval *interval, energy_claim *claims, size_t count)
{
	g_autofree part *parts = g_new(part, count + 1);
	for (size_t i = 0; i < count; i++)
		parts[i] = (part){ claims[i].key, claims[i].held };
	interval->idle_uj = divide_by_holding(interval->static_uj, parts, count);
	interval->other_uj = 0;

	for (size_t i = 0; i < count; i++) {
		claims[i].static_uj = parts[i].amount;
		parts[i].weight = claims[i].exclusive || !interval->by_use ? claims[i].held : 0;
	}
	uint64_t left_uj = divide_by_holding(interval->dynamic_uj, parts, count);

	for (size_t i = 0; i < count; i++) {
		claims[i].dynamic_uj = parts[i].amount;
		parts[i].weight = claims[i].exclusive ? 0 : claims[i].cpu_us;
	}
	if (!interval->by_use) {
		interval->idle_uj += left_uj;
		return;
	}
	interval->other_uj = divide(left_uj, parts, count, interval->system_us);
	for (size_t i = 0; i < count; i++)
		claims[i].dynamic_uj += parts[i].amount;
}
