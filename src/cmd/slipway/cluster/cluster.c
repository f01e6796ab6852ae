/* Starting and stopping a cluster's daemons, under the folder's lock.
 *
 * A start merges the given options with the saved ones, and refuses any change while the cluster is
 * in use. It then starts the daemons that are missing, and waits for the nodes.
 *
 * A stop has the controller quiesce, so that no job starts while the daemons are ended. Steps
 * outlive daemons, so it may first have to start some to learn what still runs; a controller is
 * then started paused. */
#include "cmd/slipway/cluster/cluster.h"

#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/install.h"
#include "base/program.h"
#include "cmd/common/client.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/daemons.h"
#include "cmd/slipway/cluster/locate.h"
#include "cmd/slipway/cluster/state_folder.h"
#include "config/folder.h"

/* How long jobs that ended while their daemons were dead get to finish ending. */
#define SETTLE_US SECOND_US
#define SETTLE_PAUSE_US 5000

static int64_t from_now_us(int64_t delay_us)
{
	return g_get_monotonic_time() + delay_us;
}

static bool has_step_records(const daemons *set)
{
	for (size_t i = 1; i < set->count; i++) {
		if (folder_has_steps(set->dir, set->entries[i].node))
			return true;
	}
	return false;
}

static bool has_jobs(const daemons *set)
{
	return state_folder_has_run(set->dir) && has_step_records(set);
}

/* Steps outlive daemons, so a cluster can be in use with none. */
static bool is_in_use(const daemons *set)
{
	return daemons_count_running(set) || has_jobs(set);
}

/* A cluster outlasts the files of its --config, since it remembers what they said. */
static bool reread_config(saved_options *merged, GError **error)
{
	FOR_POINTERS (const char *, path, merged->config_paths) {
		if (access(path, F_OK) < 0 && errno == ENOENT) {
			report_info("%s is gone, so the cluster keeps the config that it had",
				    path);
			return true;
		}
	}
	bool changed = false;
	return saved_options_reread(merged, &changed, error);
}

/* Fails if the options cannot make a config, whatever the state of the cluster. */
static bool check_options(const char *dir, const saved_options *given, GError **error)
{
	g_autoptr(saved_options) merged = saved_options_load(dir, error);
	if (!merged)
		return false;
	g_free(saved_options_merge(merged, given));
	if (!given->config && !reread_config(merged, error))
		return false;
	saved_options_move(merged, given);
	g_autoptr(config) settings = saved_options_config(merged, error);
	return settings;
}

/* The daemons that the cluster is to have. A stopped one takes the given options first. */
static daemons *apply_options(const char *dir, const saved_options *given, start_mode mode,
			      GError **error)
{
	g_autoptr(saved_options) merged = saved_options_load(dir, error);
	if (!merged)
		return NULL;
	g_autofree char *change = saved_options_merge(merged, given);
	g_autoptr(daemons) present = daemons_load(dir, NULL);
	if (!present || !is_in_use(present)) {
		if (!given->config && !reread_config(merged, error))
			return NULL;
		saved_options_move(merged, given);
		g_autoptr(config) settings = saved_options_config(merged, error);
		return settings && shared_folders_apply(dir, settings, error) &&
				       saved_options_save(merged, dir, error)
			       ? daemons_new(dir, settings)
			       : NULL;
	}
	bool is_edited = false;
	if (mode == START_MISSING && !given->config &&
	    saved_options_reread(merged, &is_edited, NULL) && is_edited)
		report_info("the config has been edited, and the running cluster keeps the one "
			    "that it had; 'scontrol reconfigure' applies the edit");
	if (mode == START_ALL)
		fail(error, ERROR_INVALID,
		     "the cluster in %s is running; stop it with 'slipway down', or choose another "
		     "folder",
		     dir);
	else if (change)
		fail(error, ERROR_INVALID,
		     "%s would change the running cluster in %s; stop it first with 'slipway down'",
		     change, dir);
	else
		return g_steal_pointer(&present);
	return NULL;
}

/* Where the run folder has been cleaned away, nobody can reach the daemons that listened in it. */
static bool renew_run_folder(daemons *set, GError **error)
{
	return daemons_stop(set, STOP_ALL, false, from_now_us(DAEMONS_STOP_US), error) &&
	       state_folder_make_run(set->dir, error);
}

/* Puts the cluster back as it was found. */
static void undo_start(daemons *set, bool had_run_folder)
{
	daemons_stop(set, STOP_STARTED, false, from_now_us(DAEMONS_STOP_US), NULL);
	if (!had_run_folder)
		state_folder_remove_run(set->dir);
}

static int count_started(const daemons *set)
{
	int count = 0;
	for (size_t i = 0; i < set->count; i++)
		count += set->entries[i].started_pid != 0;
	return count;
}

static bool await_nodes(daemons *set, int64_t deadline_us, GError **error)
{
	const Message *request = MESSAGE_EMPTY(AWAIT_NODES, await_nodes);
	deadline_us = MIN(deadline_us, from_now_us(DAEMONS_START_US));
	auto_close int link = daemons_ask(set, request, deadline_us, error);
	/* A controller that was running may have answered before it noticed an agent's death. */
	if (link >= 0 && count_started(set) && !set->entries[0].started_pid) {
		file_close(&link);
		link = daemons_ask(set, request, deadline_us, error);
	}
	return link >= 0;
}

static int start_joined(const char *dir, const saved_options *given, start_mode mode,
			GError **error)
{
	if (mode != START_ALL && saved_options_is_empty(given))
		return state_folder_check_owner(dir, error) ? joined_host_start(dir, mode, error)
							    : -1;
	fail(error, ERROR_INVALID,
	     "%s has joined a cluster, and has its settings from there; for one of your own, "
	     "choose another folder",
	     dir);
	return -1;
}

/* Options that are bad, or that running jobs rule out, stop nothing. */
static bool make_way(const char *dir, const saved_options *given, GError **error)
{
	g_autoptr(daemons) present = daemons_load(dir, NULL);
	if (!present)
		return true;
	if (!check_options(dir, given, error))
		return false;
	if (has_jobs(present)) {
		g_autoptr(daemons) same = apply_options(dir, given, START_MISSING, error);
		if (!same)
			return false;
	}
	return daemons_stop(present, STOP_ALL, false, from_now_us(DAEMONS_STOP_US), error);
}

/* The files that say which daemons to start follow from the store. They are missing or out of date
 * where that is a backup which has just been put here, and dynamic nodes may be after a crash. If
 * the store is damaged or in use, the controller will say so. */
static void unpack_store(const char *dir)
{
	g_autofree char *store = folder_store(dir);
	g_autofree char *mark = folder_store_mark(dir);
	g_autofree char *nodes = folder_dynamic_nodes(dir);
	g_autofree char *lock = folder_lock(dir, NULL);
	bool is_current =
		state_folder_exists(dir) && access(mark, F_OK) == 0 && access(nodes, F_OK) < 0;
	if (is_current || access(store, F_OK) < 0 || file_lock_holder(lock))
		return;
	g_autofree char *program = install_path(INSTALL_DAEMON);
	char *argv[] = { program, "unpack", "--dir", (char *)dir, NULL };
	pid_t pid = program_start(&(program_spec){ argv }, NULL);
	if (pid)
		program_wait(pid);
}

int cluster_start(const char *dir, const saved_options *given, start_mode mode, GError **error)
{
	if (folder_is_joined(dir))
		return start_joined(dir, given, mode, error);
	if ((!state_folder_exists(dir) && !check_options(dir, given, error)) ||
	    !state_folder_claim(dir, error))
		return -1;
	auto_close int lock = state_folder_lock(dir, TIME_NEVER, error);
	if (lock >= 0)
		unpack_store(dir);
	if (lock < 0 || !nest_folder_admit(dir, given, mode, error) ||
	    (mode == START_ANEW && !make_way(dir, given, error)))
		return -1;
	g_autoptr(daemons) set = apply_options(dir, given, mode, error);
	if (!set)
		return -1;
	set->logs_here = mode == START_ANEW;
	if (mode != START_QUICK && !upgrade_stop_outdated(set, error))
		return -1;
	/* A paused controller was left by a `down` that was interrupted. */
	if (daemons_controller_is_paused(set) &&
	    !daemons_stop(set, STOP_CONTROLLER, false, from_now_us(DAEMONS_STOP_US), error))
		return -1;
	bool had_run_folder = state_folder_has_run(dir);
	if (!had_run_folder && !renew_run_folder(set, error))
		return -1;
	if (mode == START_QUICK && daemons_count_running(set) == set->count)
		return 0;
	if (await_nodes(set, TIME_NEVER, error)) {
		directory_enter(dir);
		return count_started(set);
	}
	undo_start(set, had_run_folder);
	return -1;
}

/* Returns the link that holds new jobs back, or -1. */
static int quiesce(daemons *set, bool cancel, int64_t deadline_us, GError **error)
{
	Quiesce request = { MESSAGE_OF(quiesce), .cancel = cancel };
	g_autoptr(GError) why = NULL;
	int link = daemons_ask(set, MESSAGE(QUIESCE, quiesce, &request), deadline_us, &why);
	if (link >= 0)
		return link;
	if (g_error_matches(why, SLIPWAY_ERROR, ERROR_INVALID))
		why->code = ERROR_NODES_BUSY;
	g_propagate_error(error, g_steal_pointer(&why));
	return -1;
}

/* An idle cluster can stop without its missing agents, which may be unable to start. */
static int quiesce_without_agents(daemons *set, int64_t deadline_us)
{
	if (has_step_records(set) || daemons_count_running(set) == set->count)
		return -1;
	set->without_agents = true;
	int link = quiesce(set, false, MIN(deadline_us, from_now_us(SETTLE_US)), NULL);
	set->without_agents = false;
	return link;
}

/* What the controller knows of a node is stale until its agent is back and has caught up. */
static int quiesce_with_agents(daemons *set, bool cancel, int64_t deadline_us, GError **error)
{
	g_autoptr(GError) why = NULL;
	auto_close int link = quiesce(set, cancel, deadline_us, &why);
	bool refused = g_error_matches(why, SLIPWAY_ERROR, ERROR_NODES_BUSY);
	if (count_started(set) && (link >= 0 || refused)) {
		if (!await_nodes(set, deadline_us, error))
			return -1;
		int64_t settled_us = MIN(deadline_us, from_now_us(SETTLE_US));
		while ((link < 0 || has_step_records(set)) && g_get_monotonic_time() < settled_us) {
			g_usleep(SETTLE_PAUSE_US);
			if (link < 0)
				link = quiesce(set, cancel, deadline_us, NULL);
		}
	}
	if (link < 0)
		g_propagate_error(error, g_steal_pointer(&why));
	return file_steal(&link);
}

/* A daemon that was suspended would never answer. */
static void resume_daemons(const daemons *set)
{
	for (size_t i = 0; i < set->count; i++) {
		pid_t pid = daemons_pid(set, i);
		if (pid > 0)
			kill(pid, SIGCONT);
	}
}

/* Makes sure that no job runs, and returns the link that keeps it so, or -1. */
static int drain(daemons *set, bool cancel, int64_t deadline_us, GError **error)
{
	bool had_run_folder = state_folder_has_run(set->dir);
	if (!had_run_folder && !renew_run_folder(set, error))
		return -1;
	resume_daemons(set);
	set->paused = true;
	int link = quiesce_without_agents(set, deadline_us);
	if (link < 0)
		link = quiesce_with_agents(set, cancel, deadline_us, error);
	if (link < 0)
		undo_start(set, had_run_folder);
	return link;
}

bool cluster_stop(const char *dir, bool cancel, int64_t deadline_us, GError **error)
{
	if (!state_folder_check_owner(dir, error))
		return false;
	if (!state_folder_exists(dir))
		return true;
	if (folder_is_joined(dir))
		return joined_host_stop(dir, cancel, deadline_us, error);
	auto_close int lock = state_folder_lock(dir, deadline_us, error);
	g_autoptr(daemons) set = lock < 0 ? NULL : daemons_load(dir, error);
	if (!set)
		return false;
	auto_close int link = -1;
	if (daemons_pid(set, 0) || has_step_records(set)) {
		link = drain(set, cancel, deadline_us, error);
		if (link < 0)
			return false;
	}
	if (!daemons_stop(set, STOP_ALL, true, MIN(deadline_us, from_now_us(DAEMONS_STOP_US)),
			  error))
		return false;
	state_folder_remove_run(dir);
	return true;
}

Message *cluster_ask(const char *dir, Message *request, Message__BodyCase expected, arena *pool,
		     GError **error)
{
	if (!state_folder_check_owner(dir, error))
		return NULL;
	if (!state_folder_exists(dir) || folder_is_joined(dir)) {
		fail(error, ERROR_INVALID,
		     folder_is_joined(dir)
			     ? "%s has only joined a cluster; do this on its first host"
			     : "there is no cluster in %s; 'slipway up --listen ADDRESS' starts "
			       "one",
		     dir);
		return NULL;
	}
	auto_close int lock = state_folder_lock(dir, TIME_NEVER, error);
	g_autoptr(daemons) set = lock < 0 ? NULL : daemons_load(dir, error);
	bool had_run_folder = state_folder_has_run(dir);
	if (!set || (!had_run_folder && !renew_run_folder(set, error)))
		return NULL;
	set->paused = set->without_agents = true;
	set->pool = pool;
	auto_close int link = daemons_ask(set, request, from_now_us(DAEMONS_START_US), error);
	undo_start(set, had_run_folder);
	return link < 0 ? NULL : client_check_kind(set->answer, expected, error);
}
