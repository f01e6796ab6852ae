/* Reading the config again. The core is rebuilt from the store, as at a start, so every key takes
 * effect in the one way that is known to work. Clients keep their links. Agents register again,
 * because the store does not hold which of them have answered. */
#include <malloc.h>

#include "base/clock.h"
#include "base/log.h"
#include "config/folder.h"
#include "config/saved_options.h"
#include "controller/commit.h"
#include "controller/export.h"
#include "controller/network.h"
#include "controller/purge.h"
#include "controller/restore.h"
#include "controller/rpc/rpc.h"
#include "controller/worker.h"

#define TIMEOUT_MS 5000

struct reconfiguration {
	GPtrArray *askers; /* peers that wait for the agents */
	uint32_t agent_count;
	loop_timer *timeout;
	GPtrArray *former_configs; /* work that is under way may point into them */
};

typedef struct {
	peer *from;
	config *settings;
} order;

static void answer_askers(void *context)
{
	struct reconfiguration *state = context;
	for (guint i = 0; i < state->askers->len; i++)
		turn_reply(state->askers->pdata[i], MESSAGE_EMPTY(DONE, done));
	g_ptr_array_set_size(state->askers, 0);
}

void reconfigure_review(controller *self)
{
	if (self->reconfiguration && self->agent_count >= self->reconfiguration->agent_count)
		answer_askers(self->reconfiguration);
}

static struct reconfiguration *state_of(controller *self)
{
	if (!self->reconfiguration) {
		struct reconfiguration *made = self->reconfiguration =
			g_new0(struct reconfiguration, 1);
		made->askers = g_ptr_array_new_with_free_func((GDestroyNotify)peer_unref);
		made->timeout = loop_timer_new(self->loop, answer_askers, made);
		made->former_configs = g_ptr_array_new();
	}
	return self->reconfiguration;
}

static bool check(const controller *self, const config *settings, GError **error)
{
	const network_config *now = &self->config->network;
	if (g_strcmp0(now->listen, settings->network.listen) ||
	    now->force_tls != settings->network.force_tls)
		return fail(error, ERROR_INVALID,
			    "Listen and ForceTLS change only while the cluster is stopped");
	if (self->config->sharing.shared != settings->sharing.shared)
		return fail(error, ERROR_INVALID,
			    "SharedCluster changes only while the cluster is stopped");
	const GPtrArray *nodes = core_nodes(self->core);
	for (guint i = 0; i < nodes->len; i++) {
		const node *each = nodes->pdata[i];
		if (each->shares->len && !config_find_node(settings, each->name))
			return fail(
				error, ERROR_NODES_BUSY,
				"node %s has jobs, and the config no longer has it; drain it first",
				each->name);
	}
	return true;
}

/* Returns how many of them are to come back. */
static uint32_t dismiss_agents(controller *self, const config *settings)
{
	uint32_t staying = 0;
	for (guint i = 0; i < self->config->nodes->len; i++) {
		agent_state *state_of_agent = &self->agents[i];
		if (state_of_agent->peer) {
			staying += config_find_node(settings, state_of_agent->peer->node->name) !=
				   NULL;
			link_send(state_of_agent->peer->link,
				  MESSAGE_EMPTY(RELOAD_CONFIG, reload_config));
			peer_close(state_of_agent->peer);
		}
		g_free(state_of_agent->host);
		g_free(state_of_agent->address);
	}
	g_free(self->agents);
	self->agents = g_new0(agent_state, settings->nodes->len);
	return staying;
}

static void reattach_clients(controller *self)
{
	g_autoptr(GList) peers = g_hash_table_get_keys(self->peers);
	for (const GList *place = peers; place; place = place->next) {
		const peer *each = place->data;
		job *leader = core_find_job(self->core, each->watched_job, NULL);
		if (leader && each->owns_job)
			core_client_attached(self->core, leader);
		if (each->quiesces)
			core_pause(self->core, true);
	}
}

static bool take_config(controller *self, config *settings, GError **error)
{
	config *former = self->config;
	self->config = settings;
	core *fresh = restore_core(self, error);
	self->config = former;
	if (!fresh)
		return false;
	struct reconfiguration *state = state_of(self);
	tls_listener_send_config(self);
	state->agent_count = dismiss_agents(self, settings);
	g_ptr_array_add(state->former_configs, former);
	core_free(self->core);
	/* Or the process would stay the size of two queues. */
	malloc_trim(0);
	self->config = settings;
	self->core = fresh;
	reattach_clients(self);
	purge_start(self);
	export_follow_config(self);
	loop_timer_after(state->timeout, TIMEOUT_MS);
	log_info("the config has been read again");
	return true;
}

static void do_nothing(void *data)
{
}

/* This runs while the worker is idle. A commit that is queued behind it has to come first. */
static void on_worker_idle(void *data)
{
	order *given = data;
	controller *self = given->from->controller;
	if (self->committing) {
		worker_submit(self, do_nothing, on_worker_idle, given);
		return;
	}
	g_autoptr(GError) error = NULL;
	if (turn_flush(self) && check(self, given->settings, &error) &&
	    take_config(self, given->settings, &error)) {
		g_ptr_array_add(self->reconfiguration->askers, given->from);
	} else {
		if (error)
			turn_reply_failure(given->from, error);
		config_free(given->settings);
		peer_unref(given->from);
	}
	g_free(given);
}

/* A command on this host takes the files of --config in before it asks. One elsewhere cannot. */
static bool check_files(const controller *self, GError **error)
{
	bool changed = false;
	g_autoptr(saved_options) remembered = saved_options_load(self->dir, error);
	return remembered && saved_options_reread(remembered, &changed, error) &&
	       (!changed ||
		fail(error, ERROR_INVALID,
		     "%s has been edited; to apply that, run 'SLIPWAY_DIR=%s scontrol "
		     "reconfigure' on %s",
		     (char *)remembered->config_paths->pdata[0], self->dir, g_get_host_name()));
}

bool reconfigure_request(peer *from, Message *request, GError **error)
{
	if (from->far && !check_files(from->controller, error))
		return false;
	g_autofree char *path = folder_config(from->controller->dir);
	order given = { from, config_load(path, error) };
	if (!given.settings)
		return false;
	peer_ref(from);
	worker_submit(from->controller, do_nothing, on_worker_idle,
		      g_memdup2(&given, sizeof(given)));
	return true;
}
