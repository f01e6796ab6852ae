/* sacct: past and present jobs and their steps. It prints each page as it arrives, so years of
 * history take no more memory than a day. */
#include <unistd.h>

#include "base/duration.h"
#include "base/number.h"
#include "base/timestamp.h"
#include "cmd/command.h"
#include "cmd/common/listing/view.h"
#include "cmd/slurm/sacct/window.h"
#include "core/states.h"
#include "format/common.h"
#include "format/document.h"

/* ---- Filters on what a job asked for. A zeroed one passes every job ---- */

/* 0 is no bound. */
typedef struct {
	int64_t least, most;
} range;

typedef struct {
	range nodes, cpus, time_limit_s;
	GHashTable *reasons;  /* any of them */
	GHashTable *features; /* all of them */
} job_bounds;

flag_setter bounds_set_time; /* int64_t seconds */

static void job_bounds_clear(job_bounds *self)
{
	g_clear_pointer(&self->reasons, g_hash_table_unref);
	g_clear_pointer(&self->features, g_hash_table_unref);
}

static bool scan_count(const char **text, int64_t *count)
{
	uint64_t number = 0;
	if (!number_scan(text, UINT32_MAX, &number))
		return false;
	bool kilo = g_ascii_tolower(**text) == 'k';
	*text += kilo;
	*count = (int64_t)number * (kilo ? 1024 : 1);
	return true;
}

/* range: "4" or "2-8", where "2k" is 2048 */
static bool bounds_set_range(void *member, const char *value)
{
	range *allowed = member;
	const char *at = value;
	bool valid = scan_count(&at, &allowed->least);
	allowed->most = allowed->least;
	if (valid && *at == '-') {
		at++;
		valid = scan_count(&at, &allowed->most);
	}
	return (valid && !*at && allowed->most && allowed->least <= allowed->most) ||
	       refuse("give a count, or a range such as 2-8", "Invalid range: %s", value);
}

bool bounds_set_time(void *member, const char *value)
{
	int64_t *seconds = member;
	if (!duration_parse(value, seconds))
		return refuse("a limit looks like 90, 1:30:00 or 2h", "Invalid time limit: %s",
			      value);
	*seconds = *seconds < 0 ? INT64_MAX : *seconds;
	return true;
}

static bool is_within(range allowed, int64_t value)
{
	return value >= allowed.least && (!allowed.most || value <= allowed.most);
}

static bool names_every(GHashTable *features, const char *constraint)
{
	g_auto(GStrv) named = g_strsplit_set(constraint ? constraint : "", "&|,*()[]", -1);
	FOR_VALUES (const char *, feature, features) {
		if (!g_strv_contains((const char **)named, feature))
			return false;
	}
	return true;
}

static bool job_bounds_pass(const job_bounds *self, const JobRecord *job)
{
	/* As in Slurm, -k alone asks for that very limit. */
	range limit = self->time_limit_s;
	limit.most = limit.most ? limit.most : limit.least;
	return is_within(self->nodes, job->nodes) && is_within(self->cpus, job->cpus) &&
	       is_within(limit, job->time_limit_s < 0 ? INT64_MAX : job->time_limit_s) &&
	       (!self->reasons ||
		g_hash_table_contains(self->reasons, job_reason_name(job->reason))) &&
	       (!self->features || names_every(self->features, job->spec->constraint));
}

/* ---- The command ---- */

#define DEFAULT_FIELDS "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode"
#define BRIEF_FIELDS "JobID,State,ExitCode"
#define LONG_FIELDS                                                                                \
	"JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS," \
	"MaxRSSNode,MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,"         \
	"MinCPUNode,MinCPUTask,AveCPU,NTasks,AllocCPUS,Elapsed,State,ExitCode,AveCPUFreq,"         \
	"ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,ConsumedEnergy,MaxDiskRead,"             \
	"MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,"               \
	"MaxDiskWriteTask,AveDiskWrite,ReqTRES,AllocTRES,TRESUsageInAve,TRESUsageInMax,"           \
	"TRESUsageInMaxNode,TRESUsageInMaxTask,TRESUsageInMin,TRESUsageInMinNode,"                 \
	"TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutMax,TRESUsageOutMaxNode,"                   \
	"TRESUsageOutMaxTask,TRESUsageOutAve,TRESUsageOutTot"

typedef enum {
	HET_BY_LEADER,
	HET_WHOLE,
	HET_NAMED
} het_extent;

typedef struct {
	job_filter filter;
	job_bounds bounds;
	window when;
	het_extent het_extent;
	cell_style style;
	GString *fields; /* -o, -b and -l add up */
	const char *delimiter, *clusters;
	bool parsable, parsable2, no_header, list_fields, json, unfold;
	bool all_users, only_jobs, all_attempts, truncate;
} settings;

static bool set_all_clusters(void *member, const char *value)
{
	return flag_set_text(member, "all");
}

static bool add_brief(void *member, const char *value)
{
	return view_add_fields(member, BRIEF_FIELDS);
}

static bool add_long(void *member, const char *value)
{
	return view_add_fields(member, LONG_FIELDS);
}

static bool set_time(void *member, const char *value)
{
	int64_t *when_us = member;
	if (!timestamp_parse(value, clock_now_us(), TIMESTAMP_PAST, when_us))
		return refuse("a time looks like 2030-01-31, 2030-01-31T08:00, 08:00 or now-2days",
			      "Invalid time specification: %s", value);
	*when_us = MAX(*when_us, 0);
	return true;
}

static bool set_unit(void *member, const char *value)
{
	char unit = g_ascii_toupper(*value);
	if (!unit || value[1] || !strchr("KMGTP", unit))
		return refuse("the units are K, M, G, T and P", "Invalid unit type '%s'", value);
	*(char *)member = unit;
	return true;
}

static bool set_extent(void *member, const char *value)
{
	bool whole = !value || !g_ascii_strcasecmp(value, "yes") || !g_ascii_strcasecmp(value, "y");
	*(het_extent *)member = whole ? HET_WHOLE : HET_NAMED;
	return whole || !g_ascii_strcasecmp(value, "no") || !g_ascii_strcasecmp(value, "n") ||
	       refuse("give yes or no", "Invalid --whole-hetjob value \"%s\"", value);
}

#define AT(member) offsetof(settings, member)

static const flag flags[] = {
	{ "jobs", 'j', "IDS", filter_add_ids, AT(filter.ids), "only these jobs or steps" },
	{ "starttime", 'S', "TIME", set_time, AT(when.start_us),
	  "from then on; midnight, unless -j or -s is given" },
	{ "endtime", 'E', "TIME", set_time, AT(when.end_us), "up to then" },
	{ "state|states", 's', "LIST", filter_add_states, AT(filter.states),
	  "only jobs that were in these states then" },
	{ "user|users|uid", 'u', "LIST", filter_add_users, AT(filter.uids),
	  "these users' jobs, instead of your own" },
	{ "allusers", 'a', NULL, flag_set_true, AT(all_users), "everybody's jobs" },
	{ "group|gid", 'g', "LIST", filter_add_groups, AT(filter.gids), "only these groups" },
	{ "name", 0, "LIST", filter_add_names, AT(filter.names), "only jobs of these names" },
	{ "partition", 'r', "LIST", flag_add_words, AT(filter.partitions),
	  "only these partitions" },
	{ "accounts", 'A', "LIST", filter_add_names, AT(filter.accounts), "only these accounts" },
	{ "qos", 'q', "LIST", filter_add_names, AT(filter.qos), "only these qualities of service" },
	{ "wckeys", 'W', "LIST", flag_add_words, AT(filter.wckeys), "only these workload keys" },
	{ "nodelist", 'N', "NODES", flag_add_hosts, AT(filter.nodes),
	  "only jobs on any of these nodes" },
	{ "nnodes", 'i', "MIN[-MAX]", bounds_set_range, AT(bounds.nodes),
	  "only jobs of so many nodes" },
	{ "ncpus", 'I', "MIN[-MAX]", bounds_set_range, AT(bounds.cpus),
	  "only jobs of so many CPUs" },
	{ "timelimit-min", 'k', "TIME", bounds_set_time, AT(bounds.time_limit_s.least),
	  "only jobs with this limit; with -K, at least this" },
	{ "timelimit-max", 'K', "TIME", bounds_set_time, AT(bounds.time_limit_s.most),
	  "only jobs with at most this limit" },
	{ "reason|reasons", 'R', "LIST", filter_add_names, AT(bounds.reasons),
	  "only jobs with one of these reasons" },
	{ "constraints", 'C', "LIST", flag_add_words, AT(bounds.features),
	  "only jobs that asked for all of these features" },
	{ "array", 0, NULL, flag_set_true, AT(unfold),
	  "a line for each task that has not started" },
	{ "whole-hetjob", 0, "[yes|no]", set_extent, AT(het_extent),
	  "with -j: every component of a heterogeneous job, or only those named" },
	{ "allocations", 'X', NULL, flag_set_true, AT(only_jobs), "leave out the steps" },
	{ "duplicates", 'D', NULL, flag_set_true, AT(all_attempts),
	  "show every attempt of a requeued job" },
	{ "truncate", 'T', NULL, flag_set_true, AT(truncate), "count only the time from -S to -E" },
	{ "format|fields", 'o', "FIELDS", view_add_fields, AT(fields),
	  "the columns: JobID,State%20 ($SACCT_FORMAT)" },
	{ "helpformat", 'e', NULL, flag_set_true, AT(list_fields), "list the fields" },
	{ "brief", 'b', NULL, add_brief, AT(fields), "show few columns" },
	{ "long", 'l', NULL, add_long, AT(fields), "show many columns" },
	{ "parsable", 'p', NULL, flag_set_true, AT(parsable), "end each value with '|'" },
	{ "parsable2", 'P', NULL, flag_set_true, AT(parsable2), "put '|' between values" },
	{ "delimiter", 0, "TEXT", flag_set_text, AT(delimiter), "use this instead of '|'" },
	{ "noheader", 'n', NULL, flag_set_true, AT(no_header), "print no header" },
	{ "units", 0, "UNIT", set_unit, AT(style.unit), "print sizes in K, M, G, T or P" },
	{ "noconvert", 0, NULL, flag_set_true, AT(style.keep_units), "print 2048M, not 2G" },
	{ "use-local-uid", 0, NULL, flag_accept },
	{ "clusters", 'M', "LIST", flag_set_text, AT(clusters), "these clusters, or all",
	  "SLURM_CLUSTERS" },
	{ "allclusters", 'L', NULL, set_all_clusters, AT(clusters), "the same as -M all" },
	{ "associations", 'x', "LIST" },
	{ "batch-script", 'B' },
	{ "env-vars" },
	{ "completion", 'c' },
	{ "file", 'f', "FILE" },
	{ "flags", 'F', "LIST" },
	{ "json", 0, NULL, flag_set_true, AT(json), "print JSON" },
	QUERY_FLAGS,
	{ NULL },
};

static const flag_table options = { "", "List past and present jobs and their steps.", flags };

typedef struct {
	settings *asked;
	const layout *columns;
	int64_t now_us;
	bool header_due; /* it waits for the controller's answer, so that an error stands alone */
	document *jobs, *steps; /* under --json */
	json_listing printed;
} listing;

static void print_header(listing *self)
{
	if (self->header_due)
		output_header(self->columns);
	self->header_due = false;
}

/* A step's own id brings its job along, since the job holds it. */
static void add_item(listing *self, row at)
{
	const id_list *ids = &self->asked->filter.ids;
	json_t *item = document_item(self->jobs, &at);
	json_t *steps = json_array();
	for (size_t i = 0; !self->asked->only_jobs && i < at.job->n_steps; i++) {
		at.step = at.job->steps[i];
		if (id_list_has(ids, at.job, at.step))
			json_array_append_new(steps, document_item(self->steps, &at));
	}
	json_object_set_new(item, "steps", steps);
	if (id_list_has(ids, at.job, NULL) || json_array_size(steps))
		json_listing_add(&self->printed, item);
	else
		json_decref(item);
}

static void print_rows(const row *whole, void *context)
{
	listing *self = context;
	const id_list *ids = &self->asked->filter.ids;
	row at = *whole;
	if (self->jobs) {
		add_item(self, at);
		return;
	}
	if (id_list_has(ids, at.job, NULL))
		output_row(self->columns, &at);
	for (size_t i = 0; !self->asked->only_jobs && i < at.job->n_steps; i++) {
		at.step = at.job->steps[i];
		if (id_list_has(ids, at.job, at.step))
			output_row(self->columns, &at);
	}
}

static void print_job(JobRecord *job, arena *page, void *context)
{
	listing *self = context;
	const settings *asked = self->asked;
	const job_filter *filter = &asked->filter;
	if (!job_filter_passes(filter, job) || !job_bounds_pass(&asked->bounds, job) ||
	    !window_has(&asked->when, filter, job))
		return;
	if (asked->truncate)
		window_truncate(&asked->when, job, self->now_us);
	id_list_trim(&filter->ids, job, page);
	job_sort_steps(job);
	print_header(self);
	row at = { &asked->style, page, self->now_us, job };
	if (asked->unfold)
		array_each_task(&at, print_rows, self);
	else
		print_rows(&at, self);
}

static void add_leader(JobRecord *job, arena *page, void *context)
{
	Target leader = { MESSAGE_OF(target), .job = job->het_leader };
	if (leader.job && id_list_has(context, job, NULL))
		id_list_add(context, &leader);
}

static bool add_leaders(client *link, id_list *ids, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	JobQuery query = JOB_QUERY__INIT;
	id_list_narrow(ids, &query, pool);
	/* A copy, because the query points into the list that grows. */
	return query_each_job(link, message_copy(pool, &query), add_leader, ids, error);
}

static bool list(client *link, void *context)
{
	listing *progress = context;
	settings *self = progress->asked;
	g_autoptr(GError) error = NULL;
	if (self->het_extent == HET_WHOLE && self->filter.ids.targets &&
	    !add_leaders(link, &self->filter.ids, &error))
		return report_failure(NULL, error);
	g_autoptr(arena) pool = arena_new();
	JobQuery query = JOB_QUERY__INIT;
	job_filter_narrow(&self->filter, &query, pool);
	query.ended_after_us = MAX(self->when.start_us - 1, 0);
	message_set(&query, submitted_before_us, self->when.end_us + 1);
	query.with_steps = !self->only_jobs || self->json ||
			   layout_has_flag(progress->columns, FIELD_SUMS_STEPS);
	query.all_attempts = self->all_attempts;

	if (!query_each_job(link, &query, print_job, progress, &error))
		return report_failure(NULL, error);
	print_header(progress);
	return true;
}

static layout *read_fields(const settings *self)
{
	const char *fields = self->fields->len ? self->fields->str : getenv("SACCT_FORMAT");
	const char *delimiter = self->parsable || self->parsable2 ? self->delimiter : NULL;
	g_autoptr(GError) error = NULL;
	layout *columns =
		layout_from_list(accounting_fields, fields && *fields ? fields : DEFAULT_FIELDS,
				 delimiter, !self->parsable2, &error);
	if (!columns)
		refuse("--helpformat lists the fields", "%s", error->message);
	return columns;
}

static bool settle_window(settings *self, int64_t now_us)
{
	window_complete(&self->when, &self->filter, now_us);
	if (self->when.start_us <= self->when.end_us)
		return true;
	g_autofree char *start = clock_format(self->when.start_us);
	g_autofree char *end = clock_format(self->when.end_us);
	return refuse("give both -S and -E, in that order of time",
		      "Start time (%s) requested is after end time (%s).", start, end);
}

static bool run(settings *self, char **operands)
{
	if (*operands)
		return refuse("job ids go after -j", "Unknown arguments: %s", *operands);
	if (self->list_fields) {
		view_print_field_names(accounting_fields);
		return true;
	}
	job_filter *filter = &self->filter;
	filter->ids.leaders_alone = self->het_extent == HET_NAMED;
	if (self->only_jobs)
		id_list_drop_steps(&filter->ids);
	if (self->all_users)
		g_clear_pointer(&filter->uids, g_hash_table_unref);
	else if (!filter->uids && !filter->gids && !filter->ids.targets && getuid() != 0)
		filter_add_me(&filter->uids, NULL);
	int64_t now_us = clock_now_us();
	g_autoptr(layout) columns = read_fields(self);
	if (!columns || !settle_window(self, now_us))
		return false;
	const layout *chosen = self->fields->len ? columns : NULL;
	g_autoptr(document) jobs = self->json ? document_new(&accounting_job_form, chosen) : NULL;
	g_autoptr(document) steps = self->json ? document_new(&accounting_step_form, chosen) : NULL;
	listing progress = { self,
			     columns,
			     now_us,
			     !self->no_header && !self->json,
			     jobs,
			     steps,
			     { accounting_job_form.list } };
	bool listed = query_each_cluster(self->clusters, false, list, &progress);
	if (jobs)
		json_listing_finish(&progress.printed, listed);
	return listed;
}

int sacct_main(int argc, char **argv)
{
	g_autoptr(GString) fields = g_string_new(NULL);
	settings self = { .when = { WINDOW_UNSET, WINDOW_UNSET },
			  .style = output_style("", "Unknown", false),
			  .fields = fields,
			  .delimiter = "|" };
	int status = 0;
	char **operands = flags_parse(&options, argv, &self, &status);
	if (operands)
		status = !run(&self, operands);
	job_bounds_clear(&self.bounds);
	job_filter_clear(&self.filter);
	return status;
}
