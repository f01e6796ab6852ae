#include "mpi/pmix/server/dynamics.h"

#include <pmix.h>

#include "mpi/hub/hub.h"
#include "mpi/pmix/server/spawn.h"

static uint64_t default_connect_timeout_ms;

static Member *member_of(arena *pool, const pmix_proc_t *proc)
{
	Member *member = message_new(pool, member);
	member->nspace = (char *)proc->nspace;
	member->has_rank = proc->rank != (PMIX_RANK_WILDCARD);
	member->rank = proc->rank;
	return member;
}

pmix_status_t dynamics_enter_collective(Meeting__Kind kind, const pmix_proc_t procs[], size_t count,
					ProtobufCBinaryData data, call details)
{
	g_autoptr(arena) pool = arena_new();
	Meeting collective = MEETING__INIT;
	collective.kind = kind;
	collective.n_members = count;
	collective.members = arena_array(pool, Member *, count);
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
	return dynamics_enter_collective(MEETING__KIND__CONNECT, procs, count,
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
	return dynamics_enter_collective(MEETING__KIND__DISCONNECT, procs, count,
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
	publish.published = arena_array(pool, Posting *, count);
	for (size_t i = 0; i < count; i++) {
		if (g_str_has_prefix(info[i].key, "pmix."))
			continue;
		Posting *posting = message_new(pool, posting);
		posting->key = (char *)info[i].key;
		posting->author = member_of(pool, proc);
		posting->once =
			persistence && persistence->value.data.persist == PMIX_PERSIST_FIRST_READ;
		if (!pack_value(pool, &info[i].value, &posting->value))
			return PMIX_ERR_BAD_PARAM;
		publish.published[publish.n_published++] = posting;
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
	Lookup lookup = LOOKUP__INIT;
	lookup.keys = keys;
	lookup.n_keys = keys ? g_strv_length(keys) : 0;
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
		const Posting *posting = reply->published[i];
		g_strlcpy(found[i].key, posting->key, sizeof(found[i].key));
		g_strlcpy(found[i].proc.nspace, posting->author->nspace, sizeof(pmix_nspace_t));
		found[i].proc.rank = posting->author->rank;
		if (!unpack_value(posting->value, &found[i].value))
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
