#include "cmd/common/listing/brief.h"

#include <string.h>

#include "base/clock.h"

void brief_ask(JobQuery *query, const job_filter *filter)
{
	query->has_brief = query->brief = !filter->ids.targets && !filter->gids &&
					  !filter->accounts && !filter->qos && !filter->wckeys &&
					  query->ended_after_us == TIME_NEVER && !query->recent &&
					  !query->with_steps && !query->with_plan;
}

static void take_rest(JobRecord *made, const JobLineRest *rest, arena *pool)
{
	made->nodelist = arena_strdup(pool, rest->nodelist);
	made->explanation = arena_strdup(pool, rest->explanation);
	made->start_us = rest->start_us;
	made->end_us = rest->end_us;
	made->suspended_since_us = rest->suspended_since_us;
	made->suspended_us = rest->suspended_us;
	made->het_leader = rest->het_leader;
	made->het_offset = rest->het_offset;
	made->array = rest->array ? message_copy(pool, rest->array) : NULL;
}

/* Neighbours are mostly alike, and then share their text. */
void brief_add_records(const JobPage *page, arena *pool, GPtrArray *records)
{
	JobRecord *made = arena_array(pool, JobRecord, page->n_lines);
	JobRecord model = JOB_RECORD__INIT;
	model.nodelist = "";
	for (size_t i = 0; i < page->n_lines; i++, made++) {
		const JobLine *line = page->lines[i];
		if (!model.spec || strcmp(model.spec->name, line->name)) {
			model.spec = message_new(pool, job_spec);
			model.spec->name = arena_strdup(pool, line->name);
		}
		if (g_strcmp0(model.partition, line->partition))
			model.partition = arena_strdup(pool, line->partition);
		*made = model;
		made->id = line->id;
		made->uid = line->uid;
		made->state = line->state;
		made->reason = line->reason;
		made->priority = line->priority;
		made->nodes = line->nodes;
		made->cpus = line->cpus;
		made->time_limit_s = line->time_limit_s;
		made->submit_us = line->submit_us;
		if (line->rest)
			take_rest(made, line->rest, pool);
		g_ptr_array_add(records, made);
	}
}
