/* Who may ask what. The table denies by default. */
#include <unistd.h>

#include "controller/access.h"
#include "controller/internal.h"
#include "controller/network.h"
#include "controller/rpc/rpc.h"
#include "spec/validate.h"
#include "wire/schema.h"

#define ANY_USER (ROLE_USER | ROLE_OWNER)

/* A request that is not here, or that comes from another role, is refused. One that names jobs has
 * a guard, or goes through rpc/targets.c, which checks each of them. */
static const struct {
	request_handler *handle;
	unsigned roles;
	request_handler *guard;
} requests[] = {
	[MESSAGE__BODY_SUBMIT] = { submit_job, ANY_USER, access_submit },
	[MESSAGE__BODY_FINISH_JOB] = { submit_finish, ANY_USER, access_own_job },
	[MESSAGE__BODY_CREATE_STEP] = { step_create, ANY_USER, access_own_job },
	[MESSAGE__BODY_AWAIT_STEP] = { step_await, ANY_USER, access_own_job },
	[MESSAGE__BODY_FIND_STEP] = { step_find, ANY_USER, access_own_job },
	[MESSAGE__BODY_JOB_QUERY] = { query_jobs, ANY_USER },
	[MESSAGE__BODY_FOLLOW_JOBS] = { follow_jobs, ANY_USER },
	[MESSAGE__BODY_USAGE_QUERY] = { usage_query, ANY_USER, access_inspect_job },
	[MESSAGE__BODY_MEASURED] = { usage_measured, ROLE_AGENT },
	[MESSAGE__BODY_ENERGY_QUERY] = { energy_query_report, ANY_USER },
	[MESSAGE__BODY_EXPORT_QUERY] = { export_query, ROLE_OWNER },
	[MESSAGE__BODY_SCRIPT_QUERY] = { query_script, ANY_USER, access_inspect_job },
	[MESSAGE__BODY_CANCEL_JOBS] = { cancel_jobs, ANY_USER },
	[MESSAGE__BODY_SIGNAL_JOBS] = { signal_jobs, ANY_USER },
	[MESSAGE__BODY_HOLD_JOBS] = { hold_jobs, ANY_USER },
	[MESSAGE__BODY_REQUEUE_JOBS] = { requeue_jobs, ANY_USER },
	[MESSAGE__BODY_NOTIFY_JOBS] = { notify_jobs, ANY_USER },
	[MESSAGE__BODY_UPDATE_JOB] = { update_job, ANY_USER, access_update },
	[MESSAGE__BODY_SUSPEND_JOBS] = { suspend_jobs, ROLE_OWNER },
	[MESSAGE__BODY_CLUSTER_QUERY] = { cluster_describe, ANY_USER },
	[MESSAGE__BODY_UPDATE_NODES] = { update_cluster_nodes, ROLE_OWNER },
	[MESSAGE__BODY_UPDATE_PARTITION] = { update_cluster_partition, ROLE_OWNER },
	[MESSAGE__BODY_CREATE] = { update_cluster_create, ROLE_OWNER },
	[MESSAGE__BODY_DELETE_NODES] = { update_cluster_delete_nodes, ROLE_OWNER },
	[MESSAGE__BODY_DELETE_PARTITION] = { update_cluster_delete_partition, ROLE_OWNER },
	[MESSAGE__BODY_RECONFIGURE] = { reconfigure_request, ROLE_OWNER },
	[MESSAGE__BODY_AWAIT_NODES] = { cluster_await_nodes, ROLE_OWNER },
	[MESSAGE__BODY_BACKUP] = { backup_store, ROLE_OWNER },
	[MESSAGE__BODY_QUIESCE] = { cluster_quiesce, ROLE_OWNER },
	[MESSAGE__BODY_SCHEDULER_QUERY] = { scheduling_query, ANY_USER, access_scheduler_query },
	[MESSAGE__BODY_CHANGE_ACCOUNTS] = { scheduling_change_accounts, ROLE_OWNER },
	[MESSAGE__BODY_REGISTER_NODE] = { agent_register, ROLE_OWNER | ROLE_HOST | ROLE_AGENT },
	[MESSAGE__BODY_INVITE] = { invite_hosts, ROLE_OWNER },
	[MESSAGE__BODY_REVOKE] = { invite_revoke, ROLE_OWNER },
	[MESSAGE__BODY_AWAIT_IDLE] = { cluster_await_idle, ROLE_OWNER },
	[MESSAGE__BODY_WARN_JOBS] = { nested_warn_jobs, ROLE_OWNER },
	[MESSAGE__BODY_PING] = { worker_answer_ping, ANY_USER },
	[MESSAGE__BODY_DEPARTED] = { tls_listener_departed, ANY_USER },
	[MESSAGE__BODY_HEARTBEAT] = { network_heartbeat, ROLE_AGENT },
	[MESSAGE__BODY_READY] = { agent_ready, ROLE_AGENT },
	[MESSAGE__BODY_RELEASED] = { agent_released, ROLE_AGENT },
	[MESSAGE__BODY_STEP_RESULT] = { agent_step_result, ROLE_AGENT },
	[MESSAGE__BODY_ENERGY_BATCH] = { meters_take_batch, ROLE_AGENT },
	[MESSAGE__BODY_ENERGY_STATE] = { meters_take_state, ROLE_AGENT },
	[MESSAGE__BODY_ENERGY_FLUSHED] = { meters_take_flushed, ROLE_AGENT },
	[MESSAGE__BODY_NODE_FAULT] = { agent_fault, ROLE_AGENT },
	[MESSAGE__BODY_STEP_DELAYED] = { agent_step_delayed, ROLE_AGENT },
	[MESSAGE__BODY_EXPIRED] = { agent_expired, ROLE_AGENT },
};

/* These hold no memory, and a job or the running of the cluster would suffer from a refusal. */
static bool is_never_put_off(const Message *request)
{
	Message__BodyCase kind = request->body_case;
	return requests[kind].roles == ROLE_OWNER || kind == MESSAGE__BODY_PING ||
	       kind == MESSAGE__BODY_DEPARTED || kind == MESSAGE__BODY_FINISH_JOB ||
	       kind == MESSAGE__BODY_AWAIT_STEP;
}

bool rpc_dispatch(peer *from, Message *request, GError **error)
{
	size_t kind = request->body_case;
	if (from->role == ROLE_STRANGER)
		return fail(error, ERROR_DENIED, "this cluster serves its owner, uid %u, alone",
			    getuid());
	/* What an agent reports has happened, so as much of it counts as is understood. */
	if (!from->node && kind != MESSAGE__BODY_REGISTER_NODE &&
	    !schema_check(request, "the controller", error))
		return false;
	if (kind >= G_N_ELEMENTS(requests) || !requests[kind].handle)
		return fail(
			error, ERROR_PROTOCOL,
			"the controller does not know the request '%s'; restart it to upgrade it",
			message_kind(request));
	if (from->role == ROLE_USER && requests[kind].roles == ROLE_OWNER)
		return fail(error, ERROR_DENIED, "only an administrator may do that");
	if (!(requests[kind].roles & from->role))
		return fail(error, ERROR_DENIED, "'%s' may not be sent on this link",
			    message_kind(request));
	if (requests[kind].roles & ROLE_USER || requests[kind].roles == ROLE_OWNER) {
		size_t size = message__get_packed_size(request);
		if (!validate_request(request, size, error) ||
		    (!is_never_put_off(request) && !peer_limits_admit(from, size, error)))
			return false;
	}
	if (replies_repeat(from, request))
		return true;
	return (!requests[kind].guard || requests[kind].guard(from, request, error)) &&
	       requests[kind].handle(from, request, error);
}
