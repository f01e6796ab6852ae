/* A step's time on this node. It is remembered from its grant until the controller has stored its
 * end, so a grant that is repeated starts nothing twice. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/internal.h"
#include "agent/marks.h"
#include "agent/meter.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "wire/frame.h"

#define GRANT_LIFE_MS 60000
/* The shepherd itself sends SIGKILL after KillWait. This much later, it is taken to be stuck. */
#define SHEPHERD_MARGIN_MS 2000

node_step *steps_find(const agent *self, const StepKey *key)
{
	const node_job *job = jobs_find(self, key->job, key->attempt);
	for (guint i = 0; job && i < job->steps->len; i++) {
		node_step *step = job->steps->pdata[i];
		if (step->key.step == key->step)
			return step;
	}
	return NULL;
}

/* A dial that is only closed would be taken for an agent's death, and be repeated. */
static void refuse_dial(int *socket)
{
	Failure refusal = FAILURE__INIT;
	refusal.code = ERROR_JOB_DONE;
	refusal.detail = "the step has ended there";
	if (*socket >= 0)
		frame_send(*socket, MESSAGE(FAILURE, failure, &refusal), NULL);
	file_close(socket);
}

static void finish(node_step *step, StepResult *result)
{
	refuse_dial(&step->parent_socket);
	g_clear_pointer(&step->control, loop_watch_free);
	loop_timer_stop(step->timer);
	containment_remove_step(step);
	step->phase = STEP_FINISHED;
	step->result = result;
	result->key = &step->key;
	marks_step_ended(step);
	uplink_send(step->job->agent, MESSAGE(STEP_RESULT, step_result, result));
}

/* For a step that left no result of its own. */
static void finish_as(node_step *step, end_cause cause, int wait_status, const char *explanation)
{
	StepResult *result = message_new(step->pool, step_result);
	result->cause = cause;
	result->wait_status = wait_status;
	result->end_us = clock_now_us();
	result->usage = message_new(step->pool, usage);
	if (explanation) {
		result->explanation = arena_adopt(
			step->pool,
			g_strdup_printf("on %s: %s", step->job->agent->node->name, explanation));
		log_error("job %u: %s", step->key.job, explanation);
	}
	finish(step, result);
}

static void fail_to_start(node_step *step, const char *explanation)
{
	finish_as(step, CAUSE_LAUNCH_FAILURE, W_EXITCODE(1, 0), explanation);
}

static void finish_with(node_step *step, StepResult *result, bool started)
{
	if (result)
		finish(step, result);
	else if (step->told != CAUSE_NONE)
		finish_as(step, step->told, SIGKILL, NULL);
	else if (started)
		finish_as(step, CAUSE_SHEPHERD_LOST, SIGKILL, "the step's shepherd was killed");
	else
		fail_to_start(step, "no shepherd could be started; see the node's log");
}

/* `answer` has the question's ticket. */
static void send_measured(agent *self, const node_step *step, Measure answer)
{
	answer.has_energy_uj = step && meter_step_energy(step, &answer.energy_uj);
	uplink_send(self, MESSAGE(MEASURED, measured, &answer));
}

void steps_measure(agent *self, const Measure *question)
{
	const node_step *step = steps_find(self, question->key);
	if (step && step->phase == STEP_RUNNING) {
		shepherd_send(step, MESSAGE(MEASURE, measure, (Measure *)question), -1);
		return;
	}
	Measure answer = *question;
	answer.usage = step && step->result ? step->result->usage : NULL;
	send_measured(self, step, answer);
}

static void on_shepherd_news(void *context)
{
	node_step *step = context;
	g_autoptr(arena) pool = arena_new();
	Message *news = NULL;
	if (shepherd_receive(step, pool, &news)) {
		if (news && news->body_case == MESSAGE__BODY_MEASURED)
			send_measured(step->job->agent, step, *news->measured);
		return;
	}
	bool started = false;
	StepResult *result = shepherd_collect(step, &started);
	finish_with(step, result, started);
	/* After the report, which then does not wait for the file system. */
	shepherd_remove_working_files(step);
	jobs_review(step->job);
}

static void on_timer(void *context)
{
	node_step *step = context;
	if (step->phase == STEP_GRANTED) {
		/* While the controller is down, srun may not have heard of its grant yet. In a
		 * suspended job it stands still. */
		if (step->job->suspended)
			steps_renew_grant(step);
		else if (step->job->agent->controller)
			steps_end(step, CAUSE_CLIENT_LOST);
		jobs_review(step->job);
	} else if (step->told == CAUSE_NONE) {
		steps_end(step, CAUSE_TIME_LIMIT);
	} else {
		shepherd_kill(step);
		loop_timer_after(step->timer, SHEPHERD_MARGIN_MS);
	}
}

static node_step *step_new(node_job *job, uint32_t id)
{
	node_step *step = g_new(node_step, 1);
	*step = (node_step){ job, STEP_KEY__INIT, .pool = arena_new(), .parent_socket = -1 };
	step->key.job = job->key.job;
	step->key.attempt = job->key.attempt;
	step->key.step = id;
	step->timer = loop_timer_new(job->agent->loop, on_timer, step);
	g_ptr_array_add(job->steps, step);
	return step;
}

static void step_free(node_step *step)
{
	g_ptr_array_remove(step->job->steps, step);
	containment_remove_step(step);
	shepherd_remove_record(step);
	loop_timer_free(step->timer);
	arena_free(step->pool);
	g_free(step);
}

void steps_follow_job(node_step *step)
{
	if (step->phase != STEP_RUNNING || step->told != CAUSE_NONE)
		return;
	shepherd_send(step, MESSAGE(FREEZE, freeze, step->job->suspended), -1);
	if (step->job->suspended)
		loop_timer_stop(step->timer);
	else
		memory_watch(step);
}

/* An agent that found the step running did not know them, and a suspension moves the deadline. */
static void take_limits(node_step *step, const Grant *grant)
{
	if (grant->job_share)
		step->job->memory_mb = grant->job_share->memory_mb;
	step->memory_mb = grant->share ? grant->share->memory_mb : 0;
	if (!step->job->suspended)
		loop_timer_until(step->timer, grant->deadline_us);
	memory_watch(step);
}

void steps_start_if_ready(node_step *step)
{
	const node_job *job = step->job;
	if (step->phase != STEP_GRANTED || !job->ready || job->failure ||
	    (!step->grant->has_launch && step->parent_socket < 0))
		return;
	g_autoptr(GError) error = NULL;
	if (!shepherd_start(step, on_shepherd_news, &error)) {
		fail_to_start(step, error->message);
		return;
	}
	step->phase = STEP_RUNNING;
	marks_step_began(step);
	take_limits(step, step->grant);
	if (job->suspended)
		steps_follow_job(step);
	file_close(&step->parent_socket);
	/* The script and the environment need not stay in memory. */
	step->grant = NULL;
	arena_free(step->pool);
	step->pool = arena_new();
}

void steps_renew_grant(node_step *step)
{
	if (step->phase == STEP_GRANTED && !step->grant->has_launch && step->parent_socket < 0)
		loop_timer_after(step->timer, GRANT_LIFE_MS);
}

void steps_grant(agent *self, const Grant *grant)
{
	node_job *job = jobs_ensure(self, grant->key->job, grant->key->attempt);
	node_step *step = steps_find(self, grant->key);
	if (step) {
		if (step->phase == STEP_RUNNING && step->told == CAUSE_NONE)
			take_limits(step, grant);
		else if (step->phase == STEP_GRANTED && step->grant)
			step->grant->deadline_us = grant->deadline_us;
		return;
	}
	step = step_new(job, grant->key->step);
	step->grant = message_copy(step->pool, grant);
	step->uid = grant->uid;
	if (job->expired || job->releasing)
		steps_end(step, job->cause);
	steps_renew_grant(step);
	steps_start_if_ready(step);
	dials_retry(self);
}

bool steps_take_dial(agent *self, const StepKey *key, int socket, uint32_t uid)
{
	node_step *step = steps_find(self, key);
	if (!step)
		return false;
	if (uid != step->uid) {
		log_error("refused a dial from uid %u to job %u", uid, key->job);
	} else if (step->phase == STEP_RUNNING) {
		shepherd_send(step, MESSAGE_EMPTY(CALLER, caller), socket);
	} else if (step->phase == STEP_FINISHED) {
		refuse_dial(&socket);
	} else if (step->phase == STEP_GRANTED && step->parent_socket < 0) {
		step->parent_socket = file_steal(&socket);
		loop_timer_stop(step->timer);
		steps_start_if_ready(step);
	}
	file_close(&socket);
	return true;
}

static void order_end(node_step *step, end_cause cause, const char *explanation)
{
	step->told = cause;
	EndStep order = END_STEP__INIT;
	order.key = &step->key;
	order.cause = cause;
	order.explanation = (char *)explanation;
	shepherd_send(step, MESSAGE(END_STEP, end_step, &order), -1);
	uint64_t kill_wait_ms = (uint64_t)step->job->agent->config->kill_wait_s * 1000;
	loop_timer_after(step->timer, kill_wait_ms + SHEPHERD_MARGIN_MS);
}

void steps_end(node_step *step, end_cause cause)
{
	if (step->phase == STEP_GRANTED)
		finish_as(step, cause, 0, NULL);
	if (step->phase == STEP_RUNNING && step->told == CAUSE_NONE)
		order_end(step, cause == CAUSE_NONE ? CAUSE_JOB_ENDED : cause, NULL);
}

void steps_end_for_memory(node_step *step, const char *figures)
{
	order_end(step, CAUSE_OUT_OF_MEMORY, figures);
}

/* The controller waits for a result, also of a step whose grant an earlier agent took with it. */
void steps_end_by_key(agent *self, const EndStep *order)
{
	const StepKey *key = order->key;
	node_step *step = steps_find(self, key);
	if (!step)
		step = step_new(jobs_ensure(self, key->job, key->attempt), key->step);
	steps_end(step, order->cause);
	dials_retry(self);
	jobs_review(step->job);
}

void steps_forget(agent *self, const StepKey *key)
{
	node_step *step = steps_find(self, key);
	if (!step || step->phase != STEP_FINISHED)
		return;
	node_job *job = step->job;
	step_free(step);
	jobs_review(job);
}

static void recover(agent *self, const StepKey *key)
{
	node_step *step = step_new(jobs_ensure(self, key->job, key->attempt), key->step);
	step->uid = shepherd_uid(step);
	containment_find_step(step);
	if (shepherd_reconnect(step, on_shepherd_news)) {
		step->phase = STEP_RUNNING;
		return;
	}
	bool started = false;
	StepResult *result = shepherd_collect(step, &started);
	shepherd_remove_working_files(step);
	if (started)
		finish_with(step, result, started);
	else
		step_free(step); /* the controller will grant it again */
}

void steps_recover(agent *self)
{
	g_autoptr(GDir) records = g_dir_open(self->steps_dir, 0, NULL);
	for (const char *name = NULL; records && (name = g_dir_read_name(records));) {
		StepKey key;
		if (shepherd_parse_name(name, &key) && !steps_find(self, &key))
			recover(self, &key);
	}
}
