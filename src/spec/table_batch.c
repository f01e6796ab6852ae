/* Arrays, dependencies, deadlines and mail. */
#include <string.h>

#include "base/number.h"
#include "base/task_set.h"
#include "core/states.h"
#include "spec/draft.h"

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

static bool set_dependency(draft *self, const char *value)
{
	self->job->dependency = draft_text(self, value);
	return true;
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

static bool set_mail_user(draft *self, const char *value)
{
	self->job->mail_user = draft_text(self, value);
	return true;
}

static bool set_deadline(draft *self, const char *value)
{
	self->job->has_deadline_us = true;
	return draft_time(self, value, &self->job->deadline_us);
}

static const option_row rows[] = {
	{ "array", 'a', "=TASKS[%N]", SBATCH, 0, set_array, "SBATCH_ARRAY_INX",
	  "run the script once for each of 1,4,6-8 or 0-100:5, and at most N at once" },
	{ "dependency", 'd', "=LIST", ALL_COMMANDS, CARRIES, set_dependency, "SLURM_DEPENDENCY",
	  "wait for other jobs: afterok:ID[:ID], afterany, afternotok, aftercorr, after, "
	  "singleton" },
	{ "kill-on-invalid-dep", 0, "=yes|no", SBATCH, CARRIES, set_kill_on_invalid, NULL,
	  "cancel the job if its dependency can never be met" },
	{ "mail-type", 0, "=EVENTS", ALL_COMMANDS, CARRIES, set_mail_type, NULL,
	  "when to send mail: BEGIN, END, FAIL, REQUEUE, ALL, TIME_LIMIT[_90], ARRAY_TASKS" },
	{ "mail-user", 0, "=ADDRESS", ALL_COMMANDS, CARRIES, set_mail_user, NULL,
	  "where to send it" },
	{ "deadline", 0, "=WHEN", ALL_COMMANDS, CARRIES, set_deadline, NULL,
	  "give the job up once it could no longer end by this time" },
};

const option_section batch_options = OPTION_SECTION("Arrays, dependencies and mail", rows);
