/* Brief listings, whose records have only the fields that are marked FIELD_BRIEF. */
#pragma once

#include "cmd/common/listing/filter.h"

/* Asks for one, if the query allows it and the filter needs no more. */
void brief_ask(JobQuery *query, const job_filter *filter);
/* Adds a record for each of a page's lines. They point to nothing of the page. */
void brief_add_records(const JobPage *page, arena *pool, GPtrArray *records);
