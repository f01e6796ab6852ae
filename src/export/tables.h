/* Slipway's tables in the database, and how the outbox's entries become their rows. */
#pragma once

#include "export/postgres.h"
#include "store/store.h"

/* The changes that wait for the database, in the order in which they were committed. */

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

/* Where rows go, and whose they are. */
typedef struct {
	postgres *db;
	int64_t cluster_id;
	const char *cluster;
} destination;

/* Every table of rows begins with the cluster's id and name, which are $1 and $2 here. */
#define INSERT(to, error, sql, types, ...)                                                         \
	postgres_execute((to)->db, error, "INSERT INTO " sql, "it" types, (to)->cluster_id,        \
			 (to)->cluster, __VA_ARGS__)
#define OF_JOB " WHERE cluster_id = $1 AND jobid = $2 AND attempt = $3"

/* Creates them, or brings them up to date. */
bool tables_migrate(postgres *db, GError **error);
/* In one transaction, which leaves out what an earlier one has written. Sets *is_behind instead if
 * the database lacks what came before the head: it is a new one, or was restored from a backup. */
bool tables_deliver(postgres *db, const char *cluster, const outbox_head *head, bool *is_behind,
		    GError **error);
