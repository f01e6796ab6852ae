#include "wire/job_line.h"

/* Between a record and its line, in either direction. */
#define COPY_LINE(to, from)                                                                        \
	((to)->id = (from)->id, (to)->uid = (from)->uid, (to)->state = (from)->state,              \
	 (to)->reason = (from)->reason, (to)->priority = (from)->priority,                         \
	 (to)->nodes = (from)->nodes, (to)->cpus = (from)->cpus,                                   \
	 (to)->time_limit_s = (from)->time_limit_s, (to)->submit_us = (from)->submit_us)
#define COPY_REST(to, from, pool)                                                                  \
	((to)->nodelist = arena_strdup(pool, (from)->nodelist),                                    \
	 (to)->explanation = arena_strdup(pool, (from)->explanation),                              \
	 (to)->start_us = (from)->start_us, (to)->end_us = (from)->end_us,                         \
	 (to)->suspended_since_us = (from)->suspended_since_us,                                    \
	 (to)->suspended_us = (from)->suspended_us, (to)->het_leader = (from)->het_leader,         \
	 (to)->het_offset = (from)->het_offset,                                                    \
	 (to)->array = (from)->array ? message_copy(pool, (from)->array) : NULL)

size_t job_line_add(JobPage *page, const JobRecord *record, arena *pool)
{
	JobLine *line = page->lines[page->n_lines++] = message_new(pool, job_line);
	COPY_LINE(line, record);
	line->name = record->spec->name;
	line->partition = record->partition;
	if (!*record->nodelist && !record->end_us && !record->explanation && !record->het_leader &&
	    !record->array)
		return strlen(line->name) + strlen(line->partition);
	line->rest = message_new(pool, job_line_rest);
	COPY_REST(line->rest, record, pool);
	return job_line__get_packed_size(line);
}

/* Neighbours are mostly alike, and then share their text. */
void job_line_read(const JobPage *page, arena *pool, GPtrArray *records)
{
	JobRecord *made = arena_array(pool, JobRecord, page->n_lines);
	JobRecord model = { MESSAGE_OF(job_record), .nodelist = "" };
	FOR_REPEATED (const JobLine *, line, page, lines) {
		if (!model.spec || strcmp(model.spec->name, line->name)) {
			model.spec = message_new(pool, job_spec);
			model.spec->name = arena_strdup(pool, line->name);
		}
		if (g_strcmp0(model.partition, line->partition))
			model.partition = arena_strdup(pool, line->partition);
		*made = model;
		COPY_LINE(made, line);
		if (line->rest)
			COPY_REST(made, line->rest, pool);
		g_ptr_array_add(records, made++);
	}
}
