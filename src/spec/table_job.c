/* The options that describe a job to the queue: its names, its times, and what happens to it. */
#include <string.h>

#include "base/duration.h"
#include "base/limits.h"
#include "base/number.h"
#include "base/process.h"
#include "spec/draft.h"
#include "spec/inputs.h"

#define DEFAULT_SIGNAL_LEAD_S 60

static bool set_name(draft *self, const char *value)
{
	bool is_jobs_name = self->request->command == SRUN &&
			    self->current->origin == FROM_VARIABLE && inputs_job_id(self->context);
	self->job->name = draft_text(self, value);
	self->component->name_given = self->job->name && !is_jobs_name;
	return true;
}

static bool set_partition(draft *self, const char *value)
{
	self->job->partition = draft_text(self, value);
	return true;
}

static bool set_constraint(draft *self, const char *value)
{
	self->job->constraint = draft_text(self, value);
	return true;
}

static bool set_account(draft *self, const char *value)
{
	self->job->account = draft_text(self, value);
	return true;
}

static bool set_qos(draft *self, const char *value)
{
	self->job->qos = draft_text(self, value);
	self->job->qos_request = strchr(value, ',') ? self->job->qos : NULL;
	return true;
}

static bool set_wckey(draft *self, const char *value)
{
	self->job->wckey = draft_text(self, value);
	return true;
}

static bool set_comment(draft *self, const char *value)
{
	self->job->comment = draft_text(self, value);
	return true;
}

static bool set_extra(draft *self, const char *value)
{
	self->job->extra = draft_text(self, value);
	return true;
}

static bool set_clusters(draft *self, const char *value)
{
	self->request->clusters = draft_text(self, value);
	return true;
}

static bool set_time_limit(draft *self, const char *value)
{
	return duration_parse(value, &self->job->time_limit_s) ||
	       draft_invalid(self, "'%s' is not a time such as 30 (minutes), 1:30:00, 2-12 or 2h",
			     value);
}

static bool set_begin(draft *self, const char *value)
{
	return draft_time(self, value, &self->job->begin_us);
}

static bool set_hold(draft *self, const char *value)
{
	self->job->hold = true;
	return true;
}

static bool set_requeue(draft *self, const char *value)
{
	message_set(self->job, requeue, true);
	return true;
}

static bool set_no_requeue(draft *self, const char *value)
{
	message_set(self->job, requeue, false);
	return true;
}

static bool set_no_kill(draft *self, const char *value)
{
	bool is_off = value && (!g_ascii_strcasecmp(value, "off") ||
				!g_ascii_strcasecmp(value, "no") || !strcmp(value, "0"));
	if (value && !is_off && !inputs_is_on(value))
		return draft_invalid(self, "write --no-kill, or --no-kill=off");
	self->job->no_kill = !is_off;
	return true;
}

/* [B:]SIGNAL[@SECONDS] */
static bool set_signal(draft *self, const char *value)
{
	WarningSignal *warning = message_new(self->pool, warning_signal);
	const char *colon = strchr(value, ':');
	for (const char *flag = value; colon && flag < colon; flag++) {
		if (g_ascii_toupper(*flag) == 'R')
			return draft_unsupported(self, "there are no reservations; leave out 'R'");
		if (g_ascii_toupper(*flag) != 'B' || self->request->command != SBATCH)
			return draft_invalid(self, "the one prefix is 'B:', and it is for sbatch");
		warning->batch_only = true;
	}
	g_auto(GStrv) parts = g_strsplit(colon ? colon + 1 : value, "@", 2);
	int number = parts[0] ? process_signal_parse(parts[0]) : -1;
	warning->signal = (uint32_t)number;
	warning->lead_s = DEFAULT_SIGNAL_LEAD_S;
	if (number < 0 ||
	    (parts[1] && !number_parse_u32(parts[1], 0, SIGNAL_MAX_LEAD_S, &warning->lead_s)))
		return draft_invalid(self, "give a signal and up to %d seconds, as in USR1@90",
				     SIGNAL_MAX_LEAD_S);
	self->job->warning_signal = warning;
	return true;
}

static bool set_wait_all_nodes(draft *self, const char *value)
{
	uint32_t wait = 0;
	if (!number_parse_u32(value, 0, 1, &wait))
		return draft_invalid(self, "give 0 or 1");
	message_set(self->job, wait_all_nodes, wait);
	return true;
}

static const option_row rows[] = {
	{ "job-name", 'J', "=NAME", ALL_COMMANDS, CARRIES, set_name,
	  "SBATCH_JOB_NAME SLURM_JOB_NAME", "the name that listings show" },
	{ "partition", 'p', "=NAME", ALL_COMMANDS, 0, set_partition, "*_PARTITION",
	  "the partition to run in" },
	{ "constraint", 'C', "=FEATURES", ALL_COMMANDS, 0, set_constraint, "*_CONSTRAINT",
	  "features that the nodes must have" },
	{ "account", 'A', "=NAME", ALL_COMMANDS, CARRIES, set_account, "*_ACCOUNT",
	  "the account to record the job under" },
	{ "qos", 'q', "=NAME", ALL_COMMANDS, CARRIES, set_qos, "*_QOS",
	  "the quality of service; of a list, the one with the highest priority" },
	{ "wckey", 0, "=KEY", ALL_COMMANDS, CARRIES, set_wckey, "*_WCKEY",
	  "the kind of work to record the job under" },
	{ "comment", 0, "=TEXT", ALL_COMMANDS, CARRIES, set_comment, NULL,
	  "a note that stays with the job" },
	{ "extra", 0, "=TEXT", ALL_COMMANDS, CARRIES, set_extra, NULL,
	  "another such note, usually for a program to read" },
	{ "clusters", 'M', "=NAMES", ALL_COMMANDS, CARRIES | SHARED_VARIABLE, set_clusters,
	  "SBATCH_CLUSTERS SALLOC_CLUSTERS SLURM_CLUSTERS",
	  "use whichever of these clusters can start the job first", "cluster" },
	{ "time", 't', "=TIME", ALL_COMMANDS, CARRIES, set_time_limit, "*_TIMELIMIT",
	  "limit on run time: minutes, M:S, H:M:S, D-H[:M[:S]], or with units, as in 90s or 2h" },
	{ "begin", 'b', "=WHEN", ALL_COMMANDS, CARRIES, set_begin, NULL,
	  "do not start before this time: 16:00, now+1hour, 2035-01-02T03:04" },
	{ "hold", 'H', "", ALL_COMMANDS, CARRIES, set_hold, NULL,
	  "do not start until 'scontrol release'" },
	{ "requeue", 0, "", SBATCH, CARRIES, set_requeue, "SBATCH_REQUEUE",
	  "allow the job to be started again, as after a node failure" },
	{ "no-requeue", 0, "", SBATCH, CARRIES, set_no_requeue, "SBATCH_NO_REQUEUE",
	  "never start the job again" },
	{ "no-kill", 'k', "[=off]", ALL_COMMANDS, CARRIES, set_no_kill, "*_NO_KILL",
	  "go on when one of the nodes fails" },
	{ "signal", 0, "=[B:]SIGNAL[@SECONDS]", ALL_COMMANDS, CARRIES, set_signal, "*_SIGNAL",
	  "signal the tasks, or with B: the batch script, before the time limit (60 seconds)" },
	{ "wait-all-nodes", 0, "=0|1", SBATCH | SALLOC, CARRIES, set_wait_all_nodes,
	  "*_WAIT_ALL_NODES", "whether to wait until every node is ready" },
};

const option_section job_options = OPTION_SECTION("The job", rows);
