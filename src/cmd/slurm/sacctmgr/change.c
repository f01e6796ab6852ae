/* add, modify and delete. Each works out the records to change from the controller's report, and
 * sends them together. */
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cmd/slurm/sacctmgr/sacctmgr.h"

#define NAME_MAX_BYTES 255

static AccountRecord *change_of(const session *self, entity_kind kind, const char *name,
				const char *account)
{
	AccountRecord *made = message_new(self->pool, account_record);
	made->kind = kind;
	made->name = arena_strdup(self->pool, name);
	made->parent = kind == KIND_ASSOCIATION ? arena_strdup(self->pool, account) : NULL;
	return made;
}

static void print_changes(const char *doing, const GPtrArray *records)
{
	static const char *const kinds[KIND_COUNT] = { "account", "user", "user", "QOS" };
	g_autoptr(GString) out = g_string_new(NULL);
	FOR_POINTERS (const AccountRecord *, each, records) {
		g_string_append_printf(out, " %s %s ", doing, kinds[each->kind]);
		text_append_printable(out, each->name);
		if (each->kind == KIND_ASSOCIATION) {
			g_string_append(out, " in account ");
			text_append_printable(out, each->parent);
		}
		g_string_append_c(out, '\n');
	}
	fputs(out->str, stdout);
}

static bool is_confirmed(const session *self)
{
	char answer[16] = "";
	if (self->immediate)
		return true;
	printf("Would you like to commit changes?\n(N/y): ");
	fflush(stdout);
	bool yes = fgets(answer, sizeof(answer), stdin) && g_ascii_tolower(*answer) == 'y';
	if (!isatty(STDIN_FILENO))
		putchar('\n');
	return yes || refuse("answer y, or give -i to make changes without this question",
			     "Changes Discarded");
}

/* `nothing` is Slurm's line for a command that finds nothing to do. */
static bool send_change(session *self, const char *doing, const char *nothing, GPtrArray *put,
			GPtrArray *remove)
{
	const GPtrArray *shown = remove ? remove : put;
	if (!shown->len) {
		printf(" %s\n", nothing);
		return false;
	}
	if (!self->quiet || !self->immediate)
		print_changes(doing, shown);
	if (!is_confirmed(self))
		return false;
	ChangeAccounts change = { MESSAGE_OF(change_accounts), .n_put = put->len,
				  .put = (AccountRecord **)put->pdata,
				  .n_remove = remove ? remove->len : 0,
				  .remove = remove ? (AccountRecord **)remove->pdata : NULL };
	g_autoptr(GError) error = NULL;
	if (client_expect(self->link, MESSAGE(CHANGE_ACCOUNTS, change_accounts, &change),
			  MESSAGE__BODY_DONE, self->pool, &error))
		return true;
	return report_failure(NULL, error);
}

static bool check_name(const char *name)
{
	g_autofree char *shown = text_printable(name);
	return (*name && strlen(name) <= NAME_MAX_BYTES && !strcmp(shown, name) &&
		!strpbrk(name, "|\"'")) ||
	       refuse("a name has 1 to 255 bytes, with no control character, '|' or quote",
		      "'%.300s' cannot be a name", name);
}

/* An entry that a job brought about can still be added, which gives it its settings. */
static bool add_one(session *self, GPtrArray *put, AccountRecord *change)
{
	const char *account = change->kind == KIND_ASSOCIATION ? change->parent : NULL;
	const AccountRecord *old = tree_find(self->report, change->kind, change->name, account);
	if (old && old->declared)
		return true;
	if (!old && account)
		old = tree_find(self->report, KIND_ACCOUNT, account, NULL);
	bool applied = false;
	message_set(change, declared, true);
	g_ptr_array_add(put, change);
	return check_name(change->name) && settings_apply(self, change, old, &applied);
}

static bool add_user(session *self, GPtrArray *put, const char *name, char **accounts)
{
	for (char **account = accounts; *account; account++) {
		const AccountRecord *found = tree_find(self->report, KIND_ACCOUNT, *account, NULL);
		if (!found)
			return refuse("'sacctmgr add account' makes one",
				      "This account '%s' doesn't exist.", *account);
		if (!add_one(self, put, change_of(self, KIND_ASSOCIATION, name, found->name)))
			return false;
	}
	/* As in Slurm, a user's first account is the default, and root has one from the start. */
	const AccountRecord *old = tree_find(self->report, KIND_USER, name, NULL);
	AccountRecord *user = change_of(self, KIND_USER, name, NULL);
	bool applied = !(old && (old->default_account || !strcmp(name, ROOT_ACCOUNT)));
	if (applied)
		user->default_account =
			tree_find(self->report, KIND_ACCOUNT, *accounts, NULL)->name;
	message_set(user, declared, true);
	if (!settings_apply(self, user, old, &applied))
		return false;
	if (applied || !old)
		g_ptr_array_add(put, user);
	return true;
}

static bool add_users(session *self, GPtrArray *put, char **names)
{
	for (guint i = 0; !self->accounts && i < self->settings->len; i++) {
		const assignment *given = &g_array_index(self->settings, assignment, i);
		if (abbreviates(given->key, "DefaultAccount", 8))
			self->accounts = given->value;
	}
	g_auto(GStrv) accounts = g_strsplit(self->accounts ? self->accounts : "", ",", -1);
	if (!*accounts)
		return refuse("add Account=NAME", "Need name of account to add user to.");
	for (; *names; names++) {
		if (!add_user(self, put, *names, accounts))
			return false;
	}
	return true;
}

bool change_add(session *self)
{
	const char *lists[ENTITY_COUNT] = { self->accounts, self->users, NULL, self->qos,
					    self->clusters };
	if (self->entity == ENTITY_ASSOCIATION)
		return refuse("as in: sacctmgr add user NAME Account=NAME",
			      "an association is added with its user or account");
	if (!lists[self->entity] || !*lists[self->entity])
		return refuse("as in: sacctmgr add account physics", "Need a name to add.");
	if (self->clusters && !names_have(self->clusters, self->report->cluster))
		return refuse("each cluster keeps its own accounts; 'slipway up' makes another",
			      "this cluster is %s, not %s", self->report->cluster, self->clusters);
	/* Set-up scripts begin by adding the cluster, which is there from the start. */
	if (self->entity == ENTITY_CLUSTER)
		return !self->settings->len || change_modify(self);
	g_autoptr(GPtrArray) put = g_ptr_array_new();
	g_auto(GStrv) names = g_strsplit(lists[self->entity], ",", -1);
	if (self->entity == ENTITY_USER && !add_users(self, put, names))
		return false;
	entity_kind kind = self->entity == ENTITY_QOS ? KIND_QOS : KIND_ACCOUNT;
	for (char **name = names; self->entity != ENTITY_USER && *name; name++) {
		g_autofree char *lower = g_ascii_strdown(*name, -1);
		if (!add_one(self, put, change_of(self, kind, lower, NULL)))
			return false;
	}
	return send_change(self, "Adding", "Nothing new added.", put, NULL);
}

static bool is_picked(const session *self, const AccountRecord *record)
{
	if (self->entity == ENTITY_CLUSTER && (record->kind != KIND_ACCOUNT || record->parent))
		return false;
	if (record->kind == KIND_ASSOCIATION && self->default_accounts &&
	    !words_match(self, tree_find(self->report, KIND_USER, record->name, NULL) ?: record))
		return false;
	bool is_of[KIND_COUNT] = {
		[KIND_ACCOUNT] = self->entity != ENTITY_USER && self->entity != ENTITY_QOS,
		[KIND_ASSOCIATION] =
			self->entity == ENTITY_USER || self->entity == ENTITY_ASSOCIATION,
		[KIND_USER] = self->entity == ENTITY_USER,
		[KIND_QOS] = self->entity == ENTITY_QOS,
	};
	return record->kind < KIND_COUNT && is_of[record->kind] && words_match(self, record);
}

static bool has_conditions(const session *self)
{
	return self->users || self->accounts || self->qos || self->clusters || self->parents ||
	       self->default_accounts ||
	       refuse("give a name, or conditions after 'where'", "No conditions given");
}

bool change_modify(session *self)
{
	if (!self->settings->len)
		return refuse("settings follow the word 'set'",
			      "You didn't give me anything to set");
	if (!has_conditions(self))
		return false;
	g_autoptr(GPtrArray) put = g_ptr_array_new();
	FOR_REPEATED (const AccountRecord *, old, self->report, accounts) {
		if (!is_picked(self, old))
			continue;
		AccountRecord *change = change_of(self, old->kind, old->name, old->parent);
		bool applied = false;
		if (!settings_apply(self, change, old, &applied))
			return false;
		if (applied)
			g_ptr_array_add(put, change);
	}
	return send_change(self, "Modifying", "Nothing modified", put, NULL);
}

static bool is_removed(const GPtrArray *remove, entity_kind kind, const char *name,
		       const char *account)
{
	SchedulerReport listed = { MESSAGE_OF(scheduler_report), .n_accounts = remove->len,
				   .accounts = (AccountRecord **)remove->pdata };
	return tree_find(&listed, kind, name, account);
}

static bool loses_account(const session *self, const GPtrArray *remove, const AccountRecord *user)
{
	const char *name = user->default_account;
	if (is_removed(remove, KIND_ASSOCIATION, user->name, name))
		return true;
	for (const AccountRecord *each = NULL;
	     name && (each = tree_find(self->report, KIND_ACCOUNT, name, NULL));
	     name = each->parent) {
		if (is_removed(remove, KIND_ACCOUNT, name, NULL))
			return true;
	}
	return false;
}

/* A default that named what is deleted would bring it back with the next job. */
static void clear_defaults(const session *self, const GPtrArray *remove, GPtrArray *put)
{
	FOR_REPEATED (const AccountRecord *, old, self->report, accounts) {
		AccountRecord *change = change_of(self, old->kind, old->name, old->parent);
		if (old->kind == KIND_USER && old->default_account &&
		    !is_removed(remove, KIND_USER, old->name, NULL) &&
		    loses_account(self, remove, old))
			change->default_account = "";
		if (old->default_qos && is_removed(remove, KIND_QOS, old->default_qos, NULL))
			change->default_qos = "";
		g_auto(GStrv) names = g_strsplit(old->qos_list ? old->qos_list : "", ",", -1);
		g_autoptr(GString) kept = g_string_new(NULL);
		for (char **name = names; *name; name++) {
			if (!is_removed(remove, KIND_QOS, *name, NULL))
				g_string_append_printf(kept, "%s%s", kept->len ? "," : "", *name);
		}
		if (old->qos_list && strcmp(kept->str, old->qos_list))
			change->qos_list = arena_strdup(self->pool, kept->str);
		if (change->default_account || change->default_qos || change->qos_list)
			g_ptr_array_add(put, change);
	}
}

bool change_delete(session *self)
{
	if (self->entity == ENTITY_CLUSTER)
		return refuse("'slipway down' stops it, and its folder holds all that it keeps",
			      "a cluster cannot be deleted from within");
	if (!has_conditions(self))
		return false;
	g_autoptr(GPtrArray) remove = g_ptr_array_new();
	g_autoptr(GPtrArray) put = g_ptr_array_new();
	FOR_REPEATED (AccountRecord *, old, self->report, accounts) {
		/* With an account, a user only leaves that. */
		bool stays = old->kind == KIND_USER && (self->accounts || self->parents);
		if (is_picked(self, old) && !stays)
			g_ptr_array_add(remove, old);
	}
	clear_defaults(self, remove, put);
	return send_change(self, "Deleting", "Nothing deleted", put, remove);
}
