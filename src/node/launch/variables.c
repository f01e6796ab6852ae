/* Slurm's variables: those about GPUs, and those of a job, a step and a hook. */
#include "node/launch/variables.h"

#include <sys/wait.h>

#include "base/install.h"
#include "base/text.h"
#include "config/folder.h"
#include "core/states.h"

static void append_number(GString *list, uint32_t number)
{
	g_string_append_printf(list, "%s%u", list->len ? "," : "", number);
}

/* One that was not found on the host, but lent by its UUID, has no number that CUDA would know. */
static void append_name(GString *list, const Gpu *device)
{
	if (device->uuid && !device->bus_id)
		g_string_append_printf(list, "%s%s", list->len ? "," : "", device->uuid);
	else
		append_number(list, device->number);
}

/* HIP applies a second list to what ROCR_VISIBLE_DEVICES leaves: HIP_VISIBLE_DEVICES, or failing
 * that CUDA's. So AMD's GPUs are listed twice, the second time from 0. */
void gpus_set_visible(environment *env, Gpu *const *gpus, size_t count, const bitset *set)
{
	if (!count)
		return;
	g_autoptr(GString) cuda = g_string_new(NULL);
	g_autoptr(GString) rocr = g_string_new(NULL);
	g_autoptr(GString) hip = g_string_new(NULL);
	uint32_t amd_count = 0;
	bool has_amd = false;
	bool has_other = false;
	for (uint32_t i = 0; i < count; i++) {
		GpuVendor vendor = gpus[i]->vendor;
		has_amd |= vendor == GPU_VENDOR__AMD;
		has_other |= vendor != GPU_VENDOR__AMD;
		if (!bitset_has(set, i))
			continue;
		if (vendor != GPU_VENDOR__AMD)
			append_name(cuda, gpus[i]);
		if (vendor == GPU_VENDOR__AMD) {
			append_number(rocr, gpus[i]->number);
			append_number(hip, amd_count++);
		}
	}
	environment_set(env, "CUDA_VISIBLE_DEVICES", has_other ? cuda->str : hip->str);
	environment_set(env, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
	environment_set(env, "ROCR_VISIBLE_DEVICES", has_amd ? rocr->str : cuda->str);
	if (has_amd)
		environment_set(env, "HIP_VISIBLE_DEVICES", hip->str);
}

static void set_count(environment *env, const char *name, const char *types, uint64_t count)
{
	if (!count)
		environment_set(env, name, NULL);
	else if (types && strchr(types, ':'))
		environment_set(env, name, types);
	else
		environment_setf(env, name, "%s%s%" PRIu64, types ? types : "", types ? ":" : "",
				 count);
}

/* SLURM_GPUS and the other variables of the options in shape.proto, from `gpus` on. */
static void gpus_set_asked(environment *env, const Shape *asked)
{
	const char *types = asked->gpu_types;
	set_count(env, "SLURM_GPUS", types, asked->gpus);
	set_count(env, "SLURM_GPUS_PER_NODE", types,
		  asked->gpus_by_gres ? 0 : asked->gpus_per_node);
	set_count(env, "SLURM_GPUS_PER_SOCKET", types, asked->gpus_per_socket);
	set_count(env, "SLURM_GPUS_PER_TASK", types, asked->gpus_per_task);
	set_count(env, "SLURM_CPUS_PER_GPU", NULL, asked->cpus_per_gpu);
	set_count(env, "SLURM_MEM_PER_GPU", NULL, asked->memory_per_gpu_mb);
	set_count(env, "SLURM_NTASKS_PER_GPU", NULL, asked->tasks_per_gpu);
	set_count(env, "SLURM_NTASKS_PER_SOCKET", NULL, asked->tasks_per_socket);
	set_count(env, "SLURM_NTASKS_PER_CORE", NULL, asked->tasks_per_core);
	environment_set(env, "SLURM_GPU_BIND", asked->gpu_bind);
}

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

void variables_for_cluster(environment *env, const char *dir)
{
	environment_set(env, FOLDER_VARIABLE, dir);
	g_autofree char *commands = install_path(INSTALL_SLURM_COMMANDS);
	const char *path = environment_get(env, "PATH");
	g_auto(GStrv) folders = g_strsplit(path ? path : "", ":", -1);
	if (!g_strv_contains((const char **)folders, commands))
		environment_setf(env, "PATH", "%s:%s", commands, path ? path : DEFAULT_PATH);
}

static char *by_node(NodeAlloc *const *allocs, size_t count, bool cpus)
{
	g_autofree uint32_t *counts = g_new(uint32_t, count);
	for (size_t i = 0; i < count; i++)
		counts[i] = cpus ? allocs[i]->cpu_count : allocs[i]->tasks;
	return text_run_lengths(counts, count);
}

/* Slurm leaves the variable of an option that was not given unset. */
static void set_if_given(environment *env, const char *name, uint64_t value)
{
	if (value)
		environment_setf(env, name, "%" PRIu64, value);
	else
		environment_set(env, name, NULL);
}

static void set_identity(environment *env, const JobRecord *job, const char *user)
{
	const JobSpec *spec = job->spec;
	environment_setf(env, "SLURM_JOB_ID", "%u", job->id);
	environment_setf(env, "SLURM_JOBID", "%u", job->id);
	environment_set(env, "SLURM_JOB_NAME", spec->name);
	environment_set(env, "SLURM_CLUSTER_NAME", job->cluster);
	environment_set(env, "SLURM_JOB_PARTITION", job->partition);
	environment_set(env, "SLURM_JOB_ACCOUNT", spec->account);
	environment_set(env, "SLURM_JOB_QOS", spec->qos);
	environment_set(env, "SLURM_JOB_CONSTRAINTS", spec->constraint);
	environment_set(env, "SLURM_JOB_LICENSES", spec->licenses);
	environment_set(env, "SLURM_JOB_USER", user);
	environment_setf(env, "SLURM_JOB_UID", "%u", job->uid);
	environment_setf(env, "SLURM_JOB_GID", "%u", job->gid);
	environment_set(env, "SLURM_JOB_NODELIST", job->nodelist);
	environment_set(env, "SLURM_NODELIST", job->nodelist);
	environment_setf(env, "SLURM_JOB_NUM_NODES", "%u", job->nodes);
	set_if_given(env, "SLURM_RESTART_COUNT", job->attempt - job->failed_launches);
	const ArrayPart *array = job->array;
	if (!array)
		return;
	environment_setf(env, "SLURM_ARRAY_JOB_ID", "%u", array->job);
	environment_setf(env, "SLURM_ARRAY_TASK_ID", "%u", array->task);
	environment_setf(env, "SLURM_ARRAY_TASK_COUNT", "%u", array->count);
	environment_setf(env, "SLURM_ARRAY_TASK_MIN", "%u", array->first);
	environment_setf(env, "SLURM_ARRAY_TASK_MAX", "%u", array->last);
	environment_setf(env, "SLURM_ARRAY_TASK_STEP", "%u", array->step);
}

static void set_distribution(environment *env, const Shape *shape)
{
	static const char *const names[] = { [DISTRIBUTION_BLOCK] = "block",
					     [DISTRIBUTION_CYCLIC] = "cyclic",
					     [DISTRIBUTION_PLANE] = "plane" };
	if (shape->distribution >= G_N_ELEMENTS(names) || !names[shape->distribution])
		return;
	environment_set(env, "SLURM_DISTRIBUTION", names[shape->distribution]);
	set_if_given(env, "SLURM_DIST_PLANESIZE", shape->plane_size);
}

void variables_for_job(environment *env, const JobRecord *job)
{
	const Shape *shape = job->spec->shape;
	set_identity(env, job, job->spec->user_name);
	environment_set(env, "SLURM_SUBMIT_DIR", job->spec->submit_dir);
	environment_set(env, "SLURM_SUBMIT_HOST", job->spec->submit_host);
	environment_setf(env, "SLURM_NNODES", "%u", job->nodes);
	g_autofree char *tasks = by_node(job->allocs, job->n_allocs, false);
	g_autofree char *cpus = by_node(job->allocs, job->n_allocs, true);
	environment_set(env, "SLURM_TASKS_PER_NODE", tasks);
	environment_set(env, "SLURM_JOB_CPUS_PER_NODE", cpus);

	uint32_t task_count = shape->tasks || shape->tasks_per_node ? job->tasks : 0;
	set_if_given(env, "SLURM_NTASKS", task_count);
	set_if_given(env, "SLURM_NPROCS", task_count);
	set_if_given(env, "SLURM_NTASKS_PER_NODE", shape->tasks_per_node);
	set_if_given(env, "SLURM_CPUS_PER_TASK", shape->cpus_per_task);
	set_if_given(env, "SLURM_THREADS_PER_CORE", shape->threads_per_core);
	set_if_given(env, "SLURM_OVERCOMMIT", shape->overcommit);
	set_distribution(env, shape);
	gpus_set_asked(env, shape);

	uint64_t memory_mb = job->memory_mb;
	if (job->has_memory_mb && !memory_mb && job->n_allocs)
		memory_mb = job->allocs[0]->memory_mb;
	bool per_cpu = job->memory_per_cpu && job->memory_mb;
	set_if_given(env, "SLURM_MEM_PER_CPU", per_cpu ? memory_mb : 0);
	set_if_given(env, "SLURM_MEM_PER_NODE", per_cpu ? 0 : memory_mb);
}

void variables_for_components(environment *env, JobRecord *const *components, size_t count)
{
	variables_for_job(env, components[0]);
	if (count < 2)
		return;
	environment_setf(env, "SLURM_HET_SIZE", "%zu", count);
	for (size_t i = 0; i < count; i++) {
		g_autoptr(environment) own = environment_new();
		variables_for_job(own, components[i]);
		for (char *const *variable = environment_strv(own); *variable; variable++) {
			const char *equals = strchr(*variable, '=');
			g_autofree char *name = g_strdup_printf(
				"%.*s_HET_GROUP_%zu", (int)(equals - *variable), *variable, i);
			environment_set(env, name, equals + 1);
		}
	}
}

environment *variables_for_hook(const JobRecord *job, const char *user, const char *context)
{
	environment *env = environment_new();
	set_identity(env, job, user);
	environment_setf(env, "SLURM_UID", "%u", job->uid);
	environment_set(env, "SLURM_JOB_WORK_DIR", job->spec->work_dir);
	environment_set(env, "SLURM_SCRIPT_CONTEXT", context);
	environment_set(env, "SLURM_WCKEY", job->spec->wckey);
	if (job->het_leader) {
		environment_setf(env, "SLURM_HET_JOB_ID", "%u", job->het_leader);
		environment_setf(env, "SLURM_HET_JOB_OFFSET", "%u", job->het_offset);
	}
	if (g_str_has_prefix(context, "epilog")) {
		int status = job->wait_status;
		environment_setf(env, "SLURM_JOB_EXIT_CODE", "%d", status);
		environment_setf(env, "SLURM_JOB_EXIT_CODE2", "%d:%d",
				 WIFEXITED(status) ? WEXITSTATUS(status) : 0,
				 WIFSIGNALED(status) ? WTERMSIG(status) : 0);
		environment_setf(env, "SLURM_JOB_DERIVED_EC", "%d", job->derived_wait_status);
	}
	return env;
}
