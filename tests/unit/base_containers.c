/* Arenas, bit sets, environments and the shape of a tree. */
#include "unit.h"

#include "base/arena.h"
#include "base/bitset.h"
#include "base/environment.h"
#include "base/tree.h"

TEST(arena_blocks_are_zeroed_aligned_and_apart)
{
	g_autoptr(arena) pool = arena_new();
	const char *kept = arena_strdup(pool, "kept");
	static const char zeroes[2000];
	for (size_t size = 0; size < sizeof(zeroes); size += 7) {
		char *block = arena_alloc(pool, size);
		assert_int_equal((uintptr_t)block % _Alignof(max_align_t), 0);
		assert_memory_equal(block, zeroes, size);
		memset(block, 0xff, size);
	}
	assert_string_equal(kept, "kept");
	assert_null(arena_strdup(pool, NULL));
}

TEST(a_bitset_reads_back_across_words)
{
	g_auto(bitset) set = { 0 };
	assert_text(bitset_format(&set), "");
	assert_int_equal(bitset_next(&set, 0), -1);
	assert_true(bitset_parse(&set, "200,0,62-65,63", 256));
	assert_text(bitset_format(&set), "0,62-65,200");
	assert_int_equal(bitset_count(&set), 6);
	assert_int_equal(bitset_next(&set, 66), 200);
	assert_false(bitset_has(&set, 100000));
}

TEST(a_bitset_refuses_bad_lists)
{
	const char *const bad[] = { "8", "3-1", "1,", ",1", "1-", "1 2", "0-4294967295" };
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
		g_auto(bitset) set = { 0 };
		assert_false(bitset_parse(&set, bad[i], 8));
	}
}

TEST(an_arena_keeps_what_it_has_absorbed)
{
	g_autoptr(arena) pool = arena_new();
	const char *last[100];
	for (int size = 0; size < 100; size++) {
		arena *other = arena_new();
		for (int i = 0; i < size; i++)
			arena_alloc(other, (size_t)i * 20);
		last[size] = arena_strdup(other, "kept");
		arena_absorb(pool, other);
	}
	for (int size = 0; size < 100; size++)
		assert_string_equal(last[size], "kept");
}

TEST(sets_join_and_part_across_words)
{
	g_auto(bitset) pool = { 0 };
	g_auto(bitset) busy = { 0 };
	g_auto(bitset) mine = { 0 };
	bitset_add_range(&pool, 62, 5);
	bitset_add(&busy, 63);
	assert_true(bitset_parse(&mine, "62,64-66", 128));
	bitset_add_all(&busy, &mine);
	assert_text(bitset_format(&busy), "62-66");
	bitset_remove_all(&pool, &mine);
	assert_text(bitset_format(&pool), "63");
}

static char *show(const environment *env)
{
	return g_strjoinv(" ", (char **)environment_strv(env));
}

TEST(a_variable_has_one_value)
{
	g_autoptr(environment) env =
		environment_from_strv((char *[]){ "A=1", "junk", "=x", "AB=x=y", "A=2", NULL });
	assert_text(show(env), "A=2 AB=x=y");
	environment_set(env, "A", environment_get(env, "A"));
	environment_default(env, "A", "3");
	environment_default(env, "E", "");
	environment_setf(env, "AB", "%d", 4);
	assert_text(show(env), "A=2 AB=4 E=");
}

TEST(unsetting_leaves_the_others_reachable)
{
	g_autoptr(environment) env =
		environment_from_strv((char *[]){ "P1=a", "K=b", "P2=c", "L=d", "P3=e", NULL });
	g_autoptr(environment) copy = environment_copy(env);
	environment_unset_prefix(env, "P");
	assert_int_equal(g_strv_length((char **)environment_strv(env)), 2);
	assert_string_equal(environment_get(env, "L"), "d");
	environment_set(env, "L", NULL);
	environment_set(env, "none", NULL);
	assert_text(show(env), "K=b");
	assert_string_equal(environment_get(copy, "P2"), "c");
}

TEST(unpacking_drops_an_unfinished_variable)
{
	g_autoptr(environment) env = environment_unpack("A=1\n\0\0B=\0C=3", 12);
	g_autoptr(GBytes) packed = environment_pack(env);
	assert_int_equal(g_bytes_get_size(packed), 8);
	assert_memory_equal(g_bytes_get_data(packed, NULL), "A=1\n\0B=", 8);
}

TEST(every_node_but_the_root_has_one_parent)
{
	const uint32_t count = 20;
	for (uint32_t width = 1; width <= count + 1; width++) {
		uint32_t next = 1;
		for (uint32_t node = 0; node < count; node++) {
			uint32_t first = 0;
			uint32_t children = tree_children(node, count, width, &first);
			assert_in_range(children, 0, width);
			for (uint32_t child = first; child < first + children; child++) {
				assert_int_equal(child, next++);
				assert_int_equal(tree_parent(child, width), node);
				assert_true(tree_contains(node, child, width));
				assert_false(tree_contains(child, node, width));
			}
		}
		assert_int_equal(next, count);
	}
}
