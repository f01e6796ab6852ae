/* hold, uhold, release, requeue, requeuehold, suspend, resume, notify, write batch_script */
#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "cmd/slurm/scontrol/scontrol.h"

bool act_on_jobs(scontrol *self, Message *request)
{
	g_autoptr(GError) error = NULL;
	const Outcomes *outcomes = query_outcomes(self->link, request, self->pool, &error);
	if (!outcomes && error->code == ERROR_JOB_ID)
		return refuse("squeue lists the jobs", "%s", error->message);
	if (!outcomes)
		return report_failure(NULL, error);
	for (size_t i = 0; i < outcomes->n_refusals; i++) {
		const Failure *failure = outcomes->refusals[i]->failure;
		g_autofree char *id = target_format(outcomes->refusals[i]->target);
		const char *sentence = failure->code == ERROR_JOB_DONE
					       ? "Job has already finished"
					       : error_slurm_text((int)failure->code);
		if (outcomes->refusals[i]->target->array_tasks)
			say_bare("%s: %s", id, sentence ? sentence : failure->detail);
		else
			say_bare("%s for job %s", sentence ? sentence : failure->detail, id);
		if (sentence)
			report_hint("%s", failure->detail);
	}
	return !outcomes->n_refusals;
}

static bool parse_job_id(const char *word, Target *target)
{
	if (target_parse(word, target) && !target->has_step)
		return true;
	say_bare("%s for job %s", error_slurm_text(ERROR_JOB_ID), word);
	report_hint("a job's id looks like 45, 46_3, 46_[4-9] or 48+1");
	return false;
}

static bool add_job_id(void *ids, const char *word)
{
	Target target;
	if (!parse_job_id(word, &target))
		return false;
	id_list_add(ids, &target);
	return true;
}

bool add_job_ids(void *member, const char *value)
{
	return strspn(value, ", ") == strlen(value) ? add_job_id(member, value)
						    : target_each_word(member, value, add_job_id);
}

void set_targets(const job_filter *named, arena *pool, Target ***targets, size_t *count,
		 JobFilter **filter)
{
	JobFilter *made = message_copy(pool, job_filter_write(named, pool));
	*targets = made->ids;
	*count = made->n_ids;
	*filter = made->n_names ? made : NULL;
	made->n_ids = 0;
	message_set(made, needs_each_name, true);
}

/* What follows "KEY=" in `word`, or NULL. */
static const char *value_of(const char *word, const char *key)
{
	size_t length = strlen(key);
	return !g_ascii_strncasecmp(word, key, length) && word[length] == '=' ? word + length + 1
									      : NULL;
}

/* Each word is a list of ids, with or without JobId=, or JobName=NAME. */
static bool read_targets(scontrol *self, char **words, Target ***targets, size_t *count,
			 JobFilter **filter)
{
	g_auto(job_filter) named = { 0 };
	for (; *words; words++) {
		const char *name = value_of(*words, "JobName");
		const char *ids = value_of(*words, "JobId");
		name = name ? name : value_of(*words, "Name");
		ids = ids ? ids : value_of(*words, "Job");
		if (name ? !flag_add_word(&named.names, name)
			 : !add_job_ids(&named.ids, ids ? ids : *words))
			return false;
	}
	set_targets(&named, self->pool, targets, count, filter);
	return true;
}

static bool change_hold(scontrol *self, char **words, bool hold, bool as_user)
{
	HoldJobs request = { MESSAGE_OF(hold_jobs), .hold = hold, .as_user = as_user };
	return read_targets(self, words, TARGETS_IN(&request)) &&
	       act_on_jobs(self, MESSAGE(HOLD_JOBS, hold_jobs, &request));
}

bool hold_jobs(scontrol *self, char **words)
{
	return change_hold(self, words, true, false);
}

bool user_hold_jobs(scontrol *self, char **words)
{
	return change_hold(self, words, true, true);
}

bool release_jobs(scontrol *self, char **words)
{
	return change_hold(self, words, false, false);
}

static bool requeue(scontrol *self, char **words, bool hold)
{
	RequeueJobs request = { MESSAGE_OF(requeue_jobs), .hold = hold };
	return read_targets(self, words, TARGETS_IN(&request)) &&
	       act_on_jobs(self, MESSAGE(REQUEUE_JOBS, requeue_jobs, &request));
}

bool requeue_jobs(scontrol *self, char **words)
{
	return requeue(self, words, false);
}

bool requeue_hold_jobs(scontrol *self, char **words)
{
	return requeue(self, words, true);
}

static bool change_suspension(scontrol *self, char **words, bool suspend)
{
	SuspendJobs request = { MESSAGE_OF(suspend_jobs), .suspend = suspend };
	return read_targets(self, words, TARGETS_IN(&request)) &&
	       act_on_jobs(self, MESSAGE(SUSPEND_JOBS, suspend_jobs, &request));
}

bool suspend_jobs(scontrol *self, char **words)
{
	return change_suspension(self, words, true);
}

bool resume_jobs(scontrol *self, char **words)
{
	return change_suspension(self, words, false);
}

bool notify_job(scontrol *self, char **words)
{
	g_auto(job_filter) named = { 0 };
	if (!add_job_ids(&named.ids, *words))
		return false;
	NotifyJobs request = NOTIFY_JOBS__INIT;
	set_targets(&named, self->pool, &request.targets, &request.n_targets,
		    &(JobFilter *){ NULL });
	request.text = arena_adopt(self->pool, g_strjoinv(" ", words + 1));
	return act_on_jobs(self, MESSAGE(NOTIFY_JOBS, notify_jobs, &request));
}

/* A script can hold secrets, so a new file is its owner's alone. */
static bool save_script(const char *path, ProtobufCBinaryData text, GError **error)
{
	auto_close int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	return (fd >= 0 && file_write_all(fd, text.data, text.len)) ||
	       fail_errno(error, "cannot write %s", path);
}

bool write_batch_script(scontrol *self, char **words)
{
	Target target;
	if (!parse_job_id(*words, &target))
		return false;
	ScriptQuery query = { MESSAGE_OF(script_query), .job = target.job };
	g_autoptr(GError) error = NULL;
	Message *answer = client_expect(self->link, MESSAGE(SCRIPT_QUERY, script_query, &query),
					MESSAGE__BODY_SCRIPT, self->pool, &error);
	if (!answer)
		return say_bare_failure("job script retrieval failed", error);
	ProtobufCBinaryData text = answer->script->text;
	g_autofree char *path =
		words[1] ? g_strdup(words[1]) : g_strdup_printf("slurm-%u.sh", target.job);
	if (!strcmp(path, "-"))
		return !text.len || fwrite(text.data, text.len, 1, stdout) == 1;
	if (!save_script(path, text, &error))
		return report_failure(NULL, error);
	record_say(self, "batch script for job %u written to %s", target.job, path);
	return true;
}
