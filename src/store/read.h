/* Reading a job whose steps may be too many to hold at once. */
#pragma once

#include "store/store.h"

typedef struct {
	int64_t first;     /* a step's id; a read moves it on */
	size_t most_bytes; /* and one step more */
	bool has_more;
} step_range;

/* As store_read_job, with the steps of `page`. */
JobRecord *store_read_job_page(store *self, int64_t row, step_choice steps, step_range *page,
			       arena *pool, GError **error);
