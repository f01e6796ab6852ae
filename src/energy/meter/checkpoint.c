#include "energy/meter/checkpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/limits.h"

typedef struct {
	uint64_t generation;
	uint32_t size, checksum;
} header;

struct meter_safe {
	char *paths[2];
	int fds[2];
	uint64_t generation;
};

/* FNV-1a */
static uint32_t checksum_of(const uint8_t *data, size_t size)
{
	uint32_t sum = 2166136261U;
	for (size_t i = 0; i < size; i++)
		sum = (sum ^ data[i]) * 16777619U;
	return sum;
}

static Book *load(const char *path, uint64_t *generation)
{
	g_autoptr(GString) content = file_read(path, FRAME_MAX_BYTES, NULL);
	header head;
	if (!content || content->len < sizeof(head))
		return NULL;
	memcpy(&head, content->str, sizeof(head));
	const uint8_t *body = (const uint8_t *)content->str + sizeof(head);
	if (head.size > content->len - sizeof(head) ||
	    head.checksum != checksum_of(body, head.size))
		return NULL;
	*generation = head.generation;
	return book__unpack(NULL, head.size, body);
}

meter_safe *safe_open(const char *home, const char *boot, Book **book)
{
	meter_safe *safe = g_new0(meter_safe, 1);
	g_autoptr(Book) latest = NULL;
	for (int i = 0; i < 2; i++) {
		safe->paths[i] = g_strdup_printf("%s/book.%d", home, i);
		safe->fds[i] = -1;
		uint64_t generation = 0;
		g_autoptr(Book) saved = load(safe->paths[i], &generation);
		if (saved && generation > safe->generation) {
			book_free(latest);
			latest = g_steal_pointer(&saved);
			safe->generation = generation;
		}
	}
	if (latest && !strcmp(latest->boot, boot))
		*book = g_steal_pointer(&latest);
	else
		*book = latest ? book_succeed(latest, boot) : book_new(boot);
	return safe;
}

bool safe_save(meter_safe *safe, const Book *book, GError **error)
{
	size_t slot = (safe->generation + 1) % 2;
	if (safe->fds[slot] < 0)
		safe->fds[slot] =
			open(safe->paths[slot], O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	size_t size = book__get_packed_size(book);
	g_autofree uint8_t *bytes = g_malloc(sizeof(header) + size);
	book__pack(book, bytes + sizeof(header));
	header head = { safe->generation + 1, (uint32_t)size,
			checksum_of(bytes + sizeof(header), size) };
	memcpy(bytes, &head, sizeof(head));
	size += sizeof(head);
	if (safe->fds[slot] >= 0) {
		errno = ENOSPC; /* for a short write */
		if (pwrite(safe->fds[slot], bytes, size, 0) == (ssize_t)size) {
			safe->generation++;
			return true;
		}
	}
	fail_errno(error, "cannot write %s", safe->paths[slot]);
	/* A meter that went on from an older book would use the numbers of its pages again. */
	for (int i = 0; i < 2; i++) {
		unlink(safe->paths[i]);
		file_close(&safe->fds[i]);
	}
	return false;
}

void safe_free(meter_safe *safe)
{
	for (int i = 0; safe && i < 2; i++) {
		file_close(&safe->fds[i]);
		g_free(safe->paths[i]);
	}
	g_free(safe);
}
