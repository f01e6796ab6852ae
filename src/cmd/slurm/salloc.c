/* salloc: holds an allocation while a command, or a shell, runs on this host. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "base/program.h"
#include "cmd/command.h"
#include "cmd/common/allocation.h"
#include "cmd/common/diagnostics.h"
#include "cmd/common/submission.h"
#include "cmd/slurm/srun/terminal.h"
#include "cmd/slurm/srun/x11.h"
#include "node/launch/variables.h"

typedef struct {
	request *asked;
	job_link *to;
	allocation granted;
	pid_t command;
	bool revoked;
} holding;

static bool has_gpus(const allocation *granted)
{
	for (size_t i = 0; i < granted->count; i++) {
		for (size_t k = 0; k < granted->components[i]->n_allocs; k++) {
			if (bitset_count(message_bitset(granted->components[i]->allocs[k], gpus)))
				return true;
		}
	}
	return false;
}

/* The command runs on this host, and sees the GPUs that the job has here. */
static void set_gpus(environment *env, const allocation *granted)
{
	const JobUpdate *ready = granted->ready;
	if (ready->n_host_gpus)
		gpus_set_visible(env, ready->host_gpus, ready->n_host_gpus,
				 message_bitset(ready, held_gpus));
	else if (has_gpus(granted))
		gpus_set_visible(env, (Gpu *[]){ &(Gpu)GPU__INIT }, 1, &(bitset){ 0 });
}

static environment *command_environment(const holding *self)
{
	environment *env = environment_copy(self->asked->components[0].exported);
	variables_for_components(env, self->granted.components, self->granted.count);
	variables_for_cluster(env, job_link_dir(self->to));
	set_gpus(env, &self->granted);
	if (self->asked->x11)
		environment_set(env, "SRUN_X11", "all");
	return env;
}

static int report_unrunnable(const char *name, bool is_folder)
{
	report_error(is_folder ? "chdir(%s): %s" : "Unable to exec command \"%s\": %s", name,
		     g_strerror(errno));
	return request_failure_status();
}

static pid_t start_command(const holding *self)
{
	const TaskSpec *tasks = self->asked->components[0].tasks;
	const char *shell = getenv("SHELL");
	char **argv = arena_array(self->asked->pool, char *, tasks->n_argv + 2);
	argv[0] = shell && *shell ? (char *)shell : "/bin/sh";
	for (size_t i = 0; i < tasks->n_argv; i++)
		argv[i] = tasks->argv[i];
	g_autoptr(environment) env = command_environment(self);
	return program_start_command(&(program_spec){ argv, env, tasks->work_dir }, 0,
				     report_unrunnable);
}

static void on_revoked(holding *self, const JobRecord *job)
{
	if (self->revoked)
		return;
	self->revoked = true;
	if (job->outcome == JOB_TIMEOUT || job->state == JOB_TIMEOUT)
		report_info(
			"Job %u has exceeded its time limit and its allocation has been revoked.",
			job->id);
	else
		report_info("Job allocation %u has been revoked.", job->id);
	if (job->explanation)
		report_hint("%s", job->explanation);
	/* As in Slurm, a command goes on without its nodes, but a shell is hung up on. */
	bool is_shell = self->asked->components[0].tasks->n_argv == 0 && isatty(STDIN_FILENO);
	int signal = self->asked->kill_signal ? self->asked->kill_signal : is_shell ? SIGHUP : 0;
	if (signal)
		kill(self->command, signal);
}

static void on_message(holding *self, const Message *message)
{
	allocation_report_event(self->asked, message);
	const JobUpdate *update =
		message->body_case == MESSAGE__BODY_JOB_UPDATE ? message->job_update : NULL;
	if (update && update->n_components &&
	    (update->stage == JOB_UPDATE__STAGE__ENDING ||
	     update->stage == JOB_UPDATE__STAGE__ENDED))
		on_revoked(self, update->components[0]);
}

/* The terminal sends its own signals to the command too, so those are not passed on. */
static void on_signal(const holding *self, int signal)
{
	bool from_terminal =
		(signal == SIGINT || signal == SIGQUIT) && tcgetpgrp(STDIN_FILENO) == getpgrp();
	if (signal != SIGCHLD && !from_terminal)
		kill(self->command, signal);
}

static int await_command(holding *self)
{
	job_link_set_retry_forever(self->to, true);
	int wait_status = 0;
	while (waitpid(self->command, &wait_status, WNOHANG) == 0) {
		const event *next = job_link_wait(self->to);
		if (next->kind == EVENT_MESSAGE)
			on_message(self, next->message);
		else if (next->kind == EVENT_SIGNAL)
			on_signal(self, next->signal);
	}
	return wait_status;
}

static int run_command(holding *self)
{
	job_link_catch(self->to, SIGCHLD);
	terminal_lend();
	self->command = start_command(self);
	int wait_status = W_EXITCODE(request_failure_status(), 0);
	if (self->command < 0)
		report_error("cannot start the command: %s", g_strerror(errno));
	else
		wait_status = await_command(self);
	terminal_reclaim(WIFSIGNALED(wait_status));
	if (!self->revoked) {
		if (!self->asked->quiet)
			report_info("Relinquishing job allocation %u", self->granted.id);
		allocation_release(self->to, self->granted.id, wait_status, false);
	}
	return process_shell_status(wait_status);
}

/* Each srun forwards the display itself, and salloc's part is to tell it to. */
static bool check_display(const request *asked)
{
	if (!asked->no_shell)
		return x11_find_display(asked->pool) != NULL;
	report_error("--x11 has no effect with --no-shell");
	report_hint("give --x11 to each 'srun --jobid'");
	return false;
}

int salloc_main(int argc, char **argv)
{
	int status = 0;
	g_autoptr(request) asked = request_parse(SALLOC, argc, argv, &status);
	if (!asked)
		return status;
	if (asked->x11 && !check_display(asked))
		return request_failure_status();
	job_owner owner = asked->no_shell ? OWNER_NOBODY : OWNER_CLIENT;
	const char *name = asked->no_shell ? "no-shell" : "interactive";
	g_autoptr(job_link) to = allocation_connect(asked, owner);
	if (!to)
		return request_failure_status();
	holding self = { asked, to };
	if (!allocation_obtain(to, asked, submission_new(asked, owner, name), &self.granted,
			       &status))
		return status;
	return asked->no_shell ? 0 : run_command(&self);
}
