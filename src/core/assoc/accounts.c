#include "core/assoc/accounts.h"

#include <string.h>

#include "core/sched/policy_state.h"

#define MOST_LEVELS 32

static account_book *book_of(const core *self)
{
	return &self->policy->accounts;
}

static void reset_terms(entry_terms *terms)
{
	g_free(terms->description);
	g_free(terms->organization);
	g_free(terms->default_account);
	g_free(terms->qos_list);
	g_free(terms->default_qos);
	*terms = (entry_terms){ .shares = 1, .usage_factor = 1 };
	memset(&terms->limits, 0xff, sizeof(terms->limits));
}

static void entry_free(void *data)
{
	entry *target = data;
	reset_terms(&target->terms);
	g_ptr_array_unref(target->children);
	g_ptr_array_unref(target->charges);
	g_clear_pointer(&target->shares, g_hash_table_unref);
	g_free(target->name);
	g_free(target);
}

static char *key_of(entry_kind kind, const char *name, const char *account)
{
	bool is_user = kind == ENTRY_USER || kind == ENTRY_MEMBER;
	g_autofree char *folded = g_ascii_strdown(is_user ? (account ? account : "") : name, -1);
	return g_strdup_printf("%d %zu %s%s", kind, strlen(folded), folded, is_user ? name : "");
}

entry *accounts_find(const core *self, entry_kind kind, const char *name, const char *account)
{
	g_autofree char *key = key_of(kind, name, account);
	return g_hash_table_lookup(book_of(self)->by_key, key);
}

static entry *obtain_under(core *self, entry_kind kind, const char *name, entry *parent)
{
	account_book *book = book_of(self);
	const char *account = kind == ENTRY_MEMBER ? parent->name : NULL;
	entry *made = accounts_find(self, kind, name, account);
	if (made)
		return made;
	made = g_new(entry, 1);
	*made = (entry){ .kind = kind,
			 .name = g_strdup(name),
			 .children = g_ptr_array_new(),
			 .charges = g_ptr_array_new_with_free_func(g_free) };
	reset_terms(&made->terms);
	if (kind == ENTRY_QOS)
		made->shares = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	if (parent)
		accounts_move(made, parent);
	g_hash_table_insert(book->by_key, key_of(kind, name, account), made);
	g_ptr_array_add(book->entries, made);
	return made;
}

entry *accounts_obtain(core *self, entry_kind kind, const char *name, const char *account)
{
	entry *root = book_of(self)->root;
	if (kind == ENTRY_MEMBER)
		return obtain_under(self, kind, name,
				    obtain_under(self, ENTRY_ACCOUNT, account, root));
	return obtain_under(self, kind, name, kind == ENTRY_ACCOUNT ? root : NULL);
}

void accounts_init(core *self)
{
	account_book *book = book_of(self);
	book->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	book->entries = g_ptr_array_new_with_free_func(entry_free);
	book->root = obtain_under(self, ENTRY_ACCOUNT, ROOT_ACCOUNT, NULL);
	entry *normal = obtain_under(self, ENTRY_QOS, DEFAULT_QOS, NULL);
	book->root->exists = book->root->declared = normal->exists = normal->declared = true;
}

void accounts_clear(account_book *book)
{
	g_queue_clear(&book->changed);
	g_hash_table_unref(book->by_key);
	g_ptr_array_unref(book->entries);
}

const GPtrArray *accounts_list(core *self)
{
	policy_catch_up(self);
	fair_share_rank(self);
	return book_of(self)->entries;
}

void accounts_note_change(core *self, entry *target)
{
	if (!target->changed)
		g_queue_push_tail(&book_of(self)->changed, target);
	target->changed = true;
}

entry *accounts_next_changed(core *self)
{
	policy_catch_up(self);
	entry *next = g_queue_pop_head(&book_of(self)->changed);
	if (!next)
		return NULL;
	next->changed = false;
	next->id = next->id ? next->id : ++book_of(self)->last_id;
	return next;
}

static void bring_to_exist(core *self, entry *target)
{
	for (; target && !target->exists; target = target->parent) {
		target->exists = true;
		book_of(self)->ranked_us = 0;
		accounts_note_change(self, target);
	}
}

void accounts_use(core *self, const charge *payer)
{
	bring_to_exist(self, payer->member);
	bring_to_exist(self, payer->user);
	bring_to_exist(self, payer->qos);
}

static void note_terms(account_book *book, const entry *target)
{
	for (limit_span span = 0; span < SPAN_COUNT; span++) {
		for (limit_measure measure = 0; measure < MEASURE_COUNT; measure++)
			book->has_limits |= target->terms.limits.most[span][measure] != NO_LIMIT;
	}
	book->top_qos_priority = MAX(book->top_qos_priority, target->terms.priority);
	book->ranked_us = 0;
	book->is_surveyed = false;
}

void accounts_restore(core *self, entry *target, uint32_t id, double usage, int64_t usage_us)
{
	book_of(self)->last_id = MAX(book_of(self)->last_id, id);
	target->id = id;
	target->exists = true;
	target->usage = usage;
	target->usage_us = usage_us;
	note_terms(book_of(self), target);
}

static void terms_changed(core *self, const entry *target)
{
	account_book *book = book_of(self);
	note_terms(book, target);
	self->policy->changes++;
	self->must_schedule = true;
	if (target->kind != ENTRY_QOS)
		return;
	book->top_qos_priority = 0;
	for (guint i = 0; i < book->entries->len; i++)
		note_terms(book, book->entries->pdata[i]);
	queue_rerank(self);
}

void accounts_commit(core *self, entry *target)
{
	bring_to_exist(self, target);
	accounts_note_change(self, target);
	terms_changed(self, target);
}

/* The entry and all below it, parents first. */
static GPtrArray *subtree(const entry *top)
{
	GPtrArray *all = g_ptr_array_new();
	g_ptr_array_add(all, (entry *)top);
	for (guint i = 0; i < all->len; i++)
		g_ptr_array_extend(all, ((entry *)all->pdata[i])->children, NULL, NULL);
	return all;
}

static uint32_t level_of(const entry *target)
{
	uint32_t level = 0;
	while ((target = target->parent))
		level++;
	return level;
}

bool accounts_check_move(const entry *account, const entry *parent, GError **error)
{
	g_autoptr(GPtrArray) below = subtree(account);
	if (g_ptr_array_find(below, parent, NULL))
		return fail(error, ERROR_INVALID, "the account %s cannot be below itself",
			    account->name);
	uint32_t height = level_of(below->pdata[below->len - 1]) - level_of(account);
	return level_of(parent) + height < MOST_LEVELS ||
	       fail(error, ERROR_INVALID, "accounts have at most %u levels", MOST_LEVELS);
}

void accounts_move(entry *account, entry *parent)
{
	for (limit_measure measure = 0; measure < MEASURE_COUNT; measure++) {
		for (entry *above = account->parent; above; above = above->parent)
			above->tally.of[measure] -= account->tally.of[measure];
		for (entry *above = parent; above; above = above->parent)
			above->tally.of[measure] += account->tally.of[measure];
	}
	if (account->parent)
		g_ptr_array_remove_fast(account->parent->children, account);
	account->parent = parent;
	g_ptr_array_add(parent->children, account);
}

bool accounts_check_removal(const entry *target, GError **error)
{
	if ((target->kind == ENTRY_ACCOUNT && !target->parent) ||
	    (target->kind == ENTRY_QOS && !strcmp(target->name, DEFAULT_QOS)))
		return fail(error, ERROR_INVALID, "%s cannot be deleted", target->name);
	return !target->tally.of[MEASURE_SUBMITTED] ||
	       fail(error, ERROR_INVALID, "%s has jobs that have not ended; cancel them first",
		    target->name);
}

void accounts_reset_usage(core *self, entry *target)
{
	g_autoptr(GPtrArray) all = subtree(target);
	for (guint i = 0; i < all->len; i++) {
		entry *each = all->pdata[i];
		each->usage = 0;
		each->usage_us = self->now_us;
		accounts_note_change(self, each);
	}
	book_of(self)->ranked_us = 0;
}

void accounts_remove(core *self, entry *target)
{
	accounts_reset_usage(self, target);
	g_autoptr(GPtrArray) all = subtree(target);
	for (guint i = 0; i < all->len; i++) {
		entry *each = all->pdata[i];
		each->exists = each->declared = false;
		reset_terms(&each->terms);
		if (each->kind == ENTRY_ACCOUNT)
			accounts_move(each, book_of(self)->root);
	}
	terms_changed(self, target);
}

const char *entry_qos_list(const entry *target)
{
	while (target && !target->terms.qos_list)
		target = target->parent;
	return target ? target->terms.qos_list : DEFAULT_QOS;
}

const char *entry_default_qos(const entry *target)
{
	while (target && !target->terms.default_qos)
		target = target->parent;
	return target ? target->terms.default_qos : NULL;
}

uint64_t entry_limit(const entry *target, limit_span span, limit_measure measure)
{
	while (span != SPAN_GROUP && target->parent &&
	       target->terms.limits.most[span][measure] == NO_LIMIT)
		target = target->parent;
	return target->terms.limits.most[span][measure];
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
