#include "cmd/slurm/sinfo/group.h"

#include "format/node.h"

#define NEVER 0 /* a state of Slurm's that no node has here */

/* A node meets a term if it has one of these bits. The terms up to one that `ends` make a choice,
 * which it has to meet in full. */
typedef struct {
	unsigned any_of;
	bool ends;
} state_term;

static const struct {
	const char *name; /* any prefix will do, and the first that fits counts */
	unsigned any_of;
} state_names[] = {
	{ "allocated", NODE_ALLOCATED | NODE_MIXED },
	{ "completing", NODE_COMPLETING },
	{ "down", NODE_DOWN },
	{ "drain", NODE_DRAINED | NODE_DRAINING },
	{ "drained", NODE_DRAINED },
	{ "draining", NODE_DRAINING },
	{ "drng", NODE_DRAINING },
	{ "idle", NODE_IDLE },
	{ "mixed", NODE_MIXED },
	{ "no_respond", NODE_NOT_RESPONDING },
	{ "all", ~0U },
	{ "cloud", NEVER },
	{ "failing", NEVER },
	{ "future", NEVER },
	{ "futr", NEVER },
	{ "maint", NEVER },
	{ "npc", NEVER },
	{ "perfctrs", NEVER },
	{ "planned", NEVER },
	{ "power_down", NEVER },
	{ "powered_down", NEVER },
	{ "powering_down", NEVER },
	{ "powering_up", NEVER },
	{ "reboot_issued", NEVER },
	{ "reboot_requested", NEVER },
	{ "reserved", NEVER },
	{ "resv", NEVER },
	{ "unknown", NEVER },
};

void grouping_clear(grouping *rules)
{
	g_clear_pointer(&rules->partitions, g_hash_table_unref);
	g_clear_pointer(&rules->nodes, g_hash_table_unref);
	g_clear_pointer(&rules->states, g_array_unref);
}

static bool parse_state(const char *word, unsigned *any_of)
{
	bool all = !g_ascii_strcasecmp(word, "all"); /* not short for "allocated" */
	for (size_t i = 0; *word && i < G_N_ELEMENTS(state_names); i++) {
		if (!g_ascii_strncasecmp(word, state_names[i].name, strlen(word) + all)) {
			*any_of = state_names[i].any_of;
			return true;
		}
	}
	return refuse(
		"the states are idle, mixed, allocated, completing, drain, draining, drained, "
		"down and no_respond",
		"Bad state string: \"%s\"", word);
}

static bool add_choice(void *terms, const char *choice)
{
	g_auto(GStrv) words = g_strsplit(choice, "&", -1);
	for (char **word = words; *word; word++) {
		state_term term = { .ends = !word[1] };
		if (!parse_state(*word, &term.any_of))
			return false;
		g_array_append_val(terms, term);
	}
	return true;
}

bool grouping_add_states(void *member, const char *value)
{
	GArray **terms = member;
	if (!*terms)
		*terms = g_array_new(FALSE, FALSE, sizeof(state_term));
	return flag_each_word(*terms, value, add_choice);
}

static bool meets_a_choice(const GArray *terms, unsigned state)
{
	bool met = true;
	FOR_ELEMENTS (const state_term *, term, terms) {
		met = met && (state & term->any_of);
		if (term->ends && met)
			return true;
		met |= term->ends;
	}
	return false;
}

static bool is_picked(const grouping *rules, const NodeRecord *node)
{
	if (node->up ? rules->only_dead : rules->only_responding)
		return false;
	if (rules->only_out_of_service && node->up && !node->drain)
		return false;
	if (rules->nodes && !g_hash_table_contains(rules->nodes, node->name))
		return false;
	return !rules->states || meets_a_choice(rules->states, node_state(node));
}

typedef struct {
	const PartitionRecord *partition; /* the first that gave it a node */
	GArray *places;
} group;

typedef struct {
	const grouping *rules;
	const layout *columns;
	GPtrArray *groups;
	GHashTable *by_key;
	GHashTable *placed; /* "KEY PLACE": partitions overlap, and a group has a node once */
} gathering;

static void group_free(void *item)
{
	g_array_unref(((group *)item)->places);
	g_free(item);
}

static group *add_group(gathering *self, const PartitionRecord *partition)
{
	group *added = NEW(group, partition, g_array_new(FALSE, FALSE, sizeof(uint32_t)));
	g_ptr_array_add(self->groups, added);
	return added;
}

/* What a row of one node shows in the columns that split groups. */
static char *key_of(const gathering *self, const row *at)
{
	unsigned splits = FIELD_SPLITS | (self->rules->exact ? FIELD_SPLITS_EXACT : 0);
	GString *key = g_string_new(NULL);
	for (size_t i = 0; i < self->columns->columns->len; i++) {
		const field *which = g_array_index(self->columns->columns, column, i).field;
		if (!which || !(which->flags & splits))
			continue;
		const char *text = field_text(which, at, field_value(which, at));
		g_string_append_printf(key, "%zu:%s", strlen(text), text);
	}
	return g_string_free(key, FALSE);
}

static void place_node(gathering *self, const row *at)
{
	uint32_t place = *at->places;
	if (self->rules->by_node) {
		g_array_append_val(add_group(self, at->partition)->places, place);
		return;
	}
	g_autofree char *key = key_of(self, at);
	if (!g_hash_table_add(self->placed, g_strdup_printf("%s %u", key, place)))
		return;
	group *found = g_hash_table_lookup(self->by_key, key);
	if (!found) {
		found = add_group(self, at->partition);
		g_hash_table_insert(self->by_key, g_steal_pointer(&key), found);
	}
	g_array_append_val(found->places, place);
}

static void gather_partition(gathering *self, row at)
{
	const grouping *rules = self->rules;
	bool any = false;
	at.place_count = 1;
	for (size_t i = 0; i < at.partition->n_nodes; i++) {
		at.places = &at.partition->nodes[i];
		if (is_picked(rules, at.cluster->nodes[*at.places])) {
			place_node(self, &at);
			any = true;
		}
	}
	bool lists_partitions =
		layout_has_letter(self->columns, 'P') || layout_has_letter(self->columns, 'R');
	if (!any && lists_partitions && !rules->by_node && !rules->only_out_of_service)
		add_group(self, at.partition);
}

GArray *group_nodes(const grouping *rules, const layout *columns, row base)
{
	g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_free);
	g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) placed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	gathering self = { rules, columns, groups, by_key, placed };
	for (size_t i = 0; i < base.cluster->n_partitions; i++) {
		base.partition = base.cluster->partitions[i];
		if (!rules->partitions ||
		    g_hash_table_contains(rules->partitions, base.partition->name))
			gather_partition(&self, base);
	}
	GArray *rows = g_array_sized_new(FALSE, FALSE, sizeof(row), groups->len);
	FOR_POINTERS (const group *, each, groups) {
		base.partition = each->partition;
		base.place_count = each->places->len;
		base.places = arena_copy(base.pool, each->places->data,
					 base.place_count * sizeof(uint32_t));
		g_array_append_val(rows, base);
	}
	return rows;
}

GArray *group_none(const grouping *rules, row base)
{
	const ClusterInfo *cluster = base.cluster;
	bool *wanted = arena_array(base.pool, bool, cluster->n_nodes);
	for (size_t i = 0; rules->partitions && i < cluster->n_partitions; i++) {
		const PartitionRecord *partition = cluster->partitions[i];
		bool named = g_hash_table_contains(rules->partitions, partition->name);
		for (size_t k = 0; named && k < partition->n_nodes; k++)
			wanted[partition->nodes[k]] = true;
	}
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(row));
	base.place_count = 1;
	for (uint32_t place = 0; place < cluster->n_nodes; place++) {
		base.places = arena_copy(base.pool, &place, sizeof(place));
		if ((wanted[place] || !rules->partitions) &&
		    is_picked(rules, cluster->nodes[place]))
			g_array_append_val(rows, base);
	}
	return rows;
}
