#include "cmd/slipway/nest/inner_cluster.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/install.h"
#include "base/program.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/cluster.h"
#include "cmd/slipway/cluster/daemons.h"
#include "cmd/slipway/cluster/nest_folder.h"
#include "cmd/slipway/cluster/shell.h"
#include "cmd/slipway/cluster/state_folder.h"
#include "config/folder.h"
#include "config/nest_lock.h"
#include "wire/tcp.h"

#define START_US (60 * SECOND_US)
#define LEAVE_PAUSE_US 20000
#define STOP_US (2 * SECOND_US)

int inner_cluster_lock(const keeper_plan *plan, GError **error)
{
	if (!state_folder_claim(plan->dir, error))
		return -1;
	g_autoptr(GError) why = NULL;
	auto_close int lock = nest_lock_take(plan->dir, &why);
	g_autoptr(daemons) set = daemons_load(plan->dir, NULL);
	bool is_running = set && daemons_count_running(set) && !nest_folder_is_idle(plan->dir);
	if (folder_is_joined(plan->dir))
		fail(error, ERROR_INVALID, "%s has joined another cluster", plan->dir);
	else if (lock < 0 ? why->code == ERROR_FULL : is_running)
		fail(error, ERROR_INVALID,
		     "the cluster in %s is running, and a folder has one controller at a time",
		     plan->dir);
	else if (lock < 0)
		g_propagate_error(error, g_steal_pointer(&why));
	else
		return file_steal(&lock);
	return -1;
}

/* No port is opened beyond loopback unless a node needs it. */
static const char *where_to_listen(const agent_step *agents)
{
	bool all_here = true;
	for (guint i = 0; i < agents->count; i++)
		all_here &= agents->nodes[i].is_here;
	if (all_here)
		return "127.0.0.1";
	auto_close int probe = tcp_listen("::1", 0, NULL);
	return probe >= 0 ? "::" : "0.0.0.0";
}

static char *describe(const keeper_plan *plan, const site *where, const agent_step *agents,
		      int64_t end_us)
{
	GString *text = g_string_new(NULL);
	g_string_append_printf(text, "Listen=%s\nNested=%s\nNestedUntil=%" PRId64 "\n",
			       plan->nest->listen ? plan->nest->listen : where_to_listen(agents),
			       plan->temporary ? "ONCE" : "AGAIN",
			       end_us == TIME_NEVER ? 0 : end_us / SECOND_US);
	g_autoptr(GHashTable) sizes = NULL;
	for (const nest_node *each = agents->nodes; each < agents->nodes + agents->count; each++) {
		if (!each->memory_mb && !sizes)
			sizes = site_node_memory(where);
		uint32_t mb = each->memory_mb
				      ? each->memory_mb
				      : GPOINTER_TO_UINT(g_hash_table_lookup(sizes, each->name));
		g_string_append_printf(text, "NodeName=%s Remote=YES Gres=gpu:%u", each->name,
				       each->gpus);
		if (each->cpus)
			g_string_append_printf(text, " CPUs=%u", each->cpus);
		if (mb)
			g_string_append_printf(text, " RealMemory=%u", mb);
		g_string_append_c(text, '\n');
	}
	return g_string_free(text, FALSE);
}

/* One on a login node cannot be signalled from here, but leaves when it sees the nest's lock. */
static void await_idle_controller(const char *dir)
{
	g_autofree char *lock = folder_lock(dir, NULL);
	int64_t deadline_us = g_get_monotonic_time() + START_US;
	while (file_lock_holder(lock) && !state_folder_has_run(dir) &&
	       g_get_monotonic_time() < deadline_us)
		g_usleep(LEAVE_PAUSE_US);
}

bool inner_cluster_start(const keeper_plan *plan, const site *where, agent_step *agents,
			 int64_t end_us, GError **error)
{
	await_idle_controller(plan->dir);
	g_autofree char *text = describe(plan, where, agents, end_us);
	/* An earlier allocation's keys go, and with them the need to keep its port. */
	g_autofree char *address = folder_address(plan->dir);
	unlink(address);
	if (!config_lines_add_text(plan->given->allocation, "the allocation", text, error) ||
	    cluster_start(plan->dir, plan->given, START_ALL, error) < 0)
		return false;
	g_autoptr(arena) pool = arena_new();
	Invite request = { MESSAGE_OF(invite), .names = arena_array(pool, char *, agents->count) };
	for (; request.n_names < agents->count; request.n_names++)
		request.names[request.n_names] = (char *)agents->nodes[request.n_names].name;
	request.sizes = "";
	message_set(&request, drops_other_keys, true);
	const Message *answer = cluster_ask(plan->dir, MESSAGE(INVITE, invite, &request),
					    MESSAGE__BODY_TOKENS, pool, error);
	for (guint i = 0; answer && i < agents->count; i++)
		agent_step_send(agents, request.names[i], answer->tokens->tokens[i]);
	return answer;
}

pid_t inner_cluster_controller(const char *dir)
{
	g_autoptr(daemons) set = daemons_load(dir, NULL);
	return set ? daemons_pid(set, 0) : 0;
}

bool inner_cluster_restart_controller(const char *dir, GError **error)
{
	auto_close int lock = state_folder_lock(dir, TIME_NEVER, error);
	g_autoptr(daemons) set = lock < 0 ? NULL : daemons_load(dir, error);
	auto_close int link = set ? daemons_ask(set, MESSAGE_EMPTY(AWAIT_NODES, await_nodes),
						g_get_monotonic_time() + START_US, error)
				  : -1;
	return link >= 0;
}

void inner_cluster_stop_controller(const char *dir)
{
	g_autoptr(daemons) set = daemons_load(dir, NULL);
	if (set)
		daemons_stop(set, STOP_ALL, false, g_get_monotonic_time() + STOP_US, NULL);
}

void inner_cluster_list_waiting_jobs(const keeper_plan *plan)
{
	g_autofree char *program = install_path(INSTALL_COMMAND);
	char *argv[] = { program, "squeue", "--noheader", "--format=  %i %j (%r)", NULL };
	g_autoptr(environment) env = shell_environment(plan->dir);
	environment_unset_prefix(env, "SQUEUE_");
	environment_set(env, "SLIPWAY_RETRY_SECONDS", "0");
	auto_close int out = -1;
	pid_t squeue = program_start(&(program_spec){ argv, env, .pipes[1] = &out }, NULL);
	if (!squeue)
		return;
	g_autoptr(GString) list = file_read_fd(out, "squeue", G_MAXSSIZE, NULL);
	program_wait(squeue);
	if (!list || !list->len)
		return;
	if (plan->temporary)
		report_info("these jobs have not run; with --dir they would stay queued:");
	else
		report_info("these jobs stay queued in %s:", plan->dir);
	fputs(list->str, stderr);
}
