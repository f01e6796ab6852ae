/* sstat: what the running steps of jobs have used so far. */
#include "cmd/command.h"
#include "cmd/common/listing/listing.h"
#include "cmd/common/listing/view.h"
#include "core/states.h"
#include "format/common.h"
#include "format/layout.h"

#define DEFAULT_FIELDS                                                                             \
	"JobID,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,MaxRSSTask,"      \
	"AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,"  \
	"NTasks,AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ConsumedEnergy,MaxDiskRead,"  \
	"MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,"               \
	"MaxDiskWriteTask,AveDiskWrite,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,"          \
	"TRESUsageInMaxTask,TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,"  \
	"TRESUsageOutAve,TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutMin," \
	"TRESUsageOutMinNode,TRESUsageOutMinTask,TRESUsageOutTot"
#define OTHER_FIELDS "ConsumedEnergyRaw,Nodelist,Pids,ReqCPUFreq"
#define PID_FIELDS "JobID,Nodelist,Pids"
#define FIELD_NEEDS_PIDS (1U << 16)

/* Every row that the table below is given is one of these. */
typedef struct {
	row at;
	const char *nodes;
	GString *pids;
} live_row;

static cell nodes(const row *at)
{
	return cell_hosts(((const live_row *)at)->nodes);
}

static cell pids(const row *at)
{
	return cell_text(((const live_row *)at)->pids->str);
}

static const field own_fields[] = {
	{ "Nodelist", nodes, .width = 20 },
	{ "Pids", pids, .width = 20, .flags = FIELD_NEEDS_PIDS },
	{ NULL },
};

static int by_name(const void *a, const void *b)
{
	return g_ascii_strcasecmp(((const field *)a)->name, ((const field *)b)->name);
}

/* The others are sacct's. They are in Slurm's order, which decides what an abbreviation means. */
static field *make_fields(void)
{
	g_auto(GStrv) names = g_strsplit(DEFAULT_FIELDS "," OTHER_FIELDS, ",", -1);
	field *table = g_new0(field, g_strv_length(names) + 1);
	for (size_t i = 0; names[i]; i++) {
		const field *own = field_by_name(own_fields, names[i]);
		table[i] = own ? *own : *field_by_name(accounting_fields, names[i]);
	}
	qsort(table, g_strv_length(names), sizeof(field), by_name);
	return table;
}

typedef struct {
	id_list ids;
	GString *fields;
	cell_style style;
	bool all_steps, by_node, parsable, parsable2, no_header, list_fields;
	layout *columns;
	bool header_due; /* it waits for the controller's answer, so that an error stands alone */
} settings;

#define AT(member) offsetof(settings, member)

static const flag flags[] = {
	{ "jobs", 'j', "IDS", filter_add_ids, AT(ids), "these steps, or each job's first one" },
	{ "allsteps", 'a', NULL, flag_set_true, AT(all_steps), "every running step of a job" },
	{ "format|fields", 'o', "FIELDS", view_add_fields, AT(fields),
	  "the columns: JobID,MaxRSS%12" },
	{ "helpformat", 'e', NULL, flag_set_true, AT(list_fields), "list the fields" },
	{ "pidformat", 'i', NULL, flag_set_true, AT(by_node), "list the processes of each node" },
	{ "parsable", 'p', NULL, flag_set_true, AT(parsable), "end each value with '|'" },
	{ "parsable2", 'P', NULL, flag_set_true, AT(parsable2), "put '|' between values" },
	{ "noheader", 'n', NULL, flag_set_true, AT(no_header), "print no header" },
	{ "noconvert", 0, NULL, flag_set_true, AT(style.keep_units), "print 2048M, not 2G" },
	{ "verbose", 'v' },
	{ NULL },
};

static const flag_table options = { "[JOB[.STEP],...]", "Show what running steps have used so far.",
				    flags };

static void append_pids(GString *text, const NodeProcesses *listed)
{
	for (size_t i = 0; i < listed->n_pids; i++)
		g_string_append_printf(text, "%s%u", text->len ? "," : "", listed->pids[i]);
}

static void print_step(const settings *self, row at, const StepUsage *said)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree const NodeProcesses **by_place =
		g_new0(const NodeProcesses *, at.step->n_allocs);
	for (size_t i = 0; i < said->n_processes; i++) {
		if (said->processes[i]->node < at.step->n_allocs)
			by_place[said->processes[i]->node] = said->processes[i];
	}
	for (size_t place = 0; place < at.step->n_allocs; place++) {
		if (!by_place[place])
			continue;
		append_pids(text, by_place[place]);
		if (!self->by_node)
			continue;
		output_row(self->columns, &(live_row){ at, at.step->allocs[place]->node, text }.at);
		g_string_truncate(text, 0);
	}
	if (!self->by_node)
		output_row(self->columns, &(live_row){ at, at.step->nodelist, text }.at);
}

/* Without -a a job stands for its first step, and for its script only if it has no other. */
static GPtrArray *choose_steps(const settings *self, JobRecord *job, const Target *target)
{
	GPtrArray *steps = g_ptr_array_new();
	job_sort_steps(job);
	FOR_REPEATED (StepRecord *, each, job, steps) {
		if (!each->end_us && (!target->has_step || target->step == each->id))
			g_ptr_array_add(steps, each);
	}
	if (self->all_steps || steps->len < 2)
		return steps;
	if (((const StepRecord *)steps->pdata[0])->id == STEP_BATCH)
		g_ptr_array_remove_index(steps, 0);
	g_ptr_array_set_size(steps, 1);
	return steps;
}

/* Adds to *shown. A step may end before it is asked, which is no error. */
static bool show_job(const settings *self, client *link, JobRecord *job, const Target *target,
		     unsigned *shown, GError **error)
{
	g_autoptr(GPtrArray) steps = choose_steps(self, job, target);
	bool with_pids = self->by_node || layout_has_flag(self->columns, FIELD_NEEDS_PIDS);
	for (guint i = 0; i < steps->len; i++) {
		g_autoptr(arena) pool = arena_new();
		g_autoptr(GError) why = NULL;
		const StepUsage *said =
			query_usage(link, job, steps->pdata[i], with_pids, pool, &why);
		if (!said && why->code != ERROR_JOB_DONE) {
			g_propagate_error(error, g_steal_pointer(&why));
			return false;
		}
		if (said)
			print_step(
				self,
				(row){ &self->style, pool, clock_now_us(), job, steps->pdata[i] },
				said);
		*shown += said != NULL;
	}
	return true;
}

static void say_nothing_runs(const Target *target, bool job_exists)
{
	g_autofree char *id = target_format(target);
	if (!job_exists)
		report_error("couldn't get steps for job %s", id);
	else if (target->has_step)
		report_error("StepId=%s not found running.", id);
	else
		report_error("No steps running for job %s", id);
	report_hint("%s", job_exists ? "sacct has the figures of steps that have ended"
				     : "there is no such job; squeue lists them");
}

static bool show_target(settings *self, client *link, const Target *target, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	g_auto(job_filter) filter = { 0 };
	Target whole = *target;
	whole.has_step = false;
	id_list_add(&filter.ids, &whole);
	JobQuery query = JOB_QUERY__INIT;
	job_filter_narrow(&filter, &query, pool);
	query.with_steps = true;
	g_autoptr(GPtrArray) jobs = query_jobs(link, &query, pool, error);
	if (!jobs)
		return false;
	if (self->header_due)
		output_header(self->columns);
	self->header_due = false;
	unsigned shown = 0;
	bool exists = false;
	for (guint i = 0; i < jobs->len; i++) {
		if (!id_list_has(&filter.ids, jobs->pdata[i], NULL))
			continue;
		exists = true;
		if (!show_job(self, link, jobs->pdata[i], target, &shown, error))
			return false;
	}
	if (!shown)
		say_nothing_runs(target, exists);
	return true;
}

/* As in Slurm, a step that is not running is an error that leaves the exit status 0. */
static bool show_all(client *link, void *context)
{
	settings *self = context;
	g_autoptr(GError) error = NULL;
	for (guint i = 0; i < self->ids.targets->len; i++) {
		if (!show_target(self, link, &g_array_index(self->ids.targets, Target, i), &error))
			return report_failure(NULL, error);
	}
	return true;
}

static bool run(settings *self, char **operands)
{
	g_autofree field *fields = make_fields();
	if (self->list_fields) {
		view_print_field_names(fields);
		return true;
	}
	for (; *operands; operands++) {
		if (!filter_add_ids(&self->ids, *operands))
			return false;
	}
	const char *usual = self->by_node ? PID_FIELDS : DEFAULT_FIELDS;
	g_autoptr(GError) error = NULL;
	g_autoptr(layout) columns = layout_from_list(
		fields, self->fields->len ? self->fields->str : usual,
		self->parsable || self->parsable2 ? "|" : NULL, !self->parsable2, &error);
	if (!columns)
		return refuse("--helpformat lists the fields", "%s", error->message);
	if (!self->ids.targets || !self->ids.targets->len)
		return refuse("name a job or a step, as in: sstat -a 45",
			      "You didn't give me any jobs to stat.");
	self->columns = columns;
	self->header_due = !self->no_header;
	return query_each_cluster(NULL, false, show_all, self);
}

int sstat_main(int argc, char **argv)
{
	g_autoptr(GString) asked = g_string_new(NULL);
	settings self = { .fields = asked, .style = output_style("", "Unknown", false) };
	int status = 0;
	char **operands = flags_parse(&options, argv, &self, &status);
	if (operands)
		status = !run(&self, operands);
	id_list_clear(&self.ids);
	return status;
}
