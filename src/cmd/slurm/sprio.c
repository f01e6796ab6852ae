/* sprio: the priorities of the jobs in the queue, factor by factor. */
#include <stdio.h>

#include "cmd/command.h"
#include "cmd/common/accounts/ask.h"
#include "cmd/common/listing/listing.h"
#include "cmd/common/listing/view.h"
#include "cmd/common/output.h"
#include "core/sched/scheduler.h"

typedef struct {
	job_filter filter;
	view_options shown;
	bool is_long, normalized, weights;
	const char *clusters;
} settings;

/* With no record, the line of weights. */
typedef struct {
	const PriorityRecord *record;
	const SchedulerReport *report;
} item;

static const PriorityRecord *record_at(const row *at)
{
	return ((const item *)at->item)->record;
}

static uint32_t weight_of(const SchedulerReport *report, priority_factor factor)
{
	return factor < report->n_weights ? report->weights[factor] : 0;
}

typedef struct {
	priority_factor factor;
	bool weighted;
} factor_choice;

static cell factor_cell(const row *at, const void *argument)
{
	const factor_choice *asked = argument;
	priority_factor factor = asked->factor;
	const PriorityRecord *record = record_at(at);
	uint32_t weight = weight_of(((const item *)at->item)->report, factor);
	if (!record)
		return cell_number(at, weight);
	double value = factor < record->n_factors ? record->factors[factor] : 0;
	return asked->weighted ? cell_number(at, (int64_t)(value * weight))
			       : cell_real(at, value, 7);
}

#define FACTOR(factor, weighted) FIELD_FOR(factor_cell, factor_choice, factor, weighted)

static cell job_id(const row *at)
{
	return record_at(at) ? cell_number(at, record_at(at)->job) : cell_text("Weights");
}

static cell partition_name(const row *at)
{
	return record_at(at) ? cell_text(record_at(at)->partition) : NO_CELL;
}

static cell user(const row *at)
{
	return record_at(at) ? cell_text(record_at(at)->user) : NO_CELL;
}

static cell priority(const row *at)
{
	return record_at(at) ? cell_number(at, record_at(at)->priority) : NO_CELL;
}

static cell priority_plain(const row *at)
{
	return record_at(at) ? cell_real(at, (double)record_at(at)->priority / UINT32_MAX, 8)
			     : NO_CELL;
}

static cell nice_value(const row *at)
{
	return record_at(at) ? cell_number(at, record_at(at)->nice) : NO_CELL;
}

static cell cluster(const row *at)
{
	return cell_text(((const item *)at->item)->report->cluster);
}

static const field fields[] = {
	{ "JobID", job_id, 'i', "JOBID" },
	{ "PartitionName", partition_name, 'r', "PARTITION" },
	{ "User", user, 'u', "USER" },
	{ "Cluster", cluster, 'c', "CLUSTER" },
	{ "Priority", priority, 'Y', "PRIORITY" },
	{ "NormPriority", priority_plain, 'y', "PRIORITY" },
	{ "Age", FACTOR(FACTOR_AGE, true), 'A', "AGE" },
	{ "NormAge", FACTOR(FACTOR_AGE, false), 'a', "AGE" },
	{ "FairShare", FACTOR(FACTOR_FAIR_SHARE, true), 'F', "FAIRSHARE" },
	{ "NormFairShare", FACTOR(FACTOR_FAIR_SHARE, false), 'f', "FAIRSHARE" },
	{ "JobSize", FACTOR(FACTOR_SIZE, true), 'J', "JOBSIZE" },
	{ "NormJobSize", FACTOR(FACTOR_SIZE, false), 'j', "JOBSIZE" },
	{ "Partition", FACTOR(FACTOR_PARTITION, true), 'P', "PARTITION" },
	{ "NormPartition", FACTOR(FACTOR_PARTITION, false), 'p', "PARTITION" },
	{ "QOS", FACTOR(FACTOR_QOS, true), 'Q', "QOS" },
	{ "NormQOS", FACTOR(FACTOR_QOS, false), 'q', "QOS" },
	{ "Nice", nice_value, 'N', "NICE" },
	{ "Site", NULL, 'S', "SITE", "0" },
	{ "Assoc", NULL, 'B', "ASSOC", "0" },
	{ "NormAssoc", NULL, 'b', "ASSOC", "0.0000000" },
	{ "TRES", NULL, 'T', "TRES" },
	{ "NormTRES", NULL, 't', "TRES" },
	{ 0 },
};

static const json_key keys[] = {
	{ "job_id", "JobID", as_number },
	{ "partition", "PartitionName", as_name },
	{ "user", "User", as_name },
	{ "cluster", "Cluster", as_text },
	{ "priority", "Priority", as_number },
	{ "nice", "Nice", as_number },
	{ "weighted.age", "Age", as_count },
	{ "weighted.fairshare", "FairShare", as_count },
	{ "weighted.job_size", "JobSize", as_count },
	{ "weighted.partition", "Partition", as_count },
	{ "weighted.qos", "QOS", as_count },
	{ "normalized.age", "NormAge", as_real },
	{ "normalized.fairshare", "NormFairShare", as_real },
	{ "normalized.job_size", "NormJobSize", as_real },
	{ "normalized.partition", "NormPartition", as_real },
	{ "normalized.qos", "NormQOS", as_real },
	{ 0 },
};

static const json_key weight_keys[] = {
	{ "age", "Age", as_count },          { "fairshare", "FairShare", as_count },
	{ "job_size", "JobSize", as_count }, { "partition", "Partition", as_count },
	{ "qos", "QOS", as_count },          { 0 },
};

static const json_form priority_form = { "priorities", fields, keys };
static const json_form weight_form = { "weights", fields, weight_keys };

#define AT(member) offsetof(settings, member)

static const flag flags[] = {
	{ "jobs", 'j', "LIST", filter_add_ids, AT(filter.ids), "only these jobs" },
	{ "user|users", 'u', "LIST", filter_add_users, AT(filter.uids), "only these users" },
	{ "partition", 'p', "LIST", flag_add_words, AT(filter.partitions),
	  "only these partitions" },
	{ "long", 'l', NULL, flag_set_true, AT(is_long), "show every factor" },
	{ "norm", 'n', NULL, flag_set_true, AT(normalized), "show factors from 0 to 1" },
	{ "weights", 'w', NULL, flag_set_true, AT(weights), "show the weights instead" },
	{ "format", 'o', "FORMAT", flag_set_text, AT(shown.letters), "columns by letter: '%i %Y'",
	  "SPRIO_FORMAT" },
	{ "sort", 'S', "FIELDS", flag_set_text, AT(shown.sort), "the order, such as -y,i" },
	{ "noheader", 'h', NULL, flag_set_true, AT(shown.no_header), "print no header" },
	{ "json", 0, NULL, flag_set_true, AT(shown.json), "print JSON" },
	{ "clusters", 'M', "LIST", flag_set_text, AT(clusters), "these clusters, or all",
	  "SLURM_CLUSTERS" },
	{ "sibling", 0, NULL, flag_accept },
	QUERY_FLAGS,
	{ NULL },
};

static void add_help(help_page *page)
{
	help_add(page, PART_TITLE, "Fields");
	help_add(page, PART_PROSE, arena_adopt(page->pool, field_list_names(fields)));
}

static const flag_table options = { "", "List the priorities of the jobs that may start.", flags,
				    add_help };

/* As in Slurm, a factor with no weight has a column only under --long. */
static char *default_format(const settings *self, const SchedulerReport *report)
{
	bool plain = self->normalized && !self->weights;
	GString *format =
		g_string_new(self->is_long || self->filter.uids ? "%.15i %9r %.8u" : "%.15i %9r");
	g_string_append(format, plain ? " %10y" : " %.10Y %.10S");
	for (priority_factor factor = 0; factor < FACTOR_COUNT; factor++) {
		if (self->is_long || self->weights || weight_of(report, factor))
			g_string_append_printf(format, plain ? " %%10%c" : " %%.10%c",
					       (plain ? "afjpq" : "AFJPQ")[factor]);
		if (self->is_long && factor == FACTOR_AGE)
			g_string_append(format, plain ? " %10b" : " %.10B");
	}
	if (self->is_long && !plain)
		g_string_append(format, " %.11N %.20T");
	return g_string_free(format, FALSE);
}

static bool is_wanted(const job_filter *filter, const PriorityRecord *record)
{
	return (!filter->uids ||
		g_hash_table_contains(filter->uids, GUINT_TO_POINTER(record->uid))) &&
	       (!filter->partitions ||
		g_hash_table_contains(filter->partitions, record->partition));
}

static void add_row(GArray *rows, item made, arena *pool)
{
	const cell_style style = output_style("", "Unknown", false);
	row added = { arena_copy(pool, &style, sizeof(style)), pool,
		      .item = arena_copy(pool, &made, sizeof(made)) };
	g_array_append_val(rows, added);
}

static const SchedulerReport *gather(const settings *self, client *link, GArray *rows, arena *pool)
{
	const GArray *targets = self->filter.ids.targets;
	SchedulerQuery query = { MESSAGE_OF(scheduler_query),
				 .topic = SCHEDULER_QUERY__TOPIC__PRIORITIES };
	/* No job has the id 0, which stands in for an empty list. */
	query.n_jobs = targets || self->weights ? 1 + (targets ? targets->len : 0) : 0;
	query.jobs = arena_array(pool, uint32_t, query.n_jobs);
	for (guint i = 0; targets && i < targets->len; i++)
		query.jobs[i] = g_array_index(targets, Target, i).job;
	const SchedulerReport *report = NULL;
	do {
		report = ask_scheduler(link, &query, pool);
		for (size_t i = 0; report && !self->weights && i < report->n_priorities; i++) {
			message_set(&query, after_job, report->priorities[i]->job);
			if (is_wanted(&self->filter, report->priorities[i]))
				add_row(rows, (item){ report->priorities[i], report }, pool);
		}
	} while (report && report->more && !self->weights);
	return report;
}

static bool list(client *link, void *context)
{
	const settings *self = context;
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(row));
	const SchedulerReport *report = gather(self, link, rows, pool);
	if (!report)
		return false;
	if (self->weights)
		add_row(rows, (item){ NULL, report }, pool);
	if (!rows->len && !self->shown.json && (self->filter.ids.targets || self->filter.uids)) {
		say_bare("Unable to find jobs matching user/id(s) specified");
		return false;
	}
	g_autofree char *format = default_format(self, report);
	g_auto(view) listing = { 0 };
	if (!view_open(&listing, self->weights ? &weight_form : &priority_form, &self->shown,
		       format, "i"))
		return false;
	view_print(&listing, rows);
	return view_finish(&listing, true);
}

int sprio_main(int argc, char **argv)
{
	settings self = { 0 };
	int status = 0;
	char **operands = flags_parse(&options, argv, &self, &status);
	if (operands)
		status =
			*operands
				? !refuse("jobs go after -j", "Unrecognized option: %s", *operands)
				: !query_each_cluster(self.clusters, !self.shown.json, list, &self);
	job_filter_clear(&self.filter);
	return status;
}
