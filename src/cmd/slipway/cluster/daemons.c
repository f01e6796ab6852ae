#include "cmd/slipway/cluster/daemons.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/install.h"
#include "base/process.h"
#include "base/program.h"
#include "base/text.h"
#include "cmd/common/client.h"
#include "cmd/slipway/cluster/shell.h"
#include "config/folder.h"
#include "energy/meter_paths.h"
#include "energy/sources/sysfs.h"
#include "wire/invitation.h"

#define PAUSED_OPTION "--paused"
#define LOG_ERROR_TAG "] error: "
#define LONGEST_PAUSE_MS 50
#define KILL_TIMEOUT_US (10 * SECOND_US)

daemons *daemons_new(const char *dir, const config *settings)
{
	daemons *self = NEW(daemons, .dir = g_strdup(dir), .count = 1,
			    .entries = g_new0(daemon_entry, settings->nodes->len + 1));
	FOR_POINTERS (const node_config *, node, settings->nodes) {
		if (!node->remote)
			self->entries[self->count++].node = g_strdup(node->name);
	}
	return self;
}

daemons *daemons_of_agent(const char *dir, const char *node)
{
	daemons *self = NEW(daemons, g_strdup(dir), g_new0(daemon_entry, 1), 1);
	self->entries[0].node = g_strdup(node);
	return self;
}

daemons *daemons_load(const char *dir, GError **error)
{
	if (folder_is_joined(dir)) {
		g_autoptr(arena) pool = arena_new();
		g_autofree char *token = folder_token(dir);
		const Invitation *invitation = invitation_load(token, pool, error);
		return invitation ? daemons_of_agent(dir, invitation->node) : NULL;
	}
	g_autofree char *path = folder_config(dir);
	g_autoptr(config) settings = config_load(path, error);
	return settings ? daemons_new(dir, settings) : NULL;
}

void daemons_free(daemons *self)
{
	if (!self)
		return;
	for (size_t i = 0; i < self->count; i++)
		g_free(self->entries[i].node);
	g_free(self->entries);
	g_free(self->dir);
	g_free(self);
}

static pid_t lock_holder(const daemons *self, size_t index)
{
	g_autofree char *lock = folder_lock(self->dir, self->entries[index].node);
	return file_lock_holder(lock);
}

pid_t daemons_pid(const daemons *self, size_t index)
{
	pid_t pid = lock_holder(self, index);
	return pid > 0 && process_fate(pid) != PROCESS_LIVES ? 0 : pid;
}

size_t daemons_count_running(const daemons *self)
{
	size_t count = 0;
	for (size_t i = 0; i < self->count; i++)
		count += daemons_pid(self, i) != 0;
	return count;
}

bool daemons_controller_is_paused(const daemons *self)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", daemons_pid(self, 0));
	g_autoptr(GString) words = file_read(path, MIB, NULL);
	return words &&
	       memmem(words->str, words->len, "\0" PAUSED_OPTION, sizeof(PAUSED_OPTION) + 1);
}

char *daemons_describe(const daemon_entry *entry)
{
	return entry->node ? g_strconcat("the agent of ", entry->node, NULL)
			   : g_strdup("the controller");
}

static bool make_parent_folder(const char *path, GError **error)
{
	g_autofree char *parent = g_path_get_dirname(path);
	return g_mkdir_with_parents(parent, 0700) == 0 ||
	       fail_errno(error, "cannot create %s", parent);
}

/* The daemon is no child of the command's, and keeps none of its pipes open. */
static bool start(const daemons *self, daemon_entry *entry, GError **error)
{
	g_autofree char *lock = folder_lock(self->dir, entry->node);
	g_autofree char *log_path = folder_log(self->dir, entry->node);
	if (!make_parent_folder(lock, error) || !make_parent_folder(log_path, error))
		return false;
	auto_close int log = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	if (log < 0)
		return fail_errno(error, "cannot open %s", log_path);
	entry->log_start = lseek(log, 0, SEEK_END);

	g_autofree char *program = install_path(INSTALL_DAEMON);
	char *agent[] = { program, "agent", "--dir", self->dir, "--node", entry->node, NULL };
	char *controller[] = {
		program, "controller", "--dir", self->dir, self->paused ? PAUSED_OPTION : NULL, NULL
	};
	g_autoptr(environment) env = shell_environment(self->dir);
	if (self->logs_here)
		dup3(STDERR_FILENO, log, O_CLOEXEC);
	program_spec daemon = {
		entry->node ? agent : controller, env, "/", { 0, log, log }, .leads = PROGRAM_DAEMON
	};
	return (entry->started_pid = program_start(&daemon, error)) > 0;
}

/* A daemon that cannot start gives the cause as the last line of its log. */
static bool fail_with_log_line(const daemons *self, const daemon_entry *entry, GError **error)
{
	g_autofree char *who = daemons_describe(entry);
	if (self->logs_here)
		return fail(error, ERROR_SYSTEM, "%s did not start", who);
	g_autofree char *path = folder_log(self->dir, entry->node);
	auto_close int log = open(path, O_RDONLY | O_CLOEXEC);
	g_autoptr(GString) text = NULL;
	bool was_rotated = lseek(log, 0, SEEK_END) < entry->log_start;
	if (lseek(log, was_rotated ? 0 : entry->log_start, SEEK_SET) >= 0)
		text = file_read_fd(log, path, MIB, NULL);
	const char *lines = text ? g_strchomp(text->str) : "";
	const char *last = strrchr(lines, '\n') ? strrchr(lines, '\n') + 1 : lines;
	if (strstr(last, LOG_ERROR_TAG))
		last = strstr(last, LOG_ERROR_TAG) + strlen(LOG_ERROR_TAG);
	return fail(error, ERROR_SYSTEM, "%s did not start: %s", who,
		    *last ? last : "it ended without a word");
}

/* Starts each missing daemon whose lock is free. Sets *missing to one that does not run yet. */
static bool tend(daemons *self, const daemon_entry **missing, GError **error)
{
	*missing = NULL;
	for (size_t i = 0; i < (self->without_agents ? 1 : self->count); i++) {
		daemon_entry *entry = &self->entries[i];
		if (daemons_pid(self, i))
			continue;
		*missing = *missing ? *missing : entry;
		if (entry->started_pid && process_fate(entry->started_pid) == PROCESS_GONE)
			return fail_with_log_line(self, entry, error);
		if (!entry->started_pid && !lock_holder(self, i) && !start(self, entry, error))
			return false;
	}
	return true;
}

/* Pauses grow with the time waited, so that they add little to it and cost little. */
static int next_pause_ms(int64_t since_us)
{
	int64_t tenth_ms = (g_get_monotonic_time() - since_us) / 10000;
	return (int)CLAMP(tenth_ms, 1, LONGEST_PAUSE_MS);
}

int daemons_ask(daemons *self, const Message *request, int64_t deadline_us, GError **error)
{
	g_autoptr(client) controller = client_new(self->dir, CLIENT_STARTS);
	bool done = false;
	for (int64_t since_us = g_get_monotonic_time();;) {
		/* The request goes first, so that it holds for the agents that start now. */
		if (!client_is_connected(controller) &&
		    !client_subscribe(controller, request, error))
			return -1;
		const daemon_entry *missing = NULL;
		if (!tend(self, &missing, error))
			return -1;
		if (done && !missing && client_is_connected(controller))
			return client_detach(controller);
		if (g_get_monotonic_time() > deadline_us) {
			g_autofree char *who =
				missing ? daemons_describe(missing) : g_strdup("a daemon");
			fail(error, ERROR_SYSTEM, "%s does not respond; see the logs in %s/log",
			     who, self->dir);
			return -1;
		}
		g_autoptr(arena) pool = arena_new();
		GError *why = NULL;
		Message *answer = client_await(controller, -1, next_pause_ms(since_us),
					       self->pool ? self->pool : pool, &why);
		if (why) {
			g_propagate_error(error, why);
			return -1;
		}
		done |= answer != NULL;
		if (answer && self->pool)
			self->answer = answer;
	}
}

/* Takes those that are gone out of `pids`. Returns whether that was all of them. */
static bool await_gone(GArray *pids, int64_t deadline_us)
{
	for (int64_t since_us = g_get_monotonic_time();; poll(NULL, 0, next_pause_ms(since_us))) {
		for (guint i = pids->len; i-- > 0;) {
			if (process_fate(g_array_index(pids, pid_t, i)) == PROCESS_GONE)
				g_array_remove_index_fast(pids, i);
		}
		if (!pids->len || g_get_monotonic_time() > deadline_us)
			return !pids->len;
	}
}

static void signal_each(const GArray *pids, int signal)
{
	for (guint i = 0; i < pids->len; i++)
		kill(g_array_index(pids, pid_t, i), signal);
}

static pid_t pid_to_stop(const daemons *self, size_t index, stop_choice choice)
{
	pid_t started = self->entries[index].started_pid;
	if (choice == STOP_STARTED)
		return started && process_fate(started) != PROCESS_GONE ? started : 0;
	return choice == STOP_ALL || index == 0 ? lock_holder(self, index) : 0;
}

bool daemons_stop(daemons *self, stop_choice choice, bool helpers, int64_t deadline_us,
		  GError **error)
{
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	g_autoptr(GArray) children = g_array_new(FALSE, FALSE, sizeof(pid_t));
	/* Agents go first, so that none of them logs the loss of its controller. */
	for (size_t i = self->count; i-- > 0;) {
		pid_t pid = pid_to_stop(self, i, choice);
		if (pid < 0)
			return fail(
				error, ERROR_SYSTEM,
				"the daemons of %s run on another host or in another container; "
				"stop them from there",
				self->dir);
		if (!pid)
			continue;
		g_array_append_val(pids, pid);
		g_autoptr(GArray) more = helpers ? process_children(pid) : NULL;
		if (more)
			g_array_append_vals(children, more->data, more->len);
		self->entries[i].started_pid = 0;
	}
	/* SIGCONT goes first: later, it could cancel the stop that a leak check at exit waits for.
	 */
	signal_each(pids, SIGCONT);
	signal_each(children, SIGCONT);
	signal_each(pids, SIGTERM);
	g_array_append_vals(pids, children->data, children->len);
	if (await_gone(pids, deadline_us))
		return true;
	signal_each(pids, SIGKILL);
	return await_gone(pids, g_get_monotonic_time() + KILL_TIMEOUT_US) ||
	       fail(error, ERROR_SYSTEM, "process %d does not end, even when killed",
		    g_array_index(pids, pid_t, 0));
}

static GPtrArray *list_files(const char *dir)
{
	g_autofree char *run = folder_run(dir, NULL);
	return run ? sysfs_list(run, "", "meter") : g_ptr_array_new();
}

static pid_t holder_of(const char *path)
{
	return g_str_has_suffix(path, METER_LOCK_SUFFIX) ? file_lock_holder(path) : 0;
}

static json_t *describe(const char *lock)
{
	pid_t pid = holder_of(lock);
	g_autoptr(GString) text = pid > 0 ? file_read(lock, KIB, NULL) : NULL;
	g_auto(GStrv) lines = g_strsplit(text ? text->str : "", "\n", 3);
	if (g_strv_length(lines) < 3 || !*lines[1])
		return NULL;
	return json_pack("{s:s?, s:i, s:s}", "node", *lines[0] ? lines[0] : NULL, "pid", pid,
			 "sources", lines[1]);
}

static json_t *list_meters(const char *dir)
{
	json_t *list = json_array();
	g_autoptr(GPtrArray) paths = list_files(dir);
	for (guint i = 0; i < paths->len; i++)
		json_array_append_new(list, describe(paths->pdata[i]));
	return list;
}

/* An array of pid_t. */
static GArray *meters_pids(const char *dir)
{
	GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	g_autoptr(GPtrArray) paths = list_files(dir);
	for (guint i = 0; i < paths->len; i++) {
		pid_t pid = holder_of(paths->pdata[i]);
		if (pid > 0)
			g_array_append_val(pids, pid);
	}
	return pids;
}

void meters_add_json(json_t *status, const char *dir)
{
	json_auto_t *list = list_meters(dir);
	if (json_array_size(list))
		json_object_set(status, "meters", list);
}

void meters_print(const char *dir)
{
	json_auto_t *list = list_meters(dir);
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *meter = json_array_get(list, i);
		const char *node = json_string_value(json_object_get(meter, "node"));
		g_autofree char *line =
			g_strdup_printf("Meter of %s: %s (pid %d)", node ? node : "this host",
					json_string_value(json_object_get(meter, "sources")),
					(int)json_integer_value(json_object_get(meter, "pid")));
		g_autofree char *printable = text_printable(line);
		puts(printable);
	}
}

#define PARENT_LABEL "\nPPid:"
#define FOREGROUND_OPTION "\0--fo"

/* With no slipwayd to start, nothing is. ESTALE is a program that another host has replaced. */
static bool is_outdated(pid_t pid)
{
	g_autofree char *program = install_path(INSTALL_DAEMON);
	g_autofree char *running = g_strdup_printf("/proc/%d/exe", pid);
	struct stat ours;
	struct stat theirs;
	if (pid <= 0 || stat(program, &ours) < 0)
		return false;
	if (stat(running, &theirs) < 0)
		return errno == ESTALE;
	return ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino;
}

static pid_t find_outdated(const daemons *set)
{
	for (size_t i = 0; i < set->count; i++) {
		pid_t pid = daemons_pid(set, i);
		if (is_outdated(pid))
			return pid;
	}
	return 0;
}

bool upgrade_is_due(const daemons *set)
{
	return find_outdated(set) != 0;
}

static GString *read_of(pid_t pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
	return file_read(path, MIB, NULL);
}

/* Under `slipway up --foreground`. New daemons would be outside its care, and its cgroup. */
static bool belongs_to_service(pid_t pid)
{
	g_autoptr(GString) status = read_of(pid, "status");
	const char *label = status ? strstr(status->str, PARENT_LABEL) : NULL;
	pid_t parent = label ? (pid_t)strtol(label + strlen(PARENT_LABEL), NULL, 10) : 0;
	g_autoptr(GString) words = read_of(parent, "cmdline");
	return words && process_is_named(parent, "slipway") &&
	       memmem(words->str, words->len, FOREGROUND_OPTION, sizeof(FOREGROUND_OPTION) - 1);
}

bool upgrade_stop_outdated(daemons *set, GError **error)
{
	pid_t outdated = find_outdated(set);
	if (outdated && belongs_to_service(outdated))
		return fail(
			error, ERROR_INVALID,
			"the daemons in %s are outdated, and a service runs them; restart that, as "
			"with %s, and jobs go on",
			set->dir,
			folder_is_joined(set->dir)
				? "'systemctl restart slipway-agent'"
				: "'systemctl restart slipway-controller' or 'systemctl --user "
				  "restart slipway'");
	if (outdated &&
	    !daemons_stop(set, STOP_ALL, false, g_get_monotonic_time() + DAEMONS_STOP_US, error))
		return false;
	/* A meter leaves with its last agent, unless a new one is quicker. Agents start another. */
	g_autoptr(GArray) meters = meters_pids(set->dir);
	for (guint i = 0; i < meters->len; i++) {
		if (is_outdated(g_array_index(meters, pid_t, i)))
			kill(g_array_index(meters, pid_t, i), SIGTERM);
	}
	return true;
}
