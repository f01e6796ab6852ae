/* scancel: ends or signals jobs and steps. Whatever picks them, they go in one request. The
 * controller applies the filters, so that none misses a task that starts meanwhile. */
#include <signal.h>
#include <stdio.h>

#include "base/process.h"
#include "base/text.h"
#include "cmd/command.h"
#include "cmd/common/listing/listing.h"
#include "core/states.h"

typedef struct {
	job_filter filter;
	int signal;
	const char *clusters;
	bool batch, full, quiet, verbose, interactive;
	bool is_filtered; /* by more than ids */
} settings;

static bool set_signal(void *member, const char *value)
{
	int number = process_signal_parse(value);
	if (number < 0)
		return refuse("give a name such as USR1, or a number", "Unknown job signal: %s",
			      value);
	*(int *)member = number;
	return true;
}

#define AT(member) offsetof(settings, member)

static const flag flags[] = {
	{ "signal", 's', "SIGNAL", set_signal, AT(signal), "send this to the steps instead" },
	{ "batch", 'b', NULL, flag_set_true, AT(batch), "signal the batch script alone",
	  "SCANCEL_BATCH" },
	{ "full", 'f', NULL, flag_set_true, AT(full), "signal the batch script and the steps",
	  "SCANCEL_FULL" },
	{ "user", 'u', "LIST", filter_add_users, AT(filter.uids), "only these users' jobs",
	  "SCANCEL_USER" },
	{ "me", 0, NULL, filter_add_me, AT(filter.uids), "only your own jobs" },
	{ "name|jobname", 'n', "NAME", flag_add_word, AT(filter.names), "only jobs of this name",
	  "SCANCEL_NAME" },
	{ "state|states", 't', "LIST", filter_add_states, AT(filter.states),
	  "only PENDING, RUNNING or SUSPENDED jobs", "SCANCEL_STATE" },
	{ "partition", 'p', "LIST", flag_add_words, AT(filter.partitions), "only these partitions",
	  "SCANCEL_PARTITION" },
	{ "account", 'A', "LIST", filter_add_names, AT(filter.accounts), "only these accounts",
	  "SCANCEL_ACCOUNT" },
	{ "qos", 'q', "LIST", filter_add_names, AT(filter.qos), "only these qualities of service",
	  "SCANCEL_QOS" },
	{ "wckey", 0, "KEY", flag_add_word, AT(filter.wckeys), "only this workload key",
	  "SCANCEL_WCKEY" },
	{ "nodelist", 'w', "NODES", flag_add_hosts, AT(filter.nodes),
	  "only jobs on any of these nodes" },
	{ "quiet", 'Q', NULL, flag_set_true, AT(quiet), "say nothing of jobs that are gone" },
	{ "verbose", 'v', NULL, flag_set_true, AT(verbose), "name each job", "SCANCEL_VERBOSE" },
	{ "reservation", 'R', "NAME", flag_add_word, AT(filter.lacking) },
	{ "ctld", 0, NULL, flag_accept },
	{ "hurry", 'H', NULL, flag_accept },
	{ "interactive", 'i', NULL, flag_set_true, AT(interactive), "ask about each job",
	  "SCANCEL_INTERACTIVE" },
	{ "clusters", 'M', "LIST", flag_set_text, AT(clusters), "these clusters, or all",
	  "SLURM_CLUSTERS" },
	{ "sibling", 0, "NAME" },
	{ NULL },
};

static const flag_table options = {
	" [JOB[_TASKS|+COMPONENT][.STEP]...]",
	"Cancel or signal the jobs that are named and pass every filter.", flags
};

static bool add_id(void *member, const char *word)
{
	Target target;
	if (!target_parse(word, &target))
		return refuse(TARGET_FORMS, "Invalid job id %s", word);
	id_list_add(member, &target);
	return true;
}

static bool read_ids(id_list *ids, char **operands)
{
	for (char **operand = operands; *operand; operand++) {
		if (!target_each_word(ids, *operand, add_id))
			return false;
	}
	/* `scancel -u me "$UNSET"` was not meant for all of the user's jobs. */
	return !*operands || ids->targets || add_id(ids, *operands);
}

static bool has_conditions(const job_filter *filter)
{
	return filter->states.given || filter->uids || filter->names || filter->partitions ||
	       filter->accounts || filter->qos || filter->wckeys || filter->lacking ||
	       filter->nodes;
}

/* As in Slurm, SIGKILL is a cancel, unless it is for the batch script alone. */
static bool cancels(const settings *self)
{
	return self->signal == SIGKILL && (!self->batch || self->full);
}

typedef struct {
	const settings *asked;
	GPtrArray *targets;
	arena *pool;
} selection;

/* The end of the input is a no. */
static bool confirm(const settings *self, const Target *target, const JobRecord *job)
{
	g_autofree char *id = target_format(target);
	g_autofree char *name = text_printable(job->spec->name);
	g_autofree char *answer = NULL;
	for (size_t size = 0;;) {
		printf("%s %s_id=%s name=%s partition=%s [y/n]? ",
		       cancels(self) ? "Cancel" : "Signal", target->has_step ? "step" : "job", id,
		       name, job->partition);
		fflush(stdout);
		if (getline(&answer, &size, stdin) < 0 || g_ascii_tolower(*answer) == 'n')
			return false;
		if (g_ascii_tolower(*answer) == 'y')
			return true;
	}
}

static void confirm_job(JobRecord *job, arena *page, void *context)
{
	selection *self = context;
	g_autoptr(GPtrArray) found = g_ptr_array_new();
	job_filter_select(&self->asked->filter, job, found, self->pool);
	FOR_POINTERS (Target *, target, found) {
		if (confirm(self->asked, target, job))
			g_ptr_array_add(self->targets, target);
	}
}

/* What is confirmed is what was shown, so this is the one case in which a listing picks the jobs.
 */
static bool confirm_jobs(selection *self, client *link, GError **error)
{
	JobQuery query = JOB_QUERY__INIT;
	job_filter_narrow(&self->asked->filter, &query, self->pool);
	query.ended_after_us = TIME_NEVER;
	query.with_steps = self->asked->filter.ids.targets != NULL;
	return query_each_job(link, &query, confirm_job, self, error);
}

static void announce(const settings *self, const Target *target)
{
	if (!self->verbose)
		return;
	g_autofree char *id = target_format(target);
	const char *noun = target->has_step ? "step" : "job";
	if (cancels(self))
		report_info("Terminating %s %s", noun, id);
	else
		report_info("Signal %d to %s %s", self->signal, noun, id);
}

static Outcomes *send_request(const settings *self, const GPtrArray *targets, JobFilter *filter,
			      client *link, arena *pool, GError **error)
{
	CancelJobs cancel = CANCEL_JOBS__INIT;
	SignalJobs request = SIGNAL_JOBS__INIT;
	cancel.n_targets = request.n_targets = targets->len;
	cancel.targets = request.targets = (Target **)targets->pdata;
	cancel.filter = request.filter = filter;
	request.signal = (uint32_t)self->signal;
	request.batch = self->batch || self->full;
	request.steps = !self->batch || self->full;
	return query_outcomes(link,
			      cancels(self) ? MESSAGE(CANCEL_JOBS, cancel_jobs, &cancel)
					    : MESSAGE(SIGNAL_JOBS, signal_jobs, &request),
			      pool, error);
}

/* Returns whether the refusal is harmless. Clients cancel jobs that may have ended, and take any
 * other status than 0 for a fault. */
static bool tell_refusal(const settings *self, const Refusal *refusal)
{
	uint32_t code = refusal->failure->code;
	bool of_step = refusal->target->has_step;
	bool gone = code == ERROR_JOB_ID || code == ERROR_JOB_DONE;
	bool harmless = gone && (self->is_filtered ||
				 (cancels(self) && (!of_step || code == ERROR_JOB_DONE)));
	if ((gone && self->quiet) || (harmless && !self->verbose))
		return harmless;
	g_autofree char *id = target_format(refusal->target);
	g_autofree char *doing =
		g_strdup_printf("Kill job error on job %sid %s", of_step ? "step " : "", id);
	g_autoptr(GError) error = NULL;
	failure_to_error(refusal->failure, &error);
	report_failure(doing, error);
	return harmless;
}

static bool act(client *link, void *context)
{
	settings *self = context;
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GError) error = NULL;
	g_autoptr(GPtrArray) targets = g_ptr_array_new();
	JobFilter *filter = NULL;
	if (self->interactive) {
		confirm_jobs(&(selection){ self, targets, pool }, link, &error);
	} else if (self->is_filtered) {
		filter = job_filter_write(&self->filter, pool);
		message_set(filter, tells_targets, self->verbose);
	} else {
		FOR_ELEMENTS (Target *, target, self->filter.ids.targets)
			g_ptr_array_add(targets, target);
	}
	if (!error && !filter && !targets->len)
		return true;
	for (guint i = 0; !error && i < targets->len; i++)
		announce(self, targets->pdata[i]);
	const Outcomes *outcomes =
		error ? NULL : send_request(self, targets, filter, link, pool, &error);
	if (!outcomes)
		return report_failure(NULL, error);
	FOR_REPEATED (const Target *, target, outcomes, targets)
		announce(self, target);
	bool succeeded = true;
	for (size_t i = 0; i < outcomes->n_refusals; i++)
		succeeded &= tell_refusal(self, outcomes->refusals[i]);
	return succeeded;
}

static bool run(settings *self, char **operands)
{
	if (!read_ids(&self->filter.ids, operands))
		return false;
	self->is_filtered = has_conditions(&self->filter);
	if (!self->filter.ids.targets && !self->is_filtered)
		return refuse("give job ids, or a filter such as --me",
			      "No job identification provided");
	/* Only a job that runs takes a signal. One that is completing may be on its way back into
	 * the queue, and so can be cancelled. */
	state_set *states = &self->filter.states;
	if (!cancels(self))
		*states = (state_set){ true,
				       state_set_has(states, JOB_RUNNING) ? 1U << JOB_RUNNING : 0 };
	return query_each_cluster(self->clusters, false, act, self);
}

int scancel_main(int argc, char **argv)
{
	settings self = { .signal = SIGKILL };
	int status = 0;
	char **operands = flags_parse(&options, argv, &self, &status);
	if (operands)
		status = !run(&self, operands);
	job_filter_clear(&self.filter);
	return status;
}
