/* What a user asked of sbatch, salloc or srun, from #SBATCH lines, variables and the command line.
 * Later sources win over earlier ones. One table of options (table.h) drives them all.
 *
 * This library prints nothing, and knows of its caller only what request_context says. It does read
 * the files that the options name. */
#pragma once

#include <sys/resource.h>

#include "base/base.h"
#include "base/environment.h"
#include "base/rlimit.h"
#include "wire/message.h"

#define NODELIST_VARIABLE "SLURM_ARBITRARY_NODELIST"

/* refusal.c */

typedef enum {
	REFUSAL_NONE,  /* it only asks a question, as --help does */
	REFUSAL_USAGE, /* "sbatch: ...", status 255: as getopt reports */
	REFUSAL_VALUE, /* "sbatch: error: ...", status 255 */
	REFUSAL_ERROR, /* "sbatch: error: ...", status 1 */
	REFUSAL_FATAL, /* "sbatch: fatal: ...", status 1 */
} refusal_kind;

typedef struct {
	refusal_kind kind;
	char *headline;
	char *hint;
	char *place;          /* "job.sh:3" or a variable; NULL for the command line */
	const char *question; /* with REFUSAL_NONE: the name of the option that asks */
} refusal;

void refusal_clear(refusal *why);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(refusal, refusal_clear)

void refusal_set(refusal *why, refusal_kind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* These replace the hint or the place, and return false. */
bool refusal_hint(refusal *why, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool refusal_locate(refusal *why, const char *place);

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
	bool is_spawned; /* by the ranks of another step (srun/spawn.h) */
	uint32_t job_id; /* --jobid or SLURM_JOB_ID; 0 if neither */
	bool job_id_from_environment;
	const char *prolog, *epilog; /* to run on this host, or NULL */
	uint32_t protocols;          /* --mpi, as wireup_protocol bits */
	bool kill_on_bad_exit, pty, x11, quit_on_interrupt, disable_status, preserve_environment;
	uint32_t wait_s; /* --wait: from the first task's exit to the end of the others; 0 is never
			  */
} request;

/* The submitter's circumstances. */
typedef struct {
	char **variables; /* NAME=VALUE, ending in NULL */
	const char *user, *host;
	const char *work_dir; /* its physical name; NULL if it is gone */
	int work_dir_errno;
	uint32_t umask;
	rlim_t limits[RLIMIT_KIND_COUNT]; /* the soft ones, in the order of rlimit_kinds */

	/* These cost time, so they are called only for the options that need them. */
	bool (*is_nested)(void);
	const char *(*find_home)(void);   /* if HOME is not set */
	const char *(*why_no_pmix)(void); /* NULL if there is PMIx */
	/* The user's login variables. After an error it still gives the basic ones. A timeout of 0
	 * is the usual one. */
	environment *(*read_login)(bool plain, uint32_t timeout_s, GError **error);
} request_context;

/* Returns NULL, with `why` set, for a bad request or one that only asks a question. Either way it
 * adds to `notes` the lines, from g_malloc, that the user is to see. Warnings are in the first
 * component's job. */
request *request_build(const request_context *context, request_command command, int argc,
		       char **argv, GPtrArray *notes, refusal *why);
void request_free(request *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(request, request_free)

/* For the step of srun's own job: takes out what only said how large that job is to be. */
void gpus_leave_to_job(Shape *shape);
