/* A connection from its start to its end, and what its loss means. */
#include <unistd.h>

#include "base/log.h"
#include "controller/access.h"
#include "controller/commit.h"
#include "controller/internal.h"
#include "controller/network.h"
#include "controller/rpc/rpc.h"
#include "wire/clocks.h"
#include "wire/socket.h"
#include "wire/users.h"

/* A command asks one thing at a time, so one with this much outstanding is flooding. */
#define MOST_UNANSWERED 1024
#define MOST_UNREAD_BYTES (16 * MIB)
#define FEW_UNANSWERED 8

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
	turn_update_time(from->controller);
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
	if (rpc_dispatch(from, request, &error)) {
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
	turn_update_time(who->controller);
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
	g_clear_pointer(&who->kept_script_hash, g_free);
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

static void drop_dismissed(void *context, bool committed)
{
	peer *who = context;
	if (committed && who->link)
		peer_drop(who);
	peer_unref(who);
}

void peer_dismiss(peer *who, const GError *why)
{
	if (who->node)
		core_node_lost(who->controller->core, who->node);
	agent_left(who);
	who->role = ROLE_STRANGER;
	Failure failure = failure_from_error(why);
	turn_send(who, MESSAGE(FAILURE, failure, &failure));
	turn_defer(who->controller, drop_dismissed, peer_ref(who));
}
