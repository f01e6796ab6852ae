/* The brief form of a JobRecord, which has what squeue's usual columns need. It takes a fifth of
 * the time to send and to read, whether or not the jobs are alike. */
#pragma once

#include "wire/message.h"

/* `page` has room for the line, which borrows the record's name and partition. Returns its size. */
size_t job_line_add(JobPage *page, const JobRecord *record, arena *pool);
/* Adds the page's lines to `records`, as JobRecords in `pool`. */
void job_line_read(const JobPage *page, arena *pool, GPtrArray *records);
