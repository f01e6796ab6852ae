/* The folder of a host that has joined a cluster. Its one daemon is an agent. */
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/process.h"
#include "cmd/common/client.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/cluster.h"
#include "cmd/slipway/cluster/daemons.h"
#include "cmd/slipway/cluster/state_folder.h"
#include "config/folder.h"
#include "wire/invitation.h"
#include "wire/reach.h"

#define CANCEL_MARGIN_S 5
#define CANCEL_PAUSE_US 10000
#define TOLERATED_SKEW_S 5

typedef struct {
	char *config;
	GError *why;
} greeting;

static void on_reached(void *context, wire_link *link, Message *answer, const GError *why)
{
	greeting *result = context;
	link_abort(link);
	if (why) {
		result->why = g_error_copy(why);
	} else if (answer->body_case != MESSAGE__BODY_WELCOME) {
		fail(&result->why, ERROR_PROTOCOL, "the controller answered '%s'",
		     message_kind(answer));
	} else {
		result->config = g_strdup(answer->welcome->config);
		int64_t skew_s = llabs(clock_now_us() - answer->welcome->now_us) / SECOND_US;
		if (skew_s > TOLERATED_SKEW_S)
			report_warning("this host's clock is %ld s off the controller's, which "
				       "makes the times that commands take and show wrong",
				       (long)skew_s);
	}
}

static char *fetch_config(Invitation *invitation, GError **error)
{
	Hello hello = { MESSAGE_OF(hello), .uid = getuid() };
	greeting result = { 0 };
	uv_loop_t loop;
	uv_loop_init(&loop);
	sighandler_t before = signal(SIGPIPE, SIG_IGN);
	reach_start(&loop, invitation, MESSAGE(HELLO, hello, &hello), network_silence_s(UINT32_MAX),
		    on_reached, &result);
	uv_run(&loop, UV_RUN_DEFAULT);
	uv_loop_close(&loop);
	signal(SIGPIPE, before);
	if (result.why)
		g_propagate_error(error, result.why);
	return result.config;
}

static bool stop_agent(daemons *set, bool helpers, GError **error)
{
	return daemons_stop(set, STOP_ALL, helpers, g_get_monotonic_time() + DAEMONS_STOP_US,
			    error);
}

/* The agent answers for a controller that it cannot reach, so either way it is then running. */
static bool start_agent(daemons *set, bool needs_controller, GError **error)
{
	bool had_run_folder = state_folder_has_run(set->dir);
	if (!had_run_folder &&
	    !(stop_agent(set, false, error) && state_folder_make_run(set->dir, error)))
		return false;
	g_autoptr(GError) why = NULL;
	auto_close int link = daemons_ask(set, MESSAGE_EMPTY(AWAIT_NODES, await_nodes),
					  g_get_monotonic_time() + DAEMONS_START_US, &why);
	if (link >= 0 || (!needs_controller && why->code == ERROR_UNREACHABLE)) {
		if (why)
			report_warning("%s; the agent goes on trying", why->message);
		return true;
	}
	daemons_stop(set, STOP_STARTED, false, g_get_monotonic_time() + DAEMONS_STOP_US, NULL);
	if (!had_run_folder)
		state_folder_remove_run(set->dir);
	g_propagate_error(error, g_steal_pointer(&why));
	return false;
}

static bool is_free_for(const char *dir, const Invitation *invitation, GError **error)
{
	if (!folder_is_joined(dir))
		return !state_folder_exists(dir) ||
		       fail(error, ERROR_INVALID,
			    "%s holds a cluster of its own; choose another folder with --dir", dir);
	g_autoptr(arena) pool = arena_new();
	g_autofree char *path = folder_token(dir);
	const Invitation *old = invitation_load(path, pool, NULL);
	g_autoptr(daemons) set = daemons_load(dir, NULL);
	return !old || !set || !daemons_count_running(set) ||
	       !memcmp(old->key.data, invitation->key.data, old->key.len) ||
	       fail(error, ERROR_INVALID,
		    "%s has joined as %s with another token; stop that with 'slipway down', or "
		    "choose another folder with --dir",
		    dir, old->node);
}

bool joined_host_join_temporary(const char *dir, Invitation *invitation, bool logs_here,
				GError **error)
{
	if (!config_check_name(invitation->node, error) || !is_free_for(dir, invitation, error))
		return false;
	g_autofree char *settings = fetch_config(invitation, error);
	if (!settings || !state_folder_claim(dir, error))
		return false;
	auto_close int lock = state_folder_lock(dir, TIME_NEVER, error);
	g_autofree char *path = folder_token(dir);
	g_autofree char *token = invitation_format(invitation);
	if (lock < 0 || !is_free_for(dir, invitation, error) || !folder_write(path, token, error) ||
	    !shared_folders_keep_offered(dir, settings, error))
		return false;
	g_autoptr(daemons) set = daemons_load(dir, error);
	if (set)
		set->logs_here = logs_here;
	return set && start_agent(set, true, error);
}

bool joined_host_join(const char *dir, Invitation *invitation, GError **error)
{
	if (!joined_host_join_temporary(dir, invitation, false, error))
		return false;
	directory_enter(dir);
	return true;
}

bool joined_host_restart_temporary(const char *dir, bool logs_here, GError **error)
{
	g_autoptr(daemons) set = daemons_load(dir, error);
	if (set)
		set->logs_here = logs_here;
	return set && start_agent(set, false, error);
}

/* An agent finds its hardware once, so it has to start with the config of today. */
static bool renew_config(const char *dir, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	g_autofree char *path = folder_token(dir);
	Invitation *invitation = invitation_load(path, pool, error);
	g_autofree char *settings = invitation ? fetch_config(invitation, NULL) : NULL;
	return invitation && (!settings || shared_folders_keep_offered(dir, settings, error));
}

int joined_host_start(const char *dir, start_mode mode, GError **error)
{
	auto_close int lock = state_folder_lock(dir, TIME_NEVER, error);
	g_autoptr(daemons) set = lock < 0 ? NULL : daemons_load(dir, error);
	if (!set)
		return -1;
	set->logs_here = mode == START_ANEW;
	if (mode == START_ANEW && !stop_agent(set, false, error))
		return -1;
	if (mode != START_QUICK && !upgrade_stop_outdated(set, error))
		return -1;
	bool runs = daemons_count_running(set) == set->count && state_folder_has_run(dir);
	if (runs && mode == START_QUICK)
		return 0;
	if (!(runs || renew_config(dir, error)) || !start_agent(set, false, error))
		return -1;
	directory_enter(dir);
	return !runs;
}

/* From a job's id to the pid of one of its shepherds. */
static GHashTable *find_running(const daemons *set)
{
	GHashTable *jobs = g_hash_table_new(NULL, NULL);
	g_autofree char *steps = folder_steps(set->dir, set->entries[0].node);
	g_autoptr(GDir) records = g_dir_open(steps, 0, NULL);
	for (const char *name = NULL; records && (name = g_dir_read_name(records));) {
		g_autofree char *path = g_build_filename(steps, name, NULL);
		pid_t shepherd = file_lock_holder(path);
		uint64_t id = 0;
		if (shepherd > 0 && number_scan(&name, UINT32_MAX, &id))
			g_hash_table_insert(jobs, GUINT_TO_POINTER(id), GINT_TO_POINTER(shepherd));
	}
	return jobs;
}

static bool ask_to_cancel(const char *dir, GHashTable *jobs)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GList) ids = g_hash_table_get_keys(jobs);
	CancelJobs request = CANCEL_JOBS__INIT;
	request.targets = arena_array(pool, Target *, g_hash_table_size(jobs));
	for (const GList *place = ids; place; place = place->next) {
		Target *each = request.targets[request.n_targets++] = message_new(pool, target);
		each->job = GPOINTER_TO_UINT(place->data);
	}
	g_autoptr(client) controller = client_new(dir, CLIENT_PROBES);
	return client_call(controller, MESSAGE(CANCEL_JOBS, cancel_jobs, &request), pool, NULL);
}

/* Where the controller cannot be asked, the steps are killed, and it hears of that later. */
static void cancel_jobs(const daemons *set, GHashTable *jobs, int64_t deadline_us)
{
	g_autofree char *path = folder_config(set->dir);
	g_autoptr(config) settings = config_load(path, NULL);
	if (settings && ask_to_cancel(set->dir, jobs)) {
		int64_t wait_us = ((int64_t)settings->kill_wait_s + CANCEL_MARGIN_S) * SECOND_US;
		deadline_us = MIN(deadline_us, g_get_monotonic_time() + wait_us);
		while (folder_has_steps(set->dir, set->entries[0].node) &&
		       g_get_monotonic_time() < deadline_us)
			g_usleep(CANCEL_PAUSE_US);
	}
	for (bool killed = true; killed; g_usleep(CANCEL_PAUSE_US)) {
		g_autoptr(GHashTable) left = find_running(set);
		g_autoptr(GList) shepherds = g_hash_table_get_values(left);
		killed = false;
		for (const GList *place = shepherds; place; place = place->next) {
			pid_t pid = GPOINTER_TO_INT(place->data);
			killed |= process_fate(pid) == PROCESS_LIVES && process_kill_tree(pid);
		}
	}
}

bool joined_host_stop(const char *dir, bool cancel, int64_t deadline_us, GError **error)
{
	auto_close int lock = state_folder_lock(dir, deadline_us, error);
	g_autoptr(daemons) set = lock < 0 ? NULL : daemons_load(dir, error);
	if (!set)
		return false;
	g_autoptr(GHashTable) jobs = find_running(set);
	guint running = g_hash_table_size(jobs);
	if (running && !cancel)
		return fail(error, ERROR_NODES_BUSY, "%u %s running on this node", running,
			    running == 1 ? "job is" : "jobs are");
	if (running)
		cancel_jobs(set, jobs, deadline_us);
	if (!stop_agent(set, true, error))
		return false;
	state_folder_remove_run(dir);
	return true;
}
