/* A script that has been dropped is in none of the store's files. */
#include "store/internal.h"
#include "unit.h"

#define SCRIPTS 30000
#define KEPT 1000
#define MARK "secret "

static void drop_one(store_batch *batch, GArray *kept, GRand *dice)
{
	guint place = (guint)g_rand_int_range(dice, 0, (int)kept->len);
	uint32_t id = g_array_index(kept, uint32_t, place);
	g_autofree char *hash = g_strdup_printf("%u", id);
	store_drop_file(batch, id, hash);
	g_array_remove_index_fast(kept, place);
}

static void add_found(GHashTable *found, const char *path)
{
	g_autoptr(GString) bytes = file_read(path, 64 * MIB, NULL);
	const char *end = bytes->str + bytes->len;
	for (const char *at = bytes->str;
	     (at = memmem(at, (size_t)(end - at), MARK, strlen(MARK)));) {
		at += strlen(MARK);
		g_hash_table_add(found, GUINT_TO_POINTER(g_ascii_strtoull(at, NULL, 10)));
	}
}

/* Small rows of many sizes, deleted in any order, make SQLite move the others from page to page. */
TEST(scripts_that_were_moved_leave_no_copy)
{
	g_autoptr(store) target = store_open("scrubbed.db", NULL);
	g_autoptr(GRand) dice = g_rand_new_with_seed(1);
	g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	for (uint32_t id = 1; id <= SCRIPTS;) {
		g_autoptr(store_batch) batch = store_batch_new();
		for (int i = 0; i < KEPT / 2; i++, id++) {
			g_autofree char *hash = g_strdup_printf("%u", id);
			g_autofree char *text = g_strdup_printf(
				MARK "%u%*s", id, g_rand_int_range(dice, 10, 600), "");
			store_put_file(batch, id, hash,
				       (ProtobufCBinaryData){ strlen(text), (uint8_t *)text });
			g_array_append_val(kept, id);
			if (kept->len > KEPT)
				drop_one(batch, kept, dice);
		}
		assert_true(store_commit(target, batch, NULL));
		if (!store_needs_scrub(target))
			continue;
		assert_true(store_scrub(target, NULL));
		g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
		add_found(found, "scrubbed.db");
		add_found(found, "scrubbed.db-wal");
		for (guint i = 0; i < kept->len; i++)
			assert_true(g_hash_table_remove(
				found, GUINT_TO_POINTER(g_array_index(kept, uint32_t, i))));
		assert_int_equal(g_hash_table_size(found), 0);
	}
	g_autoptr(statement) check = store_prepare(target, NULL, "PRAGMA integrity_check", "");
	assert_true(store_next_row(target, check, NULL));
	assert_string_equal(sqlite3_column_text(check, 0), "ok");
}
