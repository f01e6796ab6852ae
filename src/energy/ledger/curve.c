#include "energy/ledger/curve.h"

uint64_t portion(uint64_t amount, uint64_t part, uint64_t whole)
{
	return part >= whole ? amount : (uint64_t)((unsigned __int128)amount * part / whole);
}

static uint64_t share_until(uint64_t amount, period span, int64_t when_us)
{
	if (when_us >= span.end_us)
		return amount;
	if (when_us <= span.start_us)
		return 0;
	return portion(amount, (uint64_t)(when_us - span.start_us),
		       (uint64_t)(span.end_us - span.start_us));
}

uint64_t period_share(uint64_t amount, period span, period window)
{
	return share_until(amount, span, window.end_us) -
	       share_until(amount, span, window.start_us);
}

period curve_bin(const curve *self, size_t index)
{
	int64_t start_us = (self->start_us / self->width_us + (int64_t)index) * self->width_us;
	return (period){ MAX(start_us, self->start_us),
			 MIN(start_us + self->width_us, self->end_us) };
}

static size_t bin_at(const curve *self, int64_t when_us)
{
	return (size_t)(when_us / self->width_us - self->start_us / self->width_us);
}

static void extend(curve *self, period span)
{
	curve wider = { span.start_us, span.end_us, SECOND_US };
	if (self->count)
		wider = (curve){ MIN(self->start_us, span.start_us), MAX(self->end_us, span.end_us),
				 self->width_us };
	while (bin_at(&wider, wider.end_us - 1) >= CURVE_MAX_BINS)
		wider.width_us *= 2;
	wider.count = bin_at(&wider, wider.end_us - 1) + 1;
	for (size_t i = 0; i < self->count; i++)
		wider.bins_uj[bin_at(&wider, curve_bin(self, i).start_us)] += self->bins_uj[i];
	*self = wider;
}

void curve_add(curve *self, period span, uint64_t energy_uj)
{
	span.end_us = MAX(span.end_us, span.start_us + 1);
	if (!self->count || span.start_us < self->start_us || span.end_us > self->end_us)
		extend(self, span);
	for (size_t i = bin_at(self, span.start_us); i <= bin_at(self, span.end_us - 1); i++)
		self->bins_uj[i] += period_share(energy_uj, span, curve_bin(self, i));
}

uint64_t curve_add_curve(curve *self, const curve *other, period window)
{
	uint64_t total_uj = 0;
	for (size_t i = 0; i < other->count; i++) {
		period bin = curve_bin(other, i);
		period common = { MAX(bin.start_us, window.start_us),
				  MIN(bin.end_us, window.end_us) };
		if (common.start_us >= common.end_us)
			continue;
		uint64_t energy_uj = period_share(other->bins_uj[i], bin, window);
		curve_add(self, common, energy_uj);
		total_uj += energy_uj;
	}
	return total_uj;
}

GBytes *curve_pack(const curve *self)
{
	EnergyCurve packed = { MESSAGE_OF(energy_curve), .start_us = self->start_us,
			       .end_us = self->end_us,   .width_us = self->width_us,
			       .n_bins_uj = self->count, .bins_uj = (uint64_t *)self->bins_uj };
	return message_pack(&packed);
}

void curve_unpack(curve *self, const void *data, size_t size)
{
	g_autoptr(arena) pool = arena_new();
	const EnergyCurve *packed = message_unpack(pool, &energy_curve__descriptor, data, size);
	*self = (curve){ 0 };
	if (!packed || packed->width_us < SECOND_US || packed->start_us < 0 ||
	    packed->end_us <= packed->start_us || !packed->n_bins_uj)
		return;
	*self = (curve){ packed->start_us, packed->end_us, packed->width_us };
	if (packed->n_bins_uj > CURVE_MAX_BINS ||
	    packed->n_bins_uj != bin_at(self, self->end_us - 1) + 1)
		return;
	self->count = packed->n_bins_uj;
	memcpy(self->bins_uj, packed->bins_uj, self->count * sizeof(uint64_t));
}
