/* Accounts, users, their associations, and QOS: who pays for a job, and what they may have.
 *
 * Accounts form a tree, whose leaves are members: a user in an account. None needs setting up: an
 * entry comes to exist with the first job that names it. Entries are never freed while the core
 * lives, so jobs may point to them; one that is deleted just ceases to exist. */
#pragma once

#include "core/core.h"
#include "core/limit.h"

#define ROOT_ACCOUNT "root"
#define DEFAULT_QOS "normal"

/* Stored and sent. */
typedef enum {
	ENTRY_ACCOUNT = 0,
	ENTRY_MEMBER = 1,
	ENTRY_USER = 2,
	ENTRY_QOS = 3,
	ENTRY_KINDS
} entry_kind;

typedef struct {
	uint64_t of[MEASURE_COUNT];
} amounts;

/* What sacctmgr sets. A text is NULL until then. */
typedef struct {
	char *description, *organization;
	char *default_account;        /* of a user */
	char *qos_list, *default_qos; /* of an account or a member; NULL is its parent's */
	uint32_t shares;
	uint32_t priority; /* the rest is for a QOS */
	double usage_factor;
	bool deny_on_limit;
	limit_set limits;
} entry_terms;

/* How much an administrator has said about an association. */
typedef enum {
	STANDING_NONE,
	STANDING_ONE,   /* a job made it, and it or its account has limits or a QOS list */
	STANDING_BOTH,  /* likewise, and both have */
	STANDING_ADDED, /* by sacctmgr */
} standing;

typedef struct entry entry;
struct entry {
	uint32_t id;
	entry_kind kind;
	char *name; /* a member's is its user's */
	entry *parent;
	GPtrArray *children;
	bool exists;
	bool declared; /* by sacctmgr, rather than by a job */
	entry_terms terms;

	/* From charge.c's survey. */
	entry *best_member; /* of a user: the first of the highest standing, unless that is none */
	bool is_listed;     /* of a QOS: some association has it in its list */

	amounts tally;      /* of its jobs, and those below it */
	GHashTable *shares; /* of a QOS: from a user's or an account's entry to its amounts */
	GPtrArray *charges; /* of a member */

	double usage; /* CPU seconds, decayed; an account's is summed with the fair shares */
	int64_t usage_us;
	double rate;
	double level_shares, level_usage, fair_share; /* among its siblings; and from 0 to 1 */
	bool changed;
};

/* A member and a QOS, with the tallies that their jobs count in. */
typedef struct charge {
	entry *member, *user, *qos;
	amounts *of_user, *of_account; /* within the QOS */
} charge;

typedef struct {
	GHashTable *by_key;
	GPtrArray *entries;
	entry *root;
	uint32_t last_id, top_qos_priority;
	bool has_limits;
	bool is_surveyed, is_set_up; /* charge.c */
	GQueue changed;
	int64_t ranked_us; /* when the fair shares were worked out */
} account_book;

/* ---- For drivers ---- */

/* All entries, with those that do not exist. Usage and fair shares are up to date. */
const GPtrArray *accounts_list(core *self);
/* `account` is a member's, and otherwise NULL. Only a user's name heeds letter case. */
entry *accounts_find(const core *self, entry_kind kind, const char *name, const char *account);
/* The same, but one that was never heard of is made. It does not exist until it is committed. */
entry *accounts_obtain(core *self, entry_kind kind, const char *name, const char *account);
bool accounts_check_move(const entry *account, const entry *parent, GError **error);
void accounts_move(entry *account, entry *parent);
/* After its terms have been changed. */
void accounts_commit(core *self, entry *target);
/* With all that is below it. Refused while any of that has jobs. */
bool accounts_check_removal(const entry *target, GError **error);
void accounts_remove(core *self, entry *target);
void accounts_reset_usage(core *self, entry *target);
/* Instead of accounts_commit, for one that was stored. */
void accounts_restore(core *self, entry *target, uint32_t id, double usage, int64_t usage_us);
entry *accounts_next_changed(core *self);

/* With `is_new`, refuses names that the user may not use, and chooses from a list of QOS. */
charge *accounts_charge(core *self, const job_request *request, bool is_new, GError **error);
/* Refuses `count` jobs that are to count for `payer`, if a limit on submissions has no room for
 * them. `former` is what they count for now, or NULL. */
bool quota_admit_count(core *self, const charge *payer, const charge *former, uint32_t count,
		       GError **error);

/* What an account or a member has set, or else inherits. */
const char *entry_qos_list(const entry *target);
const char *entry_default_qos(const entry *target);
uint64_t entry_limit(const entry *target, limit_span span, limit_measure measure);

/* ---- For the scheduler ---- */

void accounts_init(core *self);
void accounts_clear(account_book *book);
/* Its entries come to exist. */
void accounts_use(core *self, const charge *payer);
void accounts_note_change(core *self, entry *target);
/* Whether a list with commas has a name, in any letter case. */
bool names_have(const char *list, const char *name);

/* fair_share.c */
/* From `when_us` on, a member uses so many more CPUs. */
void fair_share_add_rate(core *self, entry *member, double rate, int64_t when_us);
void fair_share_rank(core *self);
/* The same, unless that would be a noticeable part of the time since the last. */
void fair_share_refresh(core *self);

/* quota.c */
typedef struct {
	job_reason reason; /* REASON_NONE if no limit is in the way */
	const entry *owner;
	limit_span span;
	limit_measure measure;
	uint64_t most, used, asked;
} breach;

void quota_add(const charge *payer, const amounts *used, int sign);
amounts quota_of_claims(const GArray *claims);
/* The first limit that would be passed if a job started: with `placement`, or else at its least. */
breach quota_check_start(const core *self, const job *leader, const GPtrArray *placement);
/* Refuses a job that is too large, if its QOS has DenyOnLimit. */
bool quota_admit_size(const core *self, const job *target, GError **error);
/* The longest time limit, or NO_LIMIT. */
uint64_t quota_wall_s(const charge *payer);
char *breach_describe(const breach *found);
