/* The environment that tasks, a batch script or salloc's command start from: the caller's, after
 * --export. The variables that describe the job are added where it runs. */
#include "base/file.h"
#include "base/number.h"
#include "core/states.h"
#include "mpi/variables.h"
#include "spec/inputs.h"
#include "spec/internal.h"

/* Prefixes of what a job and its steps set. A job that is submitted from
 * inside another must not take these for its own. */
static const char *const job_prefixes[] = {
	"SLURM_ARBITRARY_NODELIST",
	"SLURM_ARRAY_",
	"SLURM_CLUSTER_NAME",
	"SLURM_CONTAINER",
	"SLURM_CPU_BIND",
	"SLURM_CPUS_",
	"SLURM_DIST",
	"SLURM_EXPORT_ENV",
	"SLURM_EXTERNAL_LAUNCHER",
	"SLURM_GPU",
	"SLURM_GTIDS",
	"SLURM_HET_",
	"SLURM_JOB",
	"SLURM_LABELIO",
	"SLURM_LAUNCH_NODE_IPADDR",
	"SLURM_LOCALID",
	"SLURM_MEM_",
	"SLURM_NNODES",
	"SLURM_NODE",
	"SLURM_NPROCS",
	"SLURM_NTASKS",
	"SLURM_OPEN_MODE",
	"SLURM_OVERCOMMIT",
	"SLURM_PACK_",
	"SLURM_PMI",
	"SLURM_PRIO_PROCESS",
	"SLURM_PROCID",
	"SLURM_PTY_",
	"SLURM_RESTART_COUNT",
	"SLURM_SRUN_COMM_",
	"SLURM_STEP",
	"SLURM_SUBMIT_",
	"SLURM_TASK_PID",
	"SLURM_TASKS_PER_NODE",
	"SLURM_THREADS_PER_CORE",
	"SLURM_TOPOLOGY_",
	"SLURM_UMASK",
	"SLURMD_",
	"SRUN_X11",
	"SLIPWAY_SCRIPT",
};

static bool describes_job(const draft *self, const char *variable)
{
	if (g_str_has_prefix(variable, "CUDA_VISIBLE_DEVICES=") ||
	    g_str_has_prefix(variable, "ROCR_VISIBLE_DEVICES=") ||
	    g_str_has_prefix(variable, "HIP_VISIBLE_DEVICES="))
		return inputs_get(self->context, "SLURM_JOB_GPUS") ||
		       inputs_get(self->context, "SLURM_STEP_GPUS");
	for (size_t i = 0; i < G_N_ELEMENTS(job_prefixes); i++) {
		if (g_str_has_prefix(variable, job_prefixes[i]))
			return true;
	}
	return false;
}

static void add_callers(const draft *self, environment *env, const char *prefix)
{
	bool is_child_job = self->request->command != SRUN && inputs_job_id(self->context);
	for (char **variable = self->context->variables; *variable; variable++) {
		if (g_str_has_prefix(*variable, prefix) &&
		    !(is_child_job && describes_job(self, *variable)))
			environment_put(env, *variable);
	}
	if (is_child_job)
		variables_forget_enclosing_step(env);
}

/* Commas set items apart, but not within quotes, which Slurm keeps in the value. */
static GPtrArray *split_items(const char *list)
{
	GPtrArray *items = g_ptr_array_new_with_free_func(g_free);
	while (*list) {
		const char *end = list;
		for (; *end && *end != ','; end++) {
			const char *closing = strchr("\"'", *end) ? strchr(end + 1, *end) : NULL;
			end = closing ? closing : end;
		}
		if (end > list)
			g_ptr_array_add(items, g_strchug(g_strndup(list, (size_t)(end - list))));
		list = *end ? end + 1 : end;
	}
	return items;
}

static bool take_word(GPtrArray *items, const char *word)
{
	guint before = items->len;
	for (guint i = items->len; i > 0; i--) {
		if (!g_ascii_strcasecmp(items->pdata[i - 1], word))
			g_ptr_array_remove_index(items, i - 1);
	}
	return items->len < before;
}

static bool add_items(draft *self, environment *env, const GPtrArray *items)
{
	FOR_POINTERS (const char *, item, items) {
		if (*item == '=') {
			refusal_set(self->why, REFUSAL_VALUE, "Invalid --export specification");
			return refusal_hint(self->why, "'%s' has no name before its '='", item);
		}
		const char *value = g_environ_getenv(self->context->variables, item);
		if (strchr(item, '='))
			environment_put(env, item);
		else if (value)
			environment_set(env, item, value);
	}
	return true;
}

static bool add_file(draft *self, environment *env)
{
	const char *name = self->export_file;
	g_autoptr(GError) error = NULL;
	uint32_t fd = 0;
	g_autoptr(GString) text =
		number_parse_u32(name, 3, INT32_MAX, &fd)
			? file_read_fd((int)fd, name, ENVIRONMENT_MAX_BYTES, &error)
			: file_read(name, ENVIRONMENT_MAX_BYTES, &error);
	if (!text) {
		refusal_set(self->why, REFUSAL_ERROR, "Could not open user environment file %s",
			    name);
		return refusal_hint(self->why, "%s", error->message);
	}
	for (size_t at = 0; at < text->len; at += strlen(text->str + at) + 1)
		environment_put(env, text->str + at);
	return true;
}

static environment *login_environment(draft *self)
{
	g_autoptr(GError) error = NULL;
	environment *env =
		self->context->read_login(self->login.plain, self->login.timeout_s, &error);
	if (error)
		draft_warn(self, "the job lacks your login variables: %s", error->message);
	return env;
}

static bool build(draft *self)
{
	const char *usual = self->export_file ? "NIL" : "ALL";
	g_autoptr(GPtrArray) items = split_items(self->export ? self->export : usual);
	bool all = take_word(items, "ALL");
	bool nil = take_word(items, "NIL");
	take_word(items, "NONE");
	bool from_login =
		self->request->command == SBATCH && (self->login.wanted || (!all && !nil));
	environment *env = from_login ? login_environment(self) : environment_new();
	self->component->exported = env;
	add_callers(self, env, all ? "" : "SLURM");
	/* It is an order to this srun, and not to those that its tasks may run. */
	if (self->request->command == SRUN)
		environment_set(env, "SLURM_EXTERNAL_LAUNCHER", NULL);
	return (!self->export_file || add_file(self, env)) && add_items(self, env, items);
}

static void hand_on(const draft *self, const char *name, const char *value)
{
	const request *whole = self->request;
	g_autofree char *own = whole->component_count == 1
				       ? g_strdup(name)
				       : g_strdup_printf("%s_HET_GROUP_%td", name,
							 self->component - whole->components);
	if (value)
		environment_set(whole->components[0].exported, own, value);
}

/* What a job's record does not hold, so that node/launch/variables.c cannot set it. */
static void hand_on_to_steps(const draft *self)
{
	if (self->shape->distribution == DISTRIBUTION_ARBITRARY) {
		hand_on(self, "SLURM_DISTRIBUTION", "arbitrary");
		hand_on(self, NODELIST_VARIABLE, self->shape->nodelist);
	}
	hand_on(self, "SLURM_CPU_BIND", self->implied_cpu_bind);
	hand_on(self, "SLURM_MEM_BIND", self->tasks->mem_bind);
	hand_on(self, "SLURM_OPEN_MODE", self->streams->append ? "a" : NULL);
}

bool export_resolve(draft *self)
{
	if (self->request->command == SRUN)
		return build(self);
	request_component *first = self->request->components;
	if (self->component != first)
		self->component->exported = environment_copy(first->exported);
	else if (!build(self))
		return false;
	if (self->component == first && self->export)
		environment_set(first->exported, "SLURM_EXPORT_ENV", self->export);
	hand_on_to_steps(self);
	return true;
}
