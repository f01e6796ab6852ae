#include "unit.h"

#include "base/number.h"
#include "mpi/pmi/pmi.h"

#define MAX_TASKS 64

/* Each digit is a rank's node. */
static char *format(const char *layout)
{
	uint32_t nodes[MAX_TASKS];
	uint32_t count = 0;
	for (; layout[count]; count++)
		nodes[count] = (uint32_t)(layout[count] - '0');
	return pmi_mapping_format(nodes, count);
}

TEST(regular_layouts_are_short)
{
	assert_text(format("0"), "(vector,(0,1,1))");
	assert_text(format("0000"), "(vector,(0,1,4))");
	assert_text(format("0011"), "(vector,(0,2,2))");
	assert_text(format("00011122"), "(vector,(0,2,3),(2,1,2))");
	assert_text(format("01201201"), "(vector,(0,3,1))");
	assert_text(format("00110011"), "(vector,(0,2,2))");
}

TEST(a_list_that_starts_elsewhere_is_not_left_to_repeat)
{
	assert_text(format("1010"), "(vector,(1,1,1),(0,2,1),(0,1,1))");
}

static uint32_t next_number(const char **at)
{
	uint64_t number = 0;
	*at += strcspn(*at, "0123456789");
	assert_true(number_scan(at, UINT32_MAX, &number));
	return (uint32_t)number;
}

/* As a client reads it. */
static char *expand(const char *mapping, size_t count)
{
	GString *layout = g_string_new(NULL);
	for (const char *at = mapping; layout->len < count; at = strcmp(at, "))") ? at : mapping) {
		uint32_t first = next_number(&at);
		uint32_t nodes = next_number(&at);
		uint32_t each = next_number(&at);
		for (uint32_t i = 0; i < nodes * each; i++)
			g_string_append_c(layout, (char)('0' + first + i / each));
	}
	return g_string_free(g_string_truncate(layout, count), FALSE);
}

TEST(any_layout_reads_back_as_it_was)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int trial = 0; trial < 20000; trial++) {
		char layout[MAX_TASKS + 1] = "";
		int count = g_rand_int_range(random, 1, 14);
		for (int rank = 0; rank < count; rank++)
			layout[rank] = (char)('0' + g_rand_int_range(random, 0, 2 + trial % 3));
		g_autofree char *mapping = format(layout);
		assert_text(expand(mapping, (size_t)count), layout);
	}
}
