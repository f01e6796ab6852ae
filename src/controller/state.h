/* The controller's state. One thread owns all of it but the store, which is used only through the
 * worker. What only one file reads is a struct of that file's. */
#pragma once

#include "base/loop.h"
#include "config/config.h"
#include "config/keyring.h"
#include "core/core.h"
#include "store/store.h"

typedef struct controller controller;
typedef struct peer peer;
typedef struct turn turn;

/* What is known of a node's agent. */
typedef struct {
	peer *peer; /* NULL while it is down */
	char *host, *address;
	int64_t since_us;
	GArray *gpus;       /* of Gpu, with vendor and number alone; NULL while it is down */
	const char *schema; /* what it understands, if it is of another build; else NULL */
	bool is_local;      /* it belongs on this host */
} agent_state;

struct controller {
	uv_loop_t *loop;
	const char *dir;
	int lock;
	uv_fs_event_t lock_watch;
	/* See cluster_config.c. A pointer into the config is good only until the next request. */
	config *config;
	config_lines *config_lines;
	keyring *keys;
	char *step_secret; /* which the keys of steps follow from */
	const char *owner_name;
	struct names *names;
	bool paused;
	store *store;
	core *core;
	struct accounting *accounting;

	struct worker *worker;
	turn *open_turn; /* what has happened since the last commit began */
	guint most_jobs; /* in the core, since memory was last given back */
	bool committing;
	int64_t resume_us; /* after a failed commit: no other before then */
	uv_prepare_t before_poll;
	loop_timer *wake;
	int64_t clock_offset_us; /* from the monotonic clock */

	GHashTable *peers;                 /* a set */
	agent_state *agents;               /* by node index */
	uint32_t agent_slots, agent_count; /* entries, and those with a peer */
	struct network *network;
	GHashTable *watchers; /* from a leader's id to a GPtrArray of peers */
	GPtrArray *operators; /* peers that await nodes or quiesce */
	GPtrArray *followers; /* rpc/wait.c; NULL until there has been one */
	GPtrArray *port_waiters;
	GQueue new_listings; /* that wait for their moment */
	GQueue measurings;   /* for sstat */
	struct mail_queue *mail;
	struct script_cache *script_cache;
	struct purger *purger;
	struct replies *replies;
	GError *fatal;
};

/* controller.c: forgets what was not committed, as a restart would. */
void controller_reset(controller *self);
