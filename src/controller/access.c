#include "controller/access.h"

#include <unistd.h>

#include "base/log.h"
#include "core/job/array.h"
#include "spec/update.h"

/* Any user can be refused, and must not fill the disk by it. */
#define REFUSALS_LOGGED 1000
#define REFUSALS_PERIOD_US (60 * SECOND_US)

peer_role access_role(const controller *self, uint32_t uid)
{
	if (uid == getuid())
		return ROLE_OWNER;
	if (!self->config->sharing.shared || uid == (uid_t)-1)
		return ROLE_STRANGER;
	return uid == 0 ? ROLE_OWNER : ROLE_USER;
}

void access_log_refusal(const peer *from, const Message *request)
{
	static int64_t since_us;
	static unsigned count;
	int64_t now_us = g_get_monotonic_time();
	if (now_us - since_us > REFUSALS_PERIOD_US) {
		since_us = now_us;
		count = 0;
	}
	if (count < REFUSALS_LOGGED)
		log_error("refused '%s' from uid %u%s", message_kind(request), from->uid,
			  ++count < REFUSALS_LOGGED ? "" : "; no more are logged this minute");
}

static bool is_administrator(const peer *who)
{
	return who->role == ROLE_OWNER;
}

static bool fail_not_yours(uint32_t id, uint32_t uid, GError **error)
{
	return fail(error, ERROR_DENIED, "job %u belongs to another user (uid %u)", id, uid);
}

static bool only_administrator(const char *deed, GError **error)
{
	return fail(error, ERROR_DENIED, "only an administrator may %s", deed);
}

bool access_check_job(const peer *from, uint32_t id, uint32_t uid, GError **error)
{
	return uid == from->uid || is_administrator(from) || fail_not_yours(id, uid, error);
}

/* The record that has an array's id may have ended before the others. */
static const job *find_job(const peer *from, uint32_t id)
{
	const core *state = from->controller->core;
	const job_array *array = core_find_array(state, id);
	return array ? array_any_record(array) : core_find_job(state, id, NULL);
}

/* A job that the core lacks is for the handler to answer for. */
static bool is_own(const peer *from, uint32_t id, GError **error)
{
	const job *found = find_job(from, id);
	return !found || found->uid == from->uid || fail_not_yours(id, found->uid, error);
}

bool access_own_job(peer *from, Message *request, GError **error)
{
	if (request->body_case == MESSAGE__BODY_FINISH_JOB)
		return is_own(from, request->finish_job->job, error);
	if (request->body_case == MESSAGE__BODY_AWAIT_STEP)
		return is_own(from, request->await_step->job, error);
	if (request->body_case == MESSAGE__BODY_FIND_STEP)
		return is_own(from, request->find_step->job, error);
	g_assert(request->body_case == MESSAGE__BODY_CREATE_STEP);
	for (size_t i = 0; i < request->create_step->n_parts; i++) {
		if (!is_own(from, request->create_step->parts[i]->job, error))
			return false;
	}
	return true;
}

bool access_inspect_job(peer *from, Message *request, GError **error)
{
	bool wants_script = request->body_case == MESSAGE__BODY_SCRIPT_QUERY;
	g_assert(wants_script || request->body_case == MESSAGE__BODY_USAGE_QUERY);
	return is_administrator(from) ||
	       is_own(from, wants_script ? request->script_query->job : request->usage_query->job,
		      error);
}

static bool check_terms(int32_t nice, bool admin_comment, GError **error)
{
	return (nice >= 0 || only_administrator("give a job a negative nice value", error)) &&
	       (!admin_comment || only_administrator("set AdminComment", error));
}

bool access_submit(peer *from, Message *request, GError **error)
{
	const sharing_config *sharing = &from->controller->config->sharing;
	if (sharing->shared && from->uid == 0 && !sharing->root_jobs)
		return fail(error, ERROR_DENIED,
			    "a shared cluster runs no jobs of root's; submit as a user, or set "
			    "AllowRootJobs=YES");
	for (size_t i = 0; !is_administrator(from) && i < request->submit->n_components; i++) {
		const JobSpec *spec = request->submit->components[i];
		if (spec->has_priority && spec->priority)
			return only_administrator("set a job's priority", error);
		if (!check_terms(spec->nice, spec->admin_comment, error))
			return false;
	}
	return true;
}

bool access_update(peer *from, Message *request, GError **error)
{
	const UpdateJob *asked = request->update_job;
	return is_administrator(from) ||
	       check_terms(asked->changes->nice, update_has(asked, "admin_comment"), error);
}

bool access_scheduler_query(peer *from, Message *request, GError **error)
{
	return !request->scheduler_query->reset || is_administrator(from) ||
	       only_administrator("reset the scheduler's statistics", error);
}

static bool raises_limit(const UpdateJob *asked, int64_t now_s)
{
	if (asked->time_limit_change_s > 0)
		return true;
	int64_t limit_s = asked->changes->time_limit_s;
	return update_has(asked, "time_limit_s") && now_s >= 0 && (limit_s <= 0 || limit_s > now_s);
}

/* A suspension or a prolog can only make the real end later than this. */
static bool postpones_end(const UpdateJob *asked, const job *target)
{
	return asked->has_end_us && target->state == JOB_RUNNING && target->run.time_limit_s > 0 &&
	       asked->end_us > target->start_us + target->suspended_us +
				       target->run.time_limit_s * G_USEC_PER_SEC;
}

/* Holding it again would make the hold the user's own. */
static bool may_change_hold(const job *target, GError **error)
{
	const job *leader = target->leader;
	return leader->hold != HOLD_ADMIN ||
	       fail(error, ERROR_DENIED, "job %u is held by an administrator", leader->id);
}

static bool may_update(const target_job *what, GError **error)
{
	const UpdateJob *asked = what->request->update_job;
	if (update_has(asked, "priority") && !may_change_hold(what->job, error))
		return false;
	for (const job *each = what->job; each; each = target_next(what, each)) {
		if (raises_limit(asked, job_time_limit_s(each)) || postpones_end(asked, each))
			return only_administrator("raise a job's time limit", error);
		if (asked->changes->priority > policy_priority(target_core(what), each))
			return only_administrator("raise a job's priority", error);
	}
	return true;
}

static bool may_act(const target_job *what, GError **error)
{
	if (what->job->uid != what->from->uid)
		return fail_not_yours(what->target->job, what->job->uid, error);
	if (what->request->body_case == MESSAGE__BODY_HOLD_JOBS)
		return may_change_hold(what->job, error);
	return what->request->body_case != MESSAGE__BODY_UPDATE_JOB || may_update(what, error);
}

bool access_check_target(const target_job *what, GError **error)
{
	if (is_administrator(what->from) || may_act(what, error))
		return true;
	access_log_refusal(what->from, what->request);
	return false;
}

/* What stays is named, so that a new field of a batch job is private until it is added here. */
static TaskSpec *redact_batch(const TaskSpec *batch, arena *pool)
{
	TaskSpec *shown = message_new(pool, task_spec);
	shown->argv = batch->argv;
	shown->n_argv = MIN(batch->n_argv, 1);
	shown->work_dir = batch->work_dir;
	shown->streams = batch->streams;
	shown->container = batch->container;
	return shown;
}

JobRecord *access_redact(JobRecord *record, const peer *reader, arena *pool)
{
	if (is_administrator(reader) || record->uid == reader->uid)
		return record;
	JobSpec *spec = record->spec;
	spec->submit_line = NULL;
	spec->n_warnings = spec->n_groups = 0;
	spec->batch = spec->batch ? redact_batch(spec->batch, pool) : NULL;
	return record;
}
