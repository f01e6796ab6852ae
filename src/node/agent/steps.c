/* A step's time on this node. It is remembered from its grant until the controller has stored its
 * end, so a grant that is repeated starts nothing twice.
 *
 * A step that has not started, through no fault of its own, has not failed. A batch script is
 * reported as that, and its job goes back to the queue. Any other step stays granted, and starts
 * when the node can launch again. The controller hears of the delay. If the step is that of srun's
 * own job, it answers with an EndStep of CAUSE_NOT_STARTED, and then the step is treated as a
 * script. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "node/agent/internal.h"
#include "wire/dial.h"
#include "wire/frame.h"
#include "wire/socket.h"
#include "wire/tcp.h"
#include "wire/users.h"

#define GRANT_LIFE_MS 60000
/* The shepherd itself sends SIGKILL after KillWait. This much later, it is taken to be stuck. */
#define SHEPHERD_MARGIN_MS 2000
/* At a shepherd that cannot be reached, or a record that cannot be read. */
#define LOOK_EVERY_MS 200
#define SITE_SIGNAL_MS 100
#define SPAWNER_SILENT "its spawner started no shepherd"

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

/* A dial that is only closed is taken for an agent's death, and is repeated. That is right for a
 * step that has given up: its srun hears from the controller whether the job goes back to the
 * queue. */
static void refuse_dial(const node_step *step, int *socket)
{
	bool gave_up = step->gives_up && step->result->cause == CAUSE_NOT_STARTED;
	Failure refusal = { MESSAGE_OF(failure), .code = ERROR_JOB_DONE,
			    .detail = "the step has ended there" };
	if (*socket >= 0 && !gave_up)
		frame_send(*socket, MESSAGE(FAILURE, failure, &refusal), NULL);
	file_close(socket);
}

static void finish(node_step *step, StepResult *result)
{
	step->result = result;
	refuse_dial(step, &step->parent_socket);
	g_clear_pointer(&step->control, loop_watch_free);
	loop_timer_stop(step->timer);
	loop_timer_stop(step->look);
	containment_remove_step(step);
	step->phase = STEP_FINISHED;
	result->key = &step->key;
	job_events_step_ended(step);
	controller_link_send(step->job->agent, MESSAGE(STEP_RESULT, step_result, result));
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

static void tell_of_delay(node_step *step, const char *why)
{
	if (step->is_delayed || step->job->agent->has_old_controller)
		return;
	step->is_delayed = true;
	NotifyStep delay = { MESSAGE_OF(notify_step), .key = &step->key, .text = (char *)why };
	controller_link_send(step->job->agent, MESSAGE(STEP_DELAYED, step_delayed, &delay));
}

/* If the shepherd has had the dial, whoever made it dials again. A script whose controller cannot
 * put it back waits for the node as well. */
static void put_back(node_step *step, const char *why)
{
	const agent *self = step->job->agent;
	bool is_old = self->has_old_controller;
	if (!step->grant || step->gives_up ||
	    (step->key.step == STEP_BATCH && !(is_old && health_fault(self)))) {
		finish_as(step, is_old ? CAUSE_LAUNCH_FAILURE : CAUSE_NOT_STARTED,
			  W_EXITCODE(is_old, 0), why);
		return;
	}
	loop_timer_stop(step->timer);
	loop_timer_stop(step->look);
	containment_remove_step(step);
	unlink(step->record);
	step->phase = STEP_GRANTED;
	step->shepherd = 0;
	steps_renew_grant(step);
	tell_of_delay(step, why);
}

/* A shepherd meets its user's limits and disks. Where there are other users, what it reports takes
 * the node out of service only if the agent finds the same. */
static void note_node_fault(agent *self, const char *why, bool as_user)
{
	if (health_check(self) && !(as_user && self->config->sharing.shared))
		health_fail(self, why);
}

/* A site ends its allocation by signalling every process, in no fixed order. A nested step that
 * dies of that has not failed. So a failure is reported only if the agent's own signal does not
 * follow. */
static bool may_be_sites_doing(const agent *self, const StepResult *result)
{
	return self->config->network.nested != NESTED_NO && result->cause == CAUSE_NONE &&
	       result->wait_status != 0;
}

/* The shepherd has gone, or has never been. `silence` is why, if it has not touched its record. */
static void conclude(node_step *step, const char *silence)
{
	agent *self = step->job->agent;
	bool has_just_gone = step->control != NULL;
	/* First, so that there is a descriptor to read the record with. */
	g_clear_pointer(&step->control, loop_watch_free);
	bool started = false;
	g_autoptr(GError) unread = NULL;
	StepResult *result = shepherd_collect(step, &started, &unread);
	if (unread) {
		health_fail(self, unread->message);
		loop_timer_after(step->look, LOOK_EVERY_MS);
		return;
	}
	if (has_just_gone && result && may_be_sites_doing(self, result)) {
		loop_timer_after(step->look, SITE_SIGNAL_MS);
		return;
	}
	bool ran = result ? result->cause != CAUSE_NOT_STARTED : started;
	if (ran)
		health_step_ran(self);
	if (ran && result) {
		finish(step, result);
	} else if (step->told != CAUSE_NONE) {
		finish_as(step, step->told, SIGKILL, NULL);
	} else if (ran) {
		finish_as(step, CAUSE_SHEPHERD_LOST, SIGKILL, "the step's shepherd was killed");
	} else {
		const char *why = result && result->explanation ? result->explanation : silence;
		note_node_fault(self, why, result != NULL);
		put_back(step, result ? why : health_fault(self));
	}
	/* After the report, which then does not wait for the file system. */
	shepherd_remove_working_files(step);
}

/* `answer` has the question's query_id. */
static void send_measured(agent *self, const node_step *step, Measure answer)
{
	answer.has_energy_uj = step && meter_step_energy(step, &answer.energy_uj);
	controller_link_send(self, MESSAGE(MEASURED, measured, &answer));
}

void steps_measure(agent *self, const Measure *question)
{
	const node_step *step = steps_find(self, question->key);
	if (step && step->control) {
		shepherd_send(step, MESSAGE(MEASURE, measure, (Measure *)question), -1);
		return;
	}
	Measure answer = *question;
	answer.usage = step && step->result ? step->result->usage : NULL;
	send_measured(self, step, answer);
}

static void on_shepherd_message(void *context)
{
	node_step *step = context;
	g_autoptr(arena) pool = arena_new();
	Message *message = NULL;
	if (shepherd_receive(step, pool, &message)) {
		if (message && message->body_case == MESSAGE__BODY_MEASURED)
			send_measured(step->job->agent, step, *message->measured);
		return;
	}
	conclude(step, SPAWNER_SILENT);
	jobs_review(step->job);
}

static void drop_grant(node_step *step)
{
	step->grant = NULL;
	arena_free(step->pool);
	step->pool = arena_new();
}

/* The step has waited long enough for its shepherd. Returns whether that has not started. */
static bool give_up_launch(node_step *step)
{
	if (!spool_revoke(step->record))
		return false;
	/* On a node that is out of service, it is the check that finds a spawner hung. */
	if (!health_fault(step->job->agent))
		spawner_kill_hung(step->job->agent);
	conclude(step, SPAWNER_HUNG);
	return true;
}

static void on_look(void *context)
{
	node_step *step = context;
	if (!give_up_launch(step) && !step->control) {
		if (!shepherd_lives(step))
			conclude(step, SPAWNER_SILENT);
		else if (!shepherd_reconnect(step, on_shepherd_message))
			loop_timer_after(step->look, LOOK_EVERY_MS);
	}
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
		loop_timer_after(step->look, 0);
	}
}

static node_step *step_new(node_job *job, uint32_t id)
{
	node_step *step =
		NEW(node_step, job, STEP_KEY__INIT, .pool = arena_new(), .parent_socket = -1);
	step->key.job = job->key.job;
	step->key.attempt = job->key.attempt;
	step->key.step = id;
	step->record = g_strdup_printf("%s/%u.%u.%u", job->agent->steps_dir, job->key.job,
				       job->key.attempt, id);
	step->timer = loop_timer_new(job->agent->loop, on_timer, step);
	step->look = loop_timer_new(job->agent->loop, on_look, step);
	g_ptr_array_add(job->steps, step);
	return step;
}

static void step_free(node_step *step)
{
	g_ptr_array_remove(step->job->steps, step);
	containment_remove_step(step);
	unlink(step->record);
	loop_timer_free(step->timer);
	loop_timer_free(step->look);
	arena_free(step->pool);
	g_free(step->record);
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
	if (grant->job_alloc)
		step->job->memory_mb = grant->job_alloc->memory_mb;
	step->memory_mb = grant->alloc ? grant->alloc->memory_mb : 0;
	if (!step->job->suspended)
		loop_timer_until(step->timer, grant->deadline_us);
	memory_watch(step);
}

static bool is_ready(const node_step *step)
{
	const node_job *job = step->job;
	return step->phase == STEP_GRANTED && job->ready && !job->failure && !job->earlier &&
	       (step->grant->has_launch || step->parent_socket >= 0);
}

static void fail_to_start(node_step *step, const GError *why)
{
	agent *self = step->job->agent;
	bool is_refused = why->code == ERROR_DENIED || why->code == ERROR_STORE;
	if (why->code == ERROR_EXHAUSTED)
		note_node_fault(self, why->message, false);
	if (!is_refused && !health_check(self))
		put_back(step, health_fault(self));
	else
		finish_as(step, CAUSE_LAUNCH_FAILURE, W_EXITCODE(1, 0), why->message);
}

static void start(node_step *step)
{
	const node_job *job = step->job;
	g_autoptr(GError) error = NULL;
	if (!shepherd_start(step, on_shepherd_message, &error)) {
		fail_to_start(step, error);
		return;
	}
	step->phase = STEP_RUNNING;
	loop_timer_after(step->look, spawner_timeout_ms(job->agent));
	take_limits(step, step->grant);
	if (job->suspended)
		steps_follow_job(step);
	file_close(&step->parent_socket);
	/* The script and the environment need not stay in memory. */
	if (step->grant->has_launch && !job->agent->has_old_controller)
		drop_grant(step);
}

void steps_start_if_ready(node_step *step)
{
	if (!is_ready(step))
		return;
	const char *fault = health_fault(step->job->agent);
	if (fault)
		put_back(step, fault);
	else
		start(step);
}

bool steps_put_back_script(node_job *job)
{
	StepKey key = { .job = job->key.job, .attempt = job->key.attempt, .step = STEP_BATCH };
	node_step *step = steps_find(job->agent, &key);
	if (step && step->phase == STEP_GRANTED && job->earlier)
		put_back(step, "its earlier attempt had not ended");
	else if (step && step->phase == STEP_RUNNING)
		give_up_launch(step);
	return step && step->result && step->result->cause == CAUSE_NOT_STARTED;
}

static void give_up_unless_started(node_step *step, const char *why)
{
	step->gives_up = true;
	if (step->phase == STEP_GRANTED)
		put_back(step, why);
}

void steps_put_back_first(node_job *job)
{
	StepKey key = { .job = job->key.job, .attempt = job->key.attempt };
	node_step *step = steps_find(job->agent, &key);
	if (step && step->phase == STEP_RUNNING)
		give_up_launch(step);
	const char *fault = health_fault(job->agent);
	if (step && step->is_delayed)
		give_up_unless_started(step, fault ? fault : "its launch kept failing");
}

void steps_start_waiting(agent *self)
{
	g_autoptr(GList) jobs = g_hash_table_get_values(self->jobs);
	FOR_LIST (const node_job *, job, jobs) {
		for (guint i = 0; i < job->steps->len; i++) {
			if (is_ready(job->steps->pdata[i]))
				start(job->steps->pdata[i]);
		}
	}
}

void steps_renew_grant(node_step *step)
{
	if (step->phase == STEP_GRANTED && !step->grant->has_launch && step->parent_socket < 0)
		loop_timer_after(step->timer, GRANT_LIFE_MS);
}

static void dials_retry(agent *self);

void steps_grant(agent *self, const Grant *grant)
{
	node_job *job = jobs_ensure(self, grant->key->job, grant->key->attempt);
	node_step *step = steps_find(self, grant->key);
	if (step) {
		if (step->phase == STEP_RUNNING && step->told == CAUSE_NONE)
			take_limits(step, grant);
		if (step->grant)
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

/* Takes over `socket`, unless it returns false: the step has not been granted. */
static bool steps_take_dial(agent *self, const StepKey *key, int socket, uint32_t uid)
{
	node_step *step = steps_find(self, key);
	if (!step)
		return false;
	if (uid != step->uid) {
		log_error("refused a dial from uid %u to job %u", uid, key->job);
	} else if (step->phase == STEP_RUNNING) {
		shepherd_send(step, MESSAGE_EMPTY(CALLER, caller), socket);
	} else if (step->phase == STEP_FINISHED) {
		refuse_dial(step, &socket);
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
	EndStep order = { MESSAGE_OF(end_step), .key = &step->key, .cause = cause,
			  .explanation = (char *)explanation };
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
	bool only_if_unstarted = order->cause == CAUSE_NOT_STARTED;
	if (!step && only_if_unstarted)
		return;
	if (!step)
		step = step_new(jobs_ensure(self, key->job, key->attempt), key->step);
	if (only_if_unstarted)
		give_up_unless_started(step, order->explanation);
	else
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
	step->uid = users_owner_of_record(self, step->record);
	containment_find_step(step);
	if (!shepherd_reconnect(step, on_shepherd_message) && spool_revoke(step->record)) {
		shepherd_remove_working_files(step);
		step_free(step); /* the controller will grant it again */
		return;
	}
	step->phase = STEP_RUNNING;
	if (step->control || shepherd_lives(step))
		loop_timer_after(step->look, step->control ? spawner_timeout_ms(self) : 0);
	else
		conclude(step, SPAWNER_SILENT);
}

/* A reboot can lose a step's record, and leave its script. */
static void remove_stray_scripts(const agent *self)
{
	g_autoptr(GDir) scripts = g_dir_open(self->scripts_dir, 0, NULL);
	for (const char *name = NULL; scripts && (name = g_dir_read_name(scripts));) {
		if (!g_str_has_prefix(name, "job"))
			continue;
		g_autofree char *step = g_strdup_printf("%s.%u", name + strlen("job"), STEP_BATCH);
		g_autofree char *path = g_build_filename(self->scripts_dir, name, NULL);
		StepKey key;
		if (shepherd_parse_name(step, &key) && !steps_find(self, &key))
			unlink(path);
	}
}

void steps_recover(agent *self)
{
	g_autoptr(GDir) records = g_dir_open(self->steps_dir, 0, NULL);
	for (const char *name = NULL; records && (name = g_dir_read_name(records));) {
		StepKey key;
		if (shepherd_parse_name(name, &key) && !steps_find(self, &key))
			recover(self, &key);
	}
	remove_stray_scripts(self);
}

/* Connections to shepherds, from srun, sattach or other shepherds. A dial is held until its
 * preamble has been read and its step granted. */

/* Anybody who can reach the port can dial, so one more displaces the oldest from there. */
#define REMOTE_DIALS_MAX 1024

typedef struct {
	agent *agent;
	GList place;
	loop_watch *reading; /* owns the socket until the preamble is whole */
	int socket;
	loop_timer *life;
	bool is_remote;
	uint32_t uid; /* unless it is */
	uint8_t preamble[DIAL_PREAMBLE_BYTES];
	size_t filled;
	StepKey key;
} dial;

static void dial_free(void *context)
{
	dial *self = context;
	g_queue_unlink(&self->agent->dials, &self->place);
	if (!self->is_remote)
		users_leave_place(self->uid);
	loop_watch_free(self->reading);
	loop_timer_free(self->life);
	file_close(&self->socket);
	g_free(self);
}

static void offer(dial *self)
{
	const node_step *step = self->socket < 0 ? NULL : steps_find(self->agent, &self->key);
	/* A remote caller is the shepherd's to check, because only that is sure to have the key. */
	if (!step || !steps_take_dial(self->agent, &self->key, self->socket,
				      self->is_remote ? step->uid : self->uid))
		return;
	self->socket = -1;
	dial_free(self);
}

static void on_readable(void *context)
{
	dial *self = context;
	ssize_t got = read(loop_watch_fd(self->reading), self->preamble + self->filled,
			   sizeof(self->preamble) - self->filled);
	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	self->filled += (size_t)MAX(got, 0);
	if (got > 0 && self->filled < sizeof(self->preamble))
		return;
	if (got <= 0 || !dial_parse(self->preamble, &self->key)) {
		dial_free(self);
		return;
	}
	self->socket = loop_watch_release(g_steal_pointer(&self->reading));
	offer(self);
}

static void make_room(const agent *self)
{
	GList *place = self->dials.length < REMOTE_DIALS_MAX ? NULL : self->dials.head;
	while (place && !((const dial *)place->data)->is_remote)
		place = place->next;
	if (place)
		dial_free(place->data);
}

void dials_accept(void *self, int socket)
{
	agent *owner = self;
	struct ucred caller = { .uid = (uid_t)-1 };
	socket_peer(socket, &caller, NULL);
	if (!tcp_is_socket(socket) && !users_take_place(caller.uid, socket))
		return;
	dial *added = g_new(dial, 1);
	*added = (dial){ owner, { .data = added }, .socket = -1, .uid = caller.uid };
	added->is_remote = tcp_is_socket(socket);
	make_room(owner);
	added->reading = loop_watch_new(owner->loop, socket, UV_READABLE, on_readable, added);
	added->life = loop_timer_new(owner->loop, dial_free, added);
	loop_timer_after(added->life, (uint64_t)DIAL_TIMEOUT_S * 1000);
	g_queue_push_tail_link(&owner->dials, &added->place);
}

/* Offers the dials that came before their grant again. */
static void dials_retry(agent *self)
{
	for (GList *place = self->dials.head, *next = NULL; place; place = next) {
		next = place->next;
		offer(place->data);
	}
}
