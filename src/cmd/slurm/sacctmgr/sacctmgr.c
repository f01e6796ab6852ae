/* sacctmgr: accounts, users, their associations, and QOS. */
#include "cmd/slurm/sacctmgr/sacctmgr.h"

#include <stdio.h>

#include "cmd/command.h"

#define AT(member) offsetof(session, member)

static const flag flags[] = {
	{ "immediate", 'i', NULL, flag_set_true, AT(immediate), "make changes without asking" },
	{ "associations", 's', NULL, flag_set_true, AT(with_associations),
	  "list accounts and users with their associations" },
	TABLE_FLAGS(AT(shown)),
	{ "quiet", 'Q', NULL, flag_set_true, AT(quiet), "do not list the changes" },
	{ "readonly", 'r', NULL, flag_set_true, AT(read_only), "refuse to change anything" },
	QUERY_FLAGS,
	{ NULL },
};

static const struct {
	const char *name;
	size_t least;
	bool (*run)(session *self);
} verbs[] = {
	{ "list", 1, show_entities },   { "show", 3, show_entities },
	{ "add", 1, change_add },       { "create", 2, change_add },
	{ "modify", 1, change_modify }, { "update", 1, change_modify },
	{ "delete", 3, change_delete }, { "remove", 3, change_delete },
};

static const struct {
	const char *name;
	size_t least;
	entity entity;
} entities[] = {
	{ "accounts", 2, ENTITY_ACCOUNT },
	{ "acct", 4, ENTITY_ACCOUNT },
	{ "associations", 2, ENTITY_ASSOCIATION },
	{ "clusters", 2, ENTITY_CLUSTER },
	{ "qos", 1, ENTITY_QOS },
	{ "users", 1, ENTITY_USER },
};

static void add_help(help_page *page)
{
	help_add(page, PART_TITLE, "Commands");
	help_add_command(page, "add", "account|qos", "NAMES [SETTING...]", NULL);
	help_add_command(page, "add", "user", "NAMES Account=NAMES [SETTING...]", NULL);
	help_add_command(page, "modify", "account|user|qos|cluster",
			 "[NAMES] [where CONDITION...] set SETTING...", NULL);
	help_add_command(page, "delete", "account|user|qos", "[NAMES] [where CONDITION...]", NULL);
	help_add_command(page, "list|show", "account|user|association|qos|cluster",
			 "[NAMES] [CONDITION...]\n      [WithAssoc] [Tree] [Format=FIELDS]", NULL);
	help_add(page, PART_PROSE,
		 "Conditions: Name=, Account=, User=, Cluster=, Parent=, DefaultAccount=");
	settings_add_help(page);
	show_add_help(page);
}

static const flag_table options = {
	" COMMAND ENTITY [WORD...]",
	"Show and change accounts, users and QOS. None needs adding: a job's own come with it.",
	flags, add_help
};

static bool run(session *self, char **words)
{
	if (*words && abbreviates(*words, "help", 4)) {
		flags_print_help(&options);
		return true;
	}
	size_t verb = 0;
	while (*words && verb < G_N_ELEMENTS(verbs) &&
	       !abbreviates(*words, verbs[verb].name, verbs[verb].least))
		verb++;
	if (!*words || verb == G_N_ELEMENTS(verbs))
		return refuse(
			"give add, modify, delete, list or show; there is no interactive mode",
			"invalid keyword: %s", *words ? *words : "(none)");
	size_t kind = 0;
	while (words[1] && kind < G_N_ELEMENTS(entities) &&
	       !abbreviates(words[1], entities[kind].name, entities[kind].least))
		kind++;
	if (!words[1] || kind == G_N_ELEMENTS(entities))
		return refuse("give account, association, cluster, qos or user",
			      "No valid entity in %s command", verbs[verb].name);
	self->entity = entities[kind].entity;
	bool changes = verbs[verb].run != show_entities;
	if (changes && self->read_only)
		return refuse("leave out --readonly", "Can't run this command in readonly mode.");
	if (!words_read(self, words + 2, verbs[verb].run == change_add) || !settings_check(self))
		return false;
	g_autoptr(client) link = self->link =
		client_new(NULL, changes ? CLIENT_SUBMITS : CLIENT_ASKS);
	self->report = ask_about(link, SCHEDULER_QUERY__TOPIC__ACCOUNTS, self->pool);
	return self->report && verbs[verb].run(self);
}

int sacctmgr_main(int argc, char **argv)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GArray) settings = g_array_new(FALSE, FALSE, sizeof(assignment));
	session self = { .pool = pool, .settings = settings };
	int status = 0;
	char **operands = flags_parse(&options, argv, &self, &status);
	return operands ? !run(&self, operands) : status;
}
