#include "controller/scheduling.h"

void scheduling_configure(core *state, const config *settings)
{
}

bool scheduling_load(core *state, store *source, GError **error)
{
	return true;
}

void scheduling_collect(controller *self)
{
}

void scheduling_describe_job(core *state, const job *source, JobRecord *record, arena *pool)
{
	record->priority = policy_priority(state, source);
	if (!record->spec->account)
		record->spec->account = record->spec->user_name;
	if (!record->spec->qos)
		record->spec->qos = "normal";
}

void scheduling_restore_job(job *made, const JobRecord *record)
{
}

void scheduling_refresh_job(core *state, const job *live, const JobQuery *query, JobRecord *record,
			    arena *pool)
{
	record->reason = policy_reason(state, live);
}

bool scheduling_query(peer *from, Message *request, GError **error)
{
	return fail(error, ERROR_DISABLED, "there are no accounts yet");
}

bool scheduling_change_accounts(peer *from, Message *request, GError **error)
{
	return fail(error, ERROR_DISABLED, "there are no accounts yet");
}
