/* scancel: ends jobs and steps. targets.c finds the jobs that its ids and filters mean, and
 * core_cancel (core/job/control.c) ends each. The nodes hear of it after the commit. */
#include "controller/rpc/rpc.h"
#include "controller/rpc/targets.h"

static bool cancel(target_job *what, GError **error)
{
	if (!what->target->has_step) {
		target_narrow(what);
		return core_cancel(target_core(what), what->job, what->whole, what->from->uid,
				   error);
	}
	g_autoptr(GPtrArray) parts = target_steps(what, error);
	for (guint i = 0; i < parts->len; i++)
		core_end_step(target_core(what), parts->pdata[i], CAUSE_CANCEL, what->from->uid);
	return parts->len > 0;
}

bool cancel_jobs(peer *from, Message *request, GError **error)
{
	return targets_act(from, request, TARGETS_OF(request->cancel_jobs), cancel, error);
}
