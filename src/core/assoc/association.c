/* Which account and QOS a request is charged to.
 *
 * Any name will do, until the administrator of a shared cluster sets accounts or limits up. From
 * then on a name would be a way around them. So a user is held to those of their associations that
 * the administrator has said most about, or with none to their default account, and to the QOS that
 * may_use_qos allows. What a job made earlier earns its user nothing. */
#include "core/sched/policy_state.h"

static tres_vector *share_of(assoc_entity *qos, assoc_entity *sharer)
{
	tres_vector *found = g_hash_table_lookup(qos->shares, sharer);
	if (!found)
		g_hash_table_insert(qos->shares, sharer, found = g_new0(tres_vector, 1));
	return found;
}

static assoc_qos *assoc_qos_of(assoc_entity *association, assoc_entity *user, assoc_entity *qos)
{
	FOR_POINTERS (assoc_qos *, each, association->qos_pairs) {
		if (each->qos == qos)
			return each;
	}
	assoc_qos *made = NEW(assoc_qos, association, user, qos, share_of(qos, user),
			      share_of(qos, association->parent));
	g_ptr_array_add(association->qos_pairs, made);
	return made;
}

static bool exists(const core *self, entity_kind kind, const char *name, const char *account)
{
	const assoc_entity *found = accounts_find(self, kind, name, account);
	return found && found->exists;
}

/* An association that may use just one QOS need not ask for it. */
static const char *default_qos(const assoc_entity *association)
{
	const char *chosen = entity_default_qos(association);
	const char *list = entity_qos_list(association);
	if (chosen)
		return chosen;
	return *list && !strchr(list, ',') ? list : DEFAULT_QOS;
}

static bool restricts(const assoc_entity *target)
{
	return limit_any(&target->terms.limits, NULL) || target->terms.qos_list ||
	       target->terms.default_qos;
}

/* `sacctmgr modify user` reaches the associations that the user's jobs made up too, so settings of
 * their own do not make those equal to the others. */
static standing standing_of(const assoc_entity *association)
{
	if (!association || !association->exists)
		return STANDING_NONE;
	if (association->declared)
		return STANDING_ADDED;
	for (const assoc_entity *account = association->parent; account->parent;
	     account = account->parent) {
		if (restricts(account))
			return restricts(association) ? STANDING_BOTH : STANDING_ONE;
	}
	return restricts(association) ? STANDING_ONE : STANDING_NONE;
}

static void survey_entity(core *self, assoc_entity *each)
{
	account_tree *tree = &self->policy->accounts;
	tree->is_set_up |= restricts(each) || (each->kind == KIND_ASSOCIATION && each->declared);
	assoc_entity *user = each->kind == KIND_ASSOCIATION
				     ? accounts_find(self, KIND_USER, each->name, NULL)
				     : NULL;
	if (user && standing_of(each) > standing_of(user->best_association))
		user->best_association = each;
	g_auto(GStrv) names = g_strsplit(each->terms.qos_list ? each->terms.qos_list : "", ",", -1);
	for (char **name = names; *name; name++) {
		assoc_entity *qos = accounts_find(self, KIND_QOS, *name, NULL);
		if (qos)
			qos->is_listed = true;
	}
}

/* Whether users are held to what has been set up. The entities are gone through only after a
 * change.
 */
static bool is_enforced(core *self)
{
	account_tree *tree = &self->policy->accounts;
	if (!self->policy->settings.shared || tree->is_surveyed)
		return tree->is_set_up;
	tree->is_surveyed = true;
	tree->is_set_up = false;
	for (guint i = 0; i < self->partitions->len; i++) {
		const partition_policy *terms = &((partition *)self->partitions->pdata[i])->policy;
		tree->is_set_up |= terms->allow_accounts || terms->deny_accounts ||
				   terms->allow_qos || terms->deny_qos;
	}
	FOR_POINTERS (assoc_entity *, each, tree->entities) {
		each->best_association = NULL;
		each->is_listed = false;
	}
	for (guint i = 0; i < tree->entities->len; i++)
		survey_entity(self, tree->entities->pdata[i]);
	return tree->is_set_up;
}

static bool is_among_best(const core *self, const assoc_entity *user, const char *account)
{
	return standing_of(accounts_find(self, KIND_ASSOCIATION, user->name, account)) ==
	       standing_of(user->best_association);
}

static const char *default_account(core *self, const assoc_entity *user)
{
	const char *chosen = user->terms.default_account ? user->terms.default_account : user->name;
	if (!is_enforced(self) || is_among_best(self, user, chosen))
		return chosen;
	return user->best_association ? user->best_association->parent->name : chosen;
}

static bool check_account(core *self, const assoc_entity *user, const char *account, bool by_admin,
			  GError **error)
{
	bool allowed = !self->policy->settings.enforce_associations ||
		       exists(self, KIND_ASSOCIATION, user->name, account);
	if (allowed && !by_admin && is_enforced(self))
		allowed = user->best_association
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
static bool may_use_qos(const core *self, const assoc_entity *association, const char *name)
{
	if (!g_ascii_strcasecmp(name, default_qos(association)))
		return true;
	const assoc_entity *qos = accounts_find(self, KIND_QOS, name, NULL);
	const assoc_entity *usual = accounts_find(self, KIND_QOS, default_qos(association), NULL);
	if (!qos || !qos->exists)
		return false;
	for (const assoc_entity *each = association; each; each = each->parent) {
		if (each->terms.qos_list)
			return names_have(each->terms.qos_list, name);
	}
	for (const assoc_entity *each = association; each; each = each->parent) {
		if (limit_any(&each->terms.limits, &qos->terms.limits))
			return false;
	}
	return (qos->declared || qos->terms.priority || restricts(qos)) && !qos->is_listed &&
	       !(usual && restricts(usual));
}

static bool check_qos(core *self, const assoc_entity *association, const char *qos, bool by_admin,
		      GError **error)
{
	bool allowed = !self->policy->settings.enforce_qos ||
		       (exists(self, KIND_QOS, qos, NULL) &&
			names_have(entity_qos_list(association), qos));
	return (allowed &&
		(by_admin || !is_enforced(self) || may_use_qos(self, association, qos))) ||
	       fail(error, ERROR_QOS, "user %s may not use the QOS '%.200s' in %s, only: %s",
		    association->name, qos, association->parent->name,
		    allowed && names_have(entity_qos_list(association), qos)
			    ? default_qos(association)
			    : entity_qos_list(association));
}

/* Of a list, the first of the highest priority. As in Slurm, each has to be allowed. */
static assoc_entity *choose_qos(core *self, const assoc_entity *association, const char *list,
				bool by_admin, GError **error)
{
	g_auto(GStrv) names = g_strsplit(list, ",", -1);
	const char *best = NULL;
	uint32_t best_priority = 0;
	for (char **name = names; *name; name++) {
		if (!**name)
			continue;
		if (!check_qos(self, association, *name, by_admin, error))
			return NULL;
		const assoc_entity *found = accounts_find(self, KIND_QOS, *name, NULL);
		uint32_t priority = found ? found->terms.priority : 0;
		if (best && priority <= best_priority)
			continue;
		best = *name;
		best_priority = priority;
	}
	if (best)
		return accounts_obtain(self, KIND_QOS, best, NULL);
	return fail_null(error, ERROR_QOS, "'%.200s' names no QOS", list);
}

assoc_qos *accounts_resolve(core *self, const JobSpec *spec, bool is_new, bool by_admin,
			    GError **error)
{
	assoc_entity *user = accounts_obtain(self, KIND_USER, spec->user_name, NULL);
	const char *account = spec->account;
	if (!account || !*account)
		account = default_account(self, user);
	if (is_new && !check_account(self, user, account, by_admin, error))
		return NULL;
	assoc_entity *association = accounts_obtain(self, KIND_ASSOCIATION, user->name, account);
	const char *asked = spec->qos && *spec->qos ? spec->qos : default_qos(association);
	assoc_entity *qos = is_new ? choose_qos(self, association, asked, by_admin, error)
				   : accounts_obtain(self, KIND_QOS, asked, NULL);
	return qos ? assoc_qos_of(association, user, qos) : NULL;
}
