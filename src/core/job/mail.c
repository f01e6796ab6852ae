/* Which events are worth a mail to a job's owner. An array's are about all of it, unless it asks
 * for those of its tasks. */
#include "core/internal.h"
#include "core/job/array.h"

void mail_event_came(core *self, job *leader, mail_event event)
{
	if (leader->spec->mail_events & event)
		EMIT(self, EFFECT_MAIL, leader, .mail = event);
}

void mail_job_began(core *self, job *leader, bool begins_array)
{
	if (begins_array || !(job_mails_for_array(leader) || leader->mail_sent & MAIL_BEGIN))
		mail_event_came(self, leader, MAIL_BEGIN);
}

void mail_job_ended(core *self, job *leader)
{
	if (leader->requeue_next) {
		if (leader->cause != CAUSE_NOT_STARTED)
			mail_event_came(self, leader, MAIL_REQUEUE);
		return;
	}
	if (leader->state == JOB_TIMEOUT)
		mail_event_came(self, leader, MAIL_TIME_LIMIT);
	bool failed = leader->state != JOB_COMPLETED && leader->state != JOB_CANCELLED;
	if (job_mails_for_array(leader)) {
		if (!leader->ends_array)
			return;
		failed = leader->array->failed.count > 0;
	}
	mail_event_came(self, leader,
			failed && leader->spec->mail_events & MAIL_FAIL ? MAIL_FAIL : MAIL_END);
}
