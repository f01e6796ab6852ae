/* Puts a result that came late in the history, in place of the node failure that stood for it. */
#include "store/internal.h"

typedef struct {
	store_late_result late;
	arena *pool;
} amendment;

static StepRecord *find_failed_step(const JobRecord *job, const store_late_result *late)
{
	FOR_REPEATED (StepRecord *, step, job, steps) {
		if (step->id == late->step && step->state == JOB_NODE_FAIL && step->n_allocs == 1 &&
		    g_str_equal(step->allocs[0]->node, late->node))
			return step;
	}
	return NULL;
}

static bool amend_step(store *self, int64_t row, StepRecord *step, const store_late_result *late,
		       GError **error)
{
	step->state = late->step_state;
	step->wait_status = late->wait_status;
	step->end_us = MAX(late->end_us, step->start_us);
	step->usage = late->usage;
	step->energy = NULL;
	g_autoptr(GBytes) record = message_pack(step);
	return snapshots_keep(self, row, step->id, error) &&
	       store_execute(self, error, "INSERT OR REPLACE INTO steps VALUES (?, ?, 0, ?)", "iib",
			     row, (int64_t)step->id, record);
}

/* A row that is live is the core's to write. */
static bool amend_job(store *self, JobRecord *job, const store_late_result *late, GError **error)
{
	job->state = job->outcome = late->outcome;
	job->reason = late->reason;
	job->explanation = late->explanation;
	job->wait_status = job->het_offset ? 0 : late->wait_status;
	job->end_us = MAX(late->end_us, job->start_us);
	job->internal->requeue_next = false;
	job->n_steps = 0;
	job->energy = NULL;
	g_autoptr(GBytes) record = message_pack(job);
	int64_t row = job_row(job->id, job->attempt);
	return snapshots_keep(self, row, NO_STEP, error) &&
	       snapshots_keep(self, row + 1, NO_STEP, error) &&
	       store_execute(self, error,
			     "UPDATE jobs SET superseded = 0, state = ?, end_us = ?, record = ?"
			     " WHERE row = ? AND NOT live AND (NOT superseded OR ?)",
			     "tibii", job_state_name(job->state), job->end_us, record, row,
			     (int64_t)late->drops_next_attempt) &&
	       (!late->drops_next_attempt ||
		store_execute(self, error, "DELETE FROM jobs WHERE row = ?", "i", row + 1));
}

/* Where the job had other nodes, it lost them when it was given up, and may have ended of that. */
static bool decides_job(const JobRecord *job, const store_late_result *late)
{
	bool is_main =
		late->step == STEP_BATCH || (job->internal->owner == OWNER_STEP && late->step == 0);
	bool was_whole = (job->n_allocs == 1 && !job->het_size) || late->end_us <= job->end_us;
	return is_main && job->state == JOB_NODE_FAIL && was_whole;
}

/* NULL with no error if it has been purged, or has never been. */
static JobRecord *read_attempt(store *self, uint32_t id, const amendment *asked, GError **error)
{
	g_autoptr(GError) why = NULL;
	JobRecord *job = store_read_job(self, job_row(id, asked->late.attempt), STEPS_ALL,
					asked->pool, &why);
	if (why && why->code != ERROR_JOB_ID)
		g_propagate_error(error, g_steal_pointer(&why));
	return job;
}

static bool apply(store *self, void *data, GError **error)
{
	const amendment *asked = data;
	const store_late_result *late = &asked->late;
	g_autoptr(GError) why = NULL;
	JobRecord *job = read_attempt(self, late->job, asked, &why);
	StepRecord *step = job ? find_failed_step(job, late) : NULL;
	if (step)
		amend_step(self, job_row(late->job, late->attempt), step, late, &why);
	bool decides = job && (late->drops_next_attempt || (step && decides_job(job, late)));
	uint32_t count = decides && late->step == STEP_BATCH ? MAX(job->het_size, 1) : decides;
	for (uint32_t i = 0; !why && i < count; i++) {
		JobRecord *component = read_attempt(self, late->job + i, asked, &why);
		if (component)
			amend_job(self, component, late, &why);
	}
	return !why || fail(error, ERROR_STORE, "%s", why->message);
}

static void amendment_free(void *data)
{
	g_autofree amendment *done = data;
	arena_free(done->pool);
}

void store_amend(store_batch *batch, const store_late_result *late)
{
	amendment *made = NEW(amendment, *late, arena_new());
	made->late.node = arena_strdup(made->pool, late->node);
	made->late.explanation = arena_strdup(made->pool, late->explanation);
	made->late.usage = message_copy(made->pool, late->usage);
	store_add_change(batch, apply, made, amendment_free);
}
