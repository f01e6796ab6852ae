/* Connections, and who may ask what. */
#include <unistd.h>

#include "base/clock.h"
#include "base/limits.h"
#include "base/log.h"
#include "controller/access.h"
#include "controller/export.h"
#include "controller/nested.h"
#include "controller/network.h"
#include "controller/peer_limits.h"
#include "controller/replies.h"
#include "controller/scheduling.h"
#include "wire/clocks.h"
#include "wire/schema.h"
#include "wire/socket.h"
#include "wire/users.h"

/* A command asks one thing at a time, so one with this much outstanding is flooding. */
#define MOST_UNANSWERED 1024
#define MOST_UNREAD_BYTES (16 * MIB)
#define FEW_UNANSWERED 8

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
	[MESSAGE__BODY_CANCEL_JOBS] = { control_cancel, ANY_USER },
	[MESSAGE__BODY_SIGNAL_JOBS] = { control_signal, ANY_USER },
	[MESSAGE__BODY_HOLD_JOBS] = { control_hold, ANY_USER },
	[MESSAGE__BODY_REQUEUE_JOBS] = { requeue_jobs, ANY_USER },
	[MESSAGE__BODY_NOTIFY_JOBS] = { control_notify, ANY_USER },
	[MESSAGE__BODY_UPDATE_JOB] = { update_job, ANY_USER, access_update },
	[MESSAGE__BODY_SUSPEND_JOBS] = { control_suspend, ROLE_OWNER },
	[MESSAGE__BODY_CLUSTER_QUERY] = { cluster_describe, ANY_USER },
	[MESSAGE__BODY_UPDATE_NODES] = { update_cluster_nodes, ROLE_OWNER },
	[MESSAGE__BODY_UPDATE_PARTITION] = { update_cluster_partition, ROLE_OWNER },
	[MESSAGE__BODY_RECONFIGURE] = { reconfigure_request, ROLE_OWNER },
	[MESSAGE__BODY_AWAIT_NODES] = { cluster_await_nodes, ROLE_OWNER },
	[MESSAGE__BODY_BACKUP] = { backup_store, ROLE_OWNER },
	[MESSAGE__BODY_QUIESCE] = { cluster_quiesce, ROLE_OWNER },
	[MESSAGE__BODY_SCHEDULER_QUERY] = { scheduling_query, ANY_USER, access_scheduler_query },
	[MESSAGE__BODY_CHANGE_ACCOUNTS] = { scheduling_change_accounts, ROLE_OWNER },
	[MESSAGE__BODY_REGISTER_NODE] = { agent_register, ROLE_OWNER | ROLE_HOST },
	[MESSAGE__BODY_RELOAD_KEYS] = { tls_listener_reload_keys, ROLE_OWNER },
	[MESSAGE__BODY_AWAIT_IDLE] = { cluster_await_idle, ROLE_OWNER },
	[MESSAGE__BODY_WARN_JOBS] = { nested_warn_jobs, ROLE_OWNER },
	[MESSAGE__BODY_PING] = { worker_answer_ping, ANY_USER },
	[MESSAGE__BODY_DEPARTED] = { tls_listener_departed, ANY_USER },
	[MESSAGE__BODY_HEARTBEAT] = { network_heartbeat, ROLE_AGENT },
	[MESSAGE__BODY_READY] = { agent_ready, ROLE_AGENT },
	[MESSAGE__BODY_RELEASED] = { agent_released, ROLE_AGENT },
	[MESSAGE__BODY_STEP_RESULT] = { agent_step_result, ROLE_AGENT },
	[MESSAGE__BODY_ENERGY_PAGE] = { meters_take_page, ROLE_AGENT },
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

static bool dispatch(peer *from, Message *request, GError **error)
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
		if (!text_limits_check(request, size, error) ||
		    (!is_never_put_off(request) && !peer_limits_admit(from, size, error)))
			return false;
	}
	if (replies_repeat(from, request))
		return true;
	return (!requests[kind].guard || requests[kind].guard(from, request, error)) &&
	       requests[kind].handle(from, request, error);
}

/* Less is borne from a user who has too much in flight. */
static bool is_flooding(const peer *who)
{
	bool has_room = users_check_bytes(who->use, NULL);
	return who->holds > (has_room ? MOST_UNANSWERED : FEW_UNANSWERED) ||
	       link_backlog(who->link) > (has_room ? MOST_UNREAD_BYTES : 0);
}

static void on_received(void *context, Message *request)
{
	peer *from = context;
	g_autoptr(GError) error = NULL;
	timekeeping_update(from->controller);
	from->active_us = g_get_monotonic_time();
	if (!from->node)
		peer_limits_drop_stalled(from->controller, from->use, from);
	if (!from->node && is_flooding(from)) {
		log_error("closed a link from uid %u: it does not read its answers", from->uid);
		g_clear_pointer(&from->link, link_abort);
		peer_drop(from);
		return;
	}
	if (!from->node && users_have_given_up(link_socket(from->link), request))
		return;
	clocks_translate(request);
	controller *self = from->controller;
	bool is_report = from->node != NULL;
	if (dispatch(from, request, &error)) {
		if (is_report) {
			turn_count_report(self);
		} else if (from->node) {
			link_charge(from->link, NULL);
			replies_send_due(self);
		}
		return;
	}
	if (error->code == ERROR_DENIED)
		access_log_refusal(from, request);
	turn_reply_failure(from, error);
}

static void on_broken(void *context, const GError *why)
{
	peer *who = context;
	if (why->code == ERROR_PROTOCOL)
		log_error("closed a link from uid %u: %s", who->uid, why->message);
	if (why->code == ERROR_PROTOCOL || why->code == ERROR_FULL) {
		Failure failure = failure_from_error(why);
		link_send(who->link, MESSAGE(FAILURE, failure, &failure));
	}
	/* One that has half closed, and does not read, would otherwise keep its descriptor. */
	if (link_backlog(who->link))
		g_clear_pointer(&who->link, link_abort);
	timekeeping_update(who->controller);
	peer_drop(who);
}

static void on_drained(void *context)
{
	peer *who = context;
	who->active_us = g_get_monotonic_time();
	query_resume(who);
}

static const link_handlers handlers = { on_received, on_broken, on_drained };

peer *peer_adopt(controller *self, wire_link *link, uint32_t uid, uint32_t gid)
{
	peer *added = g_rc_box_new0(peer);
	added->controller = self;
	added->uid = uid;
	added->gid = gid;
	added->role = access_role(self, uid);
	added->link = link;
	added->use = users_find(uid);
	added->active_us = g_get_monotonic_time();
	link_charge(link, &added->use->bytes);
	link_hand_over(link, &handlers, added);
	g_hash_table_add(self->peers, added);
	user_names_look_up(added);
	return added;
}

void peer_accept(controller *self, int socket)
{
	struct ucred who = { .uid = (uid_t)-1 };
	socket_peer(socket, &who, NULL);
	peer_limits_drop_stalled(self, users_find(who.uid), NULL);
	if (!users_take_place(who.uid, socket))
		return;
	peer *added =
		peer_adopt(self, link_open(self->loop, socket, &handlers, NULL), who.uid, who.gid);
	added->groups = self->config->sharing.shared ? users_peer_groups(socket) : NULL;
}

peer *peer_ref(peer *who)
{
	who->holds++;
	return g_rc_box_acquire(who);
}

void peer_unref(peer *who)
{
	who->holds--;
	g_rc_box_release(who);
}

void peer_close(peer *who)
{
	g_clear_pointer(&who->link, link_close);
	g_clear_pointer(&who->groups, g_array_unref);
	users_leave_place(who->uid);
	who->use->bytes -= who->kept_bytes;
	agent_left(who);
	tls_listener_peer_closed(who);
	step_stop_waiting(who);
	client_events_unwatch(who);
	follow_stop(who);
	cluster_operator_left(who);
	query_resume(who);
	g_hash_table_remove(who->controller->peers, who);
	peer_unref(who);
}

void peer_drop(peer *who)
{
	core *state = who->controller->core;
	job *watched = core_find_job(state, who->watched_job, NULL);
	if (who->node) {
		log_info("node %s is down: its agent is gone", who->node->name);
		core_node_lost(state, who->node);
	} else if (watched && !tls_listener_awaits_return(who)) {
		if (who->owns_job)
			core_client_lost(state, watched);
		else if (who->owns_step)
			step_client_lost(who);
	}
	peer_close(who);
}
