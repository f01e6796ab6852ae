#include "base/log.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define FULL_BYTES ((off_t)(8 * MIB))

static const char *rotated_path;

void log_rotate(const char *path)
{
	struct stat named;
	struct stat open;
	if (stat(path, &named) == 0 && fstat(STDERR_FILENO, &open) == 0 &&
	    named.st_dev == open.st_dev && named.st_ino == open.st_ino)
		rotated_path = path;
}

/* By copying, because spawners, shepherds and meters have the file open too, and may outlive this
 * process. On a full disk the copy is cut short, and the newest lines get the room. */
static void rotate_if_full(void)
{
	static GMutex lock;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
	struct stat status;
	if (fstat(STDERR_FILENO, &status) < 0 || status.st_size < FULL_BYTES)
		return;
	g_autofree char *older = g_strconcat(rotated_path, ".1", NULL);
	auto_close int from = open(rotated_path, O_RDONLY | O_CLOEXEC);
	auto_close int to =
		from < 0 ? -1 : open(older, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	/* A shortage of descriptors passes, and the lines that led up to it are worth keeping. */
	if (to < 0 && (errno == EMFILE || errno == ENFILE))
		return;
	while (to >= 0 && sendfile(to, from, NULL, FULL_BYTES) > 0)
		continue;
	G_GNUC_UNUSED int emptied = ftruncate(STDERR_FILENO, 0);
}

static bool goes_to_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat status;
	if (!stream || fstat(STDERR_FILENO, &status) < 0)
		return false;
	g_autofree char *own =
		g_strdup_printf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	return g_str_equal(own, stream);
}

G_GNUC_PRINTF(2, 0) static void log_line(const char *level, const char *format, va_list args)
{
	int64_t now_us = clock_now_us();
	g_autofree char *stamp = clock_format(now_us);
	g_autofree char *message = g_strdup_vprintf(format, args);
	g_autoptr(GString) line = g_string_new(NULL);
	/* The journal has times of its own, and takes syslog's priorities. */
	if (goes_to_journal())
		g_string_printf(line, "<%d>%s", *level ? LOG_ERR : LOG_INFO, level);
	else
		g_string_printf(line, "[%s.%03d] %s", stamp, (int)(now_us % SECOND_US / 1000),
				level);
	text_append_printable(line, message);
	g_string_append_c(line, '\n');
	if (rotated_path)
		rotate_if_full();
	file_write_all(STDERR_FILENO, line->str, line->len);
}

void log_info(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	log_line("", format, args);
	va_end(args);
}

void log_error(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	log_line("error: ", format, args);
	va_end(args);
}
