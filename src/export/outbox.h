/* The changes that wait for the database, in the order in which they were committed. */
#pragma once

#include "store/store.h"

/* One of the three records is set, or none where the job has been purged since. */
typedef struct {
	int64_t id;
	int64_t token; /* random: unlike the id, it does not recur in a store restored from a backup
			*/
	uint32_t job_id, attempt;
	JobRecord *job;
	StepRecord *step;
	ExportBatch *batch;
} outbox_entry;

/* The head of the outbox. Until it has been dropped, reading again gives at least the same entries.
 */
typedef struct {
	arena *pool;
	char *source;       /* tells this store from every other */
	int64_t last_token; /* of the entry that was dropped last; 0 if any database will do */
	outbox_entry *entries;
	size_t count;
	bool is_all;
} outbox_head;
