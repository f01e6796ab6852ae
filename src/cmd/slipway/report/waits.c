#include "cmd/slipway/report/waits.h"

#include <glib.h>
#include <math.h>

#define SHORTEST_S 1e-4

static const struct {
	double below_s;
	const char *name;
} classes[WAIT_CLASSES] = {
	{ 1, "under 1 s" },     { 10, "1 to 10 s" },        { 60, "10 to 60 s" },
	{ 600, "1 to 10 min" }, { 3600, "10 to 60 min" },   { 21600, "1 to 6 h" },
	{ 86400, "6 to 24 h" }, { INFINITY, "over a day" },
};

void waits_add(waits *self, double seconds)
{
	unsigned index = 0;
	while (seconds >= classes[index].below_s)
		index++;
	self->in_class[index]++;
	size_t bin = (size_t)(log(MAX(seconds / SHORTEST_S, 1)) / log(1.01));
	bin = MIN(bin, WAIT_BINS - 1);
	self->bins[bin].count++;
	self->bins[bin].longest_s = MAX(self->bins[bin].longest_s, seconds);
	self->count++;
}

double waits_quantile(const waits *self, double part)
{
	uint64_t seen = 0;
	for (size_t i = 0; i < WAIT_BINS; i++) {
		seen += self->bins[i].count;
		if (seen && (double)seen >= part * (double)self->count)
			return self->bins[i].longest_s;
	}
	return 0;
}

const char *waits_class_name(unsigned index)
{
	return classes[index].name;
}
