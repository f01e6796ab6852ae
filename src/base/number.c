#include "base/number.h"

bool number_scan(const char **text, uint64_t max, uint64_t *value)
{
	const char *at = *text;
	uint64_t sum = 0;
	for (; g_ascii_isdigit(*at); at++) {
		if (__builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, *at - '0', &sum) || sum > max)
			return false;
	}
	if (at == *text)
		return false;
	*text = at;
	*value = sum;
	return true;
}

bool number_scan_u32(const char **text, uint32_t max, uint32_t *value)
{
	uint64_t number = 0;
	bool found = number_scan(text, max, &number);
	*value = (uint32_t)number;
	return found;
}

bool number_scan_decimal(const char **text, uint64_t max, uint64_t *thousandths)
{
	uint64_t whole = 0;
	if (!number_scan(text, MIN(max, UINT64_MAX / 1000 - 1), &whole))
		return false;
	*thousandths = whole * 1000;
	if (**text != '.' || !g_ascii_isdigit((*text)[1]))
		return true;
	bool inexact = false;
	for (uint64_t weight = 100; g_ascii_isdigit(*++*text); weight /= 10) {
		*thousandths += weight * (uint64_t)(**text - '0');
		inexact |= !weight && **text != '0';
	}
	*thousandths += inexact;
	return true;
}

bool number_parse(const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	uint64_t parsed = 0;
	if (!number_scan(&text, max, &parsed) || *text || parsed < min)
		return false;
	*value = parsed;
	return true;
}

bool number_parse_u32(const char *text, uint32_t min, uint32_t max, uint32_t *value)
{
	uint64_t parsed = 0;
	if (!number_parse(text, min, max, &parsed))
		return false;
	*value = (uint32_t)parsed;
	return true;
}
