/* All that the page shows, gathered from the controller. The jobs are read twice, a page at a time:
 * once for the stretch of time and the nodes, and once to add them up. So its size follows the
 * number of nodes, and not that of jobs. */
#pragma once

#include "cmd/common/listing/listing.h"

/* A quantity over the page's stretch of time, in a fixed number of equal columns. */

#define COLUMNS 240

typedef struct {
	int64_t start_us, end_us;
} span;

/* The mean in each column. */
typedef struct {
	double at[COLUMNS];
} series;

double span_seconds(span self);
/* Where a time lies in `window`: from 0 to 1. */
double span_place(span window, int64_t when_us);
span span_column(span window, size_t index);

/* `amount` was held for all of `held`. */
void series_add(series *self, span window, span held, double amount);
double series_mean(const series *self);
double series_peak(const series *self);

/* What the page keeps of one attempt of a job, or of a step. It owns nothing, and its size is fixed
 * however long the record's text is. */

#define RUN_NAME_CHARS 40
#define RUN_NOTE_CHARS 120
/* Enough to tell that a text is longer than what is shown of it. */
#define BYTES_FOR(chars) (4 * (chars) + 2)

typedef enum {
	OUTCOME_COMPLETED,
	OUTCOME_RUNNING,
	OUTCOME_PENDING,
	OUTCOME_CANCELLED,
	OUTCOME_FAILED, /* also by a limit, or with its node */
	OUTCOME_REQUEUED,
	OUTCOME_COUNT
} outcome;

/* Energy that can be added up. Without a method it is unknown, and not 0. */
typedef struct {
	double energy_uj;
	int method;
	double weight, covered; /* their ratio is the coverage */
} metered;

typedef struct {
	char id[BYTES_FOR(RUN_NAME_CHARS)], name[BYTES_FOR(RUN_NAME_CHARS)];
	char nodelist[BYTES_FOR(RUN_NAME_CHARS)], partition[BYTES_FOR(RUN_NAME_CHARS)];
	char explanation[BYTES_FOR(RUN_NOTE_CHARS)];
	uint32_t uid, attempt, state, reason;
	int wait_status;
	uint32_t jobs; /* more than 1 for an array's tasks that have not started */
	uint64_t cpus, gpus;
	int64_t submit_us, time_limit_s;
	span waited, ran;            /* until now if they go on; zeroed if they never began */
	uint64_t cpu_us, max_rss_kb; /* of a step that has ended */
	metered energy;
} run;

outcome run_outcome(const run *self);
/* "completed", which is also a class of the style sheet. */
const char *outcome_word(outcome which);

metered metered_of_line(const EnergyLine *line);
void metered_add(metered *sum, const metered *more);

/* Where jobs lie in a timeline of CPUs or of GPUs. Each node that has any is a row, which its CPUs
 * or GPUs divide from top to bottom. A job has a box for each unbroken range of them. When there
 * are too many boxes, a heat map is drawn instead, so bands of neighbouring rows also add up how
 * much of them was allocated. */

#define TIMELINE_MAX_BOXES 8000U
#define TIMELINE_MAX_BANDS 48U

typedef enum {
	RESOURCE_CPUS,
	RESOURCE_GPUS,
	RESOURCE_COUNT
} resource;

typedef struct {
	char *node;
	uint32_t size;  /* its CPUs or GPUs */
	uint32_t index; /* once the rows are closed */
} timeline_row;

typedef struct {
	uint32_t run;
	double top, bottom; /* in rows */
} timeline_box;

typedef struct {
	resource kind;
	GPtrArray *all; /* timeline_row */
	GHashTable *by_node;
	uint64_t size; /* of them all */
	GArray *boxes; /* in the order of their runs; NULL once there are too many */
	uint32_t rows_in_band, band_count;
	series held[TIMELINE_MAX_BANDS];
} timeline_rows;

/* The CPUs or GPUs of a band. */
uint64_t timeline_rows_band_size(const timeline_rows *self, uint32_t band);

/* How long jobs waited, in fixed space. A zeroed tally is empty. */

#define WAIT_CLASSES 8
#define WAIT_BINS 3000

typedef struct {
	uint64_t count;
	uint64_t in_class[WAIT_CLASSES];
	struct {
		uint64_t count;
		double longest_s;
	} bins[WAIT_BINS]; /* each 1% wider than the one before */
} waits;

void waits_add(waits *self, double seconds);
/* The wait that this part of the jobs did not exceed: one job's own, at most 1% too long. */
double waits_quantile(const waits *self, double part);
/* "1 to 10 min" */
const char *waits_class_name(unsigned index);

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
