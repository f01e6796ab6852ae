#include "cmd/common/diagnostics.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "version.h"

static struct {
	void (*write_line)(void *context, const char *line, size_t size);
	void *context;
} redirection;

/* Takes over `text`. */
static void say(const char *level, char *text)
{
	g_autofree char *message = text;
	g_autoptr(GString) line = g_string_new(NULL);
	g_string_printf(line, "%s: %s", g_get_prgname(), level);
	text_append_printable(line, message);
	g_string_append_c(line, '\n');
	fflush(stdout);
	if (redirection.write_line)
		redirection.write_line(redirection.context, line->str, line->len);
	else
		file_write_all(STDERR_FILENO, line->str, line->len);
}

void report_info(const char *format, ...)
{
	say("", FORMATTED(format));
}

void report_error(const char *format, ...)
{
	say("error: ", FORMATTED(format));
}

void report_hint(const char *format, ...)
{
	say("hint: ", FORMATTED(format));
}

void report_warning(const char *format, ...)
{
	if (isatty(STDERR_FILENO))
		say("warning: ", FORMATTED(format));
}

bool report_failure(const char *doing, const GError *error)
{
	const char *sentence =
		error->domain == SLIPWAY_ERROR ? error_slurm_text(error->code) : NULL;
	report_error("%s%s%s", doing ? doing : "", doing ? ": " : "",
		     sentence ? sentence : error->message);
	if (sentence)
		report_hint("%s", error->message);
	return false;
}

int report_exit(const GError *error)
{
	report_error("%s", error->message);
	return EXIT_FAILURE;
}

void report_redirect(void (*write_line)(void *context, const char *line, size_t size),
		     void *context)
{
	redirection.write_line = write_line;
	redirection.context = context;
}

void report_version(void)
{
	/* Open MPI and ReFrame read the number after "slurm". */
	printf("slurm %s (slipway %s)\n", SLURM_VERSION, SLIPWAY_VERSION);
}
