#include "node/contain/cgroup.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"

#define FILE_MAX_BYTES (64 * MIB)

/* `line` is of mountinfo: "ID PARENT DEVICE ROOT PLACE OPTIONS... - TYPE SOURCE OPTIONS". */
static char *place_in_mount(const char *line, const char *name, const char *type_pattern)
{
	g_auto(GStrv) words = g_strsplit(line, " ", 6);
	if (g_strv_length(words) < 6 || !g_pattern_match_simple(type_pattern, words[5]))
		return NULL;
	g_autofree char *root = g_strcompress(words[3]);
	g_autofree char *place = g_strcompress(words[4]);
	size_t length = strcmp(root, "/") ? strlen(root) : 0;
	if (strncmp(name, root, length) != 0 || (name[length] && name[length] != '/'))
		return NULL;
	return g_strconcat(place, strcmp(name + length, "/") ? name + length : "", NULL);
}

/* A line of `membership` is "ID:CONTROLLERS:NAME", with no controllers for v2. */
static char *locate(const char *membership, const char *mounts, const char *controllers,
		    const char *type_pattern)
{
	g_auto(GStrv) groups = g_strsplit(membership, "\n", -1);
	g_autofree char *name = NULL;
	for (char **line = groups; *line && !name; line++) {
		g_auto(GStrv) parts = g_strsplit(*line, ":", 3);
		if (g_strv_length(parts) == 3 && !strcmp(parts[1], controllers))
			name = g_strdup(parts[2]);
	}
	g_auto(GStrv) lines = g_strsplit(mounts, "\n", -1);
	char *found = NULL;
	/* A group outside the cgroup namespace begins with "/..". A later mount hides an earlier.
	 */
	for (guint i = g_strv_length(lines); name && !strstr(name, "/..") && !found && i-- > 0;)
		found = place_in_mount(lines[i], name, type_pattern);
	return found;
}

char *cgroup_locate(const char *membership, const char *mounts, GError **error)
{
	char *found = locate(membership, mounts, "", "* - cgroup2 *");
	if (!found)
		fail(error, ERROR_SYSTEM, "no mount of cgroup v2 shows the daemon's group");
	return found;
}

char *cgroup_find_own(GError **error)
{
	g_autoptr(GString) membership = file_read("/proc/self/cgroup", FILE_MAX_BYTES, error);
	g_autoptr(GString) mounts =
		membership ? file_read("/proc/self/mountinfo", FILE_MAX_BYTES, error) : NULL;
	return mounts ? cgroup_locate(membership->str, mounts->str, error) : NULL;
}

char *cgroup_locate_memory(const char *membership, const char *mounts)
{
	char *v1 = locate(membership, mounts, "memory", "* - cgroup *,memory*");
	return v1 ? v1 : cgroup_locate(membership, mounts, NULL);
}

char *cgroup_find_memory(void)
{
	g_autoptr(GString) membership = file_read("/proc/self/cgroup", FILE_MAX_BYTES, NULL);
	g_autoptr(GString) mounts = file_read("/proc/self/mountinfo", FILE_MAX_BYTES, NULL);
	return membership && mounts ? cgroup_locate_memory(membership->str, mounts->str) : NULL;
}

uint64_t cgroup_memory_limit(const char *group)
{
	uint64_t lowest = UINT64_MAX;
	if (cgroup_read_key(group, "memory.stat", "hierarchical_memory_limit", &lowest))
		return lowest; /* v1 works it out */
	g_autofree char *path = g_strdup(group);
	for (char *slash = NULL; (slash = strrchr(path, '/')); *slash = '\0') {
		uint64_t limit = 0;
		if (cgroup_read_number(path, "memory.max", &limit))
			lowest = MIN(lowest, limit);
	}
	return lowest;
}

char *cgroup_read(const char *group, const char *file)
{
	g_autofree char *path = g_build_filename(group, file, NULL);
	GString *text = file_read(path, FILE_MAX_BYTES, NULL);
	return text ? g_strchomp(g_string_free(text, FALSE)) : NULL;
}

bool cgroup_read_number(const char *group, const char *file, uint64_t *value)
{
	g_autofree char *text = cgroup_read(group, file);
	const char *at = text;
	return at && number_scan(&at, UINT64_MAX, value);
}

bool cgroup_read_key(const char *group, const char *file, const char *key, uint64_t *value)
{
	g_autofree char *text = cgroup_read(group, file);
	size_t length = strlen(key);
	for (const char *at = text; at; at = strchr(at, '\n')) {
		at += *at == '\n';
		if (!strncmp(at, key, length) && at[length] == ' ') {
			at += length + 1;
			return number_scan(&at, UINT64_MAX, value);
		}
	}
	return false;
}

bool cgroup_lists(const char *group, const char *file, const char *word)
{
	g_autofree char *text = cgroup_read(group, file);
	g_auto(GStrv) words = g_strsplit(text ? text : "", " ", -1);
	return g_strv_contains((const char *const *)words, word);
}

bool cgroup_write(const char *group, const char *file, const char *text, GError **error)
{
	g_autofree char *path = g_build_filename(group, file, NULL);
	auto_close int fd = open(path, O_WRONLY | O_CLOEXEC);
	return (fd >= 0 && write(fd, text, strlen(text)) >= 0) ||
	       fail_errno(error, "cannot write '%s' to %s", text, path);
}

bool cgroup_make(const char *group, GError **error)
{
	/* Whatever the umask: a job's user reads its limits and counters there. */
	return (mkdir(group, 0755) == 0 && chmod(group, 0755) == 0) || errno == EEXIST ||
	       fail_errno(error, "cannot make the cgroup %s", group);
}

/* The group and all below it, parents first. */
static GPtrArray *list_tree(const char *group)
{
	GPtrArray *tree = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(tree, g_strdup(group));
	for (guint i = 0; i < tree->len; i++) {
		g_autoptr(GDir) entries = g_dir_open(tree->pdata[i], 0, NULL);
		for (const char *name = NULL; entries && (name = g_dir_read_name(entries));) {
			g_autofree char *path = g_build_filename(tree->pdata[i], name, NULL);
			struct stat entry;
			if (lstat(path, &entry) == 0 && S_ISDIR(entry.st_mode))
				g_ptr_array_add(tree, g_steal_pointer(&path));
		}
	}
	return tree;
}

bool cgroup_remove(const char *group)
{
	if (rmdir(group) == 0 || errno == ENOENT)
		return true;
	g_autoptr(GPtrArray) tree = list_tree(group);
	for (guint i = tree->len; i-- > 1;)
		rmdir(tree->pdata[i]);
	return rmdir(group) == 0 || errno == ENOENT;
}

void cgroup_kill(const char *group)
{
	if (cgroup_write(group, "cgroup.kill", "1", NULL))
		return;
	/* Before Linux 5.14. What is frozen cannot fork, and can still be killed. */
	cgroup_write(group, "cgroup.freeze", "1", NULL);
	g_autoptr(GPtrArray) tree = list_tree(group);
	for (guint i = 0; i < tree->len; i++) {
		g_autofree char *members = cgroup_read(tree->pdata[i], "cgroup.procs");
		uint64_t pid = 0;
		for (const char *at = members ? members : ""; number_scan(&at, INT32_MAX, &pid);
		     at += *at == '\n') {
			if (pid)
				kill((pid_t)pid, SIGKILL);
		}
	}
	cgroup_write(group, "cgroup.freeze", "0", NULL);
}

/* Moving a process takes a lock that waits for every CPU, for milliseconds. Starting it in the
 * group does not, but is unknown before Linux 5.7 and to some containers' filters. */
static pid_t fork_into(int folder)
{
	struct clone_args wanted = { .flags = CLONE_INTO_CGROUP,
				     .exit_signal = SIGCHLD,
				     .cgroup = (uint64_t)folder };
	pid_t pid = (pid_t)syscall(SYS_clone3, &wanted, sizeof(wanted));
	if (pid >= 0 || (errno != ENOSYS && errno != E2BIG && errno != EPERM))
		return pid;
	auto_close int members = openat(folder, "cgroup.procs", O_WRONLY | O_CLOEXEC);
	pid = members < 0 ? -1 : fork();
	if (pid == 0 && write(members, "0", 1) < 0)
		_exit(errno);
	return pid;
}

pid_t cgroup_fork_blocked(const char *group)
{
	auto_close int folder = open(group, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0)
		return -1;
	sigset_t all;
	sigset_t before;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	pid_t pid = fork_into(folder);
	if (pid != 0)
		sigprocmask(SIG_SETMASK, &before, NULL);
	return pid;
}
