/* The options that describe a job to the queue: its names, its times, its place, what it waits for
 * and what happens to it. */

#include "base/duration.h"
#include "base/number.h"
#include "base/process.h"
#include "base/task_set.h"
#include "core/states.h"
#include "spec/inputs.h"
#include "spec/internal.h"

#define DEFAULT_SIGNAL_LEAD_S 60

static bool set_name(draft *self, const char *value)
{
	bool is_jobs_name = self->request->command == SRUN &&
			    self->current->origin == FROM_VARIABLE && inputs_job_id(self->context);
	self->job->name = draft_text(self, value);
	self->component->name_given = self->job->name && !is_jobs_name;
	return true;
}

/* Templates leave it empty. */
static bool set_licenses(draft *self, const char *value)
{
	self->job->licenses = *value ? draft_text(self, value) : NULL;
	return true;
}

static bool set_qos(draft *self, const char *value)
{
	self->job->qos = draft_text(self, value);
	self->job->qos_request = strchr(value, ',') ? self->job->qos : NULL;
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
	{ "partition", 'p', "=NAME", ALL_COMMANDS, 0, draft_set_text, "*_PARTITION",
	  "the partition to run in", INTO(job, partition) },
	{ "constraint", 'C', "=FEATURES", ALL_COMMANDS, 0, draft_set_text, "*_CONSTRAINT",
	  "features that the nodes must have", INTO(job, constraint) },
	{ "licenses", 'L', "=LIST", ALL_COMMANDS, 0, set_licenses, NULL,
	  "the licences that it needs, such as matlab:2,ansys" },
	{ "account", 'A', "=NAME", ALL_COMMANDS, CARRIES, draft_set_text, "*_ACCOUNT",
	  "the account to record the job under", INTO(job, account) },
	{ "qos", 'q', "=NAME", ALL_COMMANDS, CARRIES, set_qos, "*_QOS",
	  "the quality of service; of a list, the one with the highest priority" },
	{ "wckey", 0, "=KEY", ALL_COMMANDS, CARRIES, draft_set_text, "*_WCKEY",
	  "the kind of work to record the job under", INTO(job, wckey) },
	{ "comment", 0, "=TEXT", ALL_COMMANDS, CARRIES, draft_set_text, NULL,
	  "a note that stays with the job", INTO(job, comment) },
	{ "extra", 0, "=TEXT", ALL_COMMANDS, CARRIES, draft_set_text, NULL,
	  "another such note, usually for a program to read", INTO(job, extra) },
	{ "clusters", 'M', "=NAMES", ALL_COMMANDS, CARRIES | SHARED_VARIABLE, draft_set_text,
	  "SBATCH_CLUSTERS SALLOC_CLUSTERS SLURM_CLUSTERS",
	  "use whichever of these clusters can start the job first", "cluster",
	  INTO(request, clusters) },
	{ "time", 't', "=TIME", ALL_COMMANDS, CARRIES, set_time_limit, "*_TIMELIMIT",
	  "limit on run time: minutes, M:S, H:M:S, D-H[:M[:S]], or with units, as in 90s or 2h" },
	{ "begin", 'b', "=WHEN", ALL_COMMANDS, CARRIES, set_begin, NULL,
	  "do not start before this time: 16:00, now+1hour, 2035-01-02T03:04" },
	{ "hold", 'H', "", ALL_COMMANDS, CARRIES, draft_set_flag, NULL,
	  "do not start until 'scontrol release'", INTO(job, hold) },
	{ "requeue", 0, "", SBATCH, CARRIES, draft_set_flag, "SBATCH_REQUEUE",
	  "allow the job to be started again, as after a node failure",
	  INTO_OPTIONAL(job, requeue) },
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

/* TASKS[%LIMIT] */
static bool set_array(draft *self, const char *value)
{
	JobSpec *job = self->job;
	job->array = draft_text(self, value);
	job->array_throttle = 0;
	if (!job->array)
		return true;
	char *limit = strchr(job->array, '%');
	job->has_array_throttle = limit != NULL;
	if (limit)
		*limit++ = '\0';
	/* A list that a shell's loop has made ends in a comma. */
	if (g_str_has_suffix(job->array, ","))
		job->array[strlen(job->array) - 1] = '\0';
	g_auto(task_set) tasks = { 0 };
	g_autoptr(GError) why = NULL;
	if (task_set_parse(&tasks, job->array, &why) &&
	    (!limit || !*limit || number_parse_u32(limit, 0, UINT32_MAX, &job->array_throttle)))
		return true;
	draft_reject(self, error_slurm_text(ERROR_ARRAY));
	return refusal_hint(self->why, "%s",
			    why ? why->message : "after '%', say how many tasks may run at once");
}

static bool set_kill_on_invalid(draft *self, const char *value)
{
	message_set(self->job, kill_on_invalid_dependency, !g_ascii_strcasecmp(value, "yes"));
	return self->job->kill_on_invalid_dependency || !g_ascii_strcasecmp(value, "no") ||
	       draft_invalid(self, "give yes or no");
}

/* Several of these add up. */
static bool set_mail_type(draft *self, const char *value)
{
	uint32_t events = 0;
	if (!mail_events_parse(value, &events))
		return draft_invalid(self, "give some of " MAIL_EVENT_NAMES);
	message_set(self->job, mail_events, events ? self->job->mail_events | events : 0);
	return true;
}

static bool set_deadline(draft *self, const char *value)
{
	self->job->has_deadline_us = true;
	return draft_time(self, value, &self->job->deadline_us);
}

static const option_row batch_rows[] = {
	{ "array", 'a', "=TASKS[%N]", SBATCH, 0, set_array, "SBATCH_ARRAY_INX",
	  "run the script once for each of 1,4,6-8 or 0-100:5, and at most N at once" },
	{ "dependency", 'd', "=LIST", ALL_COMMANDS, CARRIES, draft_set_text, "SLURM_DEPENDENCY",
	  "wait for other jobs: afterok:ID[:ID], afterany, afternotok, aftercorr, after, "
	  "singleton",
	  INTO(job, dependency) },
	{ "kill-on-invalid-dep", 0, "=yes|no", SBATCH, CARRIES, set_kill_on_invalid, NULL,
	  "cancel the job if its dependency can never be met" },
	{ "mail-type", 0, "=EVENTS", ALL_COMMANDS, CARRIES, set_mail_type, NULL,
	  "when to send mail: BEGIN, END, FAIL, REQUEUE, ALL, TIME_LIMIT[_90], ARRAY_TASKS" },
	{ "mail-user", 0, "=ADDRESS", ALL_COMMANDS, CARRIES, draft_set_text, NULL,
	  "where to send it", INTO(job, mail_user) },
	{ "deadline", 0, "=WHEN", ALL_COMMANDS, CARRIES, set_deadline, NULL,
	  "give the job up once it could no longer end by this time" },
};

const option_section batch_options = OPTION_SECTION("Arrays, dependencies and mail", batch_rows);

#define DEFAULT_NICE 100
#define TOP_PRIORITY (UINT32_MAX - 1)

static bool set_nice(draft *self, const char *value)
{
	uint32_t size = DEFAULT_NICE;
	bool negative = value && *value == '-';
	if (value && !number_parse_u32(value + (negative || *value == '+'), 0, JOB_MAX_NICE, &size))
		return draft_invalid(self, "give a whole number from -%u to %u; more is later",
				     JOB_MAX_NICE, JOB_MAX_NICE);
	message_set(self->job, nice, negative ? -(int32_t)size : (int32_t)size);
	return true;
}

static bool set_priority(draft *self, const char *value)
{
	uint32_t priority = TOP_PRIORITY;
	if (g_ascii_strcasecmp(value, "TOP") &&
	    !number_parse_u32(value, 0, TOP_PRIORITY, &priority))
		return draft_invalid(self, "give TOP, or a whole number up to %u", TOP_PRIORITY);
	message_set(self->job, priority, priority);
	self->job->hold |= priority == 0;
	return true;
}

static bool set_time_min(draft *self, const char *value)
{
	int64_t seconds = 0;
	if (!duration_parse(value, &seconds))
		return draft_invalid(self, "give minutes, [DAYS-]HH:MM:SS, or a form such as 90s");
	message_set(self->job, time_min_s, MAX(seconds, 0));
	return true;
}

static const option_row priority_rows[] = {
	{ "nice", 0, "[=N]", ALL_COMMANDS, CARRIES, set_nice, NULL,
	  "lower the priority by N (100), or with a negative N raise it" },
	{ "priority", 0, "=N|TOP", ALL_COMMANDS, CARRIES, set_priority, NULL,
	  "a fixed priority; 0 holds the job" },
	{ "time-min", 0, "=TIME", ALL_COMMANDS, CARRIES, set_time_min, NULL,
	  "lower the time limit as far as this, if the job then starts sooner" },
};

const option_section priority_options = OPTION_SECTION("Priority", priority_rows);
