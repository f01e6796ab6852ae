/* Requests that act on a list of jobs or steps, and answer with those for which they could not. */
#include <signal.h>
#include <string.h>

#include "base/duration.h"
#include "base/limits.h"
#include "controller/internal.h"

typedef struct {
	peer *from;
	const Message *request;
	const Target *target;
	job *job;
	bool whole; /* the target is all components of `job` */
} subject;

typedef bool action(const subject *what, GError **error);

static core *core_of(const subject *what)
{
	return what->from->controller->core;
}

static bool resolve(subject *what, GError **error)
{
	const Target *target = what->target;
	what->job = core_find_job(core_of(what), target->job, error);
	if (!what->job)
		return false;
	what->whole = what->job == what->job->leader && !target->has_het_offset;
	if (target->has_het_offset)
		what->job = core_find_component(what->job, target->het_offset, error);
	return what->job != NULL;
}

/* The component after `each`, as far as the target reaches. */
static job *next_job(const subject *what, const job *each)
{
	return what->whole ? each->next_component : NULL;
}

static bool act_on_all(peer *from, const Message *request, Target *const *targets, size_t count,
		       action *act)
{
	g_autoptr(arena) pool = arena_new();
	Outcomes answer = OUTCOMES__INIT;
	answer.refusals = arena_array(pool, Refusal *, count);
	for (size_t i = 0; i < count; i++) {
		g_autoptr(GError) why = NULL;
		subject what = { from, request, targets[i] };
		if (resolve(&what, &why) && act(&what, &why))
			continue;
		Failure failure = failure_from_error(why);
		Refusal *refusal = answer.refusals[answer.n_refusals++] =
			message_new(pool, refusal);
		refusal->target = targets[i];
		refusal->failure = message_copy(pool, &failure);
	}
	turn_reply(from, MESSAGE(OUTCOMES, outcomes, &answer));
	return true;
}

/* With no signal, ends the step. The first part's number stands for all of its parts. */
static bool act_on_step(const subject *what, uint32_t signal, GError **error)
{
	bool found = false;
	for (const job *each = what->job; each; each = next_job(what, each)) {
		for (guint i = 0; each->steps && i < each->steps->len; i++) {
			step *part = each->steps->pdata[i];
			if (part->id != what->target->step && part->group != what->target->step)
				continue;
			found = true;
			if (signal)
				core_signal_step(core_of(what), part, signal, false);
			else
				core_end_step(core_of(what), part, CAUSE_CANCEL, what->from->uid);
		}
	}
	return found ||
	       fail(error, ERROR_JOB_ID, "job %u has no such step running", what->target->job);
}

static bool cancel(const subject *what, GError **error)
{
	if (what->target->has_step)
		return act_on_step(what, 0, error);
	return core_cancel(core_of(what), what->job, what->whole, what->from->uid, error);
}

bool control_cancel(peer *from, Message *request, GError **error)
{
	const CancelJobs *asked = request->cancel_jobs;
	return act_on_all(from, request, asked->targets, asked->n_targets, cancel);
}

static bool send_signal(const subject *what, GError **error)
{
	const SignalJobs *asked = what->request->signal_jobs;
	if (what->target->has_step)
		return act_on_step(what, asked->signal, error);
	if (!core_signal(core_of(what), what->job, asked->signal, asked->batch, asked->steps,
			 error))
		return false;
	for (job *each = what->job; (each = next_job(what, each));)
		core_signal(core_of(what), each, asked->signal, false, asked->steps, NULL);
	return true;
}

bool control_signal(peer *from, Message *request, GError **error)
{
	const SignalJobs *asked = request->signal_jobs;
	if (asked->signal < 1 || asked->signal >= NSIG)
		return fail(error, ERROR_INVALID, "there is no signal %u", asked->signal);
	return act_on_all(from, request, asked->targets, asked->n_targets, send_signal);
}

static bool hold(const subject *what, GError **error)
{
	const HoldJobs *asked = what->request->hold_jobs;
	return core_hold(core_of(what), what->job, asked->hold, !asked->as_user, error);
}

bool control_hold(peer *from, Message *request, GError **error)
{
	const HoldJobs *asked = request->hold_jobs;
	return act_on_all(from, request, asked->targets, asked->n_targets, hold);
}

static bool requeue(const subject *what, GError **error)
{
	return core_requeue(core_of(what), what->job, what->request->requeue_jobs->hold, error);
}

bool control_requeue(peer *from, Message *request, GError **error)
{
	const RequeueJobs *asked = request->requeue_jobs;
	return act_on_all(from, request, asked->targets, asked->n_targets, requeue);
}

static bool notify(const subject *what, GError **error)
{
	news_notify(what->from->controller, what->job, what->request->notify_jobs->text);
	return true;
}

bool control_notify(peer *from, Message *request, GError **error)
{
	const NotifyJobs *asked = request->notify_jobs;
	if (strlen(asked->text) > NOTICE_MAX_BYTES)
		return fail(error, ERROR_INVALID, "a message has at most %zu bytes",
			    NOTICE_MAX_BYTES);
	return act_on_all(from, request, asked->targets, asked->n_targets, notify);
}

/* The limit that an update leaves a job with. */
static bool new_time_limit(const job *target, const UpdateJob *asked, int64_t *limit_s,
			   GError **error)
{
	*limit_s = asked->has_time_limit_s ? asked->time_limit_s : target->time_limit_s;
	if (asked->has_time_limit_change_s) {
		if (*limit_s < 0)
			return fail(error, ERROR_TIME_LIMIT, "job %u has no limit to change",
				    target->id);
		*limit_s += CLAMP(asked->time_limit_change_s, -DURATION_MAX_S, DURATION_MAX_S);
		if (*limit_s <= 0)
			return fail(error, ERROR_TIME_LIMIT, "that would leave job %u no time",
				    target->id);
	}
	if (*limit_s <= 0 || *limit_s > DURATION_MAX_S)
		*limit_s = DURATION_UNLIMITED;
	return *limit_s == target->time_limit_s || core_check_time_limit(target, *limit_s, error);
}

static void relabel(core *state, job *target, const UpdateJob *asked)
{
	g_autoptr(arena) pool = arena_new();
	JobRecord *details = records_job_details(target, pool);
	if (asked->name)
		details->spec->name = asked->name;
	if (asked->comment)
		details->spec->comment = asked->comment;
	g_autoptr(GBytes) packed = message_pack(details);
	core_set_details(state, target, packed);
}

/* Everything is checked before anything is changed. */
static bool update(const subject *what, GError **error)
{
	const UpdateJob *asked = what->request->update_job;
	int64_t limit_s = 0;
	if (what->job->state != JOB_PENDING && what->job->state != JOB_RUNNING)
		return fail(error, ERROR_JOB_DONE, "job %u has ended", what->job->id);
	if (asked->has_begin_us && what->job->state != JOB_PENDING)
		return fail(error, ERROR_JOB_NOT_PENDING, "job %u has started", what->job->id);
	for (const job *each = what->job; each; each = next_job(what, each)) {
		if (!new_time_limit(each, asked, &limit_s, error))
			return false;
	}
	for (job *each = what->job; each; each = next_job(what, each)) {
		if (new_time_limit(each, asked, &limit_s, NULL) && limit_s != each->time_limit_s)
			core_set_time_limit(core_of(what), each, limit_s);
		if (asked->name || asked->comment)
			relabel(core_of(what), each, asked);
	}
	if (asked->has_time_limit_s || asked->has_time_limit_change_s)
		step_tell_of_limit(what->from->controller, what->job);
	if (asked->has_begin_us)
		core_set_begin(core_of(what), what->job, asked->begin_us);
	return true;
}

bool control_update(peer *from, Message *request, GError **error)
{
	if (update_job__get_packed_size(request->update_job) > JOB_SPEC_MAX_BYTES)
		return fail(error, ERROR_INVALID, "the new values are too long");
	return act_on_all(from, request, &request->update_job->target, 1, update);
}
