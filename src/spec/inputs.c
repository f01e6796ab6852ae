#include "spec/inputs.h"

/* Within a step, SLURM_NNODES is the step's, like SLURM_NTASKS, so it comes first. */
static const struct {
	const char *option;
	const char *names[3];
} job_variables[] = {
	{ "nodes", { "SLURM_NNODES", "SLURM_JOB_NUM_NODES" } },
	{ "ntasks", { "SLURM_NTASKS", "SLURM_NPROCS" } },
	{ "ntasks-per-node", { "SLURM_NTASKS_PER_NODE" } },
	{ "cpus-per-task", { "SLURM_CPUS_PER_TASK" } },
	{ "mem", { "SLURM_MEM_PER_NODE" } },
	{ "mem-per-cpu", { "SLURM_MEM_PER_CPU" } },
};

const char *inputs_get(const request_context *context, const char *name)
{
	const char *value = g_environ_getenv(context->variables, name);
	return value && *value ? value : NULL;
}

const char *inputs_job_id(const request_context *context)
{
	const char *id = inputs_get(context, "SLURM_JOB_ID");
	return id ? id : inputs_get(context, "SLURM_JOBID");
}

bool inputs_in_step(const request_context *context)
{
	return inputs_get(context, "SLURM_STEP_ID");
}

bool inputs_is_on(const char *value)
{
	static const char *const words[] = { "", "yes", "true", "on" };
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
		if (!g_ascii_strcasecmp(value, words[i]))
			return true;
	}
	return strtol(value, NULL, 10) != 0;
}

char **inputs_of(const option_row *row, request_command command)
{
	const char *prefix = command == SBATCH   ? "SBATCH_"
			     : command == SALLOC ? "SALLOC_"
						 : "SLURM_";
	const char *other = command == SRUN                ? "SRUN_"
			    : row->flags & SHARED_VARIABLE ? "SLURM_"
							   : prefix;
	g_auto(GStrv) listed = g_strsplit(row->variables ? row->variables : "", " ", -1);
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();
	for (char **name = listed; *name; name++) {
		g_autofree char *whole = g_str_has_prefix(*name, "*_")
						 ? g_strconcat(prefix, *name + 2, NULL)
						 : g_strdup(*name);
		if (g_str_has_prefix(whole, prefix) || g_str_has_prefix(whole, other))
			g_strv_builder_add(names, whole);
	}
	return g_strv_builder_end(names);
}

static void add_setting(const input_scope *scope, const option_row *row, const char *name,
			setting_origin origin, GPtrArray *settings)
{
	setting *added = arena_alloc(scope->pool, sizeof(setting));
	*added = (setting){ .option = row,
			    .value = option_value_rule(row) != VALUE_NONE
					     ? arena_strdup(scope->pool,
							    inputs_get(scope->context, name))
					     : NULL,
			    .origin = origin,
			    .part = scope->part,
			    .place = arena_strdup(scope->pool, name) };
	g_ptr_array_add(settings, added);
}

static char *name_in_group(const char *name, int het_group)
{
	return het_group < 0 ? g_strdup(name) : g_strdup_printf("%s_HET_GROUP_%d", name, het_group);
}

/* A plain name also holds what the first component was given, which is no order to the others. */
static char *name_for_group(const request_context *context, const char *name, int het_group)
{
	g_autofree char *own = name_in_group(name, het_group);
	g_autofree char *first = name_in_group(name, 0);
	bool is_of_first = het_group > 0 && !g_strcmp0(g_environ_getenv(context->variables, name),
						       g_environ_getenv(context->variables, first));
	return g_environ_getenv(context->variables, own) || is_of_first ? g_steal_pointer(&own)
									: g_strdup(name);
}

const char *inputs_get_for_group(const request_context *context, const char *name, int het_group)
{
	g_autofree char *chosen = name_for_group(context, name, het_group);
	return inputs_get(context, chosen);
}

/* Returns whether the variable decides the option, which it also does by switching it off. */
static bool read_variable(const input_scope *scope, const option_row *row, const char *name,
			  GPtrArray *settings)
{
	const char *value = g_environ_getenv(scope->context->variables, name);
	if (!value || (!*value && option_value_rule(row) == VALUE_REQUIRED))
		return false;
	/* What the enclosing step was given need not fit a step of another size. "none" always
	 * does, and is how mpirun keeps its daemons unbound. */
	if (row->flags & SET_BY_STEP && scope->command == SRUN && inputs_in_step(scope->context) &&
	    strcmp(value, "none"))
		return false;
	if (option_value_rule(row) != VALUE_NONE || inputs_is_on(value))
		add_setting(scope, row, name, FROM_VARIABLE, settings);
	return true;
}

void inputs_read(const input_scope *scope, const GPtrArray *overriding, GPtrArray *settings)
{
	g_autoptr(GPtrArray) rows = table_rows(scope->command);
	FOR_POINTERS (const option_row *, row, rows) {
		if (!row->variables || setting_find(overriding, row->name))
			continue;
		g_auto(GStrv) names = inputs_of(row, scope->command);
		for (char **name = names; *name; name++) {
			g_autofree char *chosen =
				name_for_group(scope->context, *name, scope->het_group);
			if (read_variable(scope, row, chosen, settings))
				break;
		}
	}
}

void inputs_read_job(const input_scope *scope, GPtrArray *settings)
{
	for (size_t i = 0; i < G_N_ELEMENTS(job_variables); i++) {
		const char *option = job_variables[i].option;
		for (const char *const *name = job_variables[i].names; *name; name++) {
			g_autofree char *own = name_in_group(*name, scope->het_group);
			if (inputs_get(scope->context, own)) {
				add_setting(scope, table_find(SRUN, option, strlen(option)), own,
					    FROM_JOB, settings);
				break;
			}
		}
	}
}

char *paths_absolute(const request_context *context, arena *pool, const char *path, GError **error)
{
	const char *folder = *path == '/' ? "/" : context->work_dir;
	if (!folder) {
		errno = context->work_dir_errno;
		return fail_errno_null(error, "cannot find the current folder");
	}
	/* After a symbolic link, only the kernel knows where ".." leads. */
	if (strstr(path, "/.."))
		return arena_adopt(pool, g_build_filename(folder, path, NULL));
	return arena_adopt(pool, g_canonicalize_filename(path, folder));
}

const char *paths_expand_home(const request_context *context, arena *pool, const char *path,
			      bool is_pattern)
{
	if (path[0] != '~' || (path[1] && path[1] != '/'))
		return path;
	const char *home = inputs_get(context, "HOME");
	g_autoptr(GString) expanded = g_string_new(home ? home : context->find_home());
	if (is_pattern && !strchr(path, '\\'))
		g_string_replace(expanded, "%", "%%", 0);
	g_string_append(expanded, path + 1);
	return arena_strdup(pool, expanded->str);
}
