/* The energy ledger: what the meters' batches add up to. It has two sets of tables.
 *
 * The cluster's tables have each device's energy by time and by association (a user with an
 * account, or nobody). Every report on the cluster sums the same rows, so its groupings agree to
 * the microjoule. Their slots of time widen as they age, and they do not depend on the records of
 * jobs.
 *
 * The jobs' tables have each job's shares, steps and power over time. They go when its record
 * does. */
#pragma once

#include "config/config.h"
#include "store/store.h"

/* Whether the batch balances, and can be stored without harm. */
bool ledger_check_batch(const EnergyBatch *batch, GError **error);
/* For a batch that passed. Batches may come in any order, and one that is stored already changes
 * nothing. The batch keeps a copy. */
void ledger_put_batch(store_batch *commit, const EnergyBatch *batch);
/* Beside stock Slurm, where jobs have no record: forgets those last heard of before then. */
void ledger_purge_jobs(store_batch *commit, int64_t before_us);

/* Gives the job and the steps that it has their figures, where there are any. */
bool ledger_attach(store *self, JobRecord *job, arena *pool, GError **error);

/* A report is read in short pieces, so that commits can go on between them. */
typedef struct ledger_report ledger_report;

/* Keeps a copy of the query. */
ledger_report *ledger_report_new(const EnergyQuery *query);
void ledger_report_free(ledger_report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ledger_report, ledger_report_free)

bool ledger_report_advance(ledger_report *report, store *source, bool *done, GError **error);
/* Whether the query is about this node: it is about the whole cluster, or a job that ran there. */
bool ledger_report_concerns(const ledger_report *report, const char *node);
/* Notes a node's problem. Nodes that have the same one share a sentence. */
void ledger_report_add_problem(ledger_report *report, const char *node, const char *problem);
/* Once it is done. The result lives as long as both arguments. */
EnergyReport *ledger_report_finish(ledger_report *report, const accounting_config *rates);
