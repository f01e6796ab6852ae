/* What can be set, as one table. */
#include <stdio.h>

#include "base/duration.h"
#include "base/number.h"
#include "base/size.h"
#include "cmd/slurm/sacctmgr/sacctmgr.h"

#define OF(kind) (1U << KIND_##kind)
#define IN_TREE (OF(ACCOUNT) | OF(ASSOCIATION))
#define LIMITED (IN_TREE | OF(QOS))
#define MOST_USAGE_FACTOR 1000000

typedef struct setting setting;

typedef struct {
	const session *session;
	const setting *row;
	const assignment *given;
	AccountRecord *change;
	const AccountRecord *old;
} edit;

struct setting {
	const char *names; /* with commas */
	unsigned kinds;
	/* Returns NULL, or what to give instead. */
	const char *(*set)(const edit *self);
	limit_scope span;
	tres_id measure;
};

static bool clears(const char *value)
{
	return !strcmp(value, "-1") || !*value;
}

static const char *put_limit(const edit *self, tres_id measure, const char *value)
{
	uint64_t most = NO_LIMIT;
	int64_t seconds = DURATION_UNLIMITED;
	if (clears(value)) {
		/* There is none any more. */
	} else if (measure == TRES_WALL) {
		if (!duration_parse(value, &seconds))
			return "give minutes or [DAYS-]HH:MM:SS, or -1 for no limit";
		most = (uint64_t)seconds;
	} else if (measure == TRES_MEMORY ? !size_parse_mb(value, &most)
					  : !number_parse(value, 0, UINT32_MAX, &most)) {
		return "give a whole number (of MB, or with a unit, for memory), or -1 for no "
		       "limit";
	}
	AccountRecord *change = self->change;
	arena *pool = self->session->pool;
	LimitRecord **limits = arena_array(pool, LimitRecord *, change->n_limits + 1);
	for (size_t i = 0; i < change->n_limits; i++)
		limits[i] = change->limits[i];
	LimitRecord *added = limits[change->n_limits++] = message_new(pool, limit_record);
	added->span = self->row->span;
	added->measure = measure;
	added->most = most;
	change->limits = limits;
	return NULL;
}

static const char *set_limit(const edit *self)
{
	return put_limit(self, self->row->measure, self->given->value);
}

static const char *set_tres(const edit *self)
{
	g_auto(GStrv) items = g_strsplit(self->given->value, ",", -1);
	const char *hint = "give a list such as cpu=8,mem=16G,node=2,gres/gpu=1; -1 clears one";
	const char *trouble = *items ? NULL : hint;
	for (char **item = items; *item && !trouble; item++) {
		g_auto(GStrv) parts = g_strsplit(*item, "=", 2);
		tres_id measure = TRES_CPU;
		while (measure <= TRES_GPU &&
		       (!parts[0] || g_ascii_strcasecmp(parts[0], tres_name(measure))))
			measure++;
		trouble =
			measure <= TRES_GPU && parts[1] ? put_limit(self, measure, parts[1]) : hint;
	}
	return trouble;
}

static const char *set_description(const edit *self)
{
	self->change->description = (char *)self->given->value;
	return NULL;
}

static const char *set_organization(const edit *self)
{
	self->change->organization = (char *)self->given->value;
	return NULL;
}

static const char *set_parent(const edit *self)
{
	self->change->parent = (char *)self->given->value;
	return NULL;
}

static const char *set_default_account(const edit *self)
{
	const session *whole = self->session;
	const char *name = self->given->value;
	const AccountRecord *account = tree_find(whole->report, KIND_ACCOUNT, name, NULL);
	bool joins = self->change->declared && whole->accounts && names_have(whole->accounts, name);
	if (!account ||
	    !(joins || tree_find(whole->report, KIND_ASSOCIATION, self->change->name, name)))
		return "give an account that the user is in";
	self->change->default_account = account->name;
	return NULL;
}

static const char *set_default_qos(const edit *self)
{
	const char *name = self->given->value;
	const AccountRecord *qos = tree_find(self->session->report, KIND_QOS, name, NULL);
	self->change->default_qos = qos ? qos->name : "";
	return qos || clears(name) ? NULL : "there is no such QOS; 'sacctmgr add qos' makes one";
}

/* The list comes out in the order of names. */
static const char *set_qos_list(const edit *self)
{
	const SchedulerReport *report = self->session->report;
	const assignment *given = self->given;
	g_auto(GStrv) names = g_strsplit(given->value, ",", -1);
	for (char **name = names; *name; name++) {
		if (!tree_find(report, KIND_QOS, *name, NULL))
			return "there is no such QOS; 'sacctmgr add qos' makes one";
	}
	const char *before = self->change->qos_list;
	if (!before)
		before = self->old && self->old->qos_list ? self->old->qos_list : DEFAULT_QOS;
	g_autoptr(GPtrArray) all = tree_list(report, KIND_QOS);
	GString *list = g_string_new(NULL);
	for (guint i = 0; i < all->len; i++) {
		const char *name = ((const AccountRecord *)all->pdata[i])->name;
		if (names_have(given->value, name)
			    ? given->operation != '-'
			    : given->operation != '=' && names_have(before, name))
			g_string_append_printf(list, "%s%s", list->len ? "," : "", name);
	}
	self->change->qos_list = arena_adopt(self->session->pool, g_string_free(list, FALSE));
	return *self->change->qos_list || given->operation == '='
		       ? NULL
		       : "that would leave no QOS; QOS= with no value inherits the parent's";
}

static const char *set_shares(const edit *self)
{
	message_set(self->change, shares, 1);
	return clears(self->given->value) || number_parse_u32(self->given->value, 0, INT32_MAX,
							      &self->change->shares)
		       ? NULL
		       : "give a whole number";
}

static const char *set_priority(const edit *self)
{
	message_set(self->change, priority, 0);
	return clears(self->given->value) || number_parse_u32(self->given->value, 0, UINT32_MAX,
							      &self->change->priority)
		       ? NULL
		       : "give a whole number";
}

static const char *set_usage_factor(const edit *self)
{
	const char *at = self->given->value;
	uint64_t thousandths = 1000;
	if (!clears(at) && (!number_scan_decimal(&at, MOST_USAGE_FACTOR - 1, &thousandths) || *at))
		return "give a number such as 0, 0.5 or 2";
	message_set(self->change, usage_factor, (double)thousandths / 1000);
	return NULL;
}

static const char *set_flags(const edit *self)
{
	bool denies = !g_ascii_strcasecmp(self->given->value, "DenyOnLimit");
	message_set(self->change, deny_on_limit, denies && self->given->operation != '-');
	return denies || clears(self->given->value) ? NULL : "the only flag is DenyOnLimit";
}

static const char *set_usage(const edit *self)
{
	message_set(self->change, usage, 0);
	return strcmp(self->given->value, "0") ? "usage can only be set to 0" : NULL;
}

static const setting table[] = {
	{ "Description", OF(ACCOUNT) | OF(QOS), set_description },
	{ "Organization", OF(ACCOUNT), set_organization },
	{ "Parent", OF(ACCOUNT), set_parent },
	{ "DefaultAccount", OF(USER), set_default_account },
	{ "DefaultQOS,DefQOS", IN_TREE, set_default_qos },
	{ "QOS,QOSLevel", IN_TREE, set_qos_list },
	{ "FairShare,Shares", IN_TREE, set_shares },
	{ "RawUsage", IN_TREE, set_usage },
	{ "Priority", OF(QOS), set_priority },
	{ "UsageFactor", OF(QOS), set_usage_factor },
	{ "Flags", OF(QOS), set_flags },
	{ "GrpJobs", LIMITED, set_limit, LIMIT_GROUP, TRES_JOBS },
	{ "GrpSubmitJobs", LIMITED, set_limit, LIMIT_GROUP, TRES_SUBMITTED },
	{ "GrpTRES", LIMITED, set_tres, LIMIT_GROUP },
	{ "GrpCPUs", LIMITED, set_limit, LIMIT_GROUP, TRES_CPU },
	{ "GrpMemory", LIMITED, set_limit, LIMIT_GROUP, TRES_MEMORY },
	{ "GrpNodes", LIMITED, set_limit, LIMIT_GROUP, TRES_NODE },
	{ "MaxTRES,MaxTRESPerJob", LIMITED, set_tres, LIMIT_PER_JOB },
	{ "MaxCPUs,MaxCPUsPerJob", LIMITED, set_limit, LIMIT_PER_JOB, TRES_CPU },
	{ "MaxNodes,MaxNodesPerJob", LIMITED, set_limit, LIMIT_PER_JOB, TRES_NODE },
	{ "MaxWall,MaxWallDurationPerJob", LIMITED, set_limit, LIMIT_PER_JOB, TRES_WALL },
	{ "MaxJobs,MaxJobsPerUser,MaxJobsPU", LIMITED, set_limit, LIMIT_PER_USER, TRES_JOBS },
	{ "MaxSubmitJobs,MaxSubmitJobsPerUser,MaxSubmitJobsPU,MaxSubmitPU", LIMITED, set_limit,
	  LIMIT_PER_USER, TRES_SUBMITTED },
	{ "MaxTRESPerUser,MaxTRESPU", OF(QOS), set_tres, LIMIT_PER_USER },
	{ "MaxCPUsPerUser,MaxCPUsPU", OF(QOS), set_limit, LIMIT_PER_USER, TRES_CPU },
	{ "MaxNodesPerUser,MaxNodesPU", OF(QOS), set_limit, LIMIT_PER_USER, TRES_NODE },
	{ "MaxJobsPerAccount,MaxJobsPA", OF(QOS), set_limit, LIMIT_PER_ACCOUNT, TRES_JOBS },
	{ "MaxSubmitJobsPerAccount,MaxSubmitJobsPA,MaxSubmitPA", OF(QOS), set_limit,
	  LIMIT_PER_ACCOUNT, TRES_SUBMITTED },
	{ "MaxTRESPerAccount,MaxTRESPA", OF(QOS), set_tres, LIMIT_PER_ACCOUNT },
};

static const unsigned kinds_of[ENTITY_COUNT] = {
	[ENTITY_ACCOUNT] = OF(ACCOUNT), [ENTITY_USER] = OF(USER) | OF(ASSOCIATION),
	[ENTITY_ASSOCIATION] = IN_TREE, [ENTITY_QOS] = OF(QOS),
	[ENTITY_CLUSTER] = OF(ACCOUNT),
};

/* A key may be cut short, and then the first that begins so counts. */
static const setting *find_setting(entity of, const char *key)
{
	for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
		g_auto(GStrv) names = g_strsplit(table[i].names, ",", -1);
		for (char **name = names; *name && (table[i].kinds & kinds_of[of]); name++) {
			if (abbreviates(key, *name, 3))
				return &table[i];
		}
	}
	return NULL;
}

bool settings_check(const session *self)
{
	FOR_ELEMENTS (const assignment *, given, self->settings) {
		const setting *found = find_setting(self->entity, given->key);
		if (!found)
			return refuse("'sacctmgr --help' lists what can be set on what",
				      "Unknown option: %s", given->key);
		if (given->operation != '=' && found->set != set_qos_list &&
		    found->set != set_flags)
			return refuse("only QOS and Flags take += and -=", "Bad format on %s%c=",
				      given->key, given->operation);
	}
	return true;
}

bool settings_apply(const session *self, AccountRecord *change, const AccountRecord *old,
		    bool *applied)
{
	FOR_ELEMENTS (const assignment *, given, self->settings) {
		const setting *found = find_setting(self->entity, given->key);
		if (!(found->kinds & (1U << change->kind)))
			continue;
		const char *hint = found->set(&(edit){ self, found, given, change, old });
		if (hint)
			return refuse(hint, "Invalid value for %s: '%s'", given->key, given->value);
		*applied = true;
	}
	return true;
}

void settings_add_help(help_page *page)
{
	help_add(page, PART_TITLE, "Settings (-1 clears a limit)");
	page->column = 27;
	for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
		unsigned kinds = table[i].kinds;
		const char *of = help_printf(page, "%s%s%s", kinds & OF(ACCOUNT) ? " account" : "",
					     kinds & (OF(USER) | OF(ASSOCIATION)) ? " user" : "",
					     kinds & OF(QOS) ? " qos" : "");
		help_add_entry(page,
			       help_printf(page, "%.*s", (int)strcspn(table[i].names, ","),
					   table[i].names),
			       of + 1);
	}
}
