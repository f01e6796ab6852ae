/* list and show: what a listing can show, what it shows unless it is told, and for which entries.
 */
#include <stdio.h>
#include <unistd.h>

#include "base/user.h"
#include "cmd/slurm/sacctmgr/sacctmgr.h"

/* ---- Fields ---- */

/* The `item` of a row. */
typedef struct {
	const session *session;
	const AccountRecord *subject; /* what the line is about */
	const AccountRecord *terms;   /* the association or QOS that it shows, or NULL */
	uint32_t indent;
} item;

typedef struct {
	json_form form;
	const char *format, *with_associations;
} entity_listing;

#define ITEM(at) ((const item *)(at)->item)

static const AccountRecord *association_at(const row *at)
{
	const AccountRecord *terms = ITEM(at)->terms;
	return terms && terms->kind != KIND_QOS ? terms : NULL;
}

static const AccountRecord *qos_at(const row *at)
{
	return ITEM(at)->subject->kind == KIND_QOS ? ITEM(at)->subject : NULL;
}

static cell name(const row *at)
{
	return cell_text(ITEM(at)->subject->name);
}

static cell cluster(const row *at)
{
	return association_at(at) ? cell_text(ITEM(at)->session->report->cluster) : NO_CELL;
}

static cell account(const row *at)
{
	const AccountRecord *record = association_at(at) ? association_at(at) : ITEM(at)->subject;
	if (record->kind != KIND_ACCOUNT && record->kind != KIND_ASSOCIATION)
		return NO_CELL;
	return cell_printf(at, "%*s%s", (int)ITEM(at)->indent, "", account_of(record));
}

static cell user(const row *at)
{
	const AccountRecord *record = association_at(at) ? association_at(at) : ITEM(at)->subject;
	return record->kind == KIND_USER || record->kind == KIND_ASSOCIATION
		       ? cell_text(record->name)
		       : NO_CELL;
}

static cell parent(const row *at)
{
	const AccountRecord *record = association_at(at) ? association_at(at) : ITEM(at)->subject;
	return record->kind == KIND_ACCOUNT ? cell_text(record->parent) : NO_CELL;
}

static cell description(const row *at)
{
	const AccountRecord *record = ITEM(at)->subject;
	return cell_text(record->description ? record->description : record->name);
}

static cell organization(const row *at)
{
	const AccountRecord *record = ITEM(at)->subject;
	bool is_top = !record->parent || !strcmp(record->parent, ROOT_ACCOUNT);
	if (record->organization)
		return cell_text(record->organization);
	return cell_text(is_top ? record->name : record->parent);
}

static cell default_account(const row *at)
{
	const AccountRecord *record = ITEM(at)->subject;
	if (record->kind != KIND_USER)
		return NO_CELL;
	return cell_text(record->default_account ? record->default_account : record->name);
}

static cell admin(const row *at)
{
	return cell_text(strcmp(ITEM(at)->subject->name, user_name(getuid())) ? "None"
									      : "Administrator");
}

static cell shares(const row *at)
{
	return association_at(at) ? cell_number(at, association_at(at)->shares) : NO_CELL;
}

static cell qos_list(const row *at)
{
	return association_at(at) ? cell_text(association_at(at)->qos_list) : NO_CELL;
}

static cell default_qos(const row *at)
{
	return association_at(at) ? cell_text(association_at(at)->default_qos) : NO_CELL;
}

static cell priority(const row *at)
{
	return qos_at(at) ? cell_number(at, qos_at(at)->priority) : NO_CELL;
}

static cell qos_flags(const row *at)
{
	return qos_at(at) && qos_at(at)->deny_on_limit ? cell_text("DenyOnLimit") : NO_CELL;
}

static cell usage_factor(const row *at)
{
	return qos_at(at) ? cell_real(at, qos_at(at)->usage_factor, 6) : NO_CELL;
}

typedef struct {
	limit_scope span;
	tres_id measure;
} limit_choice;

static cell limit(const row *at, const void *argument)
{
	const limit_choice *asked = argument;
	const AccountRecord *terms = ITEM(at)->terms;
	for (size_t i = 0; terms && i < terms->n_limits; i++) {
		const LimitRecord *each = terms->limits[i];
		if (each->span == asked->span && each->measure == asked->measure)
			return each->measure == TRES_WALL ? cell_duration(at, (int64_t)each->most)
							  : cell_number(at, (int64_t)each->most);
	}
	return NO_CELL;
}

static cell tres(const row *at, const void *argument)
{
	/* Slurm's order is that of the names. */
	static const tres_id order[] = { TRES_CPU, TRES_GPU, TRES_MEMORY, TRES_NODE };
	GString *text = g_string_new(NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
		cell most = limit(
			at, &(limit_choice){ ((const limit_choice *)argument)->span, order[i] });
		if (most.text && order[i] == TRES_MEMORY)
			most = cell_size(at, (uint64_t)most.number, 'M');
		if (most.text)
			g_string_append_printf(text, "%s%s=%s", text->len ? "," : "",
					       tres_name(order[i]), most.text);
	}
	return cell_take(at, g_string_free(text, !text->len));
}

#define LIMIT(span, measure) FIELD_FOR(limit, limit_choice, span, measure)
#define TRES(span) FIELD_FOR(tres, limit_choice, span)

/* A name may be cut short, and then the first that begins so counts. */
static const field fields[] = {
	{ "Account", account, .width = 10 },
	{ "AdminLevel", admin, 0, "Admin", .width = 9 },
	{ "Cluster", cluster, .width = 10 },
	{ "ControlHost", .width = 15 },
	{ "ControlPort", .width = 12 },
	{ "DefaultAccount", default_account, 0, "Def Acct", .width = 10 },
	{ "DefaultQOS", default_qos, 0, "Def QOS", .width = 9 },
	{ "Description", description, 0, "Descr", .width = 20 },
	{ "FairShare", shares, 0, "Share", .width = 9 },
	{ "Flags", qos_flags, .width = 20 },
	{ "GraceTime", NULL, 0, NULL, "00:00:00", .width = 10 },
	{ "GrpCPUs", LIMIT(LIMIT_GROUP, TRES_CPU), .width = 8 },
	{ "GrpCPUMins", .width = 11 },
	{ "GrpJobs", LIMIT(LIMIT_GROUP, TRES_JOBS), .width = 7 },
	{ "GrpMemory", LIMIT(LIMIT_GROUP, TRES_MEMORY), 0, "GrpMem", .width = 7 },
	{ "GrpNodes", LIMIT(LIMIT_GROUP, TRES_NODE), .width = 8 },
	{ "GrpSubmitJobs", LIMIT(LIMIT_GROUP, TRES_SUBMITTED), 0, "GrpSubmit", .width = 9 },
	{ "GrpTRES", TRES(LIMIT_GROUP), .width = 13 },
	{ "GrpTRESMins", .width = 13 },
	{ "GrpTRESRunMins", .width = 13 },
	{ "GrpWall", .width = 11 },
	{ "MaxCPUsPerJob", LIMIT(LIMIT_PER_JOB, TRES_CPU), 0, "MaxCPUs", .width = 8 },
	{ "MaxCPUsPerUser", LIMIT(LIMIT_PER_USER, TRES_CPU), 0, "MaxCPUsPU", .width = 9 },
	{ "MaxCPUMins", .width = 11 },
	{ "MaxJobs", LIMIT(LIMIT_PER_USER, TRES_JOBS), .width = 7 },
	{ "MaxJobsPU", LIMIT(LIMIT_PER_USER, TRES_JOBS), .width = 9 },
	{ "MaxJobsPerUser", LIMIT(LIMIT_PER_USER, TRES_JOBS), 0, "MaxJobsPU", .width = 9 },
	{ "MaxJobsPA", LIMIT(LIMIT_PER_ACCOUNT, TRES_JOBS), .width = 9 },
	{ "MaxJobsPerAccount", LIMIT(LIMIT_PER_ACCOUNT, TRES_JOBS), 0, "MaxJobsPA", .width = 9 },
	{ "MaxNodesPerJob", LIMIT(LIMIT_PER_JOB, TRES_NODE), 0, "MaxNodes", .width = 8 },
	{ "MaxNodesPerUser", LIMIT(LIMIT_PER_USER, TRES_NODE), 0, "MaxNodesPU", .width = 10 },
	{ "MaxSubmitJobs", LIMIT(LIMIT_PER_USER, TRES_SUBMITTED), 0, "MaxSubmit", .width = 9 },
	{ "MaxSubmitPU", LIMIT(LIMIT_PER_USER, TRES_SUBMITTED), .width = 11 },
	{ "MaxSubmitJobsPU", LIMIT(LIMIT_PER_USER, TRES_SUBMITTED), 0, "MaxSubmitPU", .width = 11 },
	{ "MaxSubmitJobsPerUser", LIMIT(LIMIT_PER_USER, TRES_SUBMITTED), 0, "MaxSubmitPU",
	  .width = 11 },
	{ "MaxSubmitPA", LIMIT(LIMIT_PER_ACCOUNT, TRES_SUBMITTED), .width = 11 },
	{ "MaxSubmitJobsPerAccount", LIMIT(LIMIT_PER_ACCOUNT, TRES_SUBMITTED), 0, "MaxSubmitPA",
	  .width = 11 },
	{ "MaxTRESPerJob", TRES(LIMIT_PER_JOB), 0, "MaxTRES", .width = 13 },
	{ "MaxTRESPerNode", .width = 14 },
	{ "MaxTRESMins", .width = 13 },
	{ "MaxTRESPU", TRES(LIMIT_PER_USER), .width = 13 },
	{ "MaxTRESPerUser", TRES(LIMIT_PER_USER), 0, "MaxTRESPU", .width = 13 },
	{ "MaxTRESPA", TRES(LIMIT_PER_ACCOUNT), .width = 13 },
	{ "MaxTRESPerAccount", TRES(LIMIT_PER_ACCOUNT), 0, "MaxTRESPA", .width = 13 },
	{ "MaxWallDurationPerJob", LIMIT(LIMIT_PER_JOB, TRES_WALL), 0, "MaxWall", .width = 11 },
	{ "MinTRES", .width = 13 },
	{ "Name", name, .width = 10 },
	{ "Organization", organization, 0, "Org", .width = 20 },
	{ "Partition", .width = 10 },
	{ "ParentName", parent, .width = 10 },
	{ "Preempt", .width = 10 },
	{ "PreemptExemptTime", .width = 19 },
	{ "PreemptMode", NULL, 0, NULL, "cluster", .width = 11 },
	{ "Priority", priority, .width = 10 },
	{ "QOSLevel", qos_list, 0, "QOS", .width = 20 },
	{ "RPC", .width = 5 },
	{ "Shares", shares, 0, "Share", .width = 9 },
	{ "User", user, .width = 10 },
	{ "UsageFactor", usage_factor, .width = 11 },
	{ "UsageThreshold", NULL, 0, "UsageThres", .width = 10 },
	{ 0 },
};

static const json_key limit_keys[] = {
	{ "limits.group.jobs", "GrpJobs", as_number },
	{ "limits.group.submitted_jobs", "GrpSubmitJobs", as_number },
	{ "limits.group.tres", "GrpTRES", as_name },
	{ "limits.per_job.tres", "MaxTRESPerJob", as_name },
	{ "limits.per_job.wall_s", "MaxWallDurationPerJob", as_number },
	{ "limits.per_user.jobs", "MaxJobs", as_number },
	{ "limits.per_user.submitted_jobs", "MaxSubmitJobs", as_number },
	{ 0 },
};

static const json_key account_keys[] = {
	{ "name", "Name", as_text },
	{ "description", "Description", as_text },
	{ "organization", "Organization", as_text },
	{ "parent", "ParentName", as_name },
	{ 0 },
};

static const json_key user_keys[] = {
	{ "name", "Name", as_text },
	{ "default.account", "DefaultAccount", as_text },
	{ "administrator_level", "AdminLevel", as_text },
	{ 0 },
};

static const json_key association_keys[] = {
	{ "cluster", "Cluster", as_text },
	{ "account", "Account", as_text },
	{ "user", "User", as_name },
	{ "parent_account", "ParentName", as_name },
	{ "shares_raw", "Shares", as_number },
	{ "qos", "QOSLevel", as_words },
	{ "default.qos", "DefaultQOS", as_name },
	{ .instead = limit_keys },
	{ 0 },
};

static const json_key qos_keys[] = {
	{ "name", "Name", as_text },
	{ "description", "Description", as_text },
	{ "priority", "Priority", as_count },
	{ "usage_factor", "UsageFactor", as_real },
	{ "flags", "Flags", as_words },
	{ .instead = limit_keys },
	{ "limits.per_user.tres", "MaxTRESPU", as_name },
	{ "limits.per_account.jobs", "MaxJobsPA", as_number },
	{ "limits.per_account.submitted_jobs", "MaxSubmitPA", as_number },
	{ "limits.per_account.tres", "MaxTRESPA", as_name },
	{ 0 },
};

static const json_key cluster_keys[] = { { "name", "Cluster", as_text },
					 { "qos", "QOSLevel", as_words },
					 { .instead = limit_keys },
					 { 0 } };

/* The columns are Slurm's, so that scripts which count them find theirs. */
static const entity_listing listings[ENTITY_COUNT] = {
	[ENTITY_ACCOUNT] = { { "accounts", fields, account_keys },
			     "Account,Descr,Org",
			     ",Cluster,ParentName,User,Share,Priority,GrpJobs,GrpNodes,GrpCPUs,"
			     "GrpMem,GrpSubmit,GrpWall,GrpCPUMins,MaxJobs,MaxNodes,MaxCPUs,"
			     "MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS" },
	[ENTITY_USER] = { { "users", fields, user_keys },
			  "User,DefaultAccount,Admin",
			  ",Cluster,Account,Partition,Share,Priority,MaxJobs,MaxNodes,MaxCPUs,"
			  "MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS" },
	[ENTITY_ASSOCIATION] = { { "associations", fields, association_keys },
				 "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,"
				 "GrpSubmit,GrpWall,GrpTRESMins,MaxJobs,MaxTRES,MaxTRESPerNode,"
				 "MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins" },
	[ENTITY_QOS] = { { "qos", fields, qos_keys },
			 "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags,"
			 "UsageThres,UsageFactor,GrpTRES,GrpTRESMins,GrpTRESRunMins,GrpJobs,"
			 "GrpSubmit,GrpWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,MaxWall,MaxTRESPU,"
			 "MaxJobsPU,MaxSubmitPU,MaxTRESPA,MaxJobsPA,MaxSubmitPA,MinTRES" },
	[ENTITY_CLUSTER] = { { "clusters", fields, cluster_keys },
			     "Cluster,ControlHost,ControlPort,RPC,Share,GrpJobs,GrpTRES,GrpSubmit,"
			     "MaxJobs,MaxTRES,MaxSubmit,MaxWall,QOS,DefaultQOS" },
};

/* The same fields with the account flush left, or a tree's indents would not show. */
static field *fields_for_tree(arena *pool)
{
	field *copy = arena_copy(pool, fields, sizeof(fields));
	copy[0].width = -20;
	return copy;
}

void show_add_help(help_page *page)
{
	help_add(page, PART_TITLE, "Fields, for Format=");
	help_add(page, PART_PROSE, arena_adopt(page->pool, field_list_names(fields)));
}

/* ---- Which entries get a line ---- */

static void add_item(GPtrArray *items, item made)
{
	g_ptr_array_add(items, arena_copy(made.session->pool, &made, sizeof(made)));
}

static void add_branches(const session *self, const GArray *ordered, GPtrArray *items)
{
	guint count = self->entity == ENTITY_CLUSTER ? MIN(ordered->len, 1) : ordered->len;
	for (guint i = 0; i < count; i++) {
		const tree_item *each = &g_array_index(ordered, tree_item, i);
		uint32_t indent = self->as_tree && !self->shown.json ? each->depth : 0;
		if (words_match(self, each->record))
			add_item(items, (item){ self, each->record, each->record, indent });
	}
}

/* An account or a user, on a line for each of its associations if those are wanted. */
static void add_subject(const session *self, const AccountRecord *subject, const GArray *ordered,
			GPtrArray *items)
{
	bool is_user = subject->kind == KIND_USER;
	guint matches = 0;
	if (is_user && !words_match(self, subject))
		return;
	for (guint i = 0; i < ordered->len; i++) {
		const AccountRecord *each = g_array_index(ordered, tree_item, i).record;
		bool is_its = is_user ? each->kind == KIND_ASSOCIATION &&
						!strcmp(each->name, subject->name)
				      : !strcmp(account_of(each), subject->name);
		if (!is_its || !words_match(self, each))
			continue;
		matches++;
		if (self->with_associations)
			add_item(items, (item){ self, subject, each });
	}
	if (matches ? !self->with_associations : is_user && !self->accounts)
		add_item(items, (item){ self, subject });
}

bool show_entities(session *self)
{
	static const entity_kind kinds[ENTITY_COUNT] = {
		[ENTITY_USER] = KIND_USER, [ENTITY_QOS] = KIND_QOS
	};
	if (self->settings->len)
		return refuse("'sacctmgr modify' changes things", "a listing takes no 'set'");
	g_autoptr(GArray) ordered = tree_order(self->report);
	g_autoptr(GPtrArray) subjects = tree_list(self->report, kinds[self->entity]);
	g_autoptr(GPtrArray) items = g_ptr_array_new();
	const char *more = listings[self->entity].with_associations;
	if (self->entity == ENTITY_ASSOCIATION || self->entity == ENTITY_CLUSTER)
		add_branches(self, ordered, items);
	FOR_POINTERS (const AccountRecord *, each, subjects) {
		if (more)
			add_subject(self, each, ordered, items);
		else if (self->entity == ENTITY_QOS && words_match(self, each))
			add_item(items, (item){ self, each, each });
	}
	bool has_more = more && self->with_associations;
	g_autofree char *format =
		g_strconcat(listings[self->entity].format, has_more ? more : "", NULL);
	json_form form = listings[has_more ? ENTITY_ASSOCIATION : self->entity].form;
	if (self->as_tree)
		form.table = fields_for_tree(self->pool);
	return table_print(&form, &self->shown, format, items, self->pool);
}
