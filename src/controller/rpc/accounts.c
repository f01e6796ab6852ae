/* Accounts between the core, the store and sacctmgr. */
#include <unistd.h>

#include "base/user.h"
#include "controller/commit.h"
#include "controller/internal.h"
#include "core/assoc/accounts.h"

#define MOST_USAGE_FACTOR 1e6

static void add_limits(AccountRecord *record, const assoc_entity *source, bool inherited,
		       arena *pool)
{
	record->limits = arena_array(pool, LimitRecord *, (size_t)LIMIT_SCOPES * TRES_FIXED);
	for (limit_scope span = 0; span < LIMIT_SCOPES; span++) {
		for (tres_id measure = 0; measure < TRES_FIXED; measure++) {
			uint64_t most = inherited ? entity_limit(source, span, measure)
						  : limit_get(&source->terms.limits, span, measure);
			if (most == NO_LIMIT)
				continue;
			LimitRecord *added = message_new(pool, limit_record);
			added->span = span;
			added->measure = measure;
			added->most = most;
			record->limits[record->n_limits++] = added;
		}
	}
}

static AccountRecord *record_of(const assoc_entity *source, bool inherited, arena *pool)
{
	const entity_terms *terms = &source->terms;
	AccountRecord *record = message_new(pool, account_record);
	record->kind = source->kind;
	record->name = source->name;
	record->parent = source->parent ? source->parent->name : NULL;
	record->description = terms->description;
	record->organization = terms->organization;
	record->default_account = terms->default_account;
	record->qos_list = inherited ? (char *)entity_qos_list(source) : terms->qos_list;
	record->default_qos = inherited ? (char *)entity_default_qos(source) : terms->default_qos;
	message_set(record, declared, source->declared);
	message_set(record, shares, terms->shares);
	message_set(record, priority, terms->priority);
	message_set(record, usage_factor, terms->usage_factor);
	message_set(record, deny_on_limit, terms->deny_on_limit);
	message_set(record, usage, source->usage);
	message_set(record, usage_us, source->usage_us);
	add_limits(record, source, inherited, pool);
	return record;
}

void scheduling_report_accounts(core *state, uint32_t first, SchedulerReport *report, arena *pool)
{
	const GPtrArray *entries = accounts_list(state);
	report->accounts = arena_array(pool, AccountRecord *, entries->len);
	size_t bytes = 0;
	for (guint i = first; i < entries->len; i++) {
		const assoc_entity *each = entries->pdata[i];
		if (!each->exists)
			continue;
		if (bytes >= PAGE_BYTES) {
			message_set(report, next_account, i);
			return;
		}
		AccountRecord *record = record_of(each, true, pool);
		bytes += account_record__get_packed_size(record);
		message_set(record, level_shares, each->level_shares);
		message_set(record, level_usage, each->level_usage);
		message_set(record, fair_share, each->fair_share);
		report->accounts[report->n_accounts++] = record;
	}
}

void scheduling_collect(controller *self)
{
	for (const assoc_entity *each = NULL; (each = accounts_next_changed(self->core));) {
		g_autoptr(arena) pool = arena_new();
		store_put_account(turn_batch(self), each->id,
				  each->exists ? record_of(each, false, pool) : NULL);
	}
}

static bool is_well_formed(const AccountRecord *record)
{
	bool valid = record->kind < KIND_COUNT &&
		     (record->kind != KIND_ASSOCIATION || record->parent) &&
		     record->usage_factor >= 0 && record->usage_factor <= MOST_USAGE_FACTOR;
	for (size_t i = 0; i < record->n_limits; i++)
		valid &= record->limits[i]->span < LIMIT_SCOPES &&
			 record->limits[i]->measure < TRES_FIXED;
	return valid;
}

static assoc_entity *obtain(core *state, const AccountRecord *record)
{
	return accounts_obtain(state, record->kind, record->name, record->parent);
}

static void set_text(char **text, const char *value)
{
	if (!value)
		return;
	g_free(*text);
	*text = *value ? g_strdup(value) : NULL;
}

static void set_terms(core *state, assoc_entity *target, const AccountRecord *record)
{
	entity_terms *terms = &target->terms;
	set_text(&terms->description, record->description);
	set_text(&terms->organization, record->organization);
	set_text(&terms->default_account, record->default_account);
	set_text(&terms->qos_list, record->qos_list);
	set_text(&terms->default_qos, record->default_qos);
	target->declared |= record->declared;
	if (record->has_shares)
		terms->shares = record->shares;
	if (record->has_priority)
		terms->priority = record->priority;
	if (record->has_usage_factor)
		terms->usage_factor = record->usage_factor;
	if (record->has_deny_on_limit)
		terms->deny_on_limit = record->deny_on_limit;
	FOR_REPEATED (const LimitRecord *, limit, record, limits)
		limit_put(&terms->limits, limit->span, limit->measure, limit->most);
	if (target->kind != KIND_ACCOUNT || !record->parent)
		return;
	assoc_entity *parent = accounts_obtain(state, KIND_ACCOUNT, record->parent, NULL);
	if (parent != target->parent && accounts_check_move(target, parent, NULL))
		accounts_move(target, parent);
}

/* Tools look for the owner's account before they submit a first job. */
static void found_accounts(core *state)
{
	const char *owner = user_name(getuid());
	accounts_commit(state, accounts_obtain(state, KIND_USER, owner, NULL));
	accounts_commit(state, accounts_obtain(state, KIND_ASSOCIATION, owner, owner));
}

bool scheduling_load(core *state, store *source, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GPtrArray) records = store_read_accounts(source, ids, pool, error);
	for (guint i = 0; records && i < records->len; i++) {
		const AccountRecord *record = records->pdata[i];
		if (!is_well_formed(record))
			return fail(error, ERROR_STORE, "the stored account %s is damaged",
				    record->name);
		assoc_entity *target = obtain(state, record);
		set_terms(state, target, record);
		accounts_restore(state, target, g_array_index(ids, uint32_t, i), record->usage,
				 record->usage_us);
	}
	if (records && !records->len)
		found_accounts(state);
	return records;
}

static bool check_put(core *state, const AccountRecord *record, GError **error)
{
	if (!record->parent)
		return true;
	const assoc_entity *parent = accounts_find(state, KIND_ACCOUNT, record->parent, NULL);
	if (!parent || !parent->exists)
		return fail(error, ERROR_INVALID, "there is no account %.200s; add it first",
			    record->parent);
	return record->kind != KIND_ACCOUNT ||
	       accounts_check_move(obtain(state, record), parent, error);
}

static bool check_change(core *state, const ChangeAccounts *change, GError **error)
{
	for (size_t i = 0; i < change->n_put + change->n_remove; i++) {
		bool puts = i < change->n_put;
		const AccountRecord *record =
			puts ? change->put[i] : change->remove[i - change->n_put];
		if (!is_well_formed(record))
			return fail(error, ERROR_PROTOCOL, "the change is malformed");
		if (!(puts ? check_put(state, record, error)
			   : accounts_check_removal(obtain(state, record), error)))
			return false;
	}
	return true;
}

bool scheduling_change_accounts(peer *from, Message *request, GError **error)
{
	core *state = from->controller->core;
	const ChangeAccounts *change = request->change_accounts;
	policy_catch_up(state);
	if (!check_change(state, change, error))
		return false;
	for (size_t i = 0; i < change->n_remove; i++)
		accounts_remove(state, obtain(state, change->remove[i]));
	for (size_t i = 0; i < change->n_put; i++) {
		assoc_entity *target = obtain(state, change->put[i]);
		set_terms(state, target, change->put[i]);
		if (change->put[i]->has_usage)
			accounts_reset_usage(state, target);
		accounts_commit(state, target);
	}
	replies_send(from, request, MESSAGE_EMPTY(DONE, done));
	return true;
}
