/* Energy over time, in bounded space: bins of one width, which doubles when they run out. Amounts
 * may be added in any order, and none is lost to rounding. A zeroed curve is empty. */
#pragma once

#include "wire/message.h"

#define CURVE_MAX_BINS 256

typedef struct {
	int64_t start_us, end_us, width_us;
	size_t count;
	uint64_t bins_uj[CURVE_MAX_BINS];
} curve;

typedef struct {
	int64_t start_us, end_us;
} period;

/* amount * part / whole, rounded down; all of it where part >= whole. */
uint64_t portion(uint64_t amount, uint64_t part, uint64_t whole);
/* What lies in `window` of an amount spread evenly over `span`. Windows that adjoin add up. */
uint64_t period_share(uint64_t amount, period span, period window);

/* Times are not negative. */
void curve_add(curve *self, period span, uint64_t energy_uj);
/* What lies in `window` of another curve. Returns that amount. */
uint64_t curve_add_curve(curve *self, const curve *other, period window);
period curve_bin(const curve *self, size_t index);

GBytes *curve_pack(const curve *self);
/* Bytes that hold no curve give an empty one. */
void curve_unpack(curve *self, const void *data, size_t size);
