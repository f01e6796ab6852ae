/* Which account and QOS a request is charged to. */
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

charge *accounts_charge(core *self, const job_request *request, bool is_new, GError **error)
{
	const policy_settings *settings = &self->policy->settings;
	entry *user =
		accounts_obtain(self, ENTRY_USER, request->user ? request->user : "nobody", NULL);
	const char *account = request->account;
	if (!account || !*account)
		account = user->terms.default_account ? user->terms.default_account : user->name;
	if (is_new && settings->enforce_associations &&
	    !exists(self, ENTRY_MEMBER, user->name, account)) {
		fail(error, ERROR_ACCOUNT,
		     "user %s is not in the account '%.200s'; 'sacctmgr show assoc' lists those "
		     "who are",
		     user->name, account);
		return NULL;
	}
	entry *member = accounts_obtain(self, ENTRY_MEMBER, user->name, account);
	const char *qos = request->qos && *request->qos ? request->qos : default_qos(member);
	if (is_new && settings->enforce_qos &&
	    (!exists(self, ENTRY_QOS, qos, NULL) || !names_have(entry_qos_list(member), qos))) {
		fail(error, ERROR_QOS, "user %s may not use the QOS '%.200s' in %s, only: %s",
		     user->name, qos, member->parent->name, entry_qos_list(member));
		return NULL;
	}
	return charge_of(member, user, accounts_obtain(self, ENTRY_QOS, qos, NULL));
}
