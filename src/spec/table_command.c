/* The options that say how the command itself behaves. They hold for the whole request. */
#include <signal.h>

#include "base/process.h"
#include "spec/internal.h"

static bool set_wrap(draft *self, const char *value)
{
	self->wrap = value;
	return true;
}

/* As in Slurm, 1 means at once, and 0 takes the option back. */
static bool set_immediate(draft *self, const char *value)
{
	uint32_t seconds = 1;
	if (value && !draft_number(self, value, 0, INT32_MAX, &seconds))
		return false;
	self->request->immediate_s = seconds > 1 ? (int)seconds : (int)seconds - 1;
	return true;
}

static bool set_kill_command(draft *self, const char *value)
{
	self->request->kill_signal = value ? process_signal_parse(value) : SIGTERM;
	return self->request->kill_signal > 0 ||
	       draft_invalid(self, "give a signal's name or number, as in --kill-command=HUP");
}

static bool set_job_id(draft *self, const char *value)
{
	self->request->job_id_from_environment = self->current->origin == FROM_VARIABLE;
	return draft_number(self, value, 1, UINT32_MAX, &self->request->job_id);
}

static bool set_kill_on_bad_exit(draft *self, const char *value)
{
	uint32_t kill = 1;
	bool valid = !value || draft_number(self, value, 0, INT32_MAX, &kill);
	self->request->kill_on_bad_exit = kill;
	return valid;
}

static bool set_wait_for_tasks(draft *self, const char *value)
{
	return draft_number(self, value, 0, INT32_MAX, &self->request->wait_s);
}

static bool set_volume(draft *self, bool quiet)
{
	if (draft_clashes(self, &self->volume)) {
		refusal_set(self->why, REFUSAL_ERROR,
			    "don't specify both --verbose (-v) and --quiet (-Q)");
		return refusal_hint(self->why, "keep one");
	}
	self->request->quiet = quiet;
	self->request->verbosity = quiet ? 0 : self->request->verbosity + 1;
	return true;
}

static bool set_quiet(draft *self, const char *value)
{
	return set_volume(self, true);
}

static bool set_verbose(draft *self, const char *value)
{
	return set_volume(self, false);
}

static const option_row rows[] = {
	{ "wrap", 0, "=COMMAND", SBATCH, AT_ONCE, set_wrap, NULL,
	  "submit this shell command instead of a script" },
	{ "ignore-pbs", 0, "", SBATCH, CARRIES, draft_set_flag, "SBATCH_IGNORE_PBS",
	  "take #PBS and #BSUB lines for comments", INTO_DRAFT(ignore_pbs) },
	{ "parsable", 0, "", SBATCH, CARRIES, draft_set_flag, NULL,
	  "print the job id alone; with --clusters, ID;CLUSTER", INTO(request, parsable) },
	{ "wait", 'W', "", SBATCH, CARRIES, draft_set_flag, "SBATCH_WAIT",
	  "wait for the job to end, and exit as it did", INTO(request, wait) },
	{ "test-only", 0, "", SBATCH | SRUN, CARRIES, draft_set_flag, NULL,
	  "say when and where the job would start, and submit nothing", INTO(request, test_only) },
	{ "immediate", 'I', "[=SECONDS]", SALLOC | SRUN, CARRIES, set_immediate, "*_IMMEDIATE",
	  "give up unless the resources are free at once, or within this time" },
	{ "no-shell", 0, "", SALLOC, CARRIES, draft_set_flag, NULL,
	  "return once the allocation is granted, and leave it for 'srun --jobid'",
	  INTO(request, no_shell) },
	{ "kill-command", 'K', "[=SIGNAL]", SALLOC, CARRIES, set_kill_command, "SALLOC_KILL_CMD",
	  "signal the command when the allocation is revoked (TERM)" },
	{ "jobid", 0, "=ID", SRUN, CARRIES, set_job_id, "SLURM_JOB_ID SLURM_JOBID",
	  "run as a step of this job" },
	{ "kill-on-bad-exit", 'K', "[=0|1]", SRUN, CARRIES, set_kill_on_bad_exit,
	  "SLURM_KILL_BAD_EXIT", "end the step when a task fails" },
	{ "wait", 'W', "=SECONDS", SRUN, CARRIES, set_wait_for_tasks, "SLURM_WAIT",
	  "end the step this long after its first task has ended" },
	{ "quit-on-interrupt", 0, "", SRUN, CARRIES, draft_set_flag, NULL,
	  "end the step on the first Ctrl-C", INTO(request, quit_on_interrupt) },
	{ "disable-status", 'X', "", SRUN, CARRIES, draft_set_flag, "SLURM_DISABLE_STATUS",
	  "pass Ctrl-C on to the tasks, rather than show their state",
	  INTO(request, disable_status) },
	{ "quiet", 'Q', "", ALL_COMMANDS, CARRIES, set_quiet, NULL, "say nothing but errors" },
	{ "verbose", 'v', "", ALL_COMMANDS, CARRIES, set_verbose, "*_DEBUG",
	  "say more, starting with each option and where it came from" },
	{ "help", 'h', "", ALL_COMMANDS, AT_ONCE, draft_ask, NULL, "print this" },
	{ "usage", 0, "", ALL_COMMANDS, AT_ONCE, draft_ask, NULL, "print the options' names" },
	{ "version", 'V', "", ALL_COMMANDS, AT_ONCE, draft_ask, NULL, "print the version" },
};

const option_section command_options = OPTION_SECTION("The command", rows);
