/* What a user asked of sbatch, salloc or srun, from #SBATCH lines, variables and the command line.
 * Later sources win over earlier ones. One table of options (table.h) drives them all. */
#pragma once

#include "base/environment.h"
#include "wire/message.h"

typedef enum {
	SBATCH = 1,
	SALLOC = 2,
	SRUN = 4,
} request_command;

/* Bits: the parts of a shape that srun took from its job's variables, not from the user. */
typedef enum {
	INHERITED_NODES = 1,
	INHERITED_TASKS = 2,
	INHERITED_TASKS_PER_NODE = 4,
	INHERITED_CPUS_PER_TASK = 8,
	INHERITED_MEMORY = 16,
} request_inherited;

/* A request has one component, and a heterogeneous one has several, set apart by ":". */
typedef struct {
	JobSpec *job; /* whole but for `batch`; its name is NULL if none was given */
	/* The command is argv, or with --multi-prog is programs. salloc's command and sbatch's
	 * script are the same in every component. In the streams, "all", "none" and ranks are
	 * resolved, and paths are as typed. */
	TaskSpec *tasks;
	environment *exported; /* the tasks' environment, after --export */
	unsigned inherited;
	bool name_given; /* by the user, not by the enclosing job */

	/* srun */
	bool exact, overlap;
	int relative;          /* -1 if not given */
	int ports;             /* --resv-ports: -1 if not given, 0 if it has no count */
	const char *het_group; /* one number, or NULL: --het-group=0,2 makes two components */
} request_component;

typedef struct {
	arena *pool; /* holds the request and all that it points to, but the environments */
	request_command command;
	request_component *components;
	size_t component_count;

	bool quiet, test_only;
	int verbosity;
	int immediate_s;      /* -1 if not given, 0 for at once */
	const char *clusters; /* -M, or NULL */

	/* sbatch */
	bool parsable, wait;
	ProtobufCBinaryData script; /* starts with "#!" */
	const char *script_name;    /* the job's name, if none was given */

	/* salloc */
	bool no_shell;
	int kill_signal; /* --kill-command; 0 if not given */

	/* srun */
	bool is_spawned; /* by the ranks of another step (srun/spawned.h) */
	uint32_t job_id; /* --jobid or SLURM_JOB_ID; 0 if neither */
	bool job_id_from_environment;
	const char *prolog, *epilog; /* to run on this host, or NULL */
	uint32_t protocols;          /* --mpi, as wireup_protocol bits */
	bool kill_on_bad_exit, pty, x11, quit_on_interrupt, disable_status, preserve_environment;
	uint32_t wait_s; /* --wait: from the first task's exit to the end of the others; 0 is never
			  */
} request;

/* Returns NULL when the command is over, with *exit_status set: after --help, or after an error,
 * which it has reported. It reports warnings too, and stores them in the first component's job. */
request *request_parse(request_command command, int argc, char **argv, int *exit_status);
void request_free(request *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(request, request_free)

/* The status for a failure of the command itself: $SLURM_EXIT_ERROR, or else 1. */
int request_failure_status(void);
