/* sshare: shares, usage and the fair share that follows from them. */
#include <math.h>
#include <unistd.h>

#include "base/user.h"
#include "cmd/command.h"
#include "cmd/common/accounts/ask.h"
#include "cmd/common/accounts/tree.h"
#include "cmd/common/listing/view.h"

typedef struct {
	table_options shown;
	GHashTable *accounts, *users;
	bool all, only_users, is_long, list_fields;
	const char *clusters;
} settings;

typedef struct {
	const AccountRecord *record;
	const SchedulerReport *report;
	uint32_t indent;
	double all_usage;
} share;

static const AccountRecord *record_at(const row *at)
{
	return ((const share *)at->item)->record;
}

static cell account(const row *at)
{
	return cell_printf(at, "%*s%s", (int)((const share *)at->item)->indent, "",
			   account_of(record_at(at)));
}

static cell cluster(const row *at)
{
	return cell_text(((const share *)at->item)->report->cluster);
}

static cell user(const row *at)
{
	return record_at(at)->kind == KIND_ASSOCIATION ? cell_text(record_at(at)->name) : NO_CELL;
}

static cell parent(const row *at)
{
	return cell_text(record_at(at)->parent);
}

static cell raw_shares(const row *at)
{
	return record_at(at)->parent ? cell_number(at, record_at(at)->shares) : NO_CELL;
}

static cell level_shares(const row *at)
{
	return cell_real(at, record_at(at)->level_shares, 6);
}

static cell raw_usage(const row *at)
{
	return cell_number(at, llround(record_at(at)->usage));
}

static cell part_of_all_usage(const row *at)
{
	double all = ((const share *)at->item)->all_usage;
	return record_at(at)->parent ? cell_real(at, all > 0 ? record_at(at)->usage / all : 0, 6)
				     : NO_CELL;
}

static cell level_usage(const row *at)
{
	return cell_real(at, record_at(at)->parent ? record_at(at)->level_usage : 1, 6);
}

static cell fair_share(const row *at)
{
	return record_at(at)->kind == KIND_ASSOCIATION ? cell_real(at, record_at(at)->fair_share, 6)
						       : NO_CELL;
}

static cell level(const row *at)
{
	const AccountRecord *record = record_at(at);
	double ratio =
		record->level_usage > 0 ? record->level_shares / record->level_usage : INFINITY;
	return record->parent ? cell_real(at, record->shares ? ratio : 0, 6) : NO_CELL;
}

static const field fields[] = {
	{ "Account", account, .width = -20 },
	{ "Cluster", cluster, .width = 10 },
	{ "User", user, .width = 10 },
	{ "Partition", .width = 12 },
	{ "ParentName", parent, .width = 10 },
	{ "RawShares", raw_shares, .width = 10 },
	{ "NormShares", level_shares, .width = 11 },
	{ "RawUsage", raw_usage, .width = 11 },
	{ "NormUsage", part_of_all_usage, .width = 11 },
	{ "EffectvUsage", level_usage, .width = 13 },
	{ "FairShare", fair_share, .width = 10 },
	{ "LevelFS", level, .width = 10 },
	{ "GrpTRESMins", .width = 30 },
	{ "TRESRunMins", .width = 30 },
	{ 0 },
};

static const json_key keys[] = {
	{ "account", "Account", as_text },
	{ "user", "User", as_name },
	{ "parent", "ParentName", as_name },
	{ "cluster", "Cluster", as_text },
	{ "shares", "RawShares", as_number },
	{ "shares_normalized", "NormShares", as_real },
	{ "usage", "RawUsage", as_count },
	{ "usage_normalized", "NormUsage", as_real },
	{ "effective_usage", "EffectvUsage", as_real },
	{ "fairshare.factor", "FairShare", as_real },
	{ "fairshare.level", "LevelFS", as_real },
	{ 0 },
};

static const json_form form = { "shares", fields, keys };

#define AT(member) offsetof(settings, member)

static const flag flags[] = {
	{ "accounts", 'A', "LIST", flag_add_words, AT(accounts), "only these accounts" },
	{ "users", 'u', "LIST", flag_add_words, AT(users), "these users, instead of yourself" },
	{ "all", 'a', NULL, flag_set_true, AT(all), "all users" },
	{ "Users", 'U', NULL, flag_set_true, AT(only_users), "only the lines of users" },
	{ "long", 'l', NULL, flag_set_true, AT(is_long), "show more columns" },
	{ "format", 'o', "FIELDS", flag_set_text, AT(shown.format),
	  "columns: Account%30,FairShare" },
	{ "helpformat", 'e', NULL, flag_set_true, AT(list_fields), "list the fields" },
	TABLE_FLAGS(AT(shown)),
	{ "clusters", 'M', "LIST", flag_set_text, AT(clusters), "these clusters, or all" },
	{ "partition", 'm' },
	QUERY_FLAGS,
	{ NULL },
};

static const flag_table options = { "", "List the shares and usage of accounts and their users.",
				    flags };

static gboolean is_named(void *key, void *value, void *name)
{
	return !g_ascii_strcasecmp(key, name);
}

static bool is_wanted(const settings *self, const AccountRecord *record)
{
	if (self->accounts &&
	    !g_hash_table_find(self->accounts, is_named, (char *)account_of(record)))
		return false;
	if (record->kind == KIND_ACCOUNT)
		return !self->only_users;
	if (self->users)
		return g_hash_table_contains(self->users, record->name);
	return self->all || g_str_equal(record->name, user_name(getuid()));
}

static bool list(client *link, void *context)
{
	const settings *self = context;
	g_autoptr(arena) pool = arena_new();
	const SchedulerReport *report = ask_about(link, SCHEDULER_QUERY__TOPIC__ACCOUNTS, pool);
	if (!report)
		return false;
	g_autoptr(GArray) ordered = tree_order(report);
	g_autoptr(GPtrArray) items = g_ptr_array_new();
	FOR_ELEMENTS (const tree_item *, each, ordered) {
		bool is_tree = !self->shown.json && !self->only_users;
		share item = { each->record, report, is_tree ? each->depth : 0,
			       g_array_index(ordered, tree_item, 0).record->usage };
		if (is_wanted(self, each->record))
			g_ptr_array_add(items, arena_copy(pool, &item, sizeof(item)));
	}
	return table_print(&form, &self->shown,
			   self->is_long ? "Account,User,RawShares,NormShares,RawUsage,NormUsage,"
					   "EffectvUsage,FairShare,LevelFS,GrpTRESMins,TRESRunMins"
					 : "Account,User,RawShares,NormShares,RawUsage,"
					   "EffectvUsage,FairShare",
			   items, pool);
}

static bool run(settings *self, char **operands)
{
	if (*operands)
		return refuse("accounts go after -A, and users after -u", "Unrecognized option: %s",
			      *operands);
	if (!self->list_fields)
		return query_each_cluster(self->clusters, !self->shown.json, list, self);
	view_print_field_names(fields);
	return true;
}

int sshare_main(int argc, char **argv)
{
	settings self = { 0 };
	int status = 0;
	char **operands = flags_parse(&options, argv, &self, &status);
	if (operands)
		status = !run(&self, operands);
	g_clear_pointer(&self.accounts, g_hash_table_unref);
	g_clear_pointer(&self.users, g_hash_table_unref);
	return status;
}
