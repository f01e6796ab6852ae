#include "mpi/pmix/server/dynamics.h"

#include <pmix.h>
#include <pmix_server.h>

#include "base/arena.h"
#include "mpi/hub.h"
#include "mpi/hub.pb-c.h"

/* PMIx_Spawn's arguments as a request for the hub. One that cannot be honoured says why in its
 * `unsupported`, and still goes there: the hub's srun can tell the user, and can end the step. */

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

/* It points into `apps`. */
static SpawnRequest *spawn_describe(arena *pool, const pmix_info_t info[], size_t info_count,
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

static uint64_t default_connect_timeout_ms;

static ProcId *member_of(arena *pool, const pmix_proc_t *proc)
{
	ProcId *member = message_new(pool, proc_id);
	member->nspace = (char *)proc->nspace;
	member->has_rank = proc->rank != (PMIX_RANK_WILDCARD);
	member->rank = proc->rank;
	return member;
}

pmix_status_t dynamics_enter_collective(Collective__Kind kind, const pmix_proc_t procs[],
					size_t count, ProtobufCBinaryData data, call details)
{
	g_autoptr(arena) pool = arena_new();
	Collective collective = { MESSAGE_OF(collective), .kind = kind, .n_members = count,
				  .members = arena_array(pool, ProcId *, count) };
	for (size_t i = 0; i < count; i++)
		collective.members[i] = member_of(pool, &procs[i]);
	collective.data = data;
	details.must_not_expire = true;
	return calls_ask_hub(HUB_REQUEST(COLLECTIVE, collective, &collective), details);
}

pmix_status_t dynamics_fetch(const pmix_proc_t *proc, call details)
{
	g_autoptr(arena) pool = arena_new();
	return calls_ask_hub(HUB_REQUEST(MODEX, modex, member_of(pool, proc)), details);
}

static pmix_status_t on_connect(const pmix_proc_t procs[], size_t count, const pmix_info_t info[],
				size_t info_count, pmix_op_cbfunc_t complete, void *context)
{
	uint64_t timeout_ms = calls_find_timeout_ms(info, info_count, default_connect_timeout_ms);
	return dynamics_enter_collective(COLLECTIVE__KIND__CONNECT, procs, count,
					 (ProtobufCBinaryData){ 0 },
					 (call){ .complete = complete,
						 .complete_context = context,
						 .timeout_ms = timeout_ms });
}

static pmix_status_t on_disconnect(const pmix_proc_t procs[], size_t count,
				   const pmix_info_t info[], size_t info_count,
				   pmix_op_cbfunc_t complete, void *context)
{
	uint64_t timeout_ms = calls_find_timeout_ms(info, info_count, 0);
	return dynamics_enter_collective(COLLECTIVE__KIND__DISCONNECT, procs, count,
					 (ProtobufCBinaryData){ 0 },
					 (call){ .complete = complete,
						 .complete_context = context,
						 .timeout_ms = timeout_ms });
}

static bool pack_value(arena *pool, const pmix_value_t *value, ProtobufCBinaryData *packed)
{
	pmix_data_buffer_t buffer = { 0 };
	pmix_status_t status = PMIx_Data_pack(NULL, &buffer, (void *)value, 1, PMIX_VALUE);
	*packed = (ProtobufCBinaryData){ buffer.bytes_used, arena_adopt(pool, buffer.base_ptr) };
	return status == PMIX_SUCCESS;
}

static bool unpack_value(ProtobufCBinaryData packed, pmix_value_t *value)
{
	char *start = (char *)packed.data;
	pmix_data_buffer_t buffer = { .base_ptr = start,
				      .pack_ptr = start + packed.len,
				      .unpack_ptr = start,
				      .bytes_allocated = packed.len,
				      .bytes_used = packed.len };
	return PMIx_Data_unpack(NULL, &buffer, value, &(int32_t){ 1 }, PMIX_VALUE) == PMIX_SUCCESS;
}

/* Directives come in the same list as the data, under the standard's own keys. */
static pmix_status_t on_publish(const pmix_proc_t *proc, const pmix_info_t info[], size_t count,
				pmix_op_cbfunc_t complete, void *context)
{
	g_autoptr(arena) pool = arena_new();
	const pmix_info_t *persistence = calls_find_info(info, count, PMIX_PERSISTENCE);
	Publish publish = PUBLISH__INIT;
	publish.published = arena_array(pool, PublishedValue *, count);
	for (size_t i = 0; i < count; i++) {
		if (g_str_has_prefix(info[i].key, "pmix."))
			continue;
		PublishedValue *item = message_new(pool, published_value);
		item->key = (char *)info[i].key;
		item->author = member_of(pool, proc);
		item->once =
			persistence && persistence->value.data.persist == PMIX_PERSIST_FIRST_READ;
		if (!pack_value(pool, &info[i].value, &item->value))
			return PMIX_ERR_BAD_PARAM;
		publish.published[publish.n_published++] = item;
	}
	return calls_ask_hub(HUB_REQUEST(PUBLISH, publish, &publish),
			     (call){ .complete = complete, .complete_context = context });
}

/* PMIX_WAIT is a number of keys, with 0 for all. Open MPI gives it as a flag. */
static uint32_t count_awaited(const pmix_info_t *wait, uint32_t keys)
{
	if (!wait || (wait->value.type == PMIX_BOOL && !wait->value.data.flag))
		return 0;
	int number = wait->value.type == PMIX_INT ? wait->value.data.integer : 0;
	return number > 0 ? MIN((uint32_t)number, keys) : keys;
}

static pmix_status_t on_lookup(const pmix_proc_t *proc, char **keys, const pmix_info_t info[],
			       size_t count, pmix_lookup_cbfunc_t complete, void *context)
{
	Lookup lookup = { MESSAGE_OF(lookup), .keys = keys,
			  .n_keys = keys ? g_strv_length(keys) : 0 };
	lookup.awaited =
		count_awaited(calls_find_info(info, count, PMIX_WAIT), (uint32_t)lookup.n_keys);
	lookup.timeout_ms = calls_find_timeout_ms(info, count, 0);
	return calls_ask_hub(HUB_REQUEST(LOOKUP, lookup, &lookup),
			     (call){ .complete_lookup = complete,
				     .complete_context = context,
				     .timeout_ms = lookup.timeout_ms });
}

void dynamics_complete_lookup(const call *waiting, pmix_status_t status, const HubReply *reply)
{
	size_t count = reply->n_published;
	g_autofree pmix_pdata_t *found = g_new0(pmix_pdata_t, count);
	for (size_t i = 0; i < count; i++) {
		const PublishedValue *item = reply->published[i];
		g_strlcpy(found[i].key, item->key, sizeof(found[i].key));
		g_strlcpy(found[i].proc.nspace, item->author->nspace, sizeof(pmix_nspace_t));
		found[i].proc.rank = item->author->rank;
		if (!unpack_value(item->value, &found[i].value))
			status = PMIX_ERR_UNPACK_FAILURE;
	}
	waiting->complete_lookup(status, found, count, waiting->complete_context);
	for (size_t i = 0; i < count; i++)
		PMIX_VALUE_DESTRUCT(&found[i].value);
}

static pmix_status_t on_unpublish(const pmix_proc_t *proc, char **keys, const pmix_info_t info[],
				  size_t count, pmix_op_cbfunc_t complete, void *context)
{
	g_autoptr(arena) pool = arena_new();
	Unpublish unpublish = UNPUBLISH__INIT;
	unpublish.author = member_of(pool, proc);
	unpublish.keys = keys;
	unpublish.n_keys = keys ? g_strv_length(keys) : 0;
	return calls_ask_hub(HUB_REQUEST(UNPUBLISH, unpublish, &unpublish),
			     (call){ .complete = complete, .complete_context = context });
}

static pmix_status_t on_spawn(const pmix_proc_t *proc, const pmix_info_t info[], size_t info_count,
			      const pmix_app_t apps[], size_t app_count,
			      pmix_spawn_cbfunc_t complete, void *context)
{
	g_autoptr(arena) pool = arena_new();
	SpawnRequest *request = spawn_describe(pool, info, info_count, apps, app_count);
	request->rank = proc->rank;
	return calls_ask_hub(HUB_REQUEST(SPAWN, spawn, request),
			     (call){ .complete_spawn = complete, .complete_context = context });
}

void dynamics_offer(pmix_server_module_t *module, uint64_t connect_timeout_ms)
{
	default_connect_timeout_ms = connect_timeout_ms;
	module->connect = on_connect;
	module->disconnect = on_disconnect;
	module->publish = on_publish;
	module->lookup = on_lookup;
	module->unpublish = on_unpublish;
	module->spawn = on_spawn;
}
