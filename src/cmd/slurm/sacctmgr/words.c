/* The words after the entity: "alice where account=physics set MaxJobs=4". */
#include "cmd/slurm/sacctmgr/sacctmgr.h"

bool abbreviates(const char *word, const char *name, size_t least)
{
	return strlen(word) >= least && !g_ascii_strncasecmp(word, name, strlen(word));
}

static const char **own_names(session *self)
{
	const char **lists[ENTITY_COUNT] = { &self->accounts, &self->users, &self->accounts,
					     &self->qos, &self->clusters };
	return lists[self->entity];
}

static const char **find_condition(session *self, const char *key, bool adds)
{
	if (abbreviates(key, "Names", 1))
		return own_names(self);
	if (abbreviates(key, "Clusters", 1))
		return &self->clusters;
	if (self->entity == ENTITY_QOS)
		return abbreviates(key, "QOSLevel", 1) ? &self->qos : NULL;
	if (abbreviates(key, "Accounts", 2) || abbreviates(key, "Acct", 4))
		return &self->accounts;
	if (abbreviates(key, "Users", 1))
		return &self->users;
	if (adds)
		return NULL;
	if (abbreviates(key, "Parents", 4))
		return &self->parents;
	return abbreviates(key, "DefaultAccount", 8) ? &self->default_accounts : NULL;
}

static void add_names(session *self, const char **list, const char *names)
{
	*list = *list ? arena_adopt(self->pool, g_strjoin(",", *list, names, NULL)) : names;
}

/* Quotes that the shell has left, as in Description="'a b'", are not part of the value. */
static assignment split(const session *self, const char *word)
{
	char *key = arena_strdup(self->pool, word);
	char *value = strchr(key, '=');
	assignment made = { key, .operation = '=' };
	if (value > key && strchr("+-", value[-1])) {
		made.operation = value[-1];
		value[-1] = '\0';
	}
	*value++ = '\0';
	size_t length = strlen(value);
	if (length >= 2 && strchr("'\"", *value) && value[length - 1] == *value)
		value++ [length - 1] = '\0';
	made.value = value;
	return made;
}

static bool read_assignment(session *self, const char *word, bool adds, bool in_set)
{
	assignment given = split(self, word);
	const char **list = in_set ? NULL : find_condition(self, given.key, adds);
	if (!in_set && !adds && abbreviates(given.key, "Format", 2))
		add_names(self, &self->shown.format, given.value);
	else if (list)
		add_names(self, list, given.value);
	else if (adds || in_set)
		g_array_append_val(self->settings, given);
	else
		return refuse("pick by Name, Account, User, Cluster, Parent or DefaultAccount; "
			      "settings follow the word 'set'",
			      "Unknown condition: %s", word);
	return true;
}

bool words_read(session *self, char **words, bool sets)
{
	bool in_set = false;
	for (; *words; words++) {
		if (strchr(*words, '=')) {
			if (!read_assignment(self, *words, sets, in_set))
				return false;
		} else if (abbreviates(*words, "where", 5) || abbreviates(*words, "set", 3)) {
			in_set = g_ascii_tolower(**words) == 's';
		} else if (abbreviates(*words, "WithAssoc", 5)) {
			self->with_associations = true;
		} else if (abbreviates(*words, "Tree", 4)) {
			self->as_tree = true;
		} else if (in_set) {
			return refuse("a setting looks like MaxJobs=4", "Unknown option: %s",
				      *words);
		} else {
			add_names(self, own_names(self), *words);
		}
	}
	return true;
}

static bool admits(const char *list, const char *name)
{
	return !list || (name && names_have(list, name));
}

/* Two users' names may differ only in letter case. */
static bool admits_user(const char *list, const char *name)
{
	g_auto(GStrv) names = g_strsplit(list ? list : "", ",", -1);
	return !list || g_strv_contains((const char **)names, name);
}

bool words_match(const session *self, const AccountRecord *record)
{
	if (!admits(self->clusters, self->report->cluster))
		return false;
	if (record->kind == KIND_QOS)
		return admits(self->qos, record->name);
	if (record->kind == KIND_USER)
		return admits_user(self->users, record->name) &&
		       admits(self->default_accounts,
			      record->default_account ? record->default_account : record->name);
	bool has_user = record->kind == KIND_ASSOCIATION ? admits_user(self->users, record->name)
							 : !self->users || !*self->users;
	return has_user && admits(self->accounts, account_of(record)) &&
	       admits(self->parents, record->parent);
}
