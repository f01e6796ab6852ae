/* A job's time on this node: prolog, time limit, and release with its epilog. */
#include <signal.h>

#include "base/bitset.h"
#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "node/agent/internal.h"
#include "node/launch/hook.h"
#include "node/launch/variables.h"

/* Two attempts at a job never run at once on one host.
 *
 * The controller gives up a node's jobs without being able to end them, and their next attempts may
 * come to another node of the same host. It then names the folders of records of the nodes that it
 * has given up there. This agent ends what still runs of the job in those, and starts no step of
 * the new attempt until that has gone. */

/* The shepherds are not this process's children, and nothing tells of their end. */
#define LOOK_EVERY_MS 20

struct earlier_attempt {
	GPtrArray *records; /* of its steps that still run */
	loop_timer *look;
	int64_t kill_us; /* by the monotonic clock */
};

static void attempts_forget_earlier(node_job *job)
{
	if (!job->earlier)
		return;
	g_ptr_array_unref(job->earlier->records);
	loop_timer_free(job->earlier->look);
	g_clear_pointer(&job->earlier, g_free);
}

static void on_look(void *context)
{
	node_job *job = context;
	earlier_attempt *earlier = job->earlier;
	for (guint i = earlier->records->len; i-- > 0;) {
		pid_t shepherd = file_lock_holder(earlier->records->pdata[i]);
		if (shepherd <= 0)
			g_ptr_array_remove_index_fast(earlier->records, i);
		else if (g_get_monotonic_time() >= earlier->kill_us)
			process_signal_descendants(shepherd, SIGKILL);
	}
	if (earlier->records->len) {
		loop_timer_after(earlier->look, LOOK_EVERY_MS);
		return;
	}
	attempts_forget_earlier(job);
	for (guint i = 0; i < job->steps->len; i++)
		steps_start_if_ready(job->steps->pdata[i]);
}

/* What a shepherd has left that was killed with its spawner and its agent. */
static void kill_orphans(const GivenUpNode *other, const StepKey *key)
{
	g_autofree char *link = g_build_filename(other->steps_dir, "..", "epoch", NULL);
	g_autofree char *folder_name = g_file_read_link(link, NULL);
	g_autofree char *marker = folder_name ? shepherd_marker(folder_name, key) : NULL;
	if (marker)
		process_kill_marked(marker);
}

static void end_steps_of(const node_job *job, const GivenUpNode *other, GPtrArray *records)
{
	g_autoptr(GDir) names = g_dir_open(other->steps_dir, 0, NULL);
	for (const char *name = NULL; names && (name = g_dir_read_name(names));) {
		StepKey key;
		if (!shepherd_parse_name(name, &key) || key.job != job->key.job ||
		    key.attempt >= job->key.attempt)
			continue;
		g_autofree char *record = g_build_filename(other->steps_dir, name, NULL);
		pid_t shepherd = spool_revoke(record) ? 0 : file_lock_holder(record);
		if (shepherd <= 0) {
			kill_orphans(other, &key);
			continue;
		}
		if (!other->has_agent)
			process_terminate_descendants(shepherd, SIGTERM);
		g_ptr_array_add(records, g_steal_pointer(&record));
	}
}

static void attempts_end_earlier(node_job *job, const Allocate *order)
{
	if (job->earlier || !order->n_given_up)
		return;
	g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < order->n_given_up; i++)
		end_steps_of(job, order->given_up[i], records);
	if (!records->len)
		return;
	log_info("job %u waits for its earlier attempt on this host to end", job->key.job);
	const agent *self = job->agent;
	job->earlier = g_new(earlier_attempt, 1);
	*job->earlier =
		(earlier_attempt){ g_steal_pointer(&records),
				   loop_timer_new(self->loop, on_look, job),
				   g_get_monotonic_time() + self->config->kill_wait_s * SECOND_US };
	loop_timer_after(job->earlier->look, LOOK_EVERY_MS);
}

/* Prolog, time limit and release. */

static guint hash_key(const void *data)
{
	const JobKey *key = data;
	return key->job * 31 + key->attempt;
}

static gboolean same_key(const void *a, const void *b)
{
	const JobKey *left = a;
	const JobKey *right = b;
	return left->job == right->job && left->attempt == right->attempt;
}

static void job_free(void *data)
{
	node_job *job = data;
	attempts_forget_earlier(job);
	loop_timer_free(job->limit);
	loop_timer_free(job->memory_check);
	g_ptr_array_unref(job->steps);
	g_strfreev(job->epilog_environment);
	g_free(job->failure);
	g_free(job->epilog_failure);
	g_free(job);
}

GHashTable *jobs_new_table(void)
{
	return g_hash_table_new_full(hash_key, same_key, NULL, job_free);
}

node_job *jobs_find(const agent *self, uint32_t id, uint32_t attempt)
{
	return g_hash_table_lookup(self->jobs, &(JobKey){ .job = id, .attempt = attempt });
}

static bool has_live_steps(const node_job *job)
{
	for (guint i = 0; i < job->steps->len; i++) {
		if (((const node_step *)job->steps->pdata[i])->phase != STEP_FINISHED)
			return true;
	}
	return false;
}

static bool has_running_steps(const node_job *job)
{
	for (guint i = 0; i < job->steps->len; i++) {
		if (((const node_step *)job->steps->pdata[i])->phase == STEP_RUNNING)
			return true;
	}
	return false;
}

static gboolean is_live(void *key, void *job, void *unused)
{
	return has_live_steps(job);
}

bool jobs_have_live_steps(const agent *self)
{
	return g_hash_table_find(self->jobs, is_live, NULL) != NULL;
}

static void end_steps(node_job *job, end_cause cause)
{
	job->cause = cause;
	for (guint i = 0; i < job->steps->len; i++)
		steps_end(job->steps->pdata[i], cause);
}

static void report_expiry(node_job *job)
{
	Expired expired = { MESSAGE_OF(expired), .key = &job->key,
			    .interrupted = job->interrupted };
	controller_link_send(job->agent, MESSAGE(EXPIRED, expired, &expired));
}

static void on_limit(void *context)
{
	node_job *job = context;
	if (steps_put_back_script(job))
		return;
	steps_put_back_first(job);
	job->expired = true;
	/* A step that is only granted may be waiting for its first node, whose result decides. */
	job->interrupted = has_running_steps(job);
	report_expiry(job);
	end_steps(job, CAUSE_TIME_LIMIT);
}

node_job *jobs_ensure(agent *self, uint32_t id, uint32_t attempt)
{
	node_job *job = jobs_find(self, id, attempt);
	if (job)
		return job;
	job = g_new(node_job, 1);
	*job = (node_job){ self, JOB_KEY__INIT, g_ptr_array_new() };
	job->key.job = id;
	job->key.attempt = attempt;
	job->limit = loop_timer_new(self->loop, on_limit, job);
	g_hash_table_insert(self->jobs, &job->key, job);
	return job;
}

static HookOutcome outcome_of(node_job *job, const char *failure)
{
	return (HookOutcome){ MESSAGE_OF(hook_outcome), .key = &job->key,
			      .failure = (char *)failure };
}

static void report_ready(node_job *job)
{
	HookOutcome outcome = outcome_of(job, job->failure);
	controller_link_send(job->agent, MESSAGE(READY, ready, &outcome));
}

static void on_prolog_done(void *context, const char *failure)
{
	node_job *job = context;
	if (failure)
		log_error("the prolog of job %u %s", job->key.job, failure);
	job->in_hook = false;
	job->ready = true;
	job->failure = g_strdup(failure);
	/* A full disk fails a prolog too, and then it is not the job's or the prolog's fault. */
	if (failure)
		health_check(job->agent);
	else
		health_check_quickly(job->agent);
	report_ready(job);
	for (guint i = 0; i < job->steps->len; i++)
		steps_start_if_ready(job->steps->pdata[i]);
	jobs_review(job);
}

static GStrv copy_strings(char *const *strings, size_t count)
{
	GStrv copy = g_new0(char *, count + 1);
	for (size_t i = 0; i < count; i++)
		copy[i] = g_strdup(strings[i]);
	return copy;
}

/* On a node that cannot launch, the job goes back to the queue instead. */
static bool retries_prolog(void *context, const char *shortage)
{
	if (shortage)
		health_fail(((node_job *)context)->agent, shortage);
	return false;
}

static bool retries_epilog(void *context, const char *shortage)
{
	agent *self = ((node_job *)context)->agent;
	if (shortage)
		health_fail(self, shortage);
	return !health_check(self);
}

static void run_hook(node_job *job, const char *path, char *const *variables, hook_retry *retries,
		     hook_callback *done)
{
	const agent *self = job->agent;
	g_autoptr(environment) env = users_hook_environment(self, variables);
	/* The controller knows a GPU's place in the node's list, but not its make and number. */
	const char *places = environment_get(env, "SLURM_JOB_GPUS");
	g_auto(bitset) gpus = { 0 };
	if (places && bitset_parse(&gpus, places, NODE_MAX_GPUS) && gpus.word_count)
		gpus_set_visible(env, self->hardware.gpus, self->hardware.gpu_count, &gpus);
	job->in_hook = true;
	hook_run(self->loop, path, env, self->dir, self->config->hook_timeout_s, retries, done,
		 job);
}

void jobs_allocate(agent *self, const Allocate *order)
{
	node_job *job = jobs_ensure(self, order->key->job, order->key->attempt);
	if (job->releasing)
		return;
	job_events_job_began(job, order);
	if (!job->in_hook && (order->prolog_done || !self->config->prolog))
		job->ready = true;
	attempts_end_earlier(job, order);
	if (job->ready) {
		/* Until srun hears that its job is ready, that can still go back to the queue. */
		if (!order->batch)
			health_check_quickly(self);
		report_ready(job);
	} else if (!job->in_hook) {
		g_auto(GStrv) variables =
			copy_strings(order->hook_environment, order->n_hook_environment);
		run_hook(job, self->config->prolog, variables, retries_prolog, on_prolog_done);
	}
	if (job->expired)
		report_expiry(job);
	else
		loop_timer_until(job->limit, order->suspended ? TIME_NEVER : order->deadline_us);
	job->memory_mb = order->alloc ? order->alloc->memory_mb : 0;
	/* Also with no change: the steps that an earlier agent has left may be in either state. */
	job->suspended = order->suspended;
	for (guint i = 0; i < job->steps->len; i++)
		steps_follow_job(job->steps->pdata[i]);
	if (order->batch)
		steps_grant(self, order->batch);
}

static void on_epilog_done(void *context, const char *failure)
{
	node_job *job = context;
	if (failure)
		log_error("the epilog of job %u %s", job->key.job, failure);
	job->in_hook = false;
	job->epilog_failure = g_strdup(failure);
	jobs_review(job);
}

void jobs_review(node_job *job)
{
	const agent *self = job->agent;
	if (!job->releasing || job->in_hook || has_live_steps(job))
		return;
	containment_remove_job(job);
	g_auto(GStrv) variables = g_steal_pointer(&job->epilog_environment);
	if (variables) {
		run_hook(job, self->config->epilog, variables, retries_epilog, on_epilog_done);
		return;
	}
	if (!job_events_job_ended(job))
		return;
	/* While the controller is away the outcome is kept, and it asks again when it is back. */
	if (!job->released && self->answered) {
		job->released = true;
		HookOutcome outcome = outcome_of(job, job->epilog_failure);
		controller_link_send(job->agent, MESSAGE(RELEASED, released, &outcome));
	}
	if (job->released && job->steps->len == 0)
		g_hash_table_remove(self->jobs, &job->key);
}

void jobs_release(agent *self, const Release *order)
{
	node_job *job = jobs_ensure(self, order->key->job, order->key->attempt);
	if (!job->releasing && order->n_hook_environment && self->config->epilog)
		job->epilog_environment =
			copy_strings(order->hook_environment, order->n_hook_environment);
	job->releasing = true;
	job->released = false;
	loop_timer_stop(job->limit);
	end_steps(job, order->cause);
	jobs_review(job);
}
