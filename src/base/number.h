/* Whole numbers from text, with a check. */
#pragma once

#include "base/base.h"

/* Decimal digits only: no sign, no blanks, nothing after them. *value is kept on failure. */
bool number_parse(const char *text, uint64_t min, uint64_t max, uint64_t *value);
bool number_parse_u32(const char *text, uint32_t min, uint32_t max, uint32_t *value);
/* Reads the digits at *text and moves past them. Fails if there are none, or above `max`. */
bool number_scan(const char **text, uint64_t max, uint64_t *value);
bool number_scan_u32(const char **text, uint32_t max, uint32_t *value);
/* The same for "12" or "1.5", whose whole part is at most `max`. Rounds up to a thousandth. */
bool number_scan_decimal(const char **text, uint64_t max, uint64_t *thousandths);

static inline uint64_t divide_up(uint64_t dividend, uint64_t divisor)
{
	return dividend / divisor + (dividend % divisor != 0);
}
