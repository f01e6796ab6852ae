/* New jobs, retries of a submission, and giving an allocation back. */
#include <string.h>

#include "base/clock.h"
#include "base/duration.h"
#include "base/limits.h"
#include "base/size.h"
#include "controller/internal.h"

#define REQUEST_ID_MAX_BYTES 64

static bool check(const Submit *request, GError **error)
{
	bool is_batch = request->owner == OWNER_SCRIPT;
	if (request->owner > OWNER_NOBODY || request->n_components == 0 || !*request->request_id ||
	    strlen(request->request_id) > REQUEST_ID_MAX_BYTES ||
	    (is_batch && !request->test_only &&
	     (!request->has_script || !request->components[0]->batch)))
		return fail(error, ERROR_PROTOCOL, "the submission is malformed");
	if (request->script.len > SCRIPT_MAX_BYTES ||
	    request->environment.len > ENVIRONMENT_MAX_BYTES)
		return fail(error, ERROR_INVALID, "the script or the environment is too large");
	for (size_t i = 0; i < request->n_components; i++) {
		const JobSpec *spec = request->components[i];
		if (job_spec__get_packed_size(spec) > JOB_SPEC_MAX_BYTES)
			return fail(
				error, ERROR_INVALID,
				"the job's options and arguments are over the limit of %zu bytes",
				JOB_SPEC_MAX_BYTES);
		if (spec->time_limit_s < DURATION_UNLIMITED ||
		    spec->time_limit_s > DURATION_MAX_S || spec->shape->memory_mb > SIZE_MAX_MB)
			return fail(error, ERROR_INVALID, "the time or the memory is out of range");
	}
	return true;
}

static submission submission_of(const peer *from, const Submit *request, arena *pool)
{
	job_request *components = arena_array(pool, job_request, request->n_components);
	for (size_t i = 0; i < request->n_components; i++) {
		/* Limits go by this name, so it is not the client's to choose. */
		request->components[i]->user_name = (char *)from->controller->owner_name;
		components[i] = records_job_request(request->components[i]);
	}
	return (submission){ from->uid, from->gid, request->owner, components,
			     request->n_components };
}

static bool forecast(peer *from, const Submit *request, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	core *state = from->controller->core;
	submission asked = submission_of(from, request, pool);
	Forecast answer = FORECAST__INIT;
	g_autoptr(GArray) parts = core_forecast(state, &asked, &answer.start_us, error);
	if (!parts)
		return false;
	answer.job = core_next_job_id(state);
	answer.n_components = parts->len;
	answer.components = arena_array(pool, ForecastPart *, parts->len);
	for (guint i = 0; i < parts->len; i++) {
		const forecast_part *part = &g_array_index(parts, forecast_part, i);
		answer.components[i] = message_new(pool, forecast_part);
		answer.components[i]->nodelist = part->nodelist;
		answer.components[i]->cpus = part->cpus;
		answer.components[i]->partition = part->partition->name;
	}
	turn_reply(from, MESSAGE(FORECAST, forecast, &answer));
	return true;
}

/* Keeps what the core has no use for: the spec in the job's details, the files in the store. */
static void keep_request(controller *self, job *leader, Submit *request, arena *pool)
{
	FOR_COMPONENTS (each, leader) {
		JobRecord *details = message_new(pool, job_record);
		details->spec = request->components[each->het_offset];
		details->partition = each->partition->name;
		JobPrivate *internal = details->internal = message_new(pool, job_private);
		internal->request_id = request->request_id;
		if (each == leader && leader->owner == OWNER_SCRIPT) {
			store_batch *batch = turn_batch(self);
			internal->script_hash = arena_adopt(
				pool, store_put_file(batch, each->id, request->script.data,
						     request->script.len));
			internal->environment_hash = arena_adopt(
				pool, store_put_file(batch, each->id, request->environment.data,
						     request->environment.len));
		}
		g_autoptr(GBytes) packed = message_pack(details);
		core_set_details(self->core, each, packed);
	}
}

static void acknowledge(peer *to, uint32_t id, job_state state, job_reason reason)
{
	Submitted answer = SUBMITTED__INIT;
	answer.job = id;
	answer.queued = state == JOB_PENDING;
	answer.cluster = to->controller->config->cluster_name;
	char *message = NULL;
	if (answer.queued && reason == REASON_NODES_UNAVAILABLE)
		message = (char *)error_slurm_text(ERROR_NODES_DOWN);
	else if (answer.queued && reason == REASON_PARTITION_DOWN)
		message = "Requested partition configuration not available now";
	else if (answer.queued && reason == REASON_HELD_USER)
		message = (char *)error_slurm_text(ERROR_JOB_HELD);
	answer.messages = &message;
	answer.n_messages = message != NULL;
	turn_reply(to, MESSAGE(SUBMITTED, submitted, &answer));
}

static void watch(peer *who, job *leader)
{
	news_watch(who, leader->id);
	who->wants_progress = true;
	who->owns_job = leader->owner == OWNER_STEP || leader->owner == OWNER_CLIENT;
	core_client_attached(who->controller->core, leader);
}

static bool submit_new(peer *from, Submit *request, GError **error)
{
	controller *self = from->controller;
	g_autoptr(arena) pool = arena_new();
	submission asked = submission_of(from, request, pool);
	job *leader = core_submit(self->core, &asked, error);
	if (!leader)
		return false;
	keep_request(self, leader, request, pool);
	if (request->immediate && !core_insist(self->core, leader, error))
		return false;
	/* Nobody is waiting for a batch job, and sbatch prints one line. */
	acknowledge(from, leader->id, leader->state,
		    leader->owner == OWNER_SCRIPT ? REASON_NONE
						  : policy_reason(self->core, leader));
	if (request->watch)
		watch(from, leader);
	return true;
}

/* A repeated submission, while the store is asked whether the first one got through. */
typedef struct {
	peer *from;
	arena *pool;
	Submit *request;
	GPtrArray *found; /* JobRecords */
	GError *error;
} retry;

static void retry_free(retry *state)
{
	peer_unref(state->from);
	arena_free(state->pool);
	g_ptr_array_unref(state->found);
	g_clear_error(&state->error);
	g_free(state);
}

static void look_up(void *data)
{
	retry *state = data;
	store *source = state->from->controller->store;
	g_ptr_array_set_size(state->found, 0);
	g_autoptr(GArray) rows =
		store_find_request(source, state->request->request_id, &state->error);
	for (guint i = 0; rows && !state->error && i < rows->len; i++) {
		JobRecord *record = store_read_job(source, g_array_index(rows, int64_t, i),
						   STEPS_NONE, state->pool, &state->error);
		if (record)
			g_ptr_array_add(state->found, records_publish(record));
	}
}

static void rejoin(peer *from, const Submit *request, job *leader)
{
	acknowledge(from, leader->id, leader->state, policy_reason(from->controller->core, leader));
	if (!request->watch)
		return;
	watch(from, leader);
	if (leader->state == JOB_PENDING)
		return;
	JobUpdate__Stage stage =
		leader->ready ? JOB_UPDATE__STAGE__READY : JOB_UPDATE__STAGE__GRANTED;
	g_autoptr(arena) pool = arena_new();
	size_t count = 0;
	JobRecord **components = records_components(from->controller, leader, pool, &count);
	news_send_update(from, leader->state == JOB_RUNNING ? stage : JOB_UPDATE__STAGE__ENDING,
			 components, count);
}

static void start_look_up(void *context, bool committed);

static void on_looked_up(void *data)
{
	retry *state = data;
	peer *from = state->from;
	controller *self = from->controller;
	JobRecord **records = (JobRecord **)state->found->pdata;
	const JobRecord *first = state->found->len ? records[0] : NULL;
	job *leader = first ? core_find_job(self->core, first->id, NULL) : NULL;
	core_set_time(self->core, clock_now_us());
	if (!from->link) {
		/* It has gone again. */
	} else if (state->error || (!first && !submit_new(from, state->request, &state->error))) {
		turn_reply_failure(from, state->error);
	} else if (leader) {
		rejoin(from, state->request, leader);
	} else if (first && !job_state_is_final(first->state)) {
		/* It has ended since the store was read. */
		turn_defer(self, start_look_up, state);
		return;
	} else if (first) {
		acknowledge(from, first->id, first->state, first->reason);
		if (state->request->watch)
			news_send_update(from, JOB_UPDATE__STAGE__ENDED, records,
					 state->found->len);
	}
	retry_free(state);
}

static void start_look_up(void *context, bool committed)
{
	retry *state = context;
	if (committed)
		worker_submit(state->from->controller, look_up, on_looked_up, state);
	else
		retry_free(state);
}

bool submit_job(peer *from, Message *request, GError **error)
{
	if (!check(request->submit, error))
		return false;
	if (request->submit->test_only)
		return forecast(from, request->submit, error);
	if (!request->repeat)
		return submit_new(from, request->submit, error);
	retry *state = g_new(retry, 1);
	*state = (retry){ peer_ref(from), arena_new(), .found = g_ptr_array_new() };
	state->request = message_copy(state->pool, request->submit);
	turn_defer(from->controller, start_look_up, state);
	return true;
}

bool submit_finish(peer *from, Message *request, GError **error)
{
	const FinishJob *finish = request->finish_job;
	job *target = core_find_job(from->controller->core, finish->job, NULL);
	if (!target) {
		turn_reply(from, MESSAGE_EMPTY(DONE, done));
		return true;
	}
	step_stop_waiting(from);
	news_watch(from, target->leader->id);
	from->awaits_job_end = true;
	core_finish(from->controller->core, target->leader, finish->wait_status, finish->withdraw);
	return true;
}
