#include "base/bitset.h"

#include "base/number.h"

#define WORD_BITS 64U

static void grow(bitset *set, uint32_t word_count)
{
	if (word_count <= set->word_count)
		return;
	set->words = g_renew(uint64_t, set->words, word_count);
	memset(set->words + set->word_count, 0, (word_count - set->word_count) * sizeof(uint64_t));
	set->word_count = word_count;
}

void bitset_clear(bitset *set)
{
	g_free(set->words);
	*set = (bitset){ 0 };
}

bool bitset_has(const bitset *set, uint32_t number)
{
	return number / WORD_BITS < set->word_count &&
	       (set->words[number / WORD_BITS] >> (number % WORD_BITS) & 1);
}

uint32_t bitset_count(const bitset *set)
{
	uint32_t count = 0;
	for (uint32_t i = 0; i < set->word_count; i++)
		count += (uint32_t)__builtin_popcountll(set->words[i]);
	return count;
}

int bitset_next(const bitset *set, int from)
{
	return bitset_next_outside(set, NULL, from);
}

void bitset_add(bitset *set, uint32_t number)
{
	grow(set, number / WORD_BITS + 1);
	set->words[number / WORD_BITS] |= UINT64_C(1) << (number % WORD_BITS);
}

void bitset_add_range(bitset *set, uint32_t first, uint32_t count)
{
	while (count > 0)
		bitset_add(set, first + --count);
}

void bitset_add_all(bitset *set, const bitset *others)
{
	grow(set, others->word_count);
	for (uint32_t i = 0; i < others->word_count; i++)
		set->words[i] |= others->words[i];
}

void bitset_remove(bitset *set, uint32_t number)
{
	if (number / 64 < set->word_count)
		set->words[number / 64] &= ~(UINT64_C(1) << number % 64);
}

void bitset_remove_all(bitset *set, const bitset *others)
{
	for (uint32_t i = 0; i < MIN(set->word_count, others->word_count); i++)
		set->words[i] &= ~others->words[i];
}

/* Without printf, since a job's record formats a set for each of its nodes. */
static void append_number(GString *text, char separator, int number)
{
	if (separator)
		g_string_append_c(text, separator);
	gssize start = (gssize)text->len;
	do
		g_string_insert_c(text, start, (char)('0' + number % 10));
	while (number /= 10);
}

char *bitset_format(const bitset *set)
{
	GString *text = g_string_new(NULL);
	for (int first = 0, last = -1; (first = bitset_next(set, last + 1)) >= 0;) {
		for (last = first; bitset_has(set, (uint32_t)last + 1);)
			last++;
		append_number(text, text->len ? ',' : 0, first);
		if (last > first)
			append_number(text, '-', last);
	}
	return g_string_free(text, FALSE);
}

char *bitset_list(const bitset *set)
{
	GString *text = g_string_new(NULL);
	FOR_MEMBERS (at, set)
		g_string_append_printf(text, "%s%u", text->len ? "," : "", at);
	return g_string_free(text, FALSE);
}

bool bitset_parse(bitset *set, const char *text, uint32_t limit)
{
	while (*text) {
		uint64_t first = 0;
		if (!number_scan(&text, UINT32_MAX, &first))
			return false;
		uint64_t last = first;
		if (*text == '-') {
			text++;
			if (!number_scan(&text, UINT32_MAX, &last))
				return false;
		}
		if (last < first || last >= limit || (*text && (*text++ != ',' || !*text)))
			return false;
		bitset_add_range(set, (uint32_t)first, (uint32_t)(last - first + 1));
	}
	return true;
}
