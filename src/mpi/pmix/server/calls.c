#include "mpi/pmix/server/calls.h"

#include "base/bitset.h"
#include "mpi/pmix/server/dynamics.h"
#include "mpi/pmix/server/nspace.h"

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

/* All replies take the hub's form, which holds the most. */
static void complete_call(call *self, pmix_status_t status, const HubReply *reply)
{
	if (self->complete) {
		self->complete(status, self->complete_context);
	} else if (self->complete_lookup) {
		dynamics_complete_lookup(self, status, reply);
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

pmix_status_t calls_ask_hub(HubRequest request, call details)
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

const pmix_info_t *calls_find_info(const pmix_info_t info[], size_t count, const char *key)
{
	for (size_t i = 0; i < count; i++) {
		if (!strcmp(info[i].key, key))
			return &info[i];
	}
	return NULL;
}

uint64_t calls_find_timeout_ms(const pmix_info_t info[], size_t count, uint64_t otherwise_ms)
{
	const pmix_info_t *timeout = calls_find_info(info, count, PMIX_TIMEOUT);
	if (!timeout || timeout->value.type != PMIX_INT || timeout->value.data.integer <= 0)
		return otherwise_ms;
	return (uint64_t)timeout->value.data.integer * 1000;
}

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
	const pmix_info_t *so_far = calls_find_info(info, info_count, PMIX_LOCAL_COLLECTIVE_STATUS);
	if (so_far && so_far->value.data.status != PMIX_SUCCESS)
		status = PMIX_ERR_UNREACH;
	/* libpmix hands a returned error to only one of the ranks that wait. */
	if (status != PMIX_SUCCESS) {
		complete(status, NULL, 0, context, NULL, NULL);
		return PMIX_SUCCESS;
	}

	const pmix_info_t *collect = calls_find_info(info, info_count, PMIX_COLLECT_DATA);
	HelperFence fence = { MESSAGE_OF(helper_fence), .request_id = take_request_id(),
			      .n_ranks = ranks->len, .ranks = (uint32_t *)(void *)ranks->data };
	/* It ends the step. Merely failing the call would leave this node one round ahead. */
	fence.timeout_ms = calls_find_timeout_ms(info, info_count, 0);
	fence.collects = collect && PMIX_INFO_TRUE(collect);
	fence.data = (ProtobufCBinaryData){ size, (uint8_t *)owned };
	if (!within_step) {
		uint64_t usual_ms = fence.collects ? host.setup->modex_timeout_ms : 0;
		return dynamics_enter_collective(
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
			 .timeout_ms = calls_find_timeout_ms(info, info_count,
							     host.setup->modex_timeout_ms) };
	if (!is_ours(proc))
		return dynamics_fetch(proc, details);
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
	};
	dynamics_offer(&module, setup->modex_timeout_ms);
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
