/* Slipway's tables in the database, and how the outbox's entries become their rows. */
#pragma once

#include "export/outbox.h"
#include "export/postgres.h"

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

/* tables.c: creates them, or brings them up to date. */
bool tables_migrate(postgres *db, GError **error);
/* In one transaction, which leaves out what an earlier one has written. Sets *is_behind instead if
 * the database lacks what came before the head: it is a new one, or was restored from a backup. */
bool tables_deliver(postgres *db, const char *cluster, const outbox_head *head, bool *is_behind,
		    GError **error);
