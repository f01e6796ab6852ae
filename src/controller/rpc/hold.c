/* scontrol hold, release, suspend and resume. */
#include "controller/rpc/rpc.h"
#include "controller/rpc/targets.h"

static bool hold(target_job *what, GError **error)
{
	const HoldJobs *asked = what->request->hold_jobs;
	target_narrow(what);
	return core_hold(target_core(what), what->job, asked->hold,
			 !asked->as_user && what->from->role == ROLE_OWNER, error);
}

bool hold_jobs(peer *from, Message *request, GError **error)
{
	return targets_act(from, request, TARGETS_OF(request->hold_jobs), hold, error);
}

static bool suspend(target_job *what, GError **error)
{
	return core_suspend(target_core(what), what->job, what->request->suspend_jobs->suspend,
			    error);
}

bool suspend_jobs(peer *from, Message *request, GError **error)
{
	return targets_act(from, request, TARGETS_OF(request->suspend_jobs), suspend, error);
}
