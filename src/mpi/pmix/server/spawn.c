#include "mpi/pmix/server/spawn.h"

#include "mpi/pmix/server/calls.h"

#define PARENT_PORT_VARIABLE "OMPI_PARENT_PORT"

/* What would change where or how tasks run, with the key of MPI_Info that asks for it. */
static const struct {
	const char *key, *name;
} unsupported_keys[] = {
	{ PMIX_HOSTFILE, "hostfile" },
	{ PMIX_ADD_HOST, "add-host" },
	{ PMIX_ADD_HOSTFILE, "add-hostfile" },
	{ PMIX_PREFIX, "ompi_prefix" },
	{ PMIX_PPR, "ppr, npernode or pernode" },
	{ PMIX_MAPBY, "map_by" },
	{ PMIX_RANKBY, "rank_by" },
	{ PMIX_BINDTO, "bind_to" },
	{ PMIX_PRELOAD_BIN, "ompi_preload_binary" },
	{ PMIX_PRELOAD_FILES, "ompi_preload_files" },
	{ PMIX_STDIN_TGT, "ompi_stdin_target" },
};

static void check_keys(arena *pool, SpawnRequest *request, const pmix_info_t info[], size_t count)
{
	for (size_t i = 0; i < G_N_ELEMENTS(unsupported_keys); i++) {
		if (calls_find_info(info, count, unsupported_keys[i].key))
			request->unsupported = arena_adopt(
				pool, g_strdup_printf("the info key %s is not supported",
						      unsupported_keys[i].name));
	}
}

static char *find_text(const pmix_info_t info[], size_t count, const char *key)
{
	const pmix_info_t *found = calls_find_info(info, count, key);
	return found && found->value.type == PMIX_STRING ? found->value.data.string : NULL;
}

static char *work_dir_of(const pmix_app_t *app)
{
	char *asked = find_text(app->info, app->ninfo, PMIX_WDIR);
	return asked ? asked : app->cwd;
}

static SpawnProgram *describe_program(arena *pool, const pmix_app_t *app)
{
	SpawnProgram *program = message_new(pool, spawn_program);
	program->n_argv = MAX(app->argv ? g_strv_length(app->argv) : 0, 1);
	program->argv = arena_array(pool, char *, program->n_argv);
	program->argv[0] = app->cmd ? app->cmd : "";
	for (size_t i = 1; i < program->n_argv; i++)
		program->argv[i] = app->argv[i];
	program->count = (uint32_t)MAX(app->maxprocs, 0);
	program->hosts = find_text(app->info, app->ninfo, PMIX_HOST);
	return program;
}

static bool same_variables(char **a, char **b)
{
	return a && b ? g_strv_equal((const char **)a, (const char **)b) : a == b;
}

/* Several programs run as the lines of a --multi-prog file, which can say only so much. */
static char *check_one_of_several(const SpawnProgram *program, const pmix_app_t *app,
				  const pmix_app_t *first)
{
	if (g_strcmp0(work_dir_of(app), work_dir_of(first)) ||
	    !same_variables(app->env, first->env))
		return "programs that are spawned together must have the same wdir and env";
	for (size_t i = 0; i < program->n_argv; i++) {
		if (strstr(program->argv[i], "%t") || strstr(program->argv[i], "%o"))
			return "programs that are spawned together cannot have %t or %o in an "
			       "argument";
	}
	return NULL;
}

SpawnRequest *spawn_describe(arena *pool, const pmix_info_t info[], size_t info_count,
			     const pmix_app_t apps[], size_t app_count)
{
	SpawnRequest *request = message_new(pool, spawn_request);
	if (!app_count) {
		request->unsupported = "no program is named";
		return request;
	}
	request->variables = arena_array(pool, char *, apps->env ? g_strv_length(apps->env) : 0);
	for (char **each = apps->env; each && *each; each++)
		request->variables[request->n_variables++] = *each;
	request->work_dir = work_dir_of(apps);
	request->connects = apps->env && g_environ_getenv(apps->env, PARENT_PORT_VARIABLE) &&
			    !calls_find_info(info, info_count, PMIX_NON_PMI);
	check_keys(pool, request, info, info_count);
	request->n_programs = app_count;
	request->programs = arena_array(pool, SpawnProgram *, app_count);
	for (size_t i = 0; i < app_count; i++) {
		const SpawnProgram *program = request->programs[i] =
			describe_program(pool, &apps[i]);
		check_keys(pool, request, apps[i].info, apps[i].ninfo);
		if (!program->count)
			request->unsupported = "a program is to have no tasks";
		if (app_count > 1 && !request->unsupported)
			request->unsupported = check_one_of_several(program, &apps[i], apps);
	}
	return request;
}
