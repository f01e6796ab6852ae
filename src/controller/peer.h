/* A connection to the controller: a command, an agent or a joined host. */
#pragma once

#include "controller/state.h"
#include "wire/link.h"
#include "wire/users.h"

typedef enum {
	ROLE_STRANGER = 1,
	ROLE_OWNER = 2, /* an administrator: the cluster's owner, and on a shared one root too */
	ROLE_USER = 16, /* anybody else, on a shared cluster */
	ROLE_AGENT = 4,
	ROLE_HOST =
		8, /* the agent of a joined host, until it registers; a login node's never does */
} peer_role;

/* A connection. It is counted, because answers wait for commits; `link` is NULL once it is gone. */
struct peer {
	controller *controller;
	wire_link *link;
	uint32_t uid, gid;
	GArray *groups; /* the supplementary ones; NULL unless the cluster is shared */
	const char *user_name;
	peer_role role;
	struct far_end *far; /* NULL on this host; see network.h */
	int holds;           /* answers and look-ups that are under way for it */

	/* For peer_limits.c. */
	user_use *use;
	size_t kept_bytes;      /* of the user's, for a request that stays */
	unsigned relay_percent; /* what its Vouch said */
	int64_t active_us;      /* when it last asked, or had read all; by the monotonic clock */

	node *node;             /* of an agent */
	char *kept_script_hash; /* see Grant.keeps_script */

	uint32_t watched_job; /* a leader's id, or 0 */
	bool owns_job;        /* it ends if this link does */
	bool wants_progress;  /* from grant to end, not only what concerns a running step */
	bool awaits_job_end;
	bool watches_array; /* as a whole, rather than the task that has its id */
	uint32_t step;
	bool owns_step, awaits_step_end;
	arena *pool; /* holds waiting_step */
	CreateStep *waiting_step;
	bool step_repeated, waits_for_ports;

	struct listing *listing;
	bool awaits_nodes, awaits_idle, quiesces, awaits_quiet;
};

/* A handler answers, or fails and lets its caller answer. */
typedef bool request_handler(peer *from, Message *request, GError **error);

void peer_accept(controller *self, int socket);
/* Takes over a link whose user is known. */
peer *peer_adopt(controller *self, wire_link *link, uint32_t uid, uint32_t gid);
peer *peer_ref(peer *who);
void peer_unref(peer *who);
void peer_close(peer *who);
/* Closes the link, and does what the loss of this client or agent means. */
void peer_drop(peer *who);
/* The same after the commit, once it has been told why. It is a stranger from now on. */
void peer_dismiss(peer *who, const GError *why);
