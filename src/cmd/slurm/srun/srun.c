/* srun: gets an allocation unless it is in one, gets a step in it, and runs the step's tasks. */
#include <string.h>
#include <sys/wait.h>

#include "base/process.h"
#include "base/program.h"
#include "cmd/command.h"
#include "cmd/common/diagnostics.h"
#include "cmd/common/job_options.h"
#include "cmd/common/submission.h"
#include "cmd/slurm/srun/run.h"
#include "cmd/slurm/srun/spawn_socket.h"
#include "cmd/slurm/srun/spawned.h"
#include "cmd/slurm/srun/step.h"
#include "cmd/slurm/srun/x11.h"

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
