/* What sampling makes of a process's pages. */
#include "unit.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "node/contain/proc_scan.h"

#define BYTES (32 * MIB)

static void touch(int fd, int flags, bool writes)
{
	volatile char *pages = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, flags, fd, 0);
	assert_true(pages != MAP_FAILED);
	for (size_t i = 0; i < BYTES; i += KIB) {
		char seen = pages[i];
		if (writes)
			pages[i] = (char)(seen + 1);
	}
}

static uint64_t files_mb(void)
{
	return proc_scan_estimate_files_kb(getpid()) / KIB;
}

/* The file is in the build folder, because one in a tmpfs would be shared memory. */
TEST(only_the_unchanged_pages_of_files_are_left_out_on_an_old_kernel)
{
	char path[] = STANDINS_DIR "/mapped-XXXXXX";
	auto_close int fd = mkstemp(path);
	assert_true(fd >= 0 && unlink(path) == 0 && ftruncate(fd, BYTES) == 0);
	uint64_t before = files_mb();
	touch(-1, MAP_PRIVATE | MAP_ANONYMOUS, true);
	touch(-1, MAP_SHARED | MAP_ANONYMOUS, true);
	touch(fd, MAP_PRIVATE, true);
	assert_in_range(files_mb(), 0, before + 8);
	touch(fd, MAP_PRIVATE, false);
	assert_in_range(files_mb(), BYTES / MIB - 1, before + BYTES / MIB + 8);
}
