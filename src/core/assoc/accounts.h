/* Accounts, users, their associations, and QOS: who pays for a job, and what they may have.
 *
 * Accounts form a tree, whose leaves are associations: a user in an account. None needs setting up:
 * an entity comes to exist with the first job that names it. Entities are never freed while the
 * core lives, so jobs may point to them; one that is deleted just ceases to exist. */
#pragma once

#include "core/assoc/limit.h"
#include "core/select/node_filter.h"

#define ROOT_ACCOUNT "root"
#define DEFAULT_QOS "normal"

/* Stored and sent. */
typedef enum {
	KIND_ACCOUNT = 0,
	KIND_ASSOCIATION = 1,
	KIND_USER = 2,
	KIND_QOS = 3,
	KIND_COUNT
} entity_kind;

/* What sacctmgr sets. A text is NULL until then. */
typedef struct {
	char *description, *organization;
	char *default_account;        /* of a user */
	char *qos_list, *default_qos; /* of an account or an association; NULL is its parent's */
	uint32_t shares;
	uint32_t priority; /* the rest is for a QOS */
	double usage_factor;
	bool deny_on_limit;
	limit_set limits;
} entity_terms;

/* How much an administrator has said about an association. */
typedef enum {
	STANDING_NONE,
	STANDING_ONE,   /* a job made it, and it or its account has limits or a QOS list */
	STANDING_BOTH,  /* likewise, and both have */
	STANDING_ADDED, /* by sacctmgr */
} standing;

typedef struct assoc_entity assoc_entity;
struct assoc_entity {
	uint32_t id;
	entity_kind kind;
	char *name; /* an association's is its user's */
	assoc_entity *parent;
	GPtrArray *children;
	bool exists;
	bool declared; /* by sacctmgr, rather than by a job */
	entity_terms terms;

	/* From association.c's survey. */
	assoc_entity *best_association; /* of a user: the first of the highest standing, unless that
					   is none */
	bool is_listed;                 /* of a QOS: some association has it in its list */

	tres_vector tally;    /* of its jobs, and those below it */
	GHashTable *shares;   /* of a QOS: from a user's or an account's entity to its tally */
	GPtrArray *qos_pairs; /* of an association */

	double usage; /* CPU seconds, decayed; an account's is summed with the fair shares */
	int64_t usage_us;
	double rate;
	double level_shares, level_usage, fair_share; /* among its siblings; and from 0 to 1 */
	bool changed;
};

/* An association and a QOS, with the tallies that their jobs count in. */
typedef struct assoc_qos {
	assoc_entity *association, *user, *qos;
	tres_vector *of_user, *of_account; /* within the QOS */
} assoc_qos;

typedef struct {
	GHashTable *by_key;
	GPtrArray *entities;
	assoc_entity *root;
	uint32_t last_id, top_qos_priority;
	bool has_limits;
	bool is_surveyed, is_set_up; /* association.c */
	GQueue changed;
	int64_t ranked_us; /* when the fair shares were worked out */
} account_tree;

/* ---- For drivers ---- */

/* All entities, with those that do not exist. Usage and fair shares are up to date. */
const GPtrArray *accounts_list(core *self);
/* `account` is an association's, and otherwise NULL. Only a user's name heeds letter case. */
assoc_entity *accounts_find(const core *self, entity_kind kind, const char *name,
			    const char *account);
/* The same, but one that was never heard of is made. It does not exist until it is committed. */
assoc_entity *accounts_obtain(core *self, entity_kind kind, const char *name, const char *account);
bool accounts_check_move(const assoc_entity *account, const assoc_entity *parent, GError **error);
void accounts_move(assoc_entity *account, assoc_entity *parent);
/* After its terms have been changed. */
void accounts_commit(core *self, assoc_entity *target);
/* With all that is below it. Refused while any of that has jobs. */
bool accounts_check_removal(const assoc_entity *target, GError **error);
void accounts_remove(core *self, assoc_entity *target);
void accounts_reset_usage(core *self, assoc_entity *target);
/* Instead of accounts_commit, for one that was stored. */
void accounts_restore(core *self, assoc_entity *target, uint32_t id, double usage,
		      int64_t usage_us);
assoc_entity *accounts_next_changed(core *self);

/* With `is_new`, refuses names that the user may not use, and chooses from a list of QOS. */
assoc_qos *accounts_resolve(core *self, const JobSpec *spec, bool is_new, bool by_admin,
			    GError **error);
/* Refuses `count` jobs that are to count for `billed`, if a limit on submissions has no room for
 * them. `former` is what they count for now, or NULL. */
bool quota_admit_count(core *self, const assoc_qos *billed, const assoc_qos *former, uint32_t count,
		       GError **error);

/* What an account or an association has set, or else inherits. */
const char *entity_qos_list(const assoc_entity *target);
const char *entity_default_qos(const assoc_entity *target);
uint64_t entity_limit(const assoc_entity *target, limit_scope scope, tres_id tres);

/* ---- For the scheduler ---- */

void accounts_init(core *self);
void accounts_clear(account_tree *tree);
/* Its entities come to exist. */
void accounts_use(core *self, const assoc_qos *billed);
void accounts_note_change(core *self, assoc_entity *target);
/* Whether a list with commas has a name, in any letter case. */
bool names_have(const char *list, const char *name);

/* fair_share.c */
/* From `when_us` on, an association uses so many more CPUs. */
void fair_share_add_rate(core *self, assoc_entity *association, double rate, int64_t when_us);
void fair_share_rank(core *self);
/* The same, unless that would be a noticeable part of the time since the last. */
void fair_share_refresh(core *self);

/* quota.c */
typedef struct {
	job_reason reason; /* REASON_NONE if no limit is in the way */
	const assoc_entity *owner;
	limit_scope scope;
	tres_id tres;
	uint64_t most, used, asked;
} limit_violation;

/* Jobs that are only supposed to have started or ended. The tallies themselves stay as they are. */
typedef struct tally_changes {
	const struct tally_changes *earlier; /* or NULL */
	GHashTable *by_tally;                /* NULL until there is one */
} tally_changes;

void tally_changes_clear(tally_changes *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tally_changes, tally_changes_clear)

/* In these two, `supposed` is NULL for the real tallies. */
void quota_add(tally_changes *supposed, const assoc_qos *billed, const tres_vector *used, int sign);
/* The first limit that would be passed if a job started: with `placement`, or else at its least. */
limit_violation quota_check_start(const core *self, const tally_changes *supposed,
				  const candidate *leader, const GPtrArray *placement);
/* Refuses a job that is too large, if its QOS has DenyOnLimit. */
bool quota_admit_size(const core *self, const candidate *target, GError **error);
/* The longest time limit, or NO_LIMIT. */
uint64_t quota_wall_s(const assoc_qos *billed);
char *limit_violation_describe(const limit_violation *found);
