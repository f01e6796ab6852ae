/* scancel --signal, and scontrol notify. Neither changes a record, so their orders are kept with
 * the answer, and a repeat acts once (replies.c). */
#include <signal.h>

#include "controller/commit.h"
#include "controller/internal.h"
#include "controller/rpc/rpc.h"
#include "controller/rpc/targets.h"

static bool signal_step(const target_job *what, GError **error)
{
	g_autoptr(GPtrArray) parts = target_steps(what, error);
	for (guint i = 0; i < parts->len; i++)
		replies_add_orders(what->from->controller, parts->pdata[i], false);
	return parts->len > 0;
}

static bool send_signal(target_job *what, GError **error)
{
	const SignalJobs *asked = what->request->signal_jobs;
	if (what->target->has_step)
		return signal_step(what, error);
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

bool signal_jobs(peer *from, Message *request, GError **error)
{
	const SignalJobs *asked = request->signal_jobs;
	if (asked->signal < 1 || asked->signal >= NSIG)
		return fail(error, ERROR_INVALID, "there is no signal %u", asked->signal);
	return targets_act(from, request, TARGETS_OF(asked), send_signal, error);
}

/* Clients show the text. A batch job gets it in its error file, from its shepherd. */
static bool notify(target_job *what, GError **error)
{
	controller *self = what->from->controller;
	const job *leader = what->job->leader;
	const step *batch = job_find_step(leader, STEP_BATCH);
	if (batch)
		replies_add_orders(self, batch, false);
	Notice notice = { MESSAGE_OF(notice), .text = what->request->notify_jobs->text };
	const GPtrArray *watchers = batch ? NULL : client_events_watchers(self, leader->id);
	for (guint i = 0; watchers && i < watchers->len; i++) {
		peer *each = watchers->pdata[i];
		if (!users_check_bytes(each->use, error))
			return false;
		turn_send(each, MESSAGE(NOTICE, notice, &notice));
	}
	return true;
}

bool notify_jobs(peer *from, Message *request, GError **error)
{
	const NotifyJobs *asked = request->notify_jobs;
	return targets_act(from, request, (target_list){ asked->targets, asked->n_targets }, notify,
			   error);
}
