/* All that the page shows, gathered from the controller. The jobs are read twice, a page at a time:
 * once for the stretch of time and the nodes, and once to add them up. So its size follows the
 * number of nodes, and not that of jobs. */
#pragma once

#include "cmd/common/client.h"
#include "cmd/common/listing/ids.h"
#include "cmd/slipway/report/run.h"
#include "cmd/slipway/report/timeline_rows.h"
#include "cmd/slipway/report/waits.h"

#define REPORT_MAX_RUNS 2000U
#define REPORT_MAX_STEPS 40U
#define SHORTLIST_LENGTH 10

/* The runs with the highest ranks, highest first. */
typedef struct {
	run at[SHORTLIST_LENGTH];
	double rank[SHORTLIST_LENGTH];
	size_t length;
	uint64_t offered; /* all that were considered */
	metered rest;     /* the energy of those that are not in it */
} shortlist;

typedef struct {
	int64_t now_us;
	const char *subject; /* the id that the page is about; NULL for the whole cluster */
	const ClusterInfo *cluster;
	const EnergyReport *energy;
	span window; /* never empty */

	uint64_t jobs[OUTCOME_COUNT]; /* by their last attempt; but "requeued" counts the others */
	run latest;                   /* the last record */
	uint64_t run_count;           /* attempts that held nodes within the window */
	GArray *runs;                 /* those, as run; NULL if there are too many */
	timeline_rows *timeline_rows[RESOURCE_COUNT];
	series held[RESOURCE_COUNT], waiting;
	uint32_t failures[COLUMNS]; /* by when they ended */
	waits waits;                /* of those that started within the window */
	shortlist failed, pending;

	/* A job with all its attempts; on the cluster's page, an array with all its tasks. */
	shortlist costly;
	uint64_t unmetered; /* runs */
	bool cuts_jobs;     /* some of that energy lies outside the window */

	GArray *steps; /* with a subject: the first few, as run */
	uint64_t step_count;
} report_data;

/* `ids` has one id or none. `asked` may be open at either end: 0, TIME_NEVER. The result points
 * into `pool`. */
report_data *report_data_read(client *link, const id_list *ids, span asked, arena *pool,
			      GError **error);
void report_data_free(report_data *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(report_data, report_data_free)

/* An array counts each task, and a requeued job counts once. */
uint64_t report_data_job_count(const report_data *self);
