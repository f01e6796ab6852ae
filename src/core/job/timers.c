/* What falls due for a job. It has one timer, set to the earliest of these moments. They move
 * when the clock is set. */
#include <sys/wait.h>

#include "core/internal.h"
#include "core/job/time_limit.h"

#define LIMIT_NOTICE_S 60

static int64_t before_limit_us(const job *target, int64_t lead_us)
{
	int64_t deadline_us = job_deadline_us(target);
	bool applies = target->state == JOB_RUNNING && deadline_us != TIME_NEVER;
	return applies ? deadline_us - lead_us : TIME_NEVER;
}

bool job_awaits_begin(const job *target)
{
	return target == target->leader && target->state == JOB_PENDING &&
	       target->reason == REASON_BEGIN_TIME;
}

static int64_t begin_us(const job *target)
{
	return job_awaits_begin(target) ? target->begin_us : TIME_NEVER;
}

static int64_t warning_us(const job *target)
{
	const WarningSignal *warning = target->spec->warning_signal;
	if (!warning || !warning->signal || target->warned)
		return TIME_NEVER;
	return time_limit_warning_us(target->start_us, before_limit_us(target, 0), warning->lead_s);
}

static int64_t limit_notice_us(const job *target)
{
	if (target->told_of_limit)
		return TIME_NEVER;
	return before_limit_us(
		target, MIN(LIMIT_NOTICE_S * SECOND_US, target->run.time_limit_s * SECOND_US / 2));
}

static int64_t ready_us(const job *target)
{
	bool waits = target->state == JOB_RUNNING && target->ready_deadline_us;
	return waits ? target->ready_deadline_us : TIME_NEVER;
}

static int64_t client_us(const job *target)
{
	return target->client_deadline_us ? target->client_deadline_us : TIME_NEVER;
}

int64_t job_too_late_us(const job *target)
{
	if (target->state != JOB_PENDING || !target->spec->deadline_us)
		return TIME_NEVER;
	const JobSpec *spec = target->spec;
	int64_t least_s = spec->time_min_s > 0 ? spec->time_min_s : spec->time_limit_s;
	return spec->deadline_us - MAX(least_s, 1) * SECOND_US + 1;
}

static const struct {
	mail_event event;
	int64_t percent;
} fractions[] = { { MAIL_TIME_LIMIT_50, 50 },
		  { MAIL_TIME_LIMIT_80, 80 },
		  { MAIL_TIME_LIMIT_90, 90 } };

/* Of the next part of its time that its owner wants to hear of. */
static int64_t find_fraction(const job *target, mail_event *event)
{
	for (size_t i = 0; target == target->leader && i < G_N_ELEMENTS(fractions); i++) {
		*event = fractions[i].event;
		if (target->spec->mail_events & ~target->mail_sent & *event)
			return before_limit_us(target, target->run.time_limit_s *
							       (SECOND_US / 100) *
							       (100 - fractions[i].percent));
	}
	return TIME_NEVER;
}

static int64_t fraction_us(const job *target)
{
	return find_fraction(target, &(mail_event){ 0 });
}

static void mail_fraction(core *self, job *target)
{
	mail_event event = 0;
	find_fraction(target, &event);
	target->mail_sent |= event;
	job_changed(self, target);
	mail_event_came(self, target, event);
}

static void miss_deadline(core *self, job *target)
{
	FOR_COMPONENTS (each, target)
		each->wait_status = W_EXITCODE(1, 0);
	job_end_whole(self, target,
		      &(job_ending){ JOB_DEADLINE, CAUSE_TIME_LIMIT, REASON_DEADLINE,
				     "it could no longer have ended by its --deadline" });
}

static void begin(core *self, job *target)
{
	job_review_queue(self, target);
}

static void warn(core *self, job *target)
{
	target->warned = true;
	job_changed(self, target);
	const WarningSignal *warning = target->spec->warning_signal;
	core_signal(self, target, warning->signal, warning->batch_only, !warning->batch_only, NULL);
}

static void tell_of_limit(core *self, job *target)
{
	target->told_of_limit = true;
	EMIT(self, EFFECT_JOB_LIMIT_NEAR, target);
}

static void drop_unready_nodes(core *self, job *target)
{
	target->ready_deadline_us = 0;
	for (uint32_t i = 0; i < target->node_count; i++) {
		node *silent = target->allocs[i].node;
		if (target->allocs[i].ready)
			continue;
		core_node_lost(self, silent);
		EMIT(self, EFFECT_DISCONNECT, .node = silent);
		node_give_up(self, silent, "it did not become ready");
	}
}

/* A step that runs tells by itself whether its srun lives, so only a job without one is at stake.
 */
static void drop_client(core *self, job *target)
{
	target->client_deadline_us = 0;
	if (target->owner != OWNER_STEP || target->next_step == 0 || target->requeue_next)
		core_client_lost(self, target);
}

static const struct {
	int64_t (*when_us)(const job *target);
	void (*act)(core *self, job *target);
} duties[] = {
	{ begin_us, begin },
	{ dependency_due_us, begin },
	{ job_too_late_us, miss_deadline },
	{ fraction_us, mail_fraction },
	{ warning_us, warn },
	{ limit_notice_us, tell_of_limit },
	{ ready_us, drop_unready_nodes },
	{ client_us, drop_client },
};

void job_review_timer(core *self, job *target)
{
	int64_t next_us = TIME_NEVER;
	for (size_t i = 0; !target->retired && i < G_N_ELEMENTS(duties); i++) {
		int64_t when_us = duties[i].when_us(target);
		next_us = MIN(next_us, when_us);
	}
	core_timer_set(self, &target->timer, next_us);
}

void job_timer_fired(core *self, job *target)
{
	for (size_t i = 0; i < G_N_ELEMENTS(duties); i++) {
		if (!target->retired && duties[i].when_us(target) <= self->now_us)
			duties[i].act(self, target);
	}
	job_review_timer(self, target);
}

static void shift(int64_t *when_us, int64_t step_us)
{
	*when_us += *when_us ? step_us : 0;
}

static void shift_job(core *self, job *target, int64_t step_us)
{
	shift(&target->start_us, step_us);
	shift(&target->end_us, step_us);
	shift(&target->suspended_since_us, step_us);
	shift(&target->ready_deadline_us, step_us);
	shift(&target->client_deadline_us, step_us);
	target->submit_us = MIN(target->submit_us, target->start_us);
	target->unblocked_us = MIN(target->unblocked_us, target->start_us);
	for (guint i = 0; target->steps && i < target->steps->len; i++) {
		step *each = target->steps->pdata[i];
		shift(&each->start_us, step_us);
		shift(&each->end_us, step_us);
		step_changed(self, each);
	}
	job_renew_deadline(self, target);
}

static int by_id(const void *a, const void *b)
{
	return ((const job *)a)->id < ((const job *)b)->id ? -1 : 1;
}

void core_clock_stepped(core *self, int64_t step_us)
{
	self->now_us += step_us;
	g_autoptr(GList) active = g_list_sort(g_hash_table_get_keys(self->active), by_id);
	for (const GList *place = active; place; place = place->next)
		shift_job(self, place->data, step_us);
	if (self->sweep.timer.place)
		core_timer_set(self, &self->sweep.timer, self->now_us);
	FOR_POINTERS (node *, each, self->nodes) {
		if (each->timeout.place)
			core_timer_set(self, &each->timeout, each->timeout.when_us + step_us);
	}
}
