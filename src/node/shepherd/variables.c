/* The environment of a batch script and of a task: the user's, and over it Slurm's variables. */
#include "node/launch/variables.h"

#include "base/hostlist.h"
#include "base/text.h"
#include "mpi/variables.h"
#include "node/shepherd/internal.h"

static void set_gpus(const shepherd *self, environment *env, const char *slurm_name)
{
	const bitset *gpus = message_bitset(self->here->alloc, gpus);
	if (!self->spawn->n_gpus)
		return;
	g_autofree char *list = bitset_list(gpus);
	g_autofree char *count = g_strdup_printf("%u", bitset_count(gpus));
	gpus_set_visible(env, self->spawn->gpus, self->spawn->n_gpus, gpus);
	environment_set(env, slurm_name, *list ? list : NULL);
	environment_set(env, "SLURM_GPUS_ON_NODE", *list ? count : NULL);
}

static void set_batch(const shepherd *self, environment *env)
{
	const Launch *launch = self->plan->launch;
	if (launch->n_components)
		variables_for_components(env, launch->components, launch->n_components);
	else
		variables_for_job(env, self->job);
	environment_set(env, "ENVIRONMENT", "BATCH");
	environment_set(env, "HOSTNAME", self->spawn->node);
	environment_set(env, "SLIPWAY_SCRIPT", *self->spec->argv[0] ? self->spec->argv[0] : NULL);
	set_gpus(self, env, "SLURM_JOB_GPUS");
	variables_add_from_site(env);
	if (plan_shares_host(self->plan, self->spawn) && !plan_spans_hosts(self->plan) &&
	    (self->job->nodes > 1 || launch->n_components > 1))
		variables_keep_to_loopback(env);
}

/* The ranks of several parts have to agree on who they are, or they could not find each other.
 * Parts may share a node, which then has a place in the step for each, but is one of the job's. */
static void set_common_job(const shepherd *self, environment *env)
{
	const plan *whole = self->plan;
	g_autofree const char **names =
		g_memdup2(whole->node_names, whole->node_count * sizeof(*names));
	hostlist_sort(names, whole->node_count);
	uint32_t count = 1;
	for (uint32_t i = 1; i < whole->node_count; i++) {
		if (strcmp(names[i], names[count - 1]) != 0)
			names[count++] = names[i];
	}
	g_autofree char *nodelist = hostlist_fold(names, count);
	environment_set(env, "SLURM_NODELIST", nodelist);
	environment_set(env, "SLURM_JOB_NODELIST", nodelist);
	environment_setf(env, "SLURM_JOB_NUM_NODES", "%u", count);
	if (!self->job->het_leader)
		return;
	environment_setf(env, "SLURM_HET_SIZE", "%u", self->job->het_size);
	environment_setf(env, "SLURM_JOB_ID", "%u", self->job->het_leader);
	environment_setf(env, "SLURM_JOBID", "%u", self->job->het_leader);
}

static void set_step_size(const shepherd *self, environment *env)
{
	const plan *whole = self->plan;
	g_autofree uint32_t *counts = g_new(uint32_t, whole->node_count);
	for (uint32_t i = 0; i < whole->node_count; i++)
		counts[i] = whole->nodes[i].alloc->tasks;
	g_autofree char *by_node = text_run_lengths(counts, whole->node_count);
	g_autofree char *nodelist = hostlist_fold(whole->node_names, whole->node_count);
	environment_set(env, "SLURM_STEP_NODELIST", nodelist);
	environment_setf(env, "SLURM_STEP_NUM_NODES", "%u", whole->node_count);
	environment_setf(env, "SLURM_STEP_NUM_TASKS", "%u", whole->task_count);
	environment_set(env, "SLURM_STEP_TASKS_PER_NODE", by_node);
	if (whole->launch->n_parts > 1)
		set_common_job(self, env);
	if (whole->launch->preserve_environment)
		return;
	environment_setf(env, "SLURM_NNODES", "%u", whole->node_count);
	environment_setf(env, "SLURM_NTASKS", "%u", whole->task_count);
	environment_setf(env, "SLURM_NPROCS", "%u", whole->task_count);
	environment_set(env, "SLURM_TASKS_PER_NODE", by_node);
}

static void set_step_distribution(environment *env, const Shape *shape)
{
	static const char *const names[] = { [DISTRIBUTION_DEFAULT] = "block",
					     [DISTRIBUTION_BLOCK] = "block",
					     [DISTRIBUTION_CYCLIC] = "cyclic",
					     [DISTRIBUTION_PLANE] = "plane" };
	if (shape->distribution < G_N_ELEMENTS(names))
		environment_set(env, "SLURM_DISTRIBUTION", names[shape->distribution]);
	if (shape->distribution == DISTRIBUTION_PLANE)
		environment_setf(env, "SLURM_DIST_PLANESIZE", "%u", shape->plane_size);
}

static void set_step(const shepherd *self, environment *env)
{
	/* Inside its job, a script may have changed the name on purpose. */
	g_autofree char *id = g_strdup_printf("%u", self->job->id);
	bool inside = !g_strcmp0(environment_get(env, "SLURM_JOB_ID"), id);
	g_autofree char *name = inside ? g_strdup(environment_get(env, "SLURM_JOB_NAME")) : NULL;
	variables_for_job(env, self->job);
	if (name)
		environment_set(env, "SLURM_JOB_NAME", name);

	const Shape *shape = self->step->shape;
	uint32_t step_id = plan_step_id(self->step);
	environment_setf(env, "SLURM_STEP_ID", "%u", step_id);
	environment_setf(env, "SLURM_STEPID", "%u", step_id);
	environment_set(env, "SLURM_STEP_RESV_PORTS", self->step->ports);
	environment_set(env, "SLURM_LAUNCH_NODE_IPADDR",
			plan_launch_host(self->here->part->granted));
	environment_setf(env, "SLURM_UMASK", "%04o", self->spec->umask);
	set_step_distribution(env, shape);
	if (shape->cpus_per_task)
		environment_setf(env, "SLURM_CPUS_PER_TASK", "%u", shape->cpus_per_task);
	if (shape->tasks_per_node)
		environment_setf(env, "SLURM_NTASKS_PER_NODE", "%u", shape->tasks_per_node);
	const Terminal *size = self->plan->launch->terminal;
	if (size) {
		environment_setf(env, "SLURM_PTY_WIN_ROW", "%u", size->rows);
		environment_setf(env, "SLURM_PTY_WIN_COL", "%u", size->columns);
	}
	set_step_size(self, env);
	set_gpus(self, env, "SLURM_STEP_GPUS");
}

environment *variables_for_node(const shepherd *self)
{
	const plan *whole = self->plan;
	bool batch = self->step->id == STEP_BATCH;
	const ProtobufCBinaryData *packed =
		batch ? &self->spawn->grant->environment : &self->here->part->environment;
	environment *env = environment_unpack(packed->data, packed->len);
	(batch ? set_batch : set_step)(self, env);

	g_autoptr(GString) ranks = g_string_new(NULL);
	for (uint32_t rank = 0; rank < whole->task_count; rank++) {
		if (whole->task_nodes[rank] == whole->launch->node)
			g_string_append_printf(ranks, "%s%u", ranks->len ? "," : "", rank);
	}
	environment_set(env, "SLURM_GTIDS", ranks->str);
	environment_setf(env, "SLURM_NODEID", "%u", whole->launch->node);
	environment_set(env, "SLURMD_NODENAME", self->spawn->node);
	environment_setf(env, "SLURM_CPUS_ON_NODE", "%u", self->here->alloc->cpu_count);
	environment_default(env, "TMPDIR", "/tmp");
	environment_put(env, self->spawn->marker);
	variables_for_cluster(env, self->spawn->cluster_dir);
	return env;
}

environment *variables_for_task(const shepherd *self, const task *own)
{
	environment *env = environment_copy(self->env);
	environment_setf(env, "SLURM_PROCID", "%u", own->rank);
	environment_setf(env, "SLURM_LOCALID", "%u", own->local_id);
	g_auto(bitset) gpus = binding_gpus(self->binding, own->local_id);
	if (bitset_count(&gpus) < bitset_count(message_bitset(self->here->alloc, gpus))) {
		g_autofree char *list = bitset_list(&gpus);
		gpus_set_visible(env, self->spawn->gpus, self->spawn->n_gpus, &gpus);
		environment_set(env, "SLURM_STEP_GPUS", list);
	}
	return env;
}
