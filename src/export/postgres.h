/* A connection to PostgreSQL, through a libpq that is loaded on need. Every call blocks, for a
 * bounded time. No error repeats any part of the connection string. */
#pragma once

#include "base/error.h"

typedef struct postgres postgres;

postgres *postgres_connect(const char *connection_string, GError **error);
/* Takes back a transaction that is open. */
void postgres_close(postgres *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(postgres, postgres_close)

/* Statements with no parameters, one after the other. */
bool postgres_run_script(postgres *self, const char *sql, GError **error);

/* `sql` is a literal. `types` has a letter for each parameter:
 *
 *   t  a string of any bytes, or NULL      u  a uint32_t      i  an int64_t
 *   n  an int64_t, NULL if negative        d  a double, NULL if negative
 *   w  a time in microseconds, as an int64_t; NULL if 0
 */
bool postgres_execute(postgres *self, GError **error, const char *sql, const char *types, ...);
/* A column of the first row of the last result, as a number; 0 if there is none. */
int64_t postgres_number(const postgres *self, int column);
