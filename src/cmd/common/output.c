#include "cmd/common/output.h"
#include "base/text.h"
#include "cmd/common/diagnostics.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define STYLE (JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

cell_style output_style(const char *no_text, const char *no_time, bool short_durations)
{
	return (cell_style){ no_text, no_time, short_durations,
			     .time_format = getenv("SLURM_TIME_FORMAT"),
			     .task_list_length = getenv("SLURM_BITSTR_LEN") };
}

void output_header(const layout *columns)
{
	g_autoptr(GString) line = g_string_new(NULL);
	layout_append_header(columns, line);
	puts(line->str);
}

void output_row(const layout *columns, const row *at)
{
	g_autoptr(GString) line = g_string_sized_new(200);
	layout_append_row(columns, at, line);
	puts(line->str);
}

static int put(const char *bytes, size_t size, void *context)
{
	return fwrite_unlocked(bytes, 1, size, stdout) == size ? 0 : -1;
}

void json_print(json_t *value)
{
	json_dump_callback(value, put, NULL, STYLE);
	putchar('\n');
	json_decref(value);
}

void json_listing_add(json_listing *self, json_t *item)
{
	if (self->count++)
		fputs(",\n", stdout);
	else
		printf("{\"%s\": [\n", self->key);
	json_dump_callback(item, put, NULL, STYLE);
	json_decref(item);
}

void json_listing_end(json_listing *self, json_t *rest)
{
	if (self->count)
		fputs("\n]", stdout);
	else
		printf("{\"%s\": []", self->key);
	if (json_object_size(rest)) {
		fputs(", ", stdout);
		json_dump_callback(rest, put, NULL, STYLE | JSON_EMBED);
	}
	puts("}");
	json_decref(rest);
}

void json_listing_finish(json_listing *self, bool complete)
{
	if (!complete && !self->count)
		return;
	json_t *trailer = document_trailer();
	if (!complete)
		json_array_append_new(json_object_get(trailer, "errors"),
				      json_pack("{s:s}", "error", "the list is incomplete"));
	json_listing_end(self, trailer);
	self->count = 0;
}

void say_on(FILE *stream, char *text)
{
	g_autofree char *line = text;
	g_autofree char *shown = text_printable(line);
	fprintf(stream, "%s\n", shown);
}

void say_line(const char *format, ...)
{
	say_on(stdout, FORMATTED(format));
}

void say_bare(const char *format, ...)
{
	fflush(stdout);
	say_on(stderr, FORMATTED(format));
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
