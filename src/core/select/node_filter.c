#include "core/select/node_filter.h"

#include "base/hostlist.h"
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
	g_hash_table_remove(where->cluster->node_filters, where->key);
	for (uint32_t i = 0; i < where->option_count; i++) {
		where->options[i].partition->filters--;
		bitset_clear(&where->options[i].eligible);
	}
	g_clear_pointer(&where->required, g_array_unref);
	g_free(where->nodelist);
	g_free(where->exclude);
	constraint_clear(&where->constraint);
	g_free(where->constraint_text);
	g_free(where->options);
	g_free(where->partition_names);
	tres_clear(&where->licenses);
	g_free(where->key);
	g_free(where);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(node_filter, node_filter_unref)

#define NO_NODE UINT32_MAX

static bool fail_partition(const core *self, const char *name, GError **error)
{
	g_autoptr(GString) names = g_string_new(self->partitions->len ? NULL : "none");
	for (guint i = 0; i < self->partitions->len; i++)
		g_string_append_printf(names, "%s%s", i ? ", " : "",
				       ((const partition *)self->partitions->pdata[i])->name);
	return fail(error, ERROR_PARTITION, "there is no partition '%.200s'; this cluster has %s",
		    name, names->str);
}

static bool find_partitions(core *self, node_filter *made, const char *list, bool lenient,
			    GError **error)
{
	g_auto(GStrv) names = g_strsplit(list, ",", -1);
	g_autoptr(GString) joined = g_string_new(NULL);
	made->options = g_new0(partition_option, g_strv_length(names));
	for (char **name = names; *name; name++) {
		if (**name && !lenient && !core_find_partition(self, *name))
			return fail_partition(self, *name, error);
		partition *found = **name ? partition_obtain(self, *name) : NULL;
		for (uint32_t i = 0; i < made->option_count; i++)
			found = made->options[i].partition == found ? NULL : found;
		if (!found)
			continue;
		g_string_append_printf(joined, "%s%s", joined->len ? "," : "", found->name);
		made->options[made->option_count++].partition = found;
		found->filters++;
	}
	made->partition_names = g_strdup(joined->str);
	return made->option_count > 0 || lenient || fail_partition(self, list, error);
}

/* Gives an index for each name. Returns false if a node is not there, and then gives NO_NODE. */
static bool find_nodes(const core *self, const char *nodelist, GArray *indices, GError **error)
{
	g_autoptr(GError) why = NULL;
	g_autoptr(GPtrArray) names = hostlist_expand(nodelist, &why);
	for (guint i = 0; names && i < names->len; i++) {
		const node *found = core_find_node(self, names->pdata[i]);
		if (!found && !why)
			fail(&why, ERROR_NODE_NAME, "there is no node '%s'; sinfo lists them",
			     (const char *)names->pdata[i]);
		g_array_append_val(indices, (uint32_t){ found ? found->index : NO_NODE });
	}
	return !why || fail(error, ERROR_NODE_NAME, "%s", why->message);
}

/* Fills in all that can be found. The error is about the first thing that cannot. */
static bool look_up(node_filter *where, GError **error)
{
	const core *self = where->cluster;
	where->tables_version = self->tables_version;
	bool whole = true;
	for (uint32_t i = 0; whole && i < where->option_count; i++) {
		const partition *each = where->options[i].partition;
		whole = !each->is_absent || fail_partition(self, each->name, error);
	}
	g_autoptr(GArray) excluded = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GError) why = NULL;
	/* Inside an allocation, work may exclude the site's other nodes. */
	if (!find_nodes(self, where->exclude, excluded, &why) && whole &&
	    !(self->settings.is_nested && excluded->len))
		whole = fail(error, ERROR_NODE_NAME, "%s", why->message);
	if (where->required) {
		g_array_set_size(where->required, 0);
		where->lacks_node =
			!find_nodes(self, where->nodelist, where->required, whole ? error : NULL);
		whole &= !where->lacks_node;
		if (where->most_listed)
			g_array_set_size(where->required,
					 MIN(where->required->len, where->most_listed));
	}
	constraint_clear(&where->constraint);
	if (where->constraint_text)
		whole &= constraint_parse(&where->constraint, where->constraint_text, self->nodes,
					  whole ? error : NULL);
	for (uint32_t i = 0; where->is_restricted && i < where->option_count; i++) {
		bitset *eligible = &where->options[i].eligible;
		bitset_clear(eligible);
		bitset_add_all(eligible, &where->options[i].partition->nodes);
		for (guint k = 0; k < excluded->len; k++)
			bitset_remove(eligible, g_array_index(excluded, uint32_t, k));
		if (where->constraint_text)
			bitset_intersect(eligible, &where->constraint.nodes);
	}
	return where->is_whole = whole;
}

static bool is_current(const node_filter *where)
{
	return where->tables_version == where->cluster->tables_version;
}

static const char *or_empty(const char *text)
{
	return text ? text : "";
}

node_filter *node_filter_obtain(core *self, const JobSpec *spec, bool lenient, GError **error)
{
	tables_catch_up(self);
	if (!spec->partition && !self->default_partition) {
		fail(error, ERROR_PARTITION, "no partition is the default; choose one with -p");
		return NULL;
	}
	const char *partitions = spec->partition ? spec->partition : self->default_partition->name;
	const char *nodelist = or_empty(spec->shape->nodelist);
	const char *exclude = or_empty(spec->shape->exclude);
	const char *features = or_empty(spec->constraint);
	/* Under the arbitrary distribution the list names a node for each task, and the rest are
	 * dropped. */
	uint32_t most_listed =
		spec->shape->distribution == DISTRIBUTION_ARBITRARY ? spec->shape->tasks : 0;
	g_autofree char *key =
		g_strdup_printf("%u %zu %zu %zu %zu %s%s%s%s%s", most_listed, strlen(partitions),
				strlen(nodelist), strlen(exclude), strlen(features), partitions,
				nodelist, exclude, features, or_empty(spec->licenses));
	node_filter *known = g_hash_table_lookup(self->node_filters, key);
	if (known)
		return lenient || (is_current(known) && known->is_whole) || look_up(known, error)
			       ? node_filter_ref(known)
			       : NULL;
	g_autoptr(node_filter) made = g_new(node_filter, 1);
	*made = (node_filter){
		self,
		g_steal_pointer(&key),
		1,
		.nodelist = g_strdup(nodelist),
		.exclude = g_strdup(exclude),
		.constraint_text = *features ? g_strdup(features) : NULL,
		.most_listed = most_listed,
		.is_restricted = *features || *exclude,
		.required = *nodelist ? g_array_new(FALSE, FALSE, sizeof(uint32_t)) : NULL,
	};
	licenses_count(&made->licenses, spec->licenses);
	if (!find_partitions(self, made, partitions, lenient, error) ||
	    (!look_up(made, lenient ? NULL : error) && !lenient))
		return NULL;
	g_hash_table_insert(self->node_filters, made->key, made);
	return g_steal_pointer(&made);
}

candidate candidate_of(const job *target, uint32_t option)
{
	if (!target)
		return (candidate){ 0 };
	node_filter *where = target->resolved.node_filter;
	if (!is_current(where))
		look_up(where, NULL);
	candidate made = { target, target->resolved.shape, .required = where->required,
			   .constraint = &where->constraint };
	if (option < where->option_count) {
		made.partition = where->options[option].partition;
		made.pool = where->is_restricted ? &where->options[option].eligible
						 : &made.partition->nodes;
	}
	return made;
}
