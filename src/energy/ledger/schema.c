/* The tables of the ledger and of the outbox, as steps for store/schema.c. */
#include "store/internal.h"

/* energy_pages has runs of the batches' sequence numbers that are stored: one for a ledger, unless
 * batches are lost or late. A payer is an association: a user with an account. In energy_slots,
 * payer 0 is nobody, and its used_uj is idle. A method of 0 means that nothing was read.
 * energy_jobs.name is set beside stock Slurm only. */
const char ledger_2[] =
	"CREATE TABLE energy_pages (ledger TEXT, first INTEGER, last INTEGER NOT NULL,"
	" PRIMARY KEY (ledger, first)) WITHOUT ROWID;"
	"CREATE TABLE energy_devices (id INTEGER PRIMARY KEY, node TEXT NOT NULL,"
	" uid TEXT NOT NULL, detail TEXT NOT NULL, tidied_us INTEGER NOT NULL, UNIQUE (node, uid));"
	"CREATE TABLE energy_payers (id INTEGER PRIMARY KEY, uid INTEGER NOT NULL,"
	" account TEXT NOT NULL, UNIQUE (uid, account));"
	"CREATE TABLE energy_slots (device INTEGER, slot_us INTEGER, payer INTEGER,"
	" start_us INTEGER, end_us INTEGER, used_uj INTEGER, other_uj INTEGER, method INTEGER,"
	" span_us INTEGER, covered_us INTEGER, PRIMARY KEY (device, slot_us, payer)) WITHOUT ROWID;"
	"CREATE TABLE energy_jobs (row INTEGER PRIMARY KEY, payer INTEGER NOT NULL, name TEXT,"
	" nodes INTEGER NOT NULL, first_us INTEGER NOT NULL, last_us INTEGER NOT NULL,"
	" nodes_ended INTEGER DEFAULT 0, ended_span_us INTEGER DEFAULT 0,"
	" span_us INTEGER DEFAULT 0, covered_us INTEGER DEFAULT 0, energy_uj INTEGER DEFAULT 0,"
	" method INTEGER DEFAULT 0, by_allocation INTEGER DEFAULT 0, curve BLOB);"
	"CREATE INDEX foreign_energy_jobs ON energy_jobs (last_us) WHERE name IS NOT NULL;"
	"CREATE TABLE energy_shares (job_row INTEGER, node TEXT, device INTEGER,"
	" static_uj INTEGER, dynamic_uj INTEGER, method INTEGER,"
	" PRIMARY KEY (job_row, node, device)) WITHOUT ROWID;"
	"CREATE TABLE energy_steps (job_row INTEGER, id INTEGER, nodes_ended INTEGER,"
	" span_us INTEGER, covered_us INTEGER, energy_uj INTEGER, method INTEGER,"
	" PRIMARY KEY (job_row, id)) WITHOUT ROWID;"
	"CREATE TRIGGER job_purged AFTER DELETE ON jobs BEGIN"
	" DELETE FROM energy_jobs WHERE row = old.row; END;"
	"CREATE TRIGGER energy_job_purged AFTER DELETE ON energy_jobs BEGIN"
	" DELETE FROM energy_shares WHERE job_row = old.row;"
	" DELETE FROM energy_steps WHERE job_row = old.row; END;";

#define EXPORTING "(SELECT active FROM outbox_source)"
#define JOB_COUNTS "new.state NOT IN ('PENDING', 'COMPLETING')"
#define POST_JOB                                                                                   \
	" BEGIN INSERT INTO outbox (kind, job_row, record)"                                        \
	" VALUES ('job', new.row, new.record); END;"

/* Triggers fill the outbox, so no change can be committed without its entry. An entry has a copy of
 * the record, because an outage may outlast PurgeJobAfter. */
const char outbox_2[] =
	"CREATE TABLE outbox_source (id TEXT NOT NULL, active INTEGER NOT NULL,"
	" last_token INTEGER NOT NULL);"
	"INSERT INTO outbox_source VALUES (lower(hex(randomblob(16))), 0, 0);"
	"CREATE TABLE outbox (id INTEGER PRIMARY KEY, token INTEGER DEFAULT (random()),"
	" made_s INTEGER DEFAULT (strftime('%s', 'now')), kind TEXT NOT NULL, job_row INTEGER,"
	" record BLOB);"
	"CREATE TRIGGER job_added AFTER INSERT ON jobs WHEN " JOB_COUNTS " AND " EXPORTING POST_JOB
	"CREATE TRIGGER job_changed AFTER UPDATE ON jobs WHEN " JOB_COUNTS
	" AND (new.state <> old.state OR new.live <> old.live) AND " EXPORTING POST_JOB
	"CREATE TRIGGER step_written AFTER INSERT ON steps WHEN " EXPORTING
	" BEGIN INSERT INTO outbox (kind, job_row, record)"
	" VALUES ('step', new.job_row, new.record); END;";
