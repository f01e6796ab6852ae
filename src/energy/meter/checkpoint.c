/* The checkpoint: the accumulator on disk, so that a meter that is killed goes on from its last
 * reading. Two files are overwritten in turn, so one of them is always whole. Nothing is synced:
 * after a crash of the host the counters begin again anyway. */
#include "energy/meter/internal.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"

typedef struct {
	uint64_t generation;
	uint32_t size, checksum;
} header;

struct meter_checkpoint {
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

static Accumulator *load(const char *path, uint64_t *generation)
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
	return accumulator__unpack(NULL, head.size, body);
}

meter_checkpoint *checkpoint_open(const char *home, const char *boot, Accumulator **acc)
{
	meter_checkpoint *checkpoint = g_new0(meter_checkpoint, 1);
	g_autoptr(Accumulator) latest = NULL;
	for (int i = 0; i < 2; i++) {
		checkpoint->paths[i] = g_strdup_printf("%s/book.%d", home, i);
		checkpoint->fds[i] = -1;
		uint64_t generation = 0;
		g_autoptr(Accumulator) saved = load(checkpoint->paths[i], &generation);
		if (saved && generation > checkpoint->generation) {
			accumulator_free(latest);
			latest = g_steal_pointer(&saved);
			checkpoint->generation = generation;
		}
	}
	if (latest && !strcmp(latest->boot, boot))
		*acc = g_steal_pointer(&latest);
	else
		*acc = latest ? accumulator_after_reboot(latest, boot) : accumulator_new(boot);
	return checkpoint;
}

bool checkpoint_save(meter_checkpoint *checkpoint, const Accumulator *acc, GError **error)
{
	size_t slot = (checkpoint->generation + 1) % 2;
	if (checkpoint->fds[slot] < 0)
		checkpoint->fds[slot] = open(checkpoint->paths[slot],
					     O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	size_t size = accumulator__get_packed_size(acc);
	g_autofree uint8_t *bytes = g_malloc(sizeof(header) + size);
	accumulator__pack(acc, bytes + sizeof(header));
	header head = { checkpoint->generation + 1, (uint32_t)size,
			checksum_of(bytes + sizeof(header), size) };
	memcpy(bytes, &head, sizeof(head));
	size += sizeof(head);
	if (checkpoint->fds[slot] >= 0) {
		errno = ENOSPC; /* for a short write */
		if (pwrite(checkpoint->fds[slot], bytes, size, 0) == (ssize_t)size) {
			checkpoint->generation++;
			return true;
		}
	}
	fail_errno(error, "cannot write %s", checkpoint->paths[slot]);
	/* A meter that went on from an older checkpoint would use the numbers of its batches
	 * again. */
	for (int i = 0; i < 2; i++) {
		unlink(checkpoint->paths[i]);
		file_close(&checkpoint->fds[i]);
	}
	return false;
}

void checkpoint_free(meter_checkpoint *checkpoint)
{
	for (int i = 0; checkpoint && i < 2; i++) {
		file_close(&checkpoint->fds[i]);
		g_free(checkpoint->paths[i]);
	}
	g_free(checkpoint);
}
