/* squeue: the jobs in the queue, or their steps. */
#include "cmd/command.h"
#include "cmd/common/listing/listing.h"
#include "cmd/common/listing/view.h"
#include "cmd/common/output.h"
#include "core/states.h"
#include "format/common.h"

#define JOB_FORMAT "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R"
#define LONG_FORMAT "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
#define START_FORMAT "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R"
#define STEP_FORMAT "%.15i %.8j %.9P %.8u %.9M %N"

#define LIVE_STATES                                                                                \
	(1U << JOB_PENDING | 1U << JOB_RUNNING | 1U << JOB_SUSPENDED | 1U << JOB_COMPLETING)

typedef struct {
	job_filter filter;
	view_options shown;
	cell_style style;
	bool takes_ids; /* -j or -s was given, so an operand is its list */
	bool steps, is_long, start, by_partition, list_fields;
	uint32_t iterate_s;
	const char *clusters;
	view listing;
} settings;

static bool set_jobs(void *member, const char *value)
{
	settings *self = member;
	self->takes_ids = true;
	return !value || filter_add_ids(&self->filter.ids, value);
}

static bool set_steps(void *member, const char *value)
{
	((settings *)member)->steps = true;
	return set_jobs(member, value);
}

#define AT(member) offsetof(settings, member)

static const flag flags[] = {
	{ "jobs", 'j', "[IDS]", set_jobs, 0, "only these jobs" },
	{ "steps", 's', "[IDS]", set_steps, 0, "list running steps instead of jobs" },
	{ "states", 't', "LIST", filter_add_states, AT(filter.states),
	  "only these states; 'all' adds jobs that just ended", "SQUEUE_STATES" },
	{ "user|users", 'u', "LIST", filter_add_users, AT(filter.uids), "only these users' jobs",
	  "SQUEUE_USERS" },
	{ "me", 0, NULL, filter_add_me, AT(filter.uids), "only your own jobs" },
	{ "name|names", 'n', "LIST", filter_add_names, AT(filter.names), "only jobs of these names",
	  "SQUEUE_NAMES" },
	{ "partition|partitions", 'p', "LIST", flag_add_words, AT(filter.partitions),
	  "only these partitions", "SQUEUE_PARTITION" },
	{ "account|accounts", 'A', "LIST", filter_add_names, AT(filter.accounts),
	  "only these accounts", "SQUEUE_ACCOUNT" },
	{ "qos", 'q', "LIST", filter_add_names, AT(filter.qos), "only these qualities of service",
	  "SQUEUE_QOS" },
	{ "nodelist|nodes", 'w', "NODES", flag_add_hosts, AT(filter.nodes),
	  "only jobs on any of these nodes" },
	{ "format", 'o', "FORMAT", flag_set_text, AT(shown.letters),
	  "columns by letter: '%.9i %T' ($SQUEUE_FORMAT)" },
	{ "Format", 'O', "FORMAT", flag_set_text, AT(shown.names),
	  "columns by name: JobID:.9,State ($SQUEUE_FORMAT2)" },
	{ "helpformat|helpFormat", 0, NULL, flag_set_true, AT(list_fields), "list the fields" },
	{ "array", 'r', NULL, flag_set_true, AT(shown.unfold), "a line for each task of an array",
	  "SQUEUE_ARRAY" },
	{ "priority", 'P', NULL, flag_set_true, AT(by_partition),
	  "a line for each partition in which a job waits", "SQUEUE_PRIORITY" },
	{ "long", 'l', NULL, flag_set_true, AT(is_long), "show more columns" },
	{ "start", 0, NULL, flag_set_true, AT(start), "pending jobs and their start times" },
	{ "sort", 'S', "FIELDS", flag_set_text, AT(shown.sort), "the order, such as P,-t",
	  "SQUEUE_SORT" },
	{ "noheader", 'h', NULL, flag_set_true, AT(shown.no_header), "print no header" },
	{ "noconvert", 0, NULL, flag_set_true, AT(style.keep_units), "print 2048M, not 2G" },
	{ "iterate", 'i', "SECONDS", flag_set_count, AT(iterate_s), "list again and again" },
	{ "reservation", 'R', "NAME", flag_add_word, AT(filter.lacking) },
	{ "all", 'a', NULL, flag_accept },
	{ "hide", 0, NULL, flag_accept },
	{ "array-unique", 0, NULL, flag_accept },
	{ "only-job-state", 0, NULL, flag_accept },
	{ "clusters", 'M', "LIST", flag_set_text, AT(clusters), "these clusters, or all",
	  "SLURM_CLUSTERS" },
	{ "sibling", 0, NULL, flag_accept },
	{ "licenses", 'L', "LIST", flag_add_words, AT(filter.licenses),
	  "only jobs that ask for one of these licences", "SQUEUE_LICENSES" },
	{ "json", 0, NULL, flag_set_true, AT(shown.json), "print JSON" },
	QUERY_FLAGS,
	{ NULL },
};

static const flag_table options = { "", "List the jobs that wait or run.", flags };

static bool read_operands(settings *self, char **operands)
{
	for (; *operands; operands++) {
		if (!self->takes_ids)
			return refuse("job ids go after -j", "Unrecognized option: %s", *operands);
		if (!filter_add_ids(&self->filter.ids, *operands))
			return false;
	}
	return true;
}

static const char *variable(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

static bool open_view(settings *self, view *listing)
{
	view_options *shown = &self->shown;
	if (self->steps)
		return view_open(listing, &step_form, shown, STEP_FORMAT, "P,i");
	if (self->start)
		return view_open(listing, &job_form, shown, START_FORMAT, "S");
	if (!shown->letters && !shown->names && !self->is_long && !shown->json) {
		shown->letters = variable("SQUEUE_FORMAT");
		shown->names = shown->letters ? NULL : variable("SQUEUE_FORMAT2");
	}
	return view_open(listing, &job_form, shown, self->is_long ? LONG_FORMAT : JOB_FORMAT,
			 "P,t,-Q");
}

static bool check_nodes(GHashTable *wanted, client *link)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GError) error = NULL;
	const ClusterInfo *cluster = query_cluster(link, pool, &error);
	if (!cluster)
		return say_bare_failure("slurm_load_node error", error);
	g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
	for (size_t i = 0; i < cluster->n_nodes; i++)
		g_hash_table_add(known, cluster->nodes[i]->name);
	FOR_VALUES (const char *, name, wanted) {
		if (!g_hash_table_contains(known, name))
			return refuse("sinfo lists the nodes", "Invalid node name %s",
				      (char *)name);
	}
	return true;
}

static void add_partition_rows(const settings *self, row at, GArray *rows)
{
	const JobRecord *job = at.job;
	g_auto(GStrv) names = g_strsplit(job->partition, ",", -1);
	for (char **name = names; *name; name++) {
		JobRecord *there = arena_copy(at.pool, job, sizeof(*job));
		there->partition = arena_strdup(at.pool, *name);
		at.job = there;
		if (job_filter_passes(&self->filter, there))
			g_array_append_val(rows, at);
	}
}

static bool may_have_rows(const JobRecord *job, const void *context)
{
	const settings *self = context;
	return state_set_has(&self->filter.states, job->state) &&
	       job_filter_passes(&self->filter, job) && (!self->steps || job->n_steps);
}

static void add_rows(const settings *self, row at, GArray *rows)
{
	const job_filter *filter = &self->filter;
	const JobRecord *job = at.job;
	if (!self->steps && id_list_has(&filter->ids, job, NULL)) {
		if (self->by_partition)
			add_partition_rows(self, at, rows);
		else
			g_array_append_val(rows, at);
	}
	for (size_t i = 0; i < job->n_steps; i++) {
		at.step = job->steps[i];
		if (!job_state_is_final(at.step->state) && id_list_has(&filter->ids, job, at.step))
			g_array_append_val(rows, at);
	}
}

/* For a lone id that gave no record. An array that merely lacks the task is known. */
static bool check_known(const Target *target, client *link)
{
	g_autoptr(arena) pool = arena_new();
	JobQuery query = { MESSAGE_OF(job_query), .jobs = (uint32_t *)&target->job, .n_jobs = 1,
			   .recent = true };
	g_autoptr(GPtrArray) jobs =
		target->array_tasks ? query_jobs(link, &query, pool, NULL) : NULL;
	return (jobs && jobs->len) || say_unknown_job("slurm_load_jobs error", target->job);
}

static bool list(client *link, void *context)
{
	settings *self = context;
	view *listing = &self->listing;
	if (self->filter.nodes && !check_nodes(self->filter.nodes, link))
		return false;
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GError) error = NULL;
	JobQuery query = JOB_QUERY__INIT;
	job_filter_narrow(&self->filter, &query, pool);
	/* A lone id has to be known, though its job may have just ended. Clients double an id to
	 * avoid this. */
	const GArray *ids = self->filter.ids.targets;
	bool must_exist = ids && ids->len == 1 && !self->steps;
	query.ended_after_us = INT64_MAX;
	query.recent = must_exist || (self->filter.states.members & ~LIVE_STATES);
	query.with_steps = self->steps;
	message_set(&query, with_plan,
		    self->start || listing->json ||
			    layout_has_flag(listing->columns, FIELD_PLANNED));
	const job_filter *filter = &self->filter;
	query.has_brief = query.brief = view_needs_only(listing, FIELD_BRIEF) && !ids &&
					!filter->accounts && !filter->qos && !filter->licenses &&
					!query.recent && !query.with_steps && !query.with_plan;
	job_predicate predicate = { may_have_rows, self };
	g_autoptr(GPtrArray) jobs = query_some_jobs(link, &query, &predicate, pool, &error);
	if (!jobs)
		return say_bare_failure("slurm_load_jobs error", error);
	if (must_exist && !predicate.seen && !check_known(&g_array_index(ids, Target, 0), link))
		return false;

	row at = { &self->style, pool, clock_now_us() };
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(row));
	for (size_t i = 0; i < jobs->len; i++) {
		id_list_trim(&self->filter.ids, jobs->pdata[i], pool);
		at.job = jobs->pdata[i];
		add_rows(self, at, rows);
	}
	if (listing->header && (self->is_long || self->iterate_s))
		say_date(at.now_us);
	view_print(listing, rows);
	return true;
}

static bool run(settings *self, char **operands)
{
	if (self->list_fields) {
		view_print_field_names(self->steps ? step_fields : job_fields);
		return true;
	}
	if (!read_operands(self, operands) || !open_view(self, &self->listing))
		return false;
	if (!self->filter.states.given)
		self->filter.states =
			(state_set){ true, self->start ? 1U << JOB_PENDING : LIVE_STATES };
	do {
		bool listed = query_each_cluster(self->clusters, self->listing.header, list, self);
		if (!view_finish(&self->listing, listed))
			return false;
	} while (self->iterate_s && say_end_of_round(self->iterate_s));
	return true;
}

int squeue_main(int argc, char **argv)
{
	settings self = { .style = output_style("(null)", "N/A", true) };
	int status = 0;
	char **operands = flags_parse(&options, argv, &self, &status);
	if (operands)
		status = !run(&self, operands);
	view_clear(&self.listing);
	job_filter_clear(&self.filter);
	return status;
}
