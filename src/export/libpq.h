/* The part of libpq's stable interface that the export uses. It is declared here and loaded on
 * need, so neither the build nor a cluster without a database depends on it. */
#pragma once

#include "base/error.h"

typedef struct pq_connection pq_connection;
typedef struct pq_result pq_result;

enum {
	PQ_CONNECTION_OK = 0,
	PQ_COMMAND_OK = 1,
	PQ_TUPLES_OK = 2,
	PQ_FIELD_MESSAGE = 'M',
};

typedef struct {
	void *(*conninfoParse)(const char *text, char **error);
	void (*conninfoFree)(void *options);
	pq_connection *(*connectdbParams)(const char *const *keys, const char *const *values,
					  int expand_dbname);
	void (*finish)(pq_connection *link);
	int (*status)(const pq_connection *link);
	const char *(*errorMessage)(const pq_connection *link);
	const char *(*parameterStatus)(const pq_connection *link, const char *name);
	void *(*setNoticeProcessor)(pq_connection *link, void (*take)(void *, const char *),
				    void *context);
	int (*setnonblocking)(pq_connection *link, int on);
	int (*socket)(const pq_connection *link);
	int (*sendQuery)(pq_connection *link, const char *sql);
	int (*sendPrepare)(pq_connection *link, const char *name, const char *sql, int count,
			   const unsigned *types);
	int (*sendQueryPrepared)(pq_connection *link, const char *name, int count,
				 const char *const *values, const int *lengths, const int *formats,
				 int result_format);
	int (*flush)(pq_connection *link);
	int (*consumeInput)(pq_connection *link);
	int (*isBusy)(pq_connection *link);
	pq_result *(*getResult)(pq_connection *link);
	int (*resultStatus)(const pq_result *result);
	const char *(*resultErrorField)(const pq_result *result, int field);
	int (*ntuples)(const pq_result *result);
	const char *(*getvalue)(const pq_result *result, int row, int column);
	void (*clear)(pq_result *result);
} libpq;

/* From one thread at a time. A failure says what to install, and the next call tries again. */
const libpq *libpq_load(GError **error);
