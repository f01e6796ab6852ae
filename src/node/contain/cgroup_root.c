/* Where a node's jobs live in the cgroup tree: systemd's unit for them, making and removing the
 * cgroup root, and the record by which a later process finds it. */
#include "node/contain/cgroup_root.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/notify.h"
#include "base/process.h"
#include "node/contain/cgroup.h"
#include "node/contain/proc_scan.h"

char *jobs_unit_find(void)
{
	g_autofree char *own = cgroup_find_own(NULL);
	g_autofree char *slice = own ? g_path_get_dirname(own) : NULL;
	g_autofree char *unit = slice ? g_build_filename(slice, JOBS_UNIT, NULL) : NULL;
	return unit && g_file_test(unit, G_FILE_TEST_IS_DIR) ? g_steal_pointer(&unit) : NULL;
}

static char *find_daemons_group(void)
{
	g_autofree char *unit = jobs_unit_find();
	return unit ? g_build_filename(unit, DAEMONS_CGROUP, NULL) : NULL;
}

static bool enter(const char *group, GError **error)
{
	return !group ||
	       (cgroup_make(group, error) && cgroup_write(group, "cgroup.procs", "0", error));
}

bool jobs_unit_enter(GError **error)
{
	g_autofree char *group = find_daemons_group();
	return enter(group, error);
}

bool jobs_unit_hold(GError **error)
{
	sigset_t stop = process_block_signals(SIGNALS(SIGTERM));
	g_autofree char *group = find_daemons_group();
	if (!enter(group, error))
		return false;
	g_autofree char *manager = notify_take_address();
	notify_ready(manager);
	TEMP_FAILURE_RETRY(sigwaitinfo(&stop, NULL));
	/* The host is shutting down. Shepherds go before their tasks, so that the jobs count as
	 * lost and are requeued, not as failed. */
	if (group)
		cgroup_kill(group);
	return true;
}

#define PREFIX "slipway-"
/* What the kernel adds to the path of a program that an upgrade has replaced. */
#define REPLACED " (deleted)"
/* Daemons may be forking while they are moved, and what is killed takes a moment to leave. */
#define EMPTY_TIMEOUT_US 2000000
#define PAUSE_US 2000

static bool may_write(const char *group, const char *file)
{
	g_autofree char *path = g_build_filename(group, file, NULL);
	return access(path, W_OK) == 0;
}

static char *find_base(GError **error)
{
	g_autofree char *own = jobs_unit_find();
	if (!own && !(own = cgroup_find_own(error)))
		return NULL;
	if (g_str_has_suffix(own, "/" DAEMONS_CGROUP))
		*strrchr(own, '/') = '\0';
	if (!cgroup_lists(own, "cgroup.controllers", "memory"))
		fail(error, ERROR_DENIED, "the cgroup %s has no memory controller", own);
	else if (!may_write(own, ".") || !may_write(own, "cgroup.procs") ||
		 !may_write(own, "cgroup.subtree_control"))
		fail(error, ERROR_DENIED, "the cgroup %s is not delegated to this user", own);
	/* Its shepherd could start no more tasks there. */
	else if (g_pattern_match_simple("*/" PREFIX "*/job_*/step_*", own))
		fail(error, ERROR_DENIED, "the cgroup %s is that of a job's step", own);
	else
		return g_steal_pointer(&own);
	return NULL;
}

/* The nodes of a host come and go side by side. */
static int lock_base(const char *base)
{
	int fd = open(base, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd >= 0)
		TEMP_FAILURE_RETRY(flock(fd, LOCK_EX));
	return fd;
}

static char *program_of(const char *pid)
{
	g_autofree char *link = g_strdup_printf("/proc/%s/exe", pid);
	char *program = g_file_read_link(link, NULL);
	if (program && g_str_has_suffix(program, REPLACED))
		program[strlen(program) - strlen(REPLACED)] = '\0';
	return program;
}

/* It runs `slipway` or `slipwayd` from the folder that the caller does. */
static bool is_ours(const char *pid)
{
	g_autofree char *own = program_of("self");
	g_autofree char *other = program_of(pid);
	if (!own || !other)
		return false;
	g_autofree char *folder = g_path_get_dirname(own);
	g_autofree char *command = g_build_filename(folder, "slipway", NULL);
	g_autofree char *daemon = g_build_filename(folder, "slipwayd", NULL);
	return !strcmp(other, command) || !strcmp(other, daemon);
}

/* NULL if one of them is not ours. Those that are ending are left out. */
static GStrv list_own_members(const char *group, GError **error)
{
	g_autofree char *text = cgroup_read(group, "cgroup.procs");
	g_auto(GStrv) pids = g_strsplit(text ? text : "", "\n", -1);
	g_autoptr(GStrvBuilder) ours = g_strv_builder_new();
	for (char **pid = pids; *pid; pid++) {
		if (is_ours(*pid)) {
			g_strv_builder_add(ours, *pid);
			continue;
		}
		/* 0 stands for one in another pid namespace. */
		g_autofree char *folder = g_strconcat("/proc/", *pid, NULL);
		g_autofree char *name = cgroup_read(folder, "comm");
		if (strcmp(*pid, "0") != 0 &&
		    proc_scan_is_ending((pid_t)g_ascii_strtoll(*pid, NULL, 10)))
			continue;
		return fail_null(error, ERROR_DENIED,
				 "the cgroup %s is shared with process %s (%s)", group, *pid,
				 name ? name : "unknown");
	}
	return g_strv_builder_end(ours);
}

static bool move_members(const char *from, const char *to, GError **error)
{
	g_auto(GStrv) pids = list_own_members(from, error);
	if (!pids || !cgroup_make(to, error))
		return false;
	for (char **pid = pids; *pid; pid++)
		cgroup_write(to, "cgroup.procs", *pid, NULL);
	return true;
}

static bool pause_until(int64_t deadline_us)
{
	g_usleep(PAUSE_US);
	return g_get_monotonic_time() < deadline_us;
}

/* The cpuset controller is often not delegated, and affinity then stands in for it. */
static bool hand_down(const char *group, GError **error)
{
	if (!cgroup_write(group, "cgroup.subtree_control", "+memory", error))
		return false;
	cgroup_write(group, "cgroup.subtree_control", "+cpuset", NULL);
	return true;
}

static bool prepare_base(const char *base, GError **error)
{
	if (cgroup_lists(base, "cgroup.subtree_control", "memory"))
		return true;
	g_autofree char *daemons = g_build_filename(base, DAEMONS_CGROUP, NULL);
	int64_t deadline_us = g_get_monotonic_time() + EMPTY_TIMEOUT_US;
	while (move_members(base, daemons, error)) {
		if (hand_down(base, NULL))
			return true;
		if (errno != EBUSY || !pause_until(deadline_us))
			return fail_errno(error, "cannot enable the memory controller in %s", base);
	}
	return false;
}

static unsigned count_groups_in(const char *base)
{
	unsigned count = 0;
	g_autoptr(GDir) entries = g_dir_open(base, 0, NULL);
	for (const char *name = NULL; entries && (name = g_dir_read_name(entries));) {
		g_autofree char *path = g_build_filename(base, name, NULL);
		count += g_file_test(path, G_FILE_TEST_IS_DIR);
	}
	return count;
}

/* No process could enter the base again while it gives out controllers. */
static void restore_base(const char *base)
{
	g_autofree char *daemons = g_build_filename(base, DAEMONS_CGROUP, NULL);
	if (!g_file_test(daemons, G_FILE_TEST_IS_DIR))
		return;
	if (count_groups_in(base) > 1 || g_str_has_suffix(base, "/" JOBS_UNIT))
		return;
	g_auto(GStrv) members = list_own_members(daemons, NULL);
	if (!members)
		return;
	cgroup_write(base, "cgroup.subtree_control", "-cpuset", NULL);
	cgroup_write(base, "cgroup.subtree_control", "-memory", NULL);
	int64_t deadline_us = g_get_monotonic_time() + EMPTY_TIMEOUT_US;
	while (move_members(daemons, base, NULL) && !cgroup_remove(daemons) &&
	       pause_until(deadline_us))
		continue;
}

char *cgroup_root_open(const char *name, GError **error)
{
	g_autofree char *base = find_base(error);
	if (!base)
		return NULL;
	G_GNUC_UNUSED auto_close int lock = lock_base(base);
	g_autofree char *group = g_strconcat(base, "/" PREFIX, name, NULL);
	if (prepare_base(base, error) && cgroup_make(group, error) && hand_down(group, error))
		return g_steal_pointer(&group);
	rmdir(group);
	restore_base(base);
	return NULL;
}

bool cgroup_root_has_cpuset(const char *group)
{
	return cgroup_lists(group, "cgroup.subtree_control", "cpuset");
}

/* The path comes from a file, so it must prove to be such a group before anything is killed. */
void cgroup_root_remove(const char *group)
{
	g_autofree char *base = g_path_get_dirname(group);
	g_autofree char *name = g_path_get_basename(group);
	struct statfs mount;
	if (!g_str_has_prefix(name, PREFIX) || !strcmp(name, DAEMONS_CGROUP) ||
	    statfs(base, &mount) < 0 || mount.f_type != CGROUP2_SUPER_MAGIC)
		return;
	int64_t deadline_us = g_get_monotonic_time() + EMPTY_TIMEOUT_US;
	while (!cgroup_remove(group) && errno == EBUSY) {
		cgroup_kill(group);
		if (!pause_until(deadline_us))
			break;
	}
	G_GNUC_UNUSED auto_close int lock = lock_base(base);
	restore_base(base);
}

static bool write_bytes(const char *group, const char *file, uint64_t bytes, GError **error)
{
	g_autofree char *text = g_strdup_printf("%" PRIu64, bytes);
	return cgroup_write(group, file, text, error);
}

static bool set_limits(const char *group, const cgroup_limits *limits, GError **error)
{
	if (limits->cpus && !cgroup_write(group, "cpuset.cpus", limits->cpus, error))
		return false;
	if (!limits->memory_mb)
		return true;
	uint64_t bytes = limits->memory_mb * MIB;
	/* A kernel that does not count swap has no such file. */
	write_bytes(group, "memory.swap.max", bytes / 100 * limits->swap_percent, NULL);
	return write_bytes(group, "memory.max", bytes, error);
}

bool cgroup_root_make_group(const char *group, const cgroup_limits *limits, bool for_groups,
			    GError **error)
{
	if (cgroup_make(group, error) && set_limits(group, limits, error) &&
	    (!for_groups || hand_down(group, error)))
		return true;
	rmdir(group);
	return false;
}

/* Its lines are the method, the detail, and then the groups. No cgroup's name has a newline. */
#define RECORD_NAME "containment"

contain_record contain_record_read(const char *node_folder)
{
	g_autofree char *path = g_build_filename(node_folder, RECORD_NAME, NULL);
	g_autoptr(GString) text = file_read(path, MIB, NULL);
	g_auto(GStrv) lines = g_strsplit(text ? g_strchomp(text->str) : "", "\n", -1);
	contain_record record = { .groups = g_ptr_array_new_with_free_func(g_free) };
	if (g_strv_length(lines) < 2)
		return record;
	record.method = g_strdup(lines[0]);
	record.detail = g_strdup(lines[1]);
	for (char **group = lines + 2; *group; group++)
		g_ptr_array_add(record.groups, g_strdup(*group));
	return record;
}

bool contain_record_write(const contain_record *record, const char *node_folder, GError **error)
{
	g_autofree char *path = g_build_filename(node_folder, RECORD_NAME, NULL);
	g_autofree char *detail = g_strdelimit(g_strdup(record->detail), "\n", ' ');
	g_autoptr(GString) text = g_string_new(NULL);
	g_string_printf(text, "%s\n%s\n", record->method, detail);
	for (guint i = 0; i < record->groups->len; i++)
		g_string_append_printf(text, "%s\n", (const char *)record->groups->pdata[i]);
	/* Replacing a file costs a sync. */
	g_autoptr(GString) old = file_read(path, MIB, NULL);
	return (old && g_string_equal(old, text)) ||
	       g_file_set_contents_full(path, text->str, -1,
					G_FILE_SET_CONTENTS_CONSISTENT |
						G_FILE_SET_CONTENTS_ONLY_EXISTING,
					0600, error);
}

void contain_record_clear(contain_record *record)
{
	g_free(record->method);
	g_free(record->detail);
	g_clear_pointer(&record->groups, g_ptr_array_unref);
}

void contain_record_remove_all(const char *nodes_folder)
{
	g_autoptr(GDir) nodes = g_dir_open(nodes_folder, 0, NULL);
	for (const char *name = NULL; nodes && (name = g_dir_read_name(nodes));) {
		g_autofree char *folder = g_build_filename(nodes_folder, name, NULL);
		g_auto(contain_record) record = contain_record_read(folder);
		for (guint i = 0; i < record.groups->len; i++)
			cgroup_root_remove(record.groups->pdata[i]);
	}
}
