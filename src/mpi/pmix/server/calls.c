/* libpmix's calls: first the queue to the loop's thread and the calls of single ranks, then
 * those that go to the hub, and last fences and direct modex. */
#include "mpi/pmix/server/calls.h"

#include <pmix.h>
#include <pmix_server.h>

#include "base/arena.h"
#include "base/bitset.h"
#include "mpi/hub.h"
#include "mpi/hub.pb-c.h"
#include "mpi/pmix/server/nspace.h"

/* A message on its way to the shepherd. With one of the completions, it then waits for the reply.
 */
typedef struct {
	uint32_t request_id;
	pmix_op_cbfunc_t complete;
	pmix_modex_cbfunc_t complete_with_data;
	pmix_lookup_cbfunc_t complete_lookup;
	pmix_spawn_cbfunc_t complete_spawn;
	void *complete_context;
	uint64_t timeout_ms;  /* 0 for none */
	bool must_not_expire; /* a collective: failing it here would leave the others a round apart
			       */

	GBytes *frame;
	loop_timer *timer;
} call;

/* libpmix gives most of its calls no context. */
static struct {
	const HelperSetup *setup;
	wire_link *shepherd;
	uv_async_t wake;
	GAsyncQueue *outgoing;
	int next_request_id; /* atomic */
	GHashTable *waiting; /* by request id; for the loop's thread only */
} host;

static void free_call(void *data)
{
	call *self = data;
	g_bytes_unref(self->frame);
	loop_timer_free(self->timer);
	g_free(self);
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

static void complete_lookup(const call *waiting, pmix_status_t status, const HubReply *reply)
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

/* All replies take the hub's form, which holds the most. */
static void complete_call(call *self, pmix_status_t status, const HubReply *reply)
{
	if (self->complete) {
		self->complete(status, self->complete_context);
	} else if (self->complete_lookup) {
		complete_lookup(self, status, reply);
	} else if (self->complete_spawn) {
		pmix_nspace_t spawned = "";
		if (reply->n_namespaces)
			g_strlcpy(spawned, reply->namespaces[0]->name, sizeof(spawned));
		self->complete_spawn(status, spawned, self->complete_context);
	} else {
		char *copy = g_memdup2(reply->data.data, reply->data.len);
		self->complete_with_data(status, copy, reply->data.len, self->complete_context,
					 g_free, copy);
	}
	g_hash_table_remove(host.waiting, GUINT_TO_POINTER(self->request_id));
}

static void on_timeout(void *context)
{
	call *self = context;
	if (self->must_not_expire)
		channel_send(host.shepherd,
			     HELPER_MESSAGE(COLLECTIVE_OVERDUE, collective_overdue, true));
	else
		complete_call(self, PMIX_ERR_TIMEOUT, &(HubReply)HUB_REPLY__INIT);
}

static void on_wake(uv_async_t *handle)
{
	for (call *self = NULL; (self = g_async_queue_try_pop(host.outgoing));) {
		link_send_frame(host.shepherd, self->frame);
		if (!self->complete && !self->complete_with_data && !self->complete_lookup &&
		    !self->complete_spawn) {
			free_call(self);
			continue;
		}
		g_hash_table_insert(host.waiting, GUINT_TO_POINTER(self->request_id), self);
		if (self->timeout_ms) {
			self->timer = loop_timer_new(handle->loop, on_timeout, self);
			loop_timer_after(self->timer, self->timeout_ms);
		}
	}
}

static uint32_t take_request_id(void)
{
	return (uint32_t)g_atomic_int_add(&host.next_request_id, 1);
}

static pmix_status_t submit(const HelperMessage *message, call details)
{
	details.frame = channel_encode(message);
	g_async_queue_push(host.outgoing, g_memdup2(&details, sizeof(details)));
	uv_async_send(&host.wake);
	return PMIX_SUCCESS;
}

/* Gives both their request id. */
static pmix_status_t ask_hub(HubRequest request, call details)
{
	details.request_id = request.request_id = take_request_id();
	return submit(HELPER_MESSAGE(HUB_REQUEST, hub_request, &request), details);
}

static RankEvent make_event(const pmix_proc_t *proc)
{
	return (RankEvent){ MESSAGE_OF(rank_event), .request_id = take_request_id(),
			    .rank = proc->rank };
}

static pmix_status_t on_connected(const pmix_proc_t *proc, void *object, pmix_op_cbfunc_t complete,
				  void *context)
{
	RankEvent event = make_event(proc);
	submit(HELPER_MESSAGE(CONNECTED, connected, &event), (call){ 0 });
	return PMIX_OPERATION_SUCCEEDED;
}

static pmix_status_t on_finalized(const pmix_proc_t *proc, void *object, pmix_op_cbfunc_t complete,
				  void *context)
{
	RankEvent event = make_event(proc);
	return submit(HELPER_MESSAGE(FINALIZED, finalized, &event),
		      (call){ .request_id = event.request_id,
			      .complete = complete,
			      .complete_context = context });
}

/* The whole step ends, whichever ranks were named: the others could not go on without them. */
static pmix_status_t on_abort(const pmix_proc_t *proc, void *object, int code, const char message[],
			      pmix_proc_t procs[], size_t proc_count, pmix_op_cbfunc_t complete,
			      void *context)
{
	RankEvent event = make_event(proc);
	message_set(&event, abort_code, code);
	/* Open MPI's way to give no message. */
	event.abort_message = g_strcmp0(message, "N/A") ? (char *)message : NULL;
	return submit(HELPER_MESSAGE(ABORTED, aborted, &event),
		      (call){ .request_id = event.request_id,
			      .complete = complete,
			      .complete_context = context });
}

static const pmix_info_t *find_info(const pmix_info_t info[], size_t count, const char *key)
{
	for (size_t i = 0; i < count; i++) {
		if (!strcmp(info[i].key, key))
			return &info[i];
	}
	return NULL;
}

static uint64_t find_timeout_ms(const pmix_info_t info[], size_t count, uint64_t otherwise_ms)
{
	const pmix_info_t *timeout = find_info(info, count, PMIX_TIMEOUT);
	if (!timeout || timeout->value.type != PMIX_INT || timeout->value.data.integer <= 0)
		return otherwise_ms;
	return (uint64_t)timeout->value.data.integer * 1000;
}

/* The calls that reach beyond the step's own namespace, as requests for the hub (mpi/hub.h). */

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
		if (find_info(info, count, unsupported_keys[i].key))
			request->unsupported = arena_adopt(
				pool, g_strdup_printf("the info key %s is not supported",
						      unsupported_keys[i].name));
	}
}

static char *find_text(const pmix_info_t info[], size_t count, const char *key)
{
	const pmix_info_t *found = find_info(info, count, key);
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
			    !find_info(info, info_count, PMIX_NON_PMI);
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

static ProcId *member_of(arena *pool, const pmix_proc_t *proc)
{
	ProcId *member = message_new(pool, proc_id);
	member->nspace = (char *)proc->nspace;
	member->has_rank = proc->rank != (PMIX_RANK_WILDCARD);
	member->rank = proc->rank;
	return member;
}

static pmix_status_t enter_collective(Collective__Kind kind, const pmix_proc_t procs[],
				      size_t count, ProtobufCBinaryData data, call details)
{
	g_autoptr(arena) pool = arena_new();
	Collective collective = { MESSAGE_OF(collective), .kind = kind, .n_members = count,
				  .members = arena_array(pool, ProcId *, count) };
	for (size_t i = 0; i < count; i++)
		collective.members[i] = member_of(pool, &procs[i]);
	collective.data = data;
	details.must_not_expire = true;
	return ask_hub(HUB_REQUEST(COLLECTIVE, collective, &collective), details);
}

static pmix_status_t fetch_from_hub(const pmix_proc_t *proc, call details)
{
	g_autoptr(arena) pool = arena_new();
	return ask_hub(HUB_REQUEST(MODEX, modex, member_of(pool, proc)), details);
}

static pmix_status_t on_connect(const pmix_proc_t procs[], size_t count, const pmix_info_t info[],
				size_t info_count, pmix_op_cbfunc_t complete, void *context)
{
	uint64_t timeout_ms = find_timeout_ms(info, info_count, host.setup->modex_timeout_ms);
	return enter_collective(COLLECTIVE__KIND__CONNECT, procs, count, (ProtobufCBinaryData){ 0 },
				(call){ .complete = complete,
					.complete_context = context,
					.timeout_ms = timeout_ms });
}

static pmix_status_t on_disconnect(const pmix_proc_t procs[], size_t count,
				   const pmix_info_t info[], size_t info_count,
				   pmix_op_cbfunc_t complete, void *context)
{
	uint64_t timeout_ms = find_timeout_ms(info, info_count, 0);
	return enter_collective(COLLECTIVE__KIND__DISCONNECT, procs, count,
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

/* Directives come in the same list as the data, under the standard's own keys. */
static pmix_status_t on_publish(const pmix_proc_t *proc, const pmix_info_t info[], size_t count,
				pmix_op_cbfunc_t complete, void *context)
{
	g_autoptr(arena) pool = arena_new();
	const pmix_info_t *persistence = find_info(info, count, PMIX_PERSISTENCE);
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
	return ask_hub(HUB_REQUEST(PUBLISH, publish, &publish),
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
	lookup.awaited = count_awaited(find_info(info, count, PMIX_WAIT), (uint32_t)lookup.n_keys);
	lookup.timeout_ms = find_timeout_ms(info, count, 0);
	return ask_hub(HUB_REQUEST(LOOKUP, lookup, &lookup),
		       (call){ .complete_lookup = complete,
			       .complete_context = context,
			       .timeout_ms = lookup.timeout_ms });
}

static pmix_status_t on_unpublish(const pmix_proc_t *proc, char **keys, const pmix_info_t info[],
				  size_t count, pmix_op_cbfunc_t complete, void *context)
{
	g_autoptr(arena) pool = arena_new();
	Unpublish unpublish = UNPUBLISH__INIT;
	unpublish.author = member_of(pool, proc);
	unpublish.keys = keys;
	unpublish.n_keys = keys ? g_strv_length(keys) : 0;
	return ask_hub(HUB_REQUEST(UNPUBLISH, unpublish, &unpublish),
		       (call){ .complete = complete, .complete_context = context });
}

static pmix_status_t on_spawn(const pmix_proc_t *proc, const pmix_info_t info[], size_t info_count,
			      const pmix_app_t apps[], size_t app_count,
			      pmix_spawn_cbfunc_t complete, void *context)
{
	g_autoptr(arena) pool = arena_new();
	SpawnRequest *request = spawn_describe(pool, info, info_count, apps, app_count);
	request->rank = proc->rank;
	return ask_hub(HUB_REQUEST(SPAWN, spawn, request),
		       (call){ .complete_spawn = complete, .complete_context = context });
}

/* Fences and direct modex, the table of calls, and the shepherd's messages. */

static bool is_ours(const pmix_proc_t *proc)
{
	return !strcmp(proc->nspace, host.setup->nspace);
}

static bool are_ours(const pmix_proc_t procs[], size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!is_ours(&procs[i]))
			return false;
	}
	return true;
}

static bool is_local(pmix_rank_t rank)
{
	return rank < host.setup->n_task_nodes && host.setup->task_nodes[rank] == host.setup->node;
}

/* Fills `ranks` in ascending order, and leaves it empty for all of them, so that a set has one form
 * however a task spelled it. */
static pmix_status_t list_ranks(const pmix_proc_t procs[], size_t count, GArray *ranks)
{
	g_auto(bitset) set = { 0 };
	bool all = false;
	bool local = false;
	for (size_t i = 0; i < count; i++) {
		pmix_rank_t rank = procs[i].rank;
		bool wildcard = rank == (PMIX_RANK_WILDCARD);
		if (!wildcard && rank >= host.setup->n_task_nodes)
			return PMIX_ERR_NOT_FOUND;
		all |= wildcard;
		local |= wildcard || is_local(rank);
		if (!wildcard)
			bitset_add(&set, rank);
	}
	all |= bitset_count(&set) == host.setup->n_task_nodes;
	for (int rank = -1; !all && (rank = bitset_next(&set, rank + 1)) >= 0;)
		g_array_append_val(ranks, rank);
	return local ? PMIX_SUCCESS : PMIX_ERR_BAD_PARAM;
}

static pmix_status_t on_fence(const pmix_proc_t procs[], size_t proc_count,
			      const pmix_info_t info[], size_t info_count, char *data, size_t size,
			      pmix_modex_cbfunc_t complete, void *context)
{
	g_autofree char *owned = data;
	g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	bool within_step = are_ours(procs, proc_count);
	pmix_status_t status = within_step ? list_ranks(procs, proc_count, ranks) : PMIX_SUCCESS;

	/* A local rank has died in the fence. The other nodes are left to wait, not told that all
	 * is well, until its exit ends the step. */
	const pmix_info_t *so_far = find_info(info, info_count, PMIX_LOCAL_COLLECTIVE_STATUS);
	if (so_far && so_far->value.data.status != PMIX_SUCCESS)
		status = PMIX_ERR_UNREACH;
	/* libpmix hands a returned error to only one of the ranks that wait. */
	if (status != PMIX_SUCCESS) {
		complete(status, NULL, 0, context, NULL, NULL);
		return PMIX_SUCCESS;
	}

	const pmix_info_t *collect = find_info(info, info_count, PMIX_COLLECT_DATA);
	HelperFence fence = { MESSAGE_OF(helper_fence), .request_id = take_request_id(),
			      .n_ranks = ranks->len, .ranks = (uint32_t *)(void *)ranks->data };
	/* It ends the step. Merely failing the call would leave this node one round ahead. */
	fence.timeout_ms = find_timeout_ms(info, info_count, 0);
	fence.collects = collect && PMIX_INFO_TRUE(collect);
	fence.data = (ProtobufCBinaryData){ size, (uint8_t *)owned };
	if (!within_step) {
		uint64_t usual_ms = fence.collects ? host.setup->modex_timeout_ms : 0;
		return enter_collective(
			COLLECTIVE__KIND__FENCE, procs, proc_count, fence.data,
			(call){ .complete_with_data = complete,
				.complete_context = context,
				.timeout_ms = fence.timeout_ms ? fence.timeout_ms : usual_ms });
	}
	return submit(HELPER_MESSAGE(FENCE, fence, &fence), (call){ .request_id = fence.request_id,
								    .complete_with_data = complete,
								    .complete_context = context });
}

static pmix_status_t on_direct_modex(const pmix_proc_t *proc, const pmix_info_t info[],
				     size_t info_count, pmix_modex_cbfunc_t complete, void *context)
{
	call details = { .complete_with_data = complete,
			 .complete_context = context,
			 .timeout_ms =
				 find_timeout_ms(info, info_count, host.setup->modex_timeout_ms) };
	if (!is_ours(proc))
		return fetch_from_hub(proc, details);
	if (proc->rank >= host.setup->n_task_nodes || is_local(proc->rank))
		return PMIX_ERR_NOT_FOUND;
	ModexRequest request = MODEX_REQUEST__INIT;
	details.request_id = request.request_id = take_request_id();
	request.rank = proc->rank;
	return submit(HELPER_MESSAGE(MODEX, modex, &request), details);
}

pmix_server_module_t *calls_open(uv_loop_t *loop, wire_link *shepherd, const HelperSetup *setup)
{
	/* What is left out here, libpmix refuses at once. A function of ours that refused would
	 * hang some clients. */
	static pmix_server_module_t module = {
		.client_connected = on_connected,
		.client_finalized = on_finalized,
		.abort = on_abort,
		.fence_nb = on_fence,
		.direct_modex = on_direct_modex,
		.connect = on_connect,
		.disconnect = on_disconnect,
		.publish = on_publish,
		.lookup = on_lookup,
		.unpublish = on_unpublish,
		.spawn = on_spawn,
	};
	host.setup = setup;
	host.shepherd = shepherd;
	host.outgoing = g_async_queue_new();
	host.waiting = g_hash_table_new_full(NULL, NULL, NULL, free_call);
	uv_async_init(loop, &host.wake, on_wake);
	return &module;
}

static void on_modex_found(pmix_status_t status, char *data, size_t size, void *request_id)
{
	ModexReply reply =
		channel_reply(GPOINTER_TO_UINT(request_id), status == PMIX_SUCCESS, data, size);
	submit(HELPER_MESSAGE(REPLY, reply, &reply), (call){ 0 });
}

/* libpmix holds the request until the rank has committed. */
static void serve_modex(const ModexRequest *request)
{
	void *request_id = GUINT_TO_POINTER(request->request_id);
	pmix_proc_t proc = { .rank = request->rank };
	g_strlcpy(proc.nspace, host.setup->nspace, sizeof(proc.nspace));
	if (!is_local(proc.rank) ||
	    PMIx_server_dmodex_request(&proc, on_modex_found, request_id) != PMIX_SUCCESS)
		on_modex_found(PMIX_ERR_NOT_FOUND, NULL, 0, request_id);
}

static void take_hub_reply(const HubReply *reply)
{
	call *self = g_hash_table_lookup(host.waiting, GUINT_TO_POINTER(reply->request_id));
	if (!self)
		return;
	pmix_status_t status = PMIX_SUCCESS;
	if (!reply->granted)
		status = self->complete_spawn ? PMIX_ERR_OUT_OF_RESOURCE : PMIX_ERR_NOT_FOUND;
	for (size_t i = 0; i < reply->n_namespaces && status == PMIX_SUCCESS; i++) {
		if (strcmp(reply->namespaces[i]->name, host.setup->nspace))
			status = nspace_introduce(reply->namespaces[i]);
	}
	complete_call(self, status, reply);
}

static void take_reply(const ModexReply *plain)
{
	HubReply reply = { MESSAGE_OF(hub_reply), .request_id = plain->request_id,
			   .granted = plain->has_data, .data = plain->data };
	take_hub_reply(&reply);
}

void calls_receive(const HelperMessage *message)
{
	if (message->body_case == HELPER_MESSAGE__BODY_MODEX)
		serve_modex(message->modex);
	else if (message->body_case == HELPER_MESSAGE__BODY_REPLY)
		take_reply(message->reply);
	else if (message->body_case == HELPER_MESSAGE__BODY_HUB_REPLY)
		take_hub_reply(message->hub_reply);
}
