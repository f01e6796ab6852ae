/* What sacctmgr's files share. A command is a verb, an entity, and words: conditions that pick
 * entries, and settings that change them. */
#pragma once

#include "cmd/common/accounts/ask.h"
#include "cmd/common/accounts/tree.h"

typedef enum {
	ENTITY_ACCOUNT,
	ENTITY_USER,
	ENTITY_ASSOCIATION,
	ENTITY_QOS,
	ENTITY_CLUSTER,
	ENTITY_COUNT
} entity;

typedef struct {
	const char *key, *value;
	char operation; /* '=', '+' or '-' */
} assignment;

typedef struct {
	table_options shown;
	bool immediate, quiet, read_only, with_associations, as_tree;

	client *link;
	arena *pool;
	const SchedulerReport *report;
	entity entity;
	/* The conditions: lists with commas, or NULL for any. */
	const char *users, *accounts, *qos, *clusters, *parents, *default_accounts;
	GArray *settings; /* assignment */
} session;

/* Whether `word` is `name`, or at least its first `least` letters, in any case. */
bool abbreviates(const char *word, const char *name, size_t least);

/* words.c. With `sets`, an assignment that is not a name is a setting, as in `add`. */
bool words_read(session *self, char **words, bool sets);
/* Whether an entry meets the conditions. */
bool words_match(const session *self, const AccountRecord *record);

/* settings.c */
/* Puts into `change` the settings that are for its kind of entry. `old` may be NULL. */
bool settings_apply(const session *self, AccountRecord *change, const AccountRecord *old,
		    bool *applied);
/* Refuses a setting that the entity does not have. */
bool settings_check(const session *self);
void settings_add_help(help_page *page);

/* show.c */
bool show_entities(session *self);
void show_add_help(help_page *page);

/* change.c */
bool change_add(session *self);
bool change_modify(session *self);
bool change_delete(session *self);
