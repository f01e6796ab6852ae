/* sinfo: partitions and the states of their nodes. */
#include <stdio.h>

#include "cmd/command.h"
#include "cmd/common/listing/listing.h"
#include "cmd/common/listing/view.h"
#include "cmd/common/output.h"
#include "cmd/slurm/sinfo/group.h"

typedef struct {
	grouping rules;
	view_options shown;
	bool is_long, summary, reservations, list_fields;
	uint32_t iterate_s;
	const char *clusters;
	view listing;
} settings;

#define AT(member) offsetof(settings, member)

static const flag flags[] = {
	{ "partition|partitions", 'p', "LIST", flag_add_words, AT(rules.partitions),
	  "only these partitions", "SINFO_PARTITION" },
	{ "nodes", 'n', "NODES", flag_add_hosts, AT(rules.nodes), "only these nodes" },
	{ "states", 't', "LIST", grouping_add_states, AT(rules.states),
	  "only these states: idle,mix or idle&drain" },
	{ "dead", 'd', NULL, flag_set_true, AT(rules.only_dead), "only nodes whose agent is gone" },
	{ "responding", 'r', NULL, flag_set_true, AT(rules.only_responding), "only the others" },
	{ "list-reasons", 'R', NULL, flag_set_true, AT(rules.only_out_of_service),
	  "why nodes are down or drained" },
	{ "Node", 'N', NULL, flag_set_true, AT(rules.by_node),
	  "a line for each node in each partition" },
	{ "summarize", 's', NULL, flag_set_true, AT(summary), "a line for each partition" },
	{ "exact", 'e', NULL, flag_set_true, AT(rules.exact),
	  "keep nodes of different sizes apart" },
	{ "long", 'l', NULL, flag_set_true, AT(is_long), "show more columns" },
	{ "format", 'o', "FORMAT", flag_set_text, AT(shown.letters),
	  "columns by letter: '%9P %N' ($SINFO_FORMAT)" },
	{ "Format", 'O', "FORMAT", flag_set_text, AT(shown.names),
	  "columns by name: Partition:9,NodeList" },
	{ "helpformat|helpFormat", 0, NULL, flag_set_true, AT(list_fields), "list the fields" },
	{ "sort", 'S', "FIELDS", flag_set_text, AT(shown.sort), "the order, such as P,-m",
	  "SINFO_SORT" },
	{ "noheader", 'h', NULL, flag_set_true, AT(shown.no_header), "print no header" },
	{ "iterate", 'i', "SECONDS", flag_set_count, AT(iterate_s), "list again and again" },
	{ "reservation", 'T', NULL, flag_set_true, AT(reservations) },
	{ "all", 'a', NULL, flag_accept },
	{ "hide", 0, NULL, flag_accept },
	{ "noconvert", 0, NULL, flag_accept },
	{ "clusters", 'M', "LIST", flag_set_text, AT(clusters), "these clusters, or all",
	  "SLURM_CLUSTERS" },
	{ "json", 0, NULL, flag_set_true, AT(shown.json), "print JSON" },
	QUERY_FLAGS,
	{ NULL },
};

static const flag_table options = { "", "List partitions and the states of their nodes.", flags };

static const char *default_format(const settings *self)
{
	if (self->summary)
		return "%#P %.5a %.10l %.16F %N";
	if (self->rules.by_node)
		return self->is_long ? "%9#N %.6D %.#P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E"
				     : "%9#N %.6D %.#P %6t";
	if (self->rules.only_out_of_service)
		return self->is_long ? "%20E %12U %19H %6t %N" : "%20E %9u %19H %N";
	return self->is_long ? "%#P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %N"
			     : "%#P %.5a %.10l %.6D %.6t %N";
}

static bool list(client *link, void *context)
{
	settings *self = context;
	view *listing = &self->listing;
	const cell_style style = output_style("(null)", "Unknown", true);
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GError) error = NULL;
	ClusterInfo *cluster = query_cluster(link, pool, &error);
	if (!cluster)
		return say_bare_failure("slurm_load_partitions", error);
	g_autoptr(GList) named =
		self->rules.partitions ? g_hash_table_get_keys(self->rules.partitions) : NULL;
	for (const GList *place = named; place; place = place->next)
		site_names_add_partition(cluster, place->data, pool);
	row base = { &style, pool, clock_now_us(), .cluster = cluster };
	if (self->reservations) {
		puts("No reservations in the system");
		return true;
	}
	g_autoptr(GArray) rows = listing->json ? group_none(&self->rules, base)
					       : group_nodes(&self->rules, listing->columns, base);
	if (listing->header && (self->is_long || self->iterate_s))
		say_date(base.now_us);
	view_print(listing, rows);
	return true;
}

static bool run(settings *self, char **operands)
{
	if (*operands)
		return refuse("nodes go after -n, and partitions after -p",
			      "Unrecognized option: %s", *operands);
	if (self->list_fields) {
		view_print_field_names(node_fields);
		return true;
	}
	if (self->shown.json && (self->shown.letters || self->shown.names || self->reservations))
		return refuse("it lists every node whole; 'scontrol --json show partition' has the "
			      "partitions",
			      "--json is incompatible with -o, -O and -T");
	/* An order may be by partition, and those rows have none. */
	if (self->shown.json)
		self->shown.sort = "N";
	const char *preferred = getenv("SINFO_FORMAT");
	if (!view_open(&self->listing, &node_form, &self->shown,
		       preferred && *preferred ? preferred : default_format(self),
		       self->rules.by_node ? "N" : "#P,-t"))
		return false;
	do {
		bool listed = query_each_cluster(self->clusters, !self->shown.json, list, self);
		if (!view_finish(&self->listing, listed))
			return false;
	} while (self->iterate_s && say_end_of_round(self->iterate_s));
	return true;
}

int sinfo_main(int argc, char **argv)
{
	settings self = { 0 };
	int status = 0;
	char **operands = flags_parse(&options, argv, &self, &status);
	if (operands)
		status = !run(&self, operands);
	view_clear(&self.listing);
	grouping_clear(&self.rules);
	return status;
}
