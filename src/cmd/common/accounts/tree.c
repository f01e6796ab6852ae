#include "cmd/common/accounts/tree.h"

static int by_name(const void *a, const void *b)
{
	return strcmp((*(const AccountRecord *const *)a)->name,
		      (*(const AccountRecord *const *)b)->name);
}

GPtrArray *tree_list(const SchedulerReport *report, entity_kind kind)
{
	GPtrArray *records = g_ptr_array_new();
	for (size_t i = 0; i < report->n_accounts; i++) {
		if (report->accounts[i]->kind == kind)
			g_ptr_array_add(records, report->accounts[i]);
	}
	g_ptr_array_sort(records, by_name);
	return records;
}

static void add_children(GHashTable *children, const SchedulerReport *report, entity_kind kind)
{
	g_autoptr(GPtrArray) records = tree_list(report, kind);
	FOR_POINTERS (AccountRecord *, each, records) {
		if (!each->parent)
			continue;
		GPtrArray *siblings = g_hash_table_lookup(children, each->parent);
		if (!siblings)
			g_hash_table_insert(children, each->parent, siblings = g_ptr_array_new());
		g_ptr_array_add(siblings, each);
	}
}

GArray *tree_order(const SchedulerReport *report)
{
	g_autoptr(GHashTable) children = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
							       (GDestroyNotify)g_ptr_array_unref);
	add_children(children, report, KIND_ASSOCIATION);
	add_children(children, report, KIND_ACCOUNT);
	GArray *ordered = g_array_new(FALSE, FALSE, sizeof(tree_item));
	g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(tree_item));
	tree_item next = { tree_find(report, KIND_ACCOUNT, ROOT_ACCOUNT, NULL) };
	g_array_append_vals(stack, &next, next.record != NULL);
	while (stack->len) {
		next = g_array_index(stack, tree_item, stack->len - 1);
		g_array_set_size(stack, stack->len - 1);
		g_array_append_val(ordered, next);
		const GPtrArray *below = next.record->kind == KIND_ACCOUNT
						 ? g_hash_table_lookup(children, next.record->name)
						 : NULL;
		for (guint i = below ? below->len : 0; i-- > 0;)
			g_array_append_val(stack, ((tree_item){ below->pdata[i], next.depth + 1 }));
	}
	return ordered;
}

const AccountRecord *tree_find(const SchedulerReport *report, entity_kind kind, const char *name,
			       const char *account)
{
	bool is_user = kind == KIND_USER || kind == KIND_ASSOCIATION;
	FOR_REPEATED (const AccountRecord *, each, report, accounts) {
		if (each->kind == kind &&
		    !(is_user ? strcmp(each->name, name) : g_ascii_strcasecmp(each->name, name)) &&
		    (!account || !g_ascii_strcasecmp(each->parent, account)))
			return each;
	}
	return NULL;
}
