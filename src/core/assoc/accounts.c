#include "core/assoc/accounts.h"

#include "core/sched/policy_state.h"

#define MOST_LEVELS 32

static account_tree *tree_of(const core *self)
{
	return &self->policy->accounts;
}

static void reset_terms(entity_terms *terms)
{
	g_free(terms->description);
	g_free(terms->organization);
	g_free(terms->default_account);
	g_free(terms->qos_list);
	g_free(terms->default_qos);
	for (limit_scope scope = 0; scope < LIMIT_SCOPES; scope++)
		tres_clear(&terms->limits.above[scope]);
	*terms = (entity_terms){ .shares = 1, .usage_factor = 1 };
}

static void entity_free(void *data)
{
	assoc_entity *target = data;
	reset_terms(&target->terms);
	g_ptr_array_unref(target->children);
	g_ptr_array_unref(target->qos_pairs);
	g_clear_pointer(&target->shares, g_hash_table_unref);
	tres_clear(&target->tally);
	g_free(target->name);
	g_free(target);
}

static char *key_of(entity_kind kind, const char *name, const char *account)
{
	bool is_user = kind == KIND_USER || kind == KIND_ASSOCIATION;
	g_autofree char *folded = g_ascii_strdown(is_user ? (account ? account : "") : name, -1);
	return g_strdup_printf("%d %zu %s%s", kind, strlen(folded), folded, is_user ? name : "");
}

assoc_entity *accounts_find(const core *self, entity_kind kind, const char *name,
			    const char *account)
{
	g_autofree char *key = key_of(kind, name, account);
	return g_hash_table_lookup(tree_of(self)->by_key, key);
}

static assoc_entity *obtain_under(core *self, entity_kind kind, const char *name,
				  assoc_entity *parent)
{
	account_tree *tree = tree_of(self);
	const char *account = kind == KIND_ASSOCIATION ? parent->name : NULL;
	assoc_entity *made = accounts_find(self, kind, name, account);
	if (made)
		return made;
	made = g_new(assoc_entity, 1);
	*made = (assoc_entity){ .kind = kind,
				.name = g_strdup(name),
				.children = g_ptr_array_new(),
				.qos_pairs = g_ptr_array_new_with_free_func(g_free) };
	reset_terms(&made->terms);
	if (kind == KIND_QOS)
		made->shares = g_hash_table_new_full(NULL, NULL, NULL, tres_free);
	if (parent)
		accounts_move(made, parent);
	g_hash_table_insert(tree->by_key, key_of(kind, name, account), made);
	g_ptr_array_add(tree->entities, made);
	return made;
}

assoc_entity *accounts_obtain(core *self, entity_kind kind, const char *name, const char *account)
{
	assoc_entity *root = tree_of(self)->root;
	if (kind == KIND_ASSOCIATION)
		return obtain_under(self, kind, name,
				    obtain_under(self, KIND_ACCOUNT, account, root));
	return obtain_under(self, kind, name, kind == KIND_ACCOUNT ? root : NULL);
}

void accounts_init(core *self)
{
	account_tree *tree = tree_of(self);
	tree->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	tree->entities = g_ptr_array_new_with_free_func(entity_free);
	tree->root = obtain_under(self, KIND_ACCOUNT, ROOT_ACCOUNT, NULL);
	assoc_entity *normal = obtain_under(self, KIND_QOS, DEFAULT_QOS, NULL);
	tree->root->exists = tree->root->declared = normal->exists = normal->declared = true;
}

void accounts_clear(account_tree *tree)
{
	g_queue_clear(&tree->changed);
	g_hash_table_unref(tree->by_key);
	g_ptr_array_unref(tree->entities);
}

const GPtrArray *accounts_list(core *self)
{
	policy_catch_up(self);
	fair_share_rank(self);
	return tree_of(self)->entities;
}

void accounts_note_change(core *self, assoc_entity *target)
{
	if (!target->changed)
		g_queue_push_tail(&tree_of(self)->changed, target);
	target->changed = true;
}

assoc_entity *accounts_next_changed(core *self)
{
	policy_catch_up(self);
	assoc_entity *next = g_queue_pop_head(&tree_of(self)->changed);
	if (!next)
		return NULL;
	next->changed = false;
	next->id = next->id ? next->id : ++tree_of(self)->last_id;
	return next;
}

static void bring_to_exist(core *self, assoc_entity *target)
{
	for (; target && !target->exists; target = target->parent) {
		target->exists = true;
		tree_of(self)->ranked_us = 0;
		accounts_note_change(self, target);
	}
}

void accounts_use(core *self, const assoc_qos *billed)
{
	bring_to_exist(self, billed->association);
	bring_to_exist(self, billed->user);
	bring_to_exist(self, billed->qos);
}

static void note_terms(account_tree *tree, const assoc_entity *target)
{
	tree->has_limits |= limit_any(&target->terms.limits, NULL);
	tree->top_qos_priority = MAX(tree->top_qos_priority, target->terms.priority);
	tree->ranked_us = 0;
	tree->is_surveyed = false;
}

void accounts_restore(core *self, assoc_entity *target, uint32_t id, double usage, int64_t usage_us)
{
	tree_of(self)->last_id = MAX(tree_of(self)->last_id, id);
	target->id = id;
	target->exists = true;
	target->usage = usage;
	target->usage_us = usage_us;
	note_terms(tree_of(self), target);
}

static void terms_changed(core *self, const assoc_entity *target)
{
	account_tree *tree = tree_of(self);
	note_terms(tree, target);
	self->policy->changes++;
	self->must_schedule = true;
	if (target->kind != KIND_QOS)
		return;
	tree->top_qos_priority = 0;
	for (guint i = 0; i < tree->entities->len; i++)
		note_terms(tree, tree->entities->pdata[i]);
	queue_rerank(self);
}

void accounts_commit(core *self, assoc_entity *target)
{
	bring_to_exist(self, target);
	accounts_note_change(self, target);
	terms_changed(self, target);
}

/* The entity and all below it, parents first. */
static GPtrArray *subtree(const assoc_entity *top)
{
	GPtrArray *all = g_ptr_array_new();
	g_ptr_array_add(all, (assoc_entity *)top);
	for (guint i = 0; i < all->len; i++)
		g_ptr_array_extend(all, ((assoc_entity *)all->pdata[i])->children, NULL, NULL);
	return all;
}

static uint32_t level_of(const assoc_entity *target)
{
	uint32_t level = 0;
	while ((target = target->parent))
		level++;
	return level;
}

bool accounts_check_move(const assoc_entity *account, const assoc_entity *parent, GError **error)
{
	g_autoptr(GPtrArray) below = subtree(account);
	if (g_ptr_array_find(below, parent, NULL))
		return fail(error, ERROR_INVALID, "the account %s cannot be below itself",
			    account->name);
	uint32_t height = level_of(below->pdata[below->len - 1]) - level_of(account);
	return level_of(parent) + height < MOST_LEVELS ||
	       fail(error, ERROR_INVALID, "accounts have at most %u levels", MOST_LEVELS);
}

void accounts_move(assoc_entity *account, assoc_entity *parent)
{
	for (assoc_entity *above = account->parent; above; above = above->parent)
		tres_add_all(&above->tally, &account->tally, -1);
	if (account->parent)
		g_ptr_array_remove_fast(account->parent->children, account);
	account->parent = parent;
	g_ptr_array_add(parent->children, account);
	for (assoc_entity *above = parent; above; above = above->parent)
		tres_add_all(&above->tally, &account->tally, 1);
}

bool accounts_check_removal(const assoc_entity *target, GError **error)
{
	if ((target->kind == KIND_ACCOUNT && !target->parent) ||
	    (target->kind == KIND_QOS && !strcmp(target->name, DEFAULT_QOS)))
		return fail(error, ERROR_INVALID, "%s cannot be deleted", target->name);
	return !tres_get(&target->tally, TRES_SUBMITTED) ||
	       fail(error, ERROR_INVALID, "%s has jobs that have not ended; cancel them first",
		    target->name);
}

void accounts_reset_usage(core *self, assoc_entity *target)
{
	g_autoptr(GPtrArray) all = subtree(target);
	FOR_POINTERS (assoc_entity *, each, all) {
		each->usage = 0;
		each->usage_us = self->now_us;
		accounts_note_change(self, each);
	}
	tree_of(self)->ranked_us = 0;
}

void accounts_remove(core *self, assoc_entity *target)
{
	accounts_reset_usage(self, target);
	g_autoptr(GPtrArray) all = subtree(target);
	FOR_POINTERS (assoc_entity *, each, all) {
		each->exists = each->declared = false;
		reset_terms(&each->terms);
		if (each->kind == KIND_ACCOUNT)
			accounts_move(each, tree_of(self)->root);
	}
	terms_changed(self, target);
}

const char *entity_qos_list(const assoc_entity *target)
{
	while (target && !target->terms.qos_list)
		target = target->parent;
	return target ? target->terms.qos_list : DEFAULT_QOS;
}

const char *entity_default_qos(const assoc_entity *target)
{
	while (target && !target->terms.default_qos)
		target = target->parent;
	return target ? target->terms.default_qos : NULL;
}

uint64_t entity_limit(const assoc_entity *target, limit_scope scope, tres_id tres)
{
	while (scope != LIMIT_GROUP && target->parent &&
	       limit_get(&target->terms.limits, scope, tres) == NO_LIMIT)
		target = target->parent;
	return limit_get(&target->terms.limits, scope, tres);
}

bool names_have(const char *list, const char *name)
{
	size_t wanted = strlen(name);
	for (size_t length = 0; *list; list += length + (list[length] == ',')) {
		length = strcspn(list, ",");
		if (length == wanted && !g_ascii_strncasecmp(list, name, length))
			return true;
	}
	return false;
}
