/* What can be settled only when all of a component's settings are known: the options that bear on
 * one another, the files that they name, and the facts about the submitter. */
#include "mpi/wireup.h"
#include "spec/inputs.h"
#include "spec/internal.h"
#include "spec/validate.h"

static void settle_counts(draft *self)
{
	Shape *shape = self->shape;
	if (self->use_min_nodes)
		shape->max_nodes = shape->min_nodes;
	bool both_asked = !(self->component->inherited & (INHERITED_NODES | INHERITED_TASKS));
	if (both_asked && shape->tasks && shape->tasks < shape->min_nodes) {
		draft_warn(self, "can't run %u processes on %u nodes, setting nnodes to %u",
			   shape->tasks, shape->min_nodes, shape->tasks);
		shape->min_nodes = shape->max_nodes = shape->tasks;
	}
}

/* mpirun's daemon starts all of its node's ranks, and wires them up itself. */
static void settle_launcher(draft *self)
{
	request_component *component = self->component;
	component->overlap = true;
	component->exact = false;
	self->request->protocols = 0;
	self->shape->cpus_per_task = 0;
	self->shape->threads_per_core = 0;
	self->shape->has_memory_mb = false;
	self->shape->memory_per_cpu = false;
	component->inherited &= ~(unsigned)(INHERITED_CPUS_PER_TASK | INHERITED_MEMORY);
	self->tasks->cpu_bind = "none";
}

static bool refuse_with_p4(draft *self, const char *what, const char *hint)
{
	refusal_set(self->why, REFUSAL_VALUE, "%s cannot be used with --mpi=mpich1_p4", what);
	return refusal_hint(self->why, "%s", hint);
}

/* A node's one task forks its ranks. ch_p4 tells nobody when it finalizes, so the only sign of a
 * broken world is a task that fails. */
static bool settle_p4(draft *self)
{
	const char *binding = self->tasks->cpu_bind;
	if (self->multi_prog || self->request->component_count > 1)
		return refuse_with_p4(self,
				      self->multi_prog ? "--multi-prog" : "A heterogeneous step",
				      "ch_p4 makes every rank from one program");
	if (self->request->preserve_environment)
		return refuse_with_p4(self, "--preserve-env",
				      "ch_p4 needs the step's own SLURM_NNODES");
	if (self->cpu_bind_origin == FROM_COMMAND_LINE && binding && strcmp(binding, "none"))
		return refuse_with_p4(self, "--cpu-bind",
				      "the ranks of a node share all of the step's CPUs there");
	self->tasks->cpu_bind = "none";
	self->request->kill_on_bad_exit = true;
	return true;
}

static void settle_cpu_bind(draft *self)
{
	static const char *const volumes[] = { "q", "quiet", "v", "verbose", NULL };
	const char *given = self->tasks->cpu_bind;
	const char *implied = self->implied_cpu_bind;
	if (!implied)
		return;
	if (given && g_strv_contains(volumes, given))
		self->tasks->cpu_bind =
			arena_adopt(self->pool, g_strjoin(",", given, implied, NULL));
	else if (!given || self->implied_cpu_bind_origin > self->cpu_bind_origin)
		self->tasks->cpu_bind = (char *)implied;
}

static bool check_step(draft *self)
{
	if (self->component->relative >= 0 && (self->shape->nodelist || self->shape->exclude)) {
		refusal_set(self->why, REFUSAL_ERROR,
			    "-r,--relative not allowed with -w,--nodelist or -x,--exclude.");
		return refusal_hint(self->why, "choose the nodes in one of these ways");
	}
	if (self->component->relative >= 0 && !draft_is_step(self)) {
		refusal_set(self->why, REFUSAL_FATAL,
			    "--relative option invalid for job allocation request");
		return refusal_hint(self->why,
				    "it counts a job's nodes: use it inside one, or with --jobid");
	}
	return true;
}

/* As in Slurm, a number that is no task's rank is the name of a file. */
static void settle_rank(draft *self, char **path, protobuf_c_boolean *has_rank, uint32_t rank)
{
	uint32_t tasks = self->shape->tasks;
	bool is_known = tasks && !(self->component->inherited & INHERITED_TASKS) &&
			self->request->component_count == 1;
	if (*has_rank && is_known && rank >= tasks) {
		*has_rank = false;
		*path = arena_adopt(self->pool, g_strdup_printf("%u", rank));
	}
}

static bool settle_step_streams(draft *self)
{
	Streams *streams = self->streams;
	settle_rank(self, &streams->input, &streams->has_input_rank, streams->input_rank);
	settle_rank(self, &streams->output, &streams->has_output_rank, streams->output_rank);
	settle_rank(self, &streams->error, &streams->has_error_rank, streams->error_rank);
	if (self->request->pty && (streams->input || streams->output || streams->error)) {
		refusal_set(self->why, REFUSAL_ERROR,
			    "--error/--input/--output are incompatible with --pty");
		return refusal_hint(self->why, "with --pty, task 0 reads and writes your terminal");
	}
	if (self->error_given && streams->output && !streams->error) {
		refusal_set(self->why, REFUSAL_VALUE,
			    "--error to srun is not supported with --output to a file");
		return refusal_hint(self->why, "redirect srun's own output instead: srun ... >%s",
				    streams->output);
	}
	if (!self->error_given && streams->has_output_rank)
		message_set(streams, error_rank, streams->output_rank);
	return true;
}

/* The mpirun of MPICH 4 does not say that it starts daemons. */
static bool starts_hydra(const TaskSpec *tasks)
{
	return tasks->n_argv && !strcmp(basename(tasks->argv[0]), "hydra_pmi_proxy");
}

static bool starts_ranks(const draft *self)
{
	static const char *const daemons[] = { "orted", "prted", "hydra_bstrap_proxy", NULL };
	const TaskSpec *tasks = self->tasks;
	return self->external_launcher || starts_hydra(tasks) ||
	       (tasks->n_argv && g_strv_contains(daemons, basename(tasks->argv[0])));
}

static bool settle_step(draft *self)
{
	request_component *component = self->component;
	bool cpus_asked =
		self->shape->cpus_per_task && !(component->inherited & INHERITED_CPUS_PER_TASK);
	if (cpus_asked || (self->shape->exclusive && draft_is_step(self)))
		component->exact = true;
	settle_cpu_bind(self);
	if (self->external_launcher || starts_hydra(self->tasks))
		settle_launcher(self);
	if (self->request->protocols & WIREUP_P4 && !settle_p4(self))
		return false;
	if (self->multi_prog && self->tasks->n_argv && !programs_resolve(self))
		return false;
	return check_step(self) && settle_step_streams(self);
}

static uint32_t current_umask(const draft *self)
{
	/* Inside a step, the variable is a record of the outer srun's mask. */
	const char *chosen =
		inputs_in_step(self->context) ? NULL : inputs_get(self->context, "SLURM_UMASK");
	guint64 mask = 0;
	if (chosen && g_ascii_string_to_unsigned(chosen, 8, 0, 0777, &mask, NULL))
		return (uint32_t)mask;
	return self->context->umask;
}

static bool describe_submitter(draft *self)
{
	JobSpec *job = self->job;
	g_autoptr(GError) error = NULL;
	job->submit_dir = paths_absolute(self->context, self->pool, ".", &error);
	if (!job->submit_dir && !self->tasks->work_dir) {
		refusal_set(self->why, REFUSAL_FATAL, "%s", error->message);
		return refusal_hint(self->why, "change to a folder that exists, or give --chdir");
	}
	if (!self->tasks->work_dir)
		self->tasks->work_dir = job->submit_dir;
	if (!job->submit_dir)
		job->submit_dir = self->tasks->work_dir;
	job->work_dir = self->tasks->work_dir;
	job->submit_host = arena_strdup(self->pool, self->context->host);
	job->user_name = arena_strdup(self->pool, self->context->user);
	self->tasks->umask = current_umask(self);
	if (!self->tasks->limits)
		propagate_limits(self, NULL, NULL);
	return true;
}

static bool validate(draft *self)
{
	JobSpec whole = *self->job;
	whole.batch = self->tasks;
	g_autoptr(GError) error = NULL;
	if (validate_spec(&whole, &error))
		return true;
	const char *sentence = error_slurm_text(error->code);
	draft_reject(self, sentence ? sentence : "The description is not valid");
	return refusal_hint(self->why, "%s", error->message);
}

static bool check_environment(draft *self)
{
	g_autoptr(GBytes) packed = environment_pack(self->component->exported);
	if (g_bytes_get_size(packed) > ENVIRONMENT_MAX_BYTES) {
		refusal_set(self->why, REFUSAL_ERROR, "The job's environment is too large");
		return refusal_hint(
			self->why,
			"it takes %zu bytes, and the limit is %zu; --export chooses variables",
			g_bytes_get_size(packed), ENVIRONMENT_MAX_BYTES);
	}
	return true;
}

static bool check_container(draft *self)
{
	if (self->tasks->container || !self->tasks->container_id)
		return true;
	refusal_set(self->why, REFUSAL_ERROR, "--container-id needs --container");
	return refusal_hint(self->why, "it names the container that is made from a bundle");
}

static bool check_deadline(draft *self)
{
	if (!self->job->deadline_us || self->job->begin_us <= self->job->deadline_us)
		return true;
	refusal_set(self->why, REFUSAL_ERROR, "Incompatible begin and deadline time specification");
	return refusal_hint(self->why,
			    "--begin is later than --deadline, so the job could never run");
}

bool finish_component(draft *self)
{
	if (!hosts_resolve(self) || !check_container(self) || !check_deadline(self) ||
	    !gpus_resolve(self, starts_ranks(self)))
		return false;
	settle_counts(self);
	if (self->request->command == SRUN && !settle_step(self))
		return false;
	return describe_submitter(self) && export_resolve(self) && check_environment(self) &&
	       validate(self);
}
