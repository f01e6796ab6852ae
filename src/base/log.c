#include "base/log.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

G_GNUC_PRINTF(2, 0) static void log_line(const char *level, const char *format, va_list args)
{
	int64_t now_us = clock_now_us();
	g_autofree char *stamp = clock_format(now_us);
	g_autofree char *message = g_strdup_vprintf(format, args);
	g_autoptr(GString) line = g_string_new(NULL);
	g_string_printf(line, "[%s.%03d] %s", stamp, (int)(now_us % SECOND_US / 1000), level);
	text_append_printable(line, message);
	g_string_append_c(line, '\n');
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
