/* A command's client: for the cluster and with the retry times that its environment says, which
 * tells the user of a long wait, and starts a cluster where a command is meant to. */
#pragma once

#include "client/client.h"
#include "cmd/slipway/cluster/locate.h"

typedef enum {
	CLIENT_ASKS,    /* waits out a short outage */
	CLIENT_SUBMITS, /* waits out a long one, and starts the user's own cluster if need be */
	CLIENT_PROBES,  /* an outage, or a full queue, is an error at once */
	CLIENT_STARTS,  /* its command starts the controller, and waits for that */
} client_purpose;

/* For the cluster in `dir`. NULL means $SLIPWAY_DIR, or else the user's own. */
client *client_new(const char *dir, client_purpose purpose);
/* For a cluster that -M names. With `one_of_several`, it is given up soon if it does not answer. */
client *client_new_named(const named_cluster *cluster, client_purpose purpose, bool one_of_several);

/* One question, for a command that has to answer even if the controller hangs: on a link of its
 * own, with a deadline and no second try. */
Message *client_ask_once(const char *dir, const Message *request, Message__BodyCase expected,
			 uint32_t seconds, arena *pool, GError **error);
