/* The figures of jobs and steps. Coverage also counts the nodes that sent nothing, or fell silent.
 */
#include "energy/ledger/internal.h"

/* A meter reads a moment after each event, so its spans differ by that from the time between the
 * events. Once every node has told of the end, more than this is missing only where batches are. */
#define READING_LAG_US 500000

/* The first three columns are the energy, the method and the time covered. */
static EnergyFigure *figure_from(statement *query, double span_us, arena *pool)
{
	EnergyFigure *figure = message_new(pool, energy_figure);
	double covered_us = sqlite3_column_double(query, 2);
	figure->energy_uj = column_amount(query, 0);
	figure->method = sqlite3_column_int(query, 1);
	figure->coverage = covered_us < span_us ? covered_us / span_us : 1;
	return figure;
}

bool figure_of_job(store *self, int64_t row, int64_t end_us, arena *pool, EnergyFigure **figure,
		   GError **error)
{
	GError *why = NULL;
	g_autoptr(statement) query =
		store_prepare(self, &why,
			      "SELECT energy_uj, method, covered_us, span_us, ended_span_us +"
			      " max(nodes - nodes_ended, 0) * (max(last_us, ?) - first_us),"
			      " (nodes_ended >= nodes) * nodes"
			      " FROM energy_jobs WHERE row = ? AND method",
			      "ii", end_us, row);
	if (!store_next_row(self, query, &why))
		return no_failure(why, error);
	double span_us = sqlite3_column_double(query, 3);
	double whole_us = sqlite3_column_double(query, 4);
	if (whole_us > span_us + sqlite3_column_double(query, 5) * READING_LAG_US)
		span_us = whole_us;
	*figure = figure_from(query, span_us, pool);
	return true;
}

bool figure_of_step(store *self, int64_t row, const StepRecord *step, arena *pool,
		    EnergyFigure **figure, GError **error)
{
	GError *why = NULL;
	g_autoptr(statement) query =
		store_prepare(self, &why,
			      "SELECT energy_uj, method, covered_us, span_us, nodes_ended"
			      " FROM energy_steps WHERE job_row = ? AND id = ? AND method",
			      "ii", row, (int64_t)step->id);
	if (!store_next_row(self, query, &why))
		return no_failure(why, error);
	double span_us = sqlite3_column_double(query, 3);
	double whole_us = (double)step->n_shares * (double)(step->end_us - step->start_us);
	if (step->end_us && column_amount(query, 4) < step->n_shares)
		span_us = MAX(span_us, whole_us);
	*figure = figure_from(query, span_us, pool);
	return true;
}

bool ledger_attach(store *self, JobRecord *job, arena *pool, GError **error)
{
	int64_t row = job_row(job->id, job->attempt);
	/* A later attempt starts as a copy of a record that was read. */
	job->energy = NULL;
	if (!job->start_us)
		return true;
	if (!figure_of_job(self, row, job->end_us, pool, &job->energy, error))
		return false;
	for (size_t i = 0; job->energy && i < job->n_steps; i++) {
		if (!figure_of_step(self, row, job->steps[i], pool, &job->steps[i]->energy, error))
			return false;
	}
	return true;
}
