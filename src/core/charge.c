/* Which account and QOS a request is charged to.
 *
 * Any name will do, until the administrator of a shared cluster sets accounts or limits up. From
 * then on a name would be a way around them. So a user is held to those of their associations that
 * the administrator has said most about, or with none to their default account, and to the QOS that
 * may_use_qos allows. What a job made earlier earns its user nothing. */
#include <string.h>

#include "core/policy_state.h"

static amounts *share_of(entry *qos, entry *sharer)
{
	amounts *found = g_hash_table_lookup(qos->shares, sharer);
	if (!found)
		g_hash_table_insert(qos->shares, sharer, found = g_new0(amounts, 1));
	return found;
}

static charge *charge_of(entry *member, entry *user, entry *qos)
{
	for (guint i = 0; i < member->charges->len; i++) {
		charge *each = member->charges->pdata[i];
		if (each->qos == qos)
			return each;
	}
	charge *made = g_new(charge, 1);
	*made = (charge){ member, user, qos, share_of(qos, user), share_of(qos, member->parent) };
	g_ptr_array_add(member->charges, made);
	return made;
}

static bool exists(const core *self, entry_kind kind, const char *name, const char *account)
{
	const entry *found = accounts_find(self, kind, name, account);
	return found && found->exists;
}

/* A member that may use just one QOS need not ask for it. */
static const char *default_qos(const entry *member)
{
	const char *chosen = entry_default_qos(member);
	const char *list = entry_qos_list(member);
	if (chosen)
		return chosen;
	return *list && !strchr(list, ',') ? list : DEFAULT_QOS;
}

static bool has_limit(const entry *target, limit_span span, limit_measure measure)
{
	return target->terms.limits.most[span][measure] != NO_LIMIT;
}

/* With `like`, only limits of a kind that it has too. */
static bool has_limits(const entry *target, const entry *like)
{
	for (limit_span span = 0; span < SPAN_COUNT; span++) {
		for (limit_measure measure = 0; measure < MEASURE_COUNT; measure++) {
			if (has_limit(target, span, measure) &&
			    (!like || has_limit(like, span, measure)))
				return true;
		}
	}
	return false;
}

static bool restricts(const entry *target)
{
	return has_limits(target, NULL) || target->terms.qos_list || target->terms.default_qos;
}

/* `sacctmgr modify user` reaches the associations that the user's jobs made up too, so settings of
 * their own do not make those equal to the others. */
static standing standing_of(const entry *member)
{
	if (!member || !member->exists)
		return STANDING_NONE;
	if (member->declared)
		return STANDING_ADDED;
	for (const entry *account = member->parent; account->parent; account = account->parent) {
		if (restricts(account))
			return restricts(member) ? STANDING_BOTH : STANDING_ONE;
	}
	return restricts(member) ? STANDING_ONE : STANDING_NONE;
}

static void survey_entry(core *self, entry *each)
{
	account_book *book = &self->policy->accounts;
	book->is_set_up |= restricts(each) || (each->kind == ENTRY_MEMBER && each->declared);
	entry *user = each->kind == ENTRY_MEMBER ? accounts_find(self, ENTRY_USER, each->name, NULL)
						 : NULL;
	if (user && standing_of(each) > standing_of(user->best_member))
		user->best_member = each;
	g_auto(GStrv) names = g_strsplit(each->terms.qos_list ? each->terms.qos_list : "", ",", -1);
	for (char **name = names; *name; name++) {
		entry *qos = accounts_find(self, ENTRY_QOS, *name, NULL);
		if (qos)
			qos->is_listed = true;
	}
}

/* Whether users are held to what has been set up. The entries are gone through only after a change.
 */
static bool is_enforced(core *self)
{
	account_book *book = &self->policy->accounts;
	if (!self->policy->settings.shared || book->is_surveyed)
		return book->is_set_up;
	book->is_surveyed = true;
	book->is_set_up = false;
	for (guint i = 0; i < self->partitions->len; i++) {
		const partition_policy *terms = &((partition *)self->partitions->pdata[i])->policy;
		book->is_set_up |= terms->allow_accounts || terms->deny_accounts ||
				   terms->allow_qos || terms->deny_qos;
	}
	for (guint i = 0; i < book->entries->len; i++) {
		entry *each = book->entries->pdata[i];
		each->best_member = NULL;
		each->is_listed = false;
	}
	for (guint i = 0; i < book->entries->len; i++)
		survey_entry(self, book->entries->pdata[i]);
	return book->is_set_up;
}

static bool is_among_best(const core *self, const entry *user, const char *account)
{
	return standing_of(accounts_find(self, ENTRY_MEMBER, user->name, account)) ==
	       standing_of(user->best_member);
}

static const char *default_account(core *self, const entry *user)
{
	const char *chosen = user->terms.default_account ? user->terms.default_account : user->name;
	if (!is_enforced(self) || is_among_best(self, user, chosen))
		return chosen;
	return user->best_member ? user->best_member->parent->name : chosen;
}

static bool check_account(core *self, const entry *user, const char *account, bool by_admin,
			  GError **error)
{
	bool allowed = !self->policy->settings.enforce_associations ||
		       exists(self, ENTRY_MEMBER, user->name, account);
	if (allowed && !by_admin && is_enforced(self))
		allowed = user->best_member
				  ? is_among_best(self, user, account)
				  : !g_ascii_strcasecmp(account, default_account(self, user));
	return allowed || fail(error, ERROR_ACCOUNT,
			       "user %s is not in the account '%.200s'; an administrator "
			       "adds them with 'sacctmgr add user %s Account=NAME'",
			       user->name, account, user->name);
}

/* One that an administrator has made and given to nobody in particular is open to all, but for
 * those whom it would free of a limit: their own QOS's, or one of their association that it
 * replaces. */
static bool may_use_qos(const core *self, const entry *member, const char *name)
{
	if (!g_ascii_strcasecmp(name, default_qos(member)))
		return true;
	const entry *qos = accounts_find(self, ENTRY_QOS, name, NULL);
	const entry *usual = accounts_find(self, ENTRY_QOS, default_qos(member), NULL);
	if (!qos || !qos->exists)
		return false;
	for (const entry *each = member; each; each = each->parent) {
		if (each->terms.qos_list)
			return names_have(each->terms.qos_list, name);
	}
	for (const entry *each = member; each; each = each->parent) {
		if (has_limits(each, qos))
			return false;
	}
	return (qos->declared || qos->terms.priority || restricts(qos)) && !qos->is_listed &&
	       !(usual && restricts(usual));
}

static bool check_qos(core *self, const entry *member, const char *qos, bool by_admin,
		      GError **error)
{
	bool allowed =
		!self->policy->settings.enforce_qos ||
		(exists(self, ENTRY_QOS, qos, NULL) && names_have(entry_qos_list(member), qos));
	return (allowed && (by_admin || !is_enforced(self) || may_use_qos(self, member, qos))) ||
	       fail(error, ERROR_QOS, "user %s may not use the QOS '%.200s' in %s, only: %s",
		    member->name, qos, member->parent->name,
		    allowed && names_have(entry_qos_list(member), qos) ? default_qos(member)
								       : entry_qos_list(member));
}

/* Of a list, the first of the highest priority. As in Slurm, each has to be allowed. */
static entry *choose_qos(core *self, const entry *member, const char *list, bool by_admin,
			 GError **error)
{
	g_auto(GStrv) names = g_strsplit(list, ",", -1);
	const char *best = NULL;
	uint32_t best_priority = 0;
	for (char **name = names; *name; name++) {
		if (!**name)
			continue;
		if (!check_qos(self, member, *name, by_admin, error))
			return NULL;
		const entry *found = accounts_find(self, ENTRY_QOS, *name, NULL);
		uint32_t priority = found ? found->terms.priority : 0;
		if (best && priority <= best_priority)
			continue;
		best = *name;
		best_priority = priority;
	}
	if (best)
		return accounts_obtain(self, ENTRY_QOS, best, NULL);
	fail(error, ERROR_QOS, "'%.200s' names no QOS", list);
	return NULL;
}

charge *accounts_charge(core *self, const job_request *request, bool is_new, GError **error)
{
	entry *user =
		accounts_obtain(self, ENTRY_USER, request->user ? request->user : "nobody", NULL);
	const char *account = request->account;
	if (!account || !*account)
		account = default_account(self, user);
	if (is_new && !check_account(self, user, account, request->by_admin, error))
		return NULL;
	entry *member = accounts_obtain(self, ENTRY_MEMBER, user->name, account);
	const char *asked = request->qos && *request->qos ? request->qos : default_qos(member);
	entry *qos = is_new ? choose_qos(self, member, asked, request->by_admin, error)
			    : accounts_obtain(self, ENTRY_QOS, asked, NULL);
	return qos ? charge_of(member, user, qos) : NULL;
}
