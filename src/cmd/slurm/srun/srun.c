/* srun: gets an allocation unless it is in one, gets a step in it, and runs the step's tasks. */
#include <sys/wait.h>

#include "base/number.h"
#include "base/process.h"
#include "base/program.h"
#include "cmd/command.h"
#include "cmd/common/diagnostics.h"
#include "cmd/common/submission.h"
#include "cmd/slurm/srun/internal.h"
#include "cmd/slurm/srun/x11.h"

/* Getting a step from the controller. */

/* The step before may only just have ended, and a wait that short is not worth a word. */
#define QUIET_WAIT_MS 200

/* The name of a component's program. */
static const char *step_default_name(const request_component *component)
{
	const TaskSpec *tasks = component->tasks;
	if (tasks->n_argv)
		return basename(tasks->argv[0]);
	return tasks->n_programs && tasks->programs[0]->n_argv
		       ? basename(tasks->programs[0]->argv[0])
		       : "srun";
}

/* What was granted replaces what was asked. */
static void leave_to_own_job(Shape *shape)
{
	shape->has_memory_mb = false;
	shape->memory_mb = 0;
	gpus_leave_to_job(shape);
	shape->exclude = NULL;
	if (shape->distribution != DISTRIBUTION_ARBITRARY)
		shape->nodelist = NULL;
}

/* Where the job's variables contradict what the user gave, the user wins. */
static void drop_contradictions(Shape *shape, unsigned inherited)
{
	bool own_tasks = shape->tasks && !(inherited & INHERITED_TASKS);
	bool own_nodes = shape->min_nodes && !(inherited & INHERITED_NODES);
	bool own_per_node = shape->tasks_per_node && !(inherited & INHERITED_TASKS_PER_NODE);
	if (shape->distribution == DISTRIBUTION_ARBITRARY && !own_tasks)
		shape->tasks = 0;
	if (!own_tasks && (own_per_node || (own_nodes && shape->tasks_per_node) ||
			   (own_nodes && shape->tasks < shape->min_nodes)))
		shape->tasks = 0;
	if (!own_per_node && own_tasks &&
	    (uint64_t)shape->tasks_per_node * shape->max_nodes < shape->tasks)
		shape->tasks_per_node = 0;
	if (!own_nodes && own_tasks && own_per_node)
		shape->max_nodes = (uint32_t)divide_up(shape->tasks, shape->tasks_per_node);
	/* The job's node count is then only the most that the step may spread over. */
	if (!own_nodes && (shape->tasks || shape->exclude))
		shape->min_nodes = 0;
	if (inherited & INHERITED_MEMORY) {
		shape->has_memory_mb = false;
		shape->memory_mb = 0;
	}
}

static void fit_to_existing_job(StepSpec *spec, const request *asked, size_t index)
{
	const request_component *component = &asked->components[index];
	spec->job = asked->job_id;
	spec->has_het_offset =
		component->het_group &&
		number_parse_u32(component->het_group, 0, UINT32_MAX, &spec->het_offset);
	drop_contradictions(spec->shape, component->inherited);
	if (component->relative >= 0) {
		message_set(spec, relative, (uint32_t)component->relative);
		if (component->inherited & INHERITED_NODES)
			spec->shape->min_nodes = 0;
	}
	spec->exact = component->exact;
	spec->time_limit_s = component->job->time_limit_s;
	/* An srun in a task would otherwise wait for the very step that it is part of. */
	spec->overlap =
		component->overlap || (asked->job_id_from_environment && getenv("SLURM_STEP_ID"));
}

static int by_het_group(const void *a, const void *b, void *unused)
{
	return strverscmp(((const request_component *)a)->het_group,
			  ((const request_component *)b)->het_group);
}

/* As in Slurm, ranks follow the job's components, in whatever order the command line has them. A
 * part that names no component means the one at its own place, so it has to say so before it moves.
 */
static void order_by_component(request *asked)
{
	size_t count = asked->component_count;
	g_autofree request_component *parts = g_memdup2(asked->components, count * sizeof(*parts));
	bool rising = true;
	for (size_t i = 0; i < count; i++) {
		if (!parts[i].het_group)
			parts[i].het_group = arena_adopt(asked->pool, g_strdup_printf("%zu", i));
		rising &= i == 0 || by_het_group(&parts[i - 1], &parts[i], NULL) <= 0;
	}
	if (rising)
		return;
	g_qsort_with_data(parts, (int)count, sizeof(*parts), by_het_group, NULL);
	memcpy(asked->components, parts, count * sizeof(*parts));
}

/* The request for srun's step, in the request's pool. */
static CreateStep *step_describe(request *asked, bool in_own_job)
{
	if (!in_own_job)
		order_by_component(asked);
	arena *pool = asked->pool;
	CreateStep *create = message_new(pool, create_step);
	create->request_id = submission_new_id(pool);
	create->immediate = asked->immediate_s == 0;
	create->n_parts = asked->component_count;
	create->parts = arena_array(pool, StepSpec *, create->n_parts);
	for (size_t i = 0; i < create->n_parts; i++) {
		const request_component *component = &asked->components[i];
		StepSpec *spec = create->parts[i] = message_new(pool, step_spec);
		spec->name = component->name_given ? component->job->name
						   : (char *)step_default_name(component);
		spec->shape = message_copy(pool, component->job->shape);
		spec->no_kill = component->job->no_kill;
		if (spec->shape->cpus_per_task && !(component->inherited & INHERITED_CPUS_PER_TASK))
			message_set(spec, fill, true);
		if (component->ports >= 0)
			message_set(spec, ports, (uint32_t)component->ports);
		if (in_own_job)
			leave_to_own_job(spec->shape);
		else
			fit_to_existing_job(spec, asked, i);
	}
	return create;
}

static int report_refusal(const request *asked, uint32_t job, const GError *why)
{
	g_autofree char *doing = g_strdup_printf("Unable to create step for job %u", job);
	bool gone = why->code == ERROR_JOB_DONE || why->code == ERROR_JOB_ID;
	if (gone && asked->job_id) {
		if (why->code == ERROR_JOB_DONE)
			report_error("Slurm job %u has expired", job);
		else
			report_error("Unable to confirm allocation for job %u: %s", job,
				     error_slurm_text(why->code));
		if (asked->job_id_from_environment)
			report_info("Check SLURM_JOB_ID environment variable. Expired or invalid "
				    "job %u",
				    job);
		report_hint("%s", why->message);
	} else {
		report_failure(doing, why);
	}
	bool busy = why->code == ERROR_NODES_BUSY || why->code == ERROR_PORTS_BUSY;
	return busy ? allocation_immediate_status() : request_failure_status();
}

typedef struct {
	job_link *to;
	request *asked;
	uint32_t job;
	GError *wait_reason;
	bool told;
} waiting;

static void on_wait_reason(waiting *state, const Failure *why)
{
	if (!state->wait_reason && state->asked->immediate_s <= 0)
		job_link_set_timeout(state->to, QUIET_WAIT_MS);
	g_clear_error(&state->wait_reason);
	failure_to_error(why, &state->wait_reason);
}

/* Returns srun's exit status if it gives up, or else -1. */
static int on_timeout(waiting *state)
{
	if (state->asked->immediate_s > 0 && !state->wait_reason)
		fail(&state->wait_reason, ERROR_NODES_BUSY,
		     "the controller did not answer in time");
	if (state->asked->immediate_s > 0)
		return report_refusal(state->asked, state->job, state->wait_reason);
	if (state->wait_reason && !state->told && !state->asked->quiet) {
		state->told = true;
		report_info("Job %u step creation temporarily disabled, retrying (%s)", state->job,
			    error_slurm_text(state->wait_reason->code));
		report_hint("%s", state->wait_reason->message);
	}
	return -1;
}

/* In `own`, or with NULL in the job that the request names. Waits until the step is granted; the
 * result is in the request's pool. On NULL it has said why, and set *exit_status. */
static const StepGranted *step_obtain(job_link *to, request *asked, CreateStep *create,
				      const allocation *own, int *exit_status)
{
	waiting state = { to, asked, own ? own->id : asked->job_id };
	for (size_t i = 0; own && i < create->n_parts; i++) {
		StepSpec *spec = create->parts[i];
		spec->job = own->components[i]->id;
		spec->shape->min_nodes = spec->shape->max_nodes = own->components[i]->nodes;
	}
	job_link_request(to, MESSAGE(CREATE_STEP, create_step, create));
	if (asked->immediate_s > 0)
		job_link_set_timeout(to, (int64_t)asked->immediate_s * 1000);
	const StepGranted *granted = NULL;
	for (*exit_status = -1; *exit_status < 0 && !granted;) {
		const event *next = job_link_wait(to);
		const Message *message = next->message;
		if (next->kind == EVENT_FAILURE) {
			*exit_status = report_refusal(asked, state.job, next->error);
		} else if (next->kind == EVENT_SIGNAL) {
			report_info("Cancelled pending job step with signal %d", next->signal);
			if (own)
				allocation_release(to, own->id, next->signal, true);
			*exit_status = request_failure_status();
		} else if (next->kind == EVENT_TIMEOUT) {
			*exit_status = on_timeout(&state);
		} else if (message && message->body_case == MESSAGE__BODY_STEP_GRANTED) {
			granted = message_copy(asked->pool, message->step_granted);
		} else if (message && message->body_case == MESSAGE__BODY_STEP_WAITING) {
			on_wait_reason(&state, message->step_waiting);
		} else if (message) {
			allocation_report_event(asked, message);
		}
	}
	job_link_set_timeout(to, -1);
	g_clear_error(&state.wait_reason);
	if (granted && state.told)
		report_info("Step created for job %u", state.job);
	return granted;
}

/* srun --prolog and --epilog: programs that run on srun's own host, before and after its step. */

/* Runs `program`, unless it is NULL, with the step's command as its arguments and no input. As in
 * Slurm, a failure does not stop the step; it is reported. */
static void prolog_epilog_run(const char *program, const request *asked, uint32_t job)
{
	if (!program)
		return;
	const TaskSpec *tasks = asked->components[0].tasks;
	g_autofree char **argv = g_new0(char *, tasks->n_argv + 2);
	argv[0] = (char *)program;
	for (size_t i = 0; i < tasks->n_argv; i++)
		argv[i + 1] = tasks->argv[i];
	g_autoptr(environment) env = environment_from_strv(environ);
	environment_setf(env, "SLURM_JOB_ID", "%u", job);
	g_autoptr(GError) error = NULL;
	program_spec spec = { argv, env, .fds = { 0, STDOUT_FILENO, STDERR_FILENO } };
	pid_t pid = program_start(&spec, &error);
	int status = pid ? program_wait(pid) : 0;
	if (!pid)
		report_error("%s", error->message);
	else if (status)
		report_error("%s ended with status %d", program, process_shell_status(status));
}

static int run_in_existing_job(job_link *to, request *asked)
{
	int status = 0;
	CreateStep *create = step_describe(asked, false);
	prolog_epilog_run(asked->prolog, asked, asked->job_id);
	const StepGranted *granted = step_obtain(to, asked, create, NULL, &status);
	const JobRecord *put_back = NULL;
	if (granted)
		status = run_tasks(to, asked, granted, &(launch){ 0 }, &put_back);
	prolog_epilog_run(asked->epilog, asked, asked->job_id);
	return status;
}

static int run_in_own_job(job_link *to, request *asked)
{
	int status = 0;
	allocation own;
	Submit *submit =
		submission_new(asked, OWNER_STEP, step_default_name(&asked->components[0]));
	CreateStep *create = step_describe(asked, true);
	/* srun's prolog comes before the step, and may take long. */
	submit->step = asked->prolog ? NULL : create;
	if (!allocation_obtain(to, asked, submit, &own, &status))
		return status;
	uint32_t id = own.id;
	prolog_epilog_run(asked->prolog, asked, id);
	launch prepared = { 0 };
	const StepGranted *granted = NULL;
	while ((granted = step_obtain(to, asked, create, &own, &status))) {
		const JobRecord *put_back = NULL;
		status = run_tasks(to, asked, granted, &prepared, &put_back);
		if (!put_back ||
		    !allocation_obtain_again(to, asked, submit, put_back, &own, &status))
			break;
	}
	prolog_epilog_run(asked->epilog, asked, id);
	if (!granted)
		allocation_release(to, id, W_EXITCODE(status, 0), false);
	return status;
}

int srun_main(int argc, char **argv)
{
	bool is_spawned = argc == 2 && !strcmp(argv[1], SPAWN_SOCKET_ARGUMENT);
	int status = is_spawned ? 1 : 0;
	g_autoptr(request) asked =
		is_spawned ? spawned_read_request() : request_parse(SRUN, argc, argv, &status);
	if (!asked)
		return status;
	if (asked->x11 && !x11_find_display(asked->pool))
		return request_failure_status();
	g_autoptr(job_link) to = allocation_connect(asked, OWNER_STEP);
	if (!to)
		return request_failure_status();
	if (!asked->job_id || asked->test_only)
		return run_in_own_job(to, asked);
	return run_in_existing_job(to, asked);
}
