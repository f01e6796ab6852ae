/* The options that say how tasks, or a batch script, start: folder, streams, environment, MPI. */

#include "base/number.h"
#include "mpi/wireup.h"
#include "node/launch/bind.h"
#include "spec/inputs.h"
#include "spec/internal.h"

#define MAX_LOGIN_TIMEOUT_S 3600

static bool set_absolute(draft *self, const char *value, char **path)
{
	if (!*value)
		return draft_invalid(self, "the path is empty");
	g_autoptr(GError) error = NULL;
	*path = paths_absolute(self->context, self->pool, value, &error);
	return *path || draft_invalid(self, "%s", error->message);
}

static bool set_work_dir(draft *self, const char *value)
{
	return set_absolute(self, value, &self->tasks->work_dir);
}

static bool set_stream(draft *self, const char *value, char **path, protobuf_c_boolean *has_rank,
		       uint32_t *rank)
{
	if (!*value)
		return draft_invalid(self, "the path is empty; /dev/null discards a stream");
	bool is_srun = self->request->command == SRUN;
	*has_rank = is_srun && number_parse_u32(value, 0, JOB_MAX_TASKS - 1, rank);
	if (*has_rank || (is_srun && !g_ascii_strcasecmp(value, "all")))
		*path = NULL;
	else
		*path = draft_text(self, g_ascii_strcasecmp(value, "none") ? value : "/dev/null");
	return true;
}

static bool set_input(draft *self, const char *value)
{
	Streams *streams = self->streams;
	return set_stream(self, value, &streams->input, &streams->has_input_rank,
			  &streams->input_rank);
}

static bool set_output(draft *self, const char *value)
{
	Streams *streams = self->streams;
	return set_stream(self, value, &streams->output, &streams->has_output_rank,
			  &streams->output_rank);
}

static bool set_error(draft *self, const char *value)
{
	Streams *streams = self->streams;
	self->error_given = true;
	return set_stream(self, value, &streams->error, &streams->has_error_rank,
			  &streams->error_rank);
}

static bool set_open_mode(draft *self, const char *value)
{
	size_t length = MAX(strlen(value), 1);
	self->streams->append = !g_ascii_strncasecmp(value, "append", length);
	return self->streams->append || !g_ascii_strncasecmp(value, "truncate", length) ||
	       draft_invalid(self, "give append or truncate");
}

static bool set_pty(draft *self, const char *value)
{
	self->request->pty = true;
	self->streams->unbuffered = true;
	return true;
}

static bool set_x11(draft *self, const char *value)
{
	if (value && (!strcmp(value, "first") || !strcmp(value, "last")))
		return draft_unsupported(self, "--x11 alone serves every node of the step");
	self->request->x11 = true;
	return !value || !strcmp(value, "all") || draft_invalid(self, "write --x11 alone");
}

/* [SECONDS][S|L] */
static bool set_get_user_env(draft *self, const char *value)
{
	const char *mode = value ? value : "";
	uint64_t timeout_s = 0;
	number_scan(&mode, MAX_LOGIN_TIMEOUT_S, &timeout_s);
	self->login.wanted = true;
	self->login.plain = !g_ascii_strcasecmp(mode, "S");
	/* SBATCH_GET_USER_ENV=1 is a switch. */
	self->login.timeout_s =
		self->current->origin == FROM_VARIABLE && timeout_s == 1 ? 0 : (uint32_t)timeout_s;
	return !*mode || self->login.plain || !g_ascii_strcasecmp(mode, "L") ||
	       draft_invalid(self,
			     "give up to %d seconds, then L for a login shell or S for a "
			     "plain one, as in 10L",
			     MAX_LOGIN_TIMEOUT_S);
}

/* Adds to `chosen`, which has a bit for each of the limits. */
static bool choose_limits(const char *name, unsigned *chosen)
{
	if (g_str_has_prefix(name, "RLIMIT_"))
		name += strlen("RLIMIT_");
	unsigned named = 0;
	for (size_t i = 0; i < RLIMIT_KIND_COUNT; i++) {
		if (!strcmp(name, rlimit_kinds[i].name) || !strcmp(name, "ALL"))
			named |= 1U << i;
	}
	*chosen |= named;
	return named || !strcmp(name, "NONE");
}

bool propagate_limits(draft *self, const char *names, GError **error)
{
	TaskSpec *tasks = self->tasks;
	g_autofree char *upper = g_ascii_strup(names && *names ? names : "ALL", -1);
	g_auto(GStrv) listed = g_strsplit(upper, ",", -1);
	unsigned chosen = 0;
	for (char **name = listed; *name; name++) {
		if (!choose_limits(*name, &chosen))
			return fail(error, ERROR_INVALID,
				    "'%s' is not ALL, NONE, AS, CORE, CPU, DATA, FSIZE, MEMLOCK, "
				    "NOFILE, NPROC, RSS or STACK",
				    *name);
	}
	tasks->limits = arena_array(self->pool, ResourceLimit *, RLIMIT_KIND_COUNT);
	tasks->n_limits = 0;
	for (size_t i = 0; i < RLIMIT_KIND_COUNT; i++) {
		if (!(chosen & 1U << i))
			continue;
		ResourceLimit *limit = message_new(self->pool, resource_limit);
		limit->name = (char *)rlimit_kinds[i].name;
		limit->soft = self->context->limits[i];
		tasks->limits[tasks->n_limits++] = limit;
	}
	return true;
}

static bool set_propagate(draft *self, const char *value)
{
	g_autoptr(GError) error = NULL;
	if (propagate_limits(self, value, &error))
		return true;
	refusal_set(self->why, REFUSAL_ERROR, "--propagate=%s is not valid.", value);
	return refusal_hint(self->why, "%s", error->message);
}

static const struct {
	const char *variable;
	refusal_kind kind;
	const char *hint;
} subjects[] = {
	[BIND_CPUS] = { "SLURM_CPU_BIND", REFUSAL_ERROR,
			"give a type such as cores, or a list such as map_cpu:0,2 or "
			"mask_cpu:0x3*2,0xc; --cpu-bind=help names them all" },
	[BIND_MEMORY] = { "SLURM_MEM_BIND", REFUSAL_VALUE,
			  "give none, local or rank, or a list such as map_mem:0,1 or "
			  "mask_mem:0x1*2,0x2; verbose and prefer may come first" },
};

static bool set_binding(draft *self, bind_subject subject, const char *value, char **text)
{
	g_auto(bind_spec) spec = { 0 };
	g_autoptr(GError) error = NULL;
	if (!bind_parse(&spec, subject, value, &error)) {
		refusal_set(self->why, subjects[subject].kind, "%s", error->message);
		return refusal_hint(self->why, "%s", subjects[subject].hint);
	}
	/* A variable that only asks for the report holds for whatever type the options name. */
	bool always_verbose =
		!g_strcmp0(inputs_get(self->context, subjects[subject].variable), "verbose");
	*text = always_verbose && spec.type != BIND_DEFAULT
			? arena_adopt(self->pool, g_strconcat("verbose,", value, NULL))
			: draft_text(self, value);
	return true;
}

static bool set_cpu_bind(draft *self, const char *value)
{
	self->cpu_bind_origin = self->current->origin;
	return set_binding(self, BIND_CPUS, value, &self->tasks->cpu_bind);
}

static bool set_memory_bind(draft *self, const char *value)
{
	return set_binding(self, BIND_MEMORY, value, &self->tasks->mem_bind);
}

static bool set_mpi(draft *self, const char *value)
{
	if (!strcmp(value, "list"))
		return draft_ask(self, value);
	uint32_t version = 0;
	if (!strcmp(value, "pmix") ||
	    (g_str_has_prefix(value, "pmix_v") &&
	     number_parse_u32(value + strlen("pmix_v"), 1, 9, &version))) {
		self->request->protocols = WIREUP_PMIX;
		const char *lack = self->context->why_no_pmix();
		if (lack) {
			refusal_set(self->why, REFUSAL_ERROR, "cannot find mpi plugin for mpi/%s",
				    value);
			return refusal_hint(self->why, "%s", lack);
		}
	} else if (!strcmp(value, "pmi2")) {
		self->request->protocols = WIREUP_PMI;
	} else if (!strcmp(value, "mpich1_p4")) {
		self->request->protocols = WIREUP_P4;
	} else if (!strcmp(value, "none")) {
		self->request->protocols = 0;
	} else {
		refusal_set(self->why, REFUSAL_ERROR, "cannot find mpi plugin for mpi/%s", value);
		return refusal_hint(self->why,
				    "give pmix, pmi2, mpich1_p4 or none; with no --mpi, a "
				    "program finds the one that it speaks");
	}
	return true;
}

static const char *program_or_none(draft *self, const char *value)
{
	return g_ascii_strcasecmp(value, "none") ? draft_text(self, value) : NULL;
}

static bool set_prolog(draft *self, const char *value)
{
	self->request->prolog = program_or_none(self, value);
	return true;
}

static bool set_epilog(draft *self, const char *value)
{
	self->request->epilog = program_or_none(self, value);
	return true;
}

static bool set_container(draft *self, const char *value)
{
	return set_absolute(self, value, &self->tasks->container);
}

static bool set_container_id(draft *self, const char *value)
{
	self->tasks->container_id = draft_text(self, value);
	return g_regex_match_simple("^[A-Za-z0-9][\\w.+-]{0,127}$", value, 0, 0) ||
	       draft_invalid(self, "give a letter or a digit, then up to 127 of those and of _.+-");
}

#define STREAM (CARRIES | OF_SCRIPT | IS_PATH | IS_PATTERN)

static const option_row rows[] = {
	{ "chdir", 'D', "=FOLDER", ALL_COMMANDS, CARRIES | IS_PATH, set_work_dir,
	  "SLURM_REMOTE_CWD SLURM_WORKING_DIR", "the folder to run in", "workdir" },
	{ "output", 'o', "=PATTERN", SBATCH, STREAM, set_output, "SBATCH_OUTPUT",
	  "file for standard output (slurm-%j.out); %j is the job id, %x its name, %u the user, "
	  "%N the node; a missing folder is made" },
	{ "error", 'e', "=PATTERN", SBATCH, STREAM, set_error, "SBATCH_ERROR",
	  "file for standard error (that of --output)" },
	{ "input", 'i', "=PATTERN", SBATCH, STREAM, set_input, "SBATCH_INPUT",
	  "file for standard input (/dev/null)" },
	{ "output", 'o', "=WHERE", SRUN, STREAM, set_output, "SLURM_STDOUTMODE",
	  "standard output: all, none, one task's rank, or a file; %j is the job id, %s the step, "
	  "%t the rank, %N the node" },
	{ "error", 'e', "=WHERE", SRUN, STREAM, set_error, "SLURM_STDERRMODE",
	  "standard error, in the same way (as --output)" },
	{ "input", 'i', "=WHERE", SRUN, STREAM, set_input, "SLURM_STDINMODE",
	  "standard input, in the same way (all)" },
	{ "open-mode", 0, "=append|truncate", SBATCH | SRUN, CARRIES | OF_SCRIPT, set_open_mode,
	  "*_OPEN_MODE", "append to output files, or truncate them" },
	{ "label", 'l', "", SRUN, CARRIES | SET_BY_STEP, draft_set_flag, "SLURM_LABELIO",
	  "start each line of output with its task's rank", INTO(streams, label) },
	{ "unbuffered", 'u', "", SRUN, CARRIES, draft_set_flag, "SLURM_UNBUFFEREDIO",
	  "pass output on without waiting for whole lines", INTO(streams, unbuffered) },
	{ "pty", 0, "", SRUN, CARRIES, set_pty, NULL, "give task 0 a terminal" },
	{ "x11", 0, "[=all]", SALLOC | SRUN, CARRIES, set_x11, "SRUN_X11",
	  "let the tasks draw on your display" },
	{ "export", 0, "=LIST", SBATCH | SRUN, CARRIES | OF_SCRIPT, draft_set_text,
	  "SBATCH_EXPORT SRUN_EXPORT_ENV SLURM_EXPORT_ENV",
	  "which variables to pass on: ALL, NONE, NIL, or [ALL,]NAME[=VALUE],...",
	  INTO_DRAFT(export) },
	{ "export-file", 0, "=FILE|FD", SBATCH, CARRIES | OF_SCRIPT | IS_PATH, draft_set_text, NULL,
	  "pass on the NAME=VALUE strings in this file, each ended by a NUL",
	  INTO_DRAFT(export_file) },
	{ "get-user-env", 0, "[=SECONDS]", SBATCH, CARRIES | OF_SCRIPT, set_get_user_env,
	  "SBATCH_GET_USER_ENV", "add the variables that your login shell sets" },
	{ "preserve-env", 'E', "", SRUN, CARRIES, draft_set_flag, NULL,
	  "leave SLURM_NTASKS and SLURM_NNODES as they are", INTO(request, preserve_environment) },
	{ "propagate", 0, "[=LIMITS]", SBATCH | SRUN, CARRIES | OF_SCRIPT, set_propagate, NULL,
	  "which of your resource limits to pass on: ALL (the default), NONE, or such as "
	  "STACK,CORE" },
	{ "cpu-bind", 0, "=[verbose,]TYPE", SRUN, SET_BY_STEP | EXPLAINS, set_cpu_bind,
	  "SLURM_CPU_BIND",
	  "bind tasks to CPUs: none, threads, cores, sockets, ldoms, spread, rank, rank_ldom, "
	  "map_cpu:LIST, mask_cpu:LIST, map_ldom:LIST or mask_ldom:LIST; a LIST has a number or a "
	  "hexadecimal mask for each of a node's tasks, and ITEM*N repeats one",
	  "cpu_bind" },
	{ "mem-bind", 0, "=[verbose,]TYPE", ALL_COMMANDS, SET_BY_STEP | EXPLAINS, set_memory_bind,
	  "*_MEM_BIND",
	  "bind tasks to memory: none, local, rank, map_mem:LIST or mask_mem:LIST; after prefer, "
	  "other memory is used when that is full",
	  "mem_bind" },
	{ "mpi", 0, "=pmix|pmi2|mpich1_p4|none", SRUN, CARRIES, set_mpi, "SLURM_MPI_TYPE",
	  "offer only this way to wire up MPI; --mpi=list names them" },
	{ "external-launcher", 0, "", SRUN, CARRIES, draft_set_flag, "SLURM_EXTERNAL_LAUNCHER",
	  "the tasks are the daemons of mpirun: they share all of the job's resources",
	  INTO_DRAFT(external_launcher) },
	{ "multi-prog", 0, "", SRUN, 0, draft_set_flag, NULL,
	  "COMMAND is a file whose lines are RANKS PROGRAM [ARGUMENTS]", INTO_DRAFT(multi_prog) },
	{ "task-prolog", 0, "=PROGRAM", SRUN, CARRIES | IS_PATH, draft_set_text,
	  "SLURM_TASK_PROLOG", "run this before each task", INTO(tasks, task_prolog) },
	{ "task-epilog", 0, "=PROGRAM", SRUN, CARRIES | IS_PATH, draft_set_text,
	  "SLURM_TASK_EPILOG", "run this after each task", INTO(tasks, task_epilog) },
	{ "prolog", 0, "=PROGRAM", SRUN, CARRIES | IS_PATH, set_prolog, "SLURM_PROLOG",
	  "run this here before the step, with COMMAND as its arguments" },
	{ "epilog", 0, "=PROGRAM", SRUN, CARRIES | IS_PATH, set_epilog, "SLURM_EPILOG",
	  "run this here after the step, in the same way" },
	{ "container", 0, "=BUNDLE", SBATCH | SRUN, OF_SCRIPT | IS_PATH, set_container,
	  "SBATCH_CONTAINER SRUN_CONTAINER", "run in this OCI bundle" },
	{ "container-id", 0, "=NAME", SBATCH | SRUN, OF_SCRIPT, set_container_id,
	  "SBATCH_CONTAINER_ID SRUN_CONTAINER_ID", "the name of that container" },
};

const option_section task_options = OPTION_SECTION("Running", rows);
