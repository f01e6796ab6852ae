#include "core/select/node_filter.h"

#include <string.h>

#include "base/hostlist.h"
#include "core/node/node_set.h"
#include "core/sched/policy_state.h"

node_filter *node_filter_ref(node_filter *where)
{
	if (where)
		where->users++;
	return where;
}

void node_filter_unref(node_filter *where)
{
	if (!where || --where->users)
		return;
	if (g_hash_table_lookup(where->table, where->key) == where)
		g_hash_table_remove(where->table, where->key);
	g_hash_table_unref(where->table);
	for (uint32_t i = 0; i < where->option_count; i++)
		bitset_clear(&where->options[i].eligible);
	g_clear_pointer(&where->required, g_array_unref);
	bitset_clear(&where->excluded);
	constraint_clear(&where->constraint);
	g_free(where->constraint_text);
	g_free(where->options);
	g_free(where->partition_names);
	g_free(where->key);
	g_free(where);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(node_filter, node_filter_unref)

static partition *find_partition(const core *self, const char *name, GError **error)
{
	partition *found = core_find_partition(self, name);
	if (found || !error)
		return found;
	g_autoptr(GString) names = g_string_new(NULL);
	for (guint i = 0; i < self->partitions->len; i++)
		g_string_append_printf(names, "%s%s", i ? ", " : "",
				       ((const partition *)self->partitions->pdata[i])->name);
	fail(error, ERROR_PARTITION, "there is no partition '%.200s'; this cluster has %s", name,
	     names->str);
	return NULL;
}

static bool find_partitions(const core *self, node_filter *made, const char *list, bool lenient,
			    GError **error)
{
	g_auto(GStrv) names = g_strsplit(list, ",", -1);
	g_autoptr(GString) joined = g_string_new(NULL);
	made->options = g_new0(partition_option, self->partitions->len);
	for (char **name = names; *name; name++) {
		if (!**name)
			continue;
		partition *found = find_partition(self, *name, lenient ? NULL : error);
		if (!found && !lenient)
			return false;
		for (uint32_t i = 0; i < made->option_count; i++)
			found = made->options[i].partition == found ? NULL : found;
		if (!found)
			continue;
		g_string_append_printf(joined, "%s%s", joined->len ? "," : "", found->name);
		made->options[made->option_count++].partition = found;
	}
	made->partition_names = g_strdup(joined->len ? joined->str : list);
	return made->option_count > 0 || find_partition(self, list, error);
}

static GArray *find_nodes(const core *self, const char *nodelist, bool may_lack, GError **error)
{
	g_autoptr(GError) why = NULL;
	g_autoptr(GPtrArray) names = hostlist_expand(nodelist, &why);
	if (!names) {
		fail(error, ERROR_NODE_NAME, "%s", why->message);
		return NULL;
	}
	g_autoptr(GArray) indices = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	for (guint i = 0; i < names->len; i++) {
		const node *found = core_find_node(self, names->pdata[i]);
		if (!found && may_lack)
			continue;
		if (!found) {
			fail(error, ERROR_NODE_NAME, "there is no node '%s'; sinfo lists them",
			     (const char *)names->pdata[i]);
			return NULL;
		}
		g_array_append_val(indices, found->index);
	}
	return g_steal_pointer(&indices);
}

static bool find_eligible(const core *self, node_filter *where, GError **error)
{
	constraint_clear(&where->constraint);
	if (where->constraint_text &&
	    !constraint_parse(&where->constraint, where->constraint_text, self->nodes, error))
		return false;
	for (uint32_t i = 0; where->is_restricted && i < where->option_count; i++) {
		bitset *eligible = &where->options[i].eligible;
		bitset_clear(eligible);
		bitset_add_all(eligible, &where->options[i].partition->nodes);
		bitset_remove_all(eligible, &where->excluded);
		if (where->constraint_text)
			nodes_intersect(eligible, &where->constraint.nodes);
	}
	return true;
}

static const char *or_empty(const char *text)
{
	return text ? text : "";
}

/* Under the arbitrary distribution the list names a node for each task, and the rest are dropped.
 */
static uint32_t most_listed(const JobSpec *spec)
{
	return spec->shape->distribution == DISTRIBUTION_ARBITRARY ? spec->shape->tasks : 0;
}

static bool find_named_nodes(const core *self, node_filter *made, const JobSpec *spec, bool lenient,
			     GError **error)
{
	g_autoptr(GArray) excluded = find_nodes(self, or_empty(spec->shape->exclude),
						lenient || self->settings.is_nested, error);
	for (guint i = 0; excluded && i < excluded->len; i++)
		bitset_add(&made->excluded, g_array_index(excluded, uint32_t, i));
	if (!excluded || !*or_empty(spec->shape->nodelist))
		return excluded;
	made->required = find_nodes(self, spec->shape->nodelist, false, error);
	if (made->required && most_listed(spec))
		g_array_set_size(made->required, MIN(made->required->len, most_listed(spec)));
	return made->required;
}

node_filter *node_filter_obtain(core *self, const JobSpec *spec, bool lenient, GError **error)
{
	if (!spec->partition && !self->default_partition) {
		fail(error, ERROR_PARTITION, "no partition is the default; choose one with -p");
		return NULL;
	}
	const char *partitions = spec->partition ? spec->partition : self->default_partition->name;
	const char *nodelist = or_empty(spec->shape->nodelist);
	const char *exclude = or_empty(spec->shape->exclude);
	const char *features = or_empty(spec->constraint);
	g_autofree char *key = g_strdup_printf(
		"%d %u %zu %zu %zu %s%s%s%s", lenient && (*exclude || strchr(partitions, ',')),
		most_listed(spec), strlen(partitions), strlen(nodelist), strlen(exclude),
		partitions, nodelist, exclude, features);
	GHashTable *table = self->policy->node_filters;
	node_filter *known = g_hash_table_lookup(table, key);
	if (known && (lenient || known->option_count))
		return node_filter_ref(known);
	g_autoptr(node_filter) made = g_new(node_filter, 1);
	*made = (node_filter){ g_hash_table_ref(table), g_steal_pointer(&key), 1,
			       .constraint_text = *features ? g_strdup(features) : NULL,
			       .is_restricted = *features || *exclude };
	if (!find_partitions(self, made, partitions, lenient, error) ||
	    !find_named_nodes(self, made, spec, lenient, error) ||
	    !find_eligible(self, made, error)) {
		if (!lenient)
			return NULL;
		made->option_count = 0;
	}
	g_hash_table_replace(table, made->key, made);
	return g_steal_pointer(&made);
}

static void renew(void *key, void *value, void *context)
{
	find_eligible(context, value, NULL);
}

void node_filters_refresh(core *self)
{
	g_hash_table_foreach(self->policy->node_filters, renew, self);
}

candidate candidate_of(const job *target, uint32_t option)
{
	if (!target)
		return (candidate){ 0 };
	const node_filter *where = target->resolved.node_filter;
	candidate made = { target, target->resolved.shape, .required = where->required,
			   .constraint = &where->constraint };
	if (option < where->option_count) {
		made.partition = where->options[option].partition;
		made.pool = where->is_restricted ? &where->options[option].eligible
						 : &made.partition->nodes;
	}
	return made;
}
