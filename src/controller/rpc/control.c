/* Requests that act on a list of jobs or steps, and answer with those for which they could not. */
#include <signal.h>

#include "controller/replies.h"
#include "controller/rpc/targets.h"

/* With no signal, ends the step. The first part's number stands for all of its parts. */
static bool act_on_step(const target_job *what, uint32_t signal, GError **error)
{
	bool found = false;
	for (const job *each = what->job; each; each = target_next(what, each)) {
		for (guint i = 0; each->steps && i < each->steps->len; i++) {
			step *part = each->steps->pdata[i];
			if (part->id != what->target->step && part->group != what->target->step)
				continue;
			found = true;
			if (signal)
				replies_add_orders(what->from->controller, part, false);
			else
				core_end_step(target_core(what), part, CAUSE_CANCEL,
					      what->from->uid);
		}
	}
	return found ||
	       fail(error, ERROR_JOB_ID, "job %u has no such step running", what->target->job);
}

static bool cancel(target_job *what, GError **error)
{
	if (what->target->has_step)
		return act_on_step(what, 0, error);
	target_narrow(what);
	return core_cancel(target_core(what), what->job, what->whole, what->from->uid, error);
}

bool control_cancel(peer *from, Message *request, GError **error)
{
	const CancelJobs *asked = request->cancel_jobs;
	return targets_act(from, request, asked->targets, asked->n_targets, cancel);
}

static bool send_signal(target_job *what, GError **error)
{
	const SignalJobs *asked = what->request->signal_jobs;
	if (what->target->has_step)
		return act_on_step(what, asked->signal, error);
	/* With neither kind of step this sends nothing, and checks the job's state. */
	if (!core_signal(target_core(what), what->job, asked->signal, false, false, error))
		return false;
	for (const job *each = what->job; each; each = target_next(what, each)) {
		for (guint i = 0; each->state == JOB_RUNNING && each->steps && i < each->steps->len;
		     i++) {
			const step *part = each->steps->pdata[i];
			if (part->id == STEP_BATCH ? asked->batch && each == what->job
						   : asked->steps)
				replies_add_orders(what->from->controller, part, !asked->steps);
		}
	}
	return true;
}

bool control_signal(peer *from, Message *request, GError **error)
{
	const SignalJobs *asked = request->signal_jobs;
	if (asked->signal < 1 || asked->signal >= NSIG)
		return fail(error, ERROR_INVALID, "there is no signal %u", asked->signal);
	return targets_act(from, request, asked->targets, asked->n_targets, send_signal);
}

static bool hold(target_job *what, GError **error)
{
	const HoldJobs *asked = what->request->hold_jobs;
	target_narrow(what);
	return core_hold(target_core(what), what->job, asked->hold,
			 !asked->as_user && what->from->role == ROLE_OWNER, error);
}

bool control_hold(peer *from, Message *request, GError **error)
{
	const HoldJobs *asked = request->hold_jobs;
	return targets_act(from, request, asked->targets, asked->n_targets, hold);
}

static bool suspend(target_job *what, GError **error)
{
	return core_suspend(target_core(what), what->job, what->request->suspend_jobs->suspend,
			    error);
}

bool control_suspend(peer *from, Message *request, GError **error)
{
	const SuspendJobs *asked = request->suspend_jobs;
	return targets_act(from, request, asked->targets, asked->n_targets, suspend);
}

/* Clients show the text. A batch job gets it in its error file, from its shepherd. */
static bool notify(target_job *what, GError **error)
{
	controller *self = what->from->controller;
	const job *leader = what->job->leader;
	const step *batch = job_find_step(leader, STEP_BATCH);
	if (batch)
		replies_add_orders(self, batch, false);
	Notice notice = NOTICE__INIT;
	notice.text = what->request->notify_jobs->text;
	const GPtrArray *watchers = batch ? NULL : client_events_watchers(self, leader->id);
	for (guint i = 0; watchers && i < watchers->len; i++) {
		peer *each = watchers->pdata[i];
		if (!users_check_bytes(each->use, error))
			return false;
		turn_send(each, MESSAGE(NOTICE, notice, &notice));
	}
	return true;
}

bool control_notify(peer *from, Message *request, GError **error)
{
	const NotifyJobs *asked = request->notify_jobs;
	return targets_act(from, request, asked->targets, asked->n_targets, notify);
}
