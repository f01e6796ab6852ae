/* Scripts and environments hold secrets, and a deleted row survives in three places. SQLite's
 * secure_delete overwrites the row and the pages that it frees. This file sees to the other two:
 * the log, which has each page as it was, and the unused middle of a page, where SQLite leaves
 * copies of rows that it has moved. */
#include "store/internal.h"

/* SQLite starts the log over after 1,000 pages. */
#define LOG_BYTES (sqlite3_int64)(4 * MIB)

/* From https://sqlite.org/fileformat.html. Numbers are big-endian. */
#define PAGE_SIZE 4096
#define TABLE_LEAF 0x0d
#define CELL_COUNT_AT 3
#define CELLS_START_AT 5
#define LEAF_HEADER_BYTES 8
/* A page that is not part of a tree begins with the number of another. Only in a file of more pages
 * than this can that look like a leaf's type. */
#define MOST_PAGES ((sqlite3_int64)TABLE_LEAF << 24)

static const sqlite3_io_methods *own_methods(sqlite3_file *file)
{
	return ((const store_file_methods *)file->pMethods)->original;
}

static size_t read_u16(const uint8_t *at)
{
	return (size_t)at[0] << 8 | at[1];
}

/* A leaf has its header and its cells' addresses at the start, and the cells at the end. */
static int write_page(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
	const uint8_t *page = data;
	uint8_t clean[PAGE_SIZE];
	if (size == PAGE_SIZE && *page == TABLE_LEAF) {
		size_t start = LEAF_HEADER_BYTES + 2 * read_u16(page + CELL_COUNT_AT);
		size_t end = read_u16(page + CELLS_START_AT);
		if (start < end && end <= PAGE_SIZE) {
			memcpy(clean, page, PAGE_SIZE);
			memset(clean + start, 0, end - start);
			page = clean;
		}
	}
	return own_methods(file)->xWrite(file, page, size, offset);
}

/* A sync costs several times more while the log grows, because the file's size changes too. So the
 * log gets its working size at once. SQLite takes zeroes for frames that were never committed.
 * On ext4 that makes `srun true` 8% quicker (5.61 ms against 6.07), and `sbatch -H` 7%.
 * Returns the size that it had. */
static sqlite3_int64 stretch_log(store *self, bool sync)
{
	static const char zeroes[64 * KIB];
	sqlite3_file *log = NULL;
	sqlite3_int64 size = 0;
	sqlite3_file_control(self->db, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
	if (!log || !log->pMethods || log->pMethods->xFileSize(log, &size) != SQLITE_OK)
		return 0;
	for (sqlite3_int64 end = size; end < LOG_BYTES; end += sizeof(zeroes)) {
		if (log->pMethods->xWrite(log, zeroes, sizeof(zeroes), end) != SQLITE_OK) {
			log->pMethods->xTruncate(log, size);
			break;
		}
	}
	if (sync)
		log->pMethods->xSync(log, SQLITE_SYNC_NORMAL);
	return size;
}

/* Only the store's own file is written so. The log's frames have checksums, and it is emptied. */
bool scrub_prepare(store *self, GError **error)
{
	g_autofree char *settings = g_strdup_printf(
		"PRAGMA secure_delete = ON; PRAGMA max_page_count = %lld", MOST_PAGES - 1);
	if (!store_run_script(self, settings, error))
		return false;
	sqlite3_file *file = NULL;
	sqlite3_file_control(self->db, "main", SQLITE_FCNTL_FILE_POINTER, &file);
	self->methods = (store_file_methods){ *file->pMethods, file->pMethods };
	self->methods.used.xWrite = write_page;
	file->pMethods = &self->methods.used;
	return true;
}

/* A log that is there already is what a crash has left. */
void scrub_open_log(store *self)
{
	self->needs_scrub = stretch_log(self, false) > 0;
}

bool store_needs_scrub(const store *self)
{
	return self->needs_scrub;
}

bool store_scrub(store *self, GError **error)
{
	if (sqlite3_wal_checkpoint_v2(self->db, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL))
		return store_fail(self, error);
	self->needs_scrub = false;
	stretch_log(self, true);
	return true;
}
