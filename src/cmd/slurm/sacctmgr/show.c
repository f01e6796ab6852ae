/* list and show: which entries get a line. */
#include <string.h>

#include "cmd/slurm/sacctmgr/fields.h"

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
	for (guint i = 0; i < subjects->len; i++) {
		const AccountRecord *each = subjects->pdata[i];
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
