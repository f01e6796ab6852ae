/* What the ledger's files share. */
#pragma once

#include "energy/ledger/curve.h"
#include "energy/ledger/ledger.h"
#include "store/internal.h"
#include "wire/energy_sum.h"

#define NOBODY 0               /* the association of idle and other */
#define UNKNOWN_UID UINT32_MAX /* of a job whose record was purged before its batch came */

/* batch.c: the first column of the first row; *value is kept if there is none. Takes over
 * `query`. */
bool ledger_read_number(store *self, statement *query, GError **why, int64_t *value);

/* report.c: *figure is kept where there is none. `end_us` is the job's, or 0. */
bool figure_of_job(store *self, int64_t row, int64_t end_us, arena *pool, EnergyFigure **figure,
		   GError **error);
bool figure_of_step(store *self, int64_t row, const StepRecord *step, arena *pool,
		    EnergyFigure **figure, GError **error);

static inline const char *column_text(statement *query, int column)
{
	return (const char *)sqlite3_column_text(query, column);
}

static inline uint64_t column_amount(statement *query, int column)
{
	return (uint64_t)sqlite3_column_int64(query, column);
}
