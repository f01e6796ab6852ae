/* New jobs, retries of a submission, and giving an allocation back. */
#include "controller/commit.h"
#include "controller/internal.h"
#include "controller/records.h"
#include "controller/rpc/rpc.h"
#include "controller/store_lookup.h"
#include "core/job/array.h"

static submission submission_of(const peer *from, const Submit *request, GHashTable *history,
				arena *pool)
{
	for (size_t i = 0; i < request->n_components; i++) {
		/* Limits go by this name, so it is not the client's to choose. */
		JobSpec *spec = request->components[i];
		spec->user_name = (char *)from->user_name;
		spec->groups = from->groups ? (uint32_t *)from->groups->data : NULL;
		spec->n_groups = from->groups ? from->groups->len : 0;
		nested_adapt(from->controller, spec, pool);
	}
	return (submission){ from->uid,
			     from->gid,
			     request->owner,
			     request->components,
			     request->n_components,
			     .history = history };
}

static bool forecast(peer *from, const Submit *request, GHashTable *history, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	core *state = from->controller->core;
	submission asked = submission_of(from, request, history, pool);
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

static void acknowledge(peer *to, uint32_t id, job_state state, job_reason reason, char *warning)
{
	Submitted answer = { MESSAGE_OF(submitted), .job = id, .queued = state == JOB_PENDING,
			     .cluster = to->controller->config->cluster_name };
	char *message = warning;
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
	client_events_watch(who, leader->array ? leader->array->id : leader->id);
	who->watches_array = leader->array != NULL;
	who->wants_progress = true;
	who->owns_job = leader->owner == OWNER_STEP || leader->owner == OWNER_CLIENT;
	core_client_attached(who->controller->core, leader);
}

static void add_warning(JobSpec *spec, char *warning, arena *pool)
{
	char **all = arena_array(pool, char *, spec->n_warnings + 1);
	for (size_t i = 0; i < spec->n_warnings; i++)
		all[i] = spec->warnings[i];
	all[spec->n_warnings++] = warning;
	spec->warnings = all;
}

static bool submit_new(peer *from, Submit *request, GHashTable *history, GError **error)
{
	controller *self = from->controller;
	g_autofree char *warning = NULL;
	if (!nested_check_submit(self, request, error) ||
	    !mail_check(self, request->components[0], &warning, error))
		return false;
	if (request->test_only)
		return forecast(from, request, history, error);
	if (request->watch && !peer_limits_may_stay(from, STAY_TO_WAIT, 0, error))
		return false;
	g_autoptr(arena) pool = arena_new();
	submission asked = submission_of(from, request, history, pool);
	if (warning)
		add_warning(request->components[0], warning, pool);
	JobPrivate hashes = JOB_PRIVATE__INIT;
	if (request->owner == OWNER_SCRIPT) {
		hashes.script_hash = arena_adopt(pool, store_hash_file(request->script));
		hashes.environment_hash = arena_adopt(pool, store_hash_file(request->environment));
	}
	hashes.request_id = request->request_id;
	asked.origin = &hashes;
	job *leader = core_submit(self->core, &asked, error);
	if (!leader)
		return false;
	if (leader->owner == OWNER_SCRIPT) {
		store_put_file(turn_batch(self), leader->id, hashes.script_hash, request->script);
		store_put_file(turn_batch(self), leader->id, hashes.environment_hash,
			       request->environment);
	}
	if (request->immediate && !core_insist(self->core, leader, error))
		return false;
	/* Nobody is waiting for a batch job, and sbatch prints one line. */
	acknowledge(from, leader->id, leader->state,
		    leader->owner == OWNER_SCRIPT ? REASON_NONE : policy_reason(self->core, leader),
		    warning);
	if (request->watch)
		watch(from, leader);
	if (request->step)
		step_anticipate(self, leader, request->step);
	return true;
}

static void rejoin(peer *from, const Submit *request, job *leader)
{
	acknowledge(from, leader->array ? leader->array->id : leader->id, leader->state,
		    policy_reason(from->controller->core, leader), NULL);
	if (!request->watch)
		return;
	watch(from, leader);
	if (leader->state == JOB_PENDING || leader->requeue_next || leader->array)
		return;
	JobUpdate__Stage stage =
		leader->ready ? JOB_UPDATE__STAGE__READY : JOB_UPDATE__STAGE__GRANTED;
	g_autoptr(arena) pool = arena_new();
	size_t count = 0;
	JobRecord **components = records_components(from->controller, leader, pool, &count);
	client_events_send_update(from,
				  leader->state == JOB_RUNNING ? stage : JOB_UPDATE__STAGE__ENDING,
				  components, count, NULL);
}

/* The first submission did get through. */
static void answer_repeat(store_lookup *asked)
{
	const Submit *request = asked->request->submit;
	const core *state = asked->from->controller->core;
	JobRecord **records = (JobRecord **)asked->jobs->pdata;
	const job_array *array = core_find_array(state, records[0]->id);
	job *leader = array ? array_any_record(array) : core_find_job(state, records[0]->id, NULL);
	if (leader) {
		rejoin(asked->from, request, leader);
		return;
	}
	const ArrayRecord *stored =
		g_hash_table_lookup(asked->arrays, GUINT_TO_POINTER(records[0]->id));
	/* It has ended since the store was read. */
	asked->again = !job_state_is_final(records[0]->state) || (stored && !stored->ended);
	if (asked->again)
		return;
	acknowledge(asked->from, records[0]->id, records[0]->state, records[0]->reason, NULL);
	for (guint i = 0; i < asked->jobs->len; i++)
		records_publish(records[i]);
	g_autoptr(job_array) ended = stored ? records_read_array(stored) : NULL;
	if (request->watch)
		client_events_send_update(asked->from, JOB_UPDATE__STAGE__ENDED, records,
					  asked->jobs->len, ended);
}

static bool lacks_history(store_lookup *asked, const core *state, const Submit *request)
{
	bool lacks = false;
	for (size_t i = 0; i < request->n_components; i++)
		lacks |= store_lookup_lacks(asked, state, request->components[i]->dependency);
	return lacks;
}

static bool look_up(store_lookup *asked, store *source, GError **error)
{
	const char *request_id = asked->request->submit->request_id;
	return store_lookup_read_history(asked, source, error) &&
	       (!asked->request->repeat ||
		store_lookup_read_rows(
			asked, source,
			store_find_request(source, request_id, asked->from->uid, error), error));
}

static bool answer_after_look_up(store_lookup *asked, GError **error)
{
	Submit *request = asked->request->submit;
	if (asked->jobs->len) {
		/* Only sbatch can be turned away: the job of an srun or a salloc would end. */
		if (request->watch && request->owner == OWNER_SCRIPT &&
		    !peer_limits_may_stay(asked->from, STAY_TO_WAIT, 0, error))
			return false;
		answer_repeat(asked);
		return true;
	}
	asked->again = lacks_history(asked, asked->from->controller->core, request);
	return asked->again || submit_new(asked->from, request, asked->history, error);
}

bool submit_job(peer *from, Message *request, GError **error)
{
	static const store_lookup_steps steps = { look_up, answer_after_look_up };
	const core *state = from->controller->core;
	request->repeat &= !request->submit->test_only;
	if (!request->repeat && !lacks_history(NULL, state, request->submit))
		return submit_new(from, request->submit, NULL, error);
	lacks_history(store_lookup_start(from, request, &steps), state, request->submit);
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
	client_events_watch(from, target->leader->id);
	from->awaits_job_end = true;
	core_finish(from->controller->core, target->leader, finish->wait_status, finish->withdraw);
	return true;
}
