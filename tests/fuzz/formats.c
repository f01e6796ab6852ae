/* The formats and sort orders of the listing commands, and file name patterns. */
#include "core/states.h"
#include "format/layout.h"
#include "format/order.h"
#include "fuzz.h"
#include "node/launch/pattern.h"

static JobRecord *some_job(arena *pool, char *name)
{
	JobRecord *job = message_new(pool, job_record);
	job->id = 7;
	job->spec = message_new(pool, job_spec);
	job->spec->shape = message_new(pool, shape);
	job->spec->name = job->spec->comment = name;
	job->spec->user_name = job->cluster = job->partition = job->nodelist = "a";
	job->spec->work_dir = job->spec->submit_dir = job->spec->submit_host = "/";
	return job;
}

static void print(layout *parsed, const row *at)
{
	g_autoptr(layout) columns = parsed;
	g_autoptr(GString) line = g_string_new(NULL);
	if (!columns)
		return;
	layout_append_header(columns, line);
	layout_append_row(columns, at, line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const cell_style style = { "(null)", "N/A" };
	g_autofree char *text = fuzz_text(data, size);
	g_autoptr(arena) pool = arena_new();
	row at = { &style, pool, 1, some_job(pool, text) };
	print(layout_from_letters(job_fields, text, NULL), &at);
	print(layout_from_names(job_fields, text, NULL), &at);
	print(layout_from_list(accounting_fields, text, NULL, true, NULL), &at);
	g_autoptr(GArray) order = order_parse(job_fields, text, NULL);
	g_assert(!order || order->len <= size);
	g_free(pattern_expand(text, &(pattern_values){ at.job, STEP_BATCH }, "/"));
	pattern_varies(text);
	return 0;
}
