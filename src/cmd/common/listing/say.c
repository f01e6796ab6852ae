#include "cmd/common/listing/say.h"

#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cmd/common/diagnostics.h"

void say_vline(FILE *stream, const char *format, va_list args)
{
	g_autofree char *line = g_strdup_vprintf(format, args);
	g_autofree char *shown = text_printable(line);
	fprintf(stream, "%s\n", shown);
}

void say_line(const char *format, ...)
{
	va_list args;
	va_start(args, format);
	say_vline(stdout, format, args);
	va_end(args);
}

void say_bare(const char *format, ...)
{
	fflush(stdout);
	va_list args;
	va_start(args, format);
	say_vline(stderr, format, args);
	va_end(args);
}

bool say_bare_failure(const char *doing, const GError *error)
{
	const char *sentence = error_slurm_text(error->code);
	say_bare("%s: %s", doing, sentence ? sentence : error->message);
	if (sentence)
		report_hint("%s", error->message);
	return false;
}

bool say_unknown_job(const char *doing, uint32_t job)
{
	g_autoptr(GError) error = NULL;
	fail(&error, ERROR_JOB_ID,
	     "job %u is not in the queue; sacct knows those that have left it", job);
	return say_bare_failure(doing, error);
}

void say_date(int64_t now_us)
{
	time_t seconds = now_us / SECOND_US;
	char text[32];
	fputs(ctime_r(&seconds, text), stdout);
}

bool say_end_of_round(uint32_t seconds)
{
	putchar('\n');
	if (fflush(stdout) != 0)
		return false;
	sleep(seconds);
	return true;
}
