/* --container, in three parts: the copy of the bundle's config.json for a task, the mount
 * namespace around the OCI runtime, and starting that runtime. */
#include "node/shepherd/container.h"

#include <fcntl.h>
#include <jansson.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/number.h"
#include "base/process.h"

/* An OCI bundle's config.json, and the copy of it that runs one task.
 *
 * The copy keeps the bundle's files, mounts and restrictions, but shares the host's processes,
 * network, IPC and name. A task is then no init process, which would ignore signals, and ranks can
 * reach each other as they do outside. */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

typedef struct {
	char *const *argv;
	const environment *env;
	const char *work_dir;
	const char *root;          /* in place of the bundle's */
	const char *const *shared; /* host paths to show under the same names; ends in NULL */
	bool on_terminal;
	bool rootless; /* the runtime is in a user namespace that has no id but root's */
} bundle_task;

#define BUNDLE_CONFIG_MAX_BYTES (16 * MIB)

/* "" if it is missing, or no string. */
static const char *text_at(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));
	return text ? text : "";
}

static json_t *object_at(json_t *parent, const char *key)
{
	if (!json_is_object(json_object_get(parent, key)))
		json_object_set_new(parent, key, json_object());
	return json_object_get(parent, key);
}

static bool is_bind(const json_t *mount)
{
	const json_t *options = json_object_get(mount, "options");
	for (size_t i = 0; i < json_array_size(options); i++) {
		const char *option = json_string_value(json_array_get(options, i));
		if (!g_strcmp0(option, "bind") || !g_strcmp0(option, "rbind"))
			return true;
	}
	return !strcmp(text_at(mount, "type"), "bind");
}

static void make_absolute(json_t *object, const char *key, const char *folder)
{
	if (g_path_is_absolute(text_at(object, key)))
		return;
	g_autofree char *path = g_build_filename(folder, text_at(object, key), NULL);
	json_object_set_new(object, key, json_string(path));
}

static const char *bundle_root(const json_t *config)
{
	return text_at(json_object_get(config, "root"), "path");
}

static bool check(json_t *config, const char *folder, const char *path, GError **error)
{
	json_t *root = json_object_get(config, "root");
	if (!*text_at(root, "path"))
		return fail(error, ERROR_INVALID, "%s has no root.path", path);
	make_absolute(root, "path", folder);
	if (!g_file_test(bundle_root(config), G_FILE_TEST_IS_DIR))
		return fail(error, ERROR_INVALID, "its root %s is not a folder",
			    bundle_root(config));
	/* The runtime is gone by the time that they would be due. */
	if (json_array_size(json_object_get(json_object_get(config, "hooks"), "poststop")))
		return fail(error, ERROR_INVALID,
			    "%s has poststop hooks, which are not supported; use --task-epilog",
			    path);
	json_t *mounts = json_object_get(config, "mounts");
	if (mounts && !json_is_array(mounts))
		return fail(error, ERROR_INVALID, "the mounts of %s are not a list", path);
	for (size_t i = 0; i < json_array_size(mounts); i++) {
		json_t *mount = json_array_get(mounts, i);
		if (!*text_at(mount, "destination"))
			return fail(error, ERROR_INVALID, "a mount in %s has no destination", path);
		if (is_bind(mount))
			make_absolute(mount, "source", folder);
	}
	return true;
}

/* The checked config, with its paths made absolute. */
static json_t *bundle_load(const char *folder, GError **error)
{
	g_autofree char *path = g_build_filename(folder, "config.json", NULL);
	g_autoptr(GString) text = file_read(path, BUNDLE_CONFIG_MAX_BYTES, error);
	json_error_t why;
	g_autoptr(json_t) config = text ? json_loadb(text->str, text->len, 0, &why) : NULL;
	if (text && !config)
		fail(error, ERROR_INVALID, "%s:%d: %s", path, why.line, why.text);
	if (config && check(config, folder, path, error))
		return g_steal_pointer(&config);
	g_prefix_error(error, "%s is not a usable OCI bundle: ", folder);
	return NULL;
}

/* Where its mounts go. The strings belong to the config. */
static GPtrArray *bundle_mount_points(const json_t *config)
{
	GPtrArray *points = g_ptr_array_new();
	const json_t *mounts = json_object_get(config, "mounts");
	for (size_t i = 0; i < json_array_size(mounts); i++)
		g_ptr_array_add(points, (char *)text_at(json_array_get(mounts, i), "destination"));
	return points;
}

static bool add_text(json_t *list, const char *text, GError **error)
{
	return json_array_append_new(list, json_string(text)) == 0 ||
	       fail(error, ERROR_INVALID, "a container takes only UTF-8 text, and '%.*s' is not",
		    (int)strcspn(text, "="), text);
}

static bool set_texts(json_t *object, const char *key, char *const *texts, GError **error)
{
	json_t *list = json_array();
	json_object_set_new(object, key, list);
	while (*texts && add_text(list, *texts, error))
		texts++;
	return !*texts;
}

/* The task's variables win, but the image's programs come first on the PATH. */
static environment *merge_variables(const json_t *listed, const environment *own)
{
	environment *env = environment_new();
	for (size_t i = 0; i < json_array_size(listed); i++) {
		if (json_is_string(json_array_get(listed, i)))
			environment_put(env, json_string_value(json_array_get(listed, i)));
	}
	g_autofree char *image_path = g_strdup(environment_get(env, "PATH"));
	for (char *const *variable = environment_strv(own); *variable; variable++)
		environment_put(env, *variable);
	if (image_path && environment_get(own, "PATH"))
		environment_setf(env, "PATH", "%s:%s", image_path, environment_get(own, "PATH"));
	return env;
}

/* The other limits are inherited, but Go's run-time library raises this one in runc. */
static json_t *describe_limits(void)
{
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	return json_pack("[{ss sI sI}]", "type", "RLIMIT_NOFILE", "soft",
			 (json_int_t)files.rlim_cur, "hard", (json_int_t)files.rlim_max);
}

static bool set_process(json_t *process, const bundle_task *own, GError **error)
{
	mode_t mask = umask(0);
	umask(mask);
	json_object_set_new(process, "user",
			    json_pack("{si si si}", "uid", 0, "gid", 0, "umask", (int)mask));
	json_object_set_new(process, "rlimits", describe_limits());
	json_object_set_new(process, "terminal", json_boolean(own->on_terminal));
	json_object_set_new(process, "cwd", json_string(own->work_dir));
	json_object_del(process, "consoleSize");
	g_autoptr(environment) env = merge_variables(json_object_get(process, "env"), own->env);
	return set_texts(process, "args", own->argv, error) &&
	       set_texts(process, "env", environment_strv(env), error);
}

/* Every namespace but that of mounts is the host's, so what would set one up has to go too. */
static void set_isolation(json_t *config)
{
	static const char *const dropped[] = { "cgroupsPath", "resources",   "intelRdt",
					       "uidMappings", "gidMappings", "sysctl",
					       "timeOffsets", "netDevices" };
	json_t *platform = object_at(config, "linux");
	json_object_del(config, "hostname");
	json_object_del(config, "domainname");
	for (size_t i = 0; i < G_N_ELEMENTS(dropped); i++)
		json_object_del(platform, dropped[i]);
	json_object_set_new(platform, "namespaces", json_pack("[{ss}]", "type", "mount"));
}

static json_t *host_mount(const char *source, const char *destination, const char *mode)
{
	return json_pack("{ss ss ss s[ss*]}", "type", "bind", "source", source, "destination",
			 destination, "options", "rbind", mode);
}

static void drop_owners(json_t *options)
{
	for (size_t i = json_array_size(options); i-- > 0;) {
		const char *option = json_string_value(json_array_get(options, i));
		if (option &&
		    (g_str_has_prefix(option, "uid=") || g_str_has_prefix(option, "gid=")))
			json_array_remove(options, i);
	}
}

/* What belongs to a namespace that is shared must be the host's too. NULL drops the mount. */
static json_t *adapt_mount(json_t *mount, bool rootless)
{
	const char *type = text_at(mount, "type");
	const char *destination = text_at(mount, "destination");
	if (g_str_has_prefix(type, "cgroup") || !strcmp(type, "mqueue"))
		return NULL;
	if (!strcmp(type, "proc"))
		return host_mount("/proc", destination, NULL);
	if (!strcmp(type, "sysfs"))
		return host_mount("/sys", destination, "ro");
	if (!strcmp(destination, "/dev/shm"))
		return host_mount(destination, destination, NULL);
	if (rootless)
		drop_owners(json_object_get(mount, "options"));
	return json_incref(mount);
}

static bool set_mounts(json_t *config, const bundle_task *own, GError **error)
{
	g_autoptr(json_t) mounts = json_array();
	const json_t *listed = json_object_get(config, "mounts");
	for (size_t i = 0; i < json_array_size(listed); i++) {
		json_t *adapted = adapt_mount(json_array_get(listed, i), own->rootless);
		if (adapted)
			json_array_append_new(mounts, adapted);
	}
	for (const char *const *shared = own->shared; *shared; shared++) {
		if (strcmp(*shared, "/") &&
		    json_array_append_new(mounts, host_mount(*shared, *shared, NULL)) < 0)
			return fail(error, ERROR_INVALID,
				    "a container takes only UTF-8 paths, and %s is not", *shared);
	}
	json_object_set(config, "mounts", mounts);
	return true;
}

/* For the calling process's umask and limits. Fails on text that JSON cannot carry. */
static json_t *bundle_for_task(const json_t *config, const bundle_task *own, GError **error)
{
	g_autoptr(json_t) copy = json_deep_copy(config);
	json_object_set_new(object_at(copy, "root"), "path", json_string(own->root));
	set_isolation(copy);
	return set_mounts(copy, own, error) && set_process(object_at(copy, "process"), own, error)
		       ? g_steal_pointer(&copy)
		       : NULL;
}

/* The mount namespace in which an OCI runtime runs. There it can change neither the host's cgroups
 * nor the bundle, and all that it writes goes away with the task, however that ends. */

static bool write_setting(const char *path, const char *text)
{
	auto_close int fd = open(path, O_WRONLY | O_CLOEXEC);
	return fd >= 0 && file_write_all(fd, text, strlen(text));
}

static bool enter_user_namespace(void)
{
	g_autofree char *uids = g_strdup_printf("0 %u 1", geteuid());
	g_autofree char *gids = g_strdup_printf("0 %u 1", getegid());
	/* Only a process that its user can trace may write its own maps. */
	file_close_from(0);
	return prctl(PR_SET_DUMPABLE, 1) == 0 && unshare(CLONE_NEWUSER) == 0 &&
	       write_setting("/proc/self/setgroups", "deny") &&
	       write_setting("/proc/self/uid_map", uids) &&
	       write_setting("/proc/self/gid_map", gids);
}

/* An ordinary user needs a user namespace, in which they are root. A node's tasks share one, or the
 * kernel would keep them out of each other's memory, which MPI libraries read. Returns a
 * descriptor for a new one, or -1.
 * A child makes it, and stays only until the descriptor keeps it alive. */
static int mount_namespace_new_user(GError **error)
{
	pid_t pid = process_fork_blocked();
	if (pid == 0)
		_exit(enter_user_namespace() && raise(SIGSTOP) == 0 ? EINTR : errno);
	int status = 0;
	int fd = -1;
	if (pid > 0 && TEMP_FAILURE_RETRY(waitpid(pid, &status, WUNTRACED)) == pid &&
	    WIFSTOPPED(status)) {
		g_autofree char *path = g_strdup_printf("/proc/%d/ns/user", pid);
		fd = open(path, O_RDONLY | O_CLOEXEC);
		kill(pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	} else if (pid > 0) {
		errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
	}
	if (fd < 0)
		fail_errno(error, "--container needs a user namespace, and this node gives none");
	return fd;
}

/* MS_BIND confines the change to this namespace's mount; the hierarchy itself is as it was. */
static bool seal_hierarchy(const char *path)
{
	struct statfs found;
	if (statfs(path, &found) < 0)
		return errno == ENOENT || errno == EACCES;
	if (found.f_type != CGROUP_SUPER_MAGIC && found.f_type != CGROUP2_SUPER_MAGIC)
		return true;
	unsigned long kept = (found.f_flags & ST_NOSUID ? MS_NOSUID : 0) |
			     (found.f_flags & ST_NODEV ? MS_NODEV : 0) |
			     (found.f_flags & ST_NOEXEC ? MS_NOEXEC : 0);
	return mount(NULL, path, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | kept, NULL) == 0;
}

/* runc has no switch for leaving cgroups alone, but in rootless mode it does without those that it
 * cannot write to. So the task stays in the groups of its step. */
static bool seal_cgroups(GError **error)
{
	FILE *table = setmntent("/proc/self/mounts", "re");
	if (!table)
		return fail_errno(error, "cannot read /proc/self/mounts");
	bool sealed = true;
	for (const struct mntent *each = NULL; sealed && (each = getmntent(table));) {
		if (g_str_has_prefix(each->mnt_type, "cgroup") && !seal_hierarchy(each->mnt_dir))
			sealed = fail_errno(error, "cannot hide %s from the container's runtime",
					    each->mnt_dir);
	}
	endmntent(table);
	return sealed;
}

/* Moves the calling process into the user namespace that `users` has open, unless that is -1, and
 * into a mount namespace of its own. There `folder` is empty and in memory, and every cgroup
 * hierarchy is read-only. */
static bool mount_namespace_enter(int users, const char *folder, GError **error)
{
	if (g_mkdir_with_parents(folder, 0700) < 0)
		return fail_errno(error, "cannot make %s", folder);
	if (users >= 0 && setns(users, CLONE_NEWUSER) < 0)
		return fail_errno(error, "cannot enter the step's user namespace");
	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 ||
	    mount("tmpfs", folder, "tmpfs", 0, "mode=0700") < 0)
		return fail_errno(error, "cannot make a mount namespace for the container");
	return seal_cgroups(error);
}

/* A folder in the layer takes the place of the image's, and belongs to the caller. A link in the
 * image must stay in view, so from there on it is up to the runtime. */
static void make_parents(int image, int layer, const char *point)
{
	g_autofree char *path = g_canonicalize_filename(point, "/");
	char *relative = path + strspn(path, "/");
	for (char *slash = relative; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		struct stat found = { .st_mode = S_IFDIR | 0755 };
		fstatat(image, relative, &found, AT_SYMLINK_NOFOLLOW);
		if (!S_ISDIR(found.st_mode))
			return;
		if (mkdirat(layer, relative, 0700) == 0 &&
		    fchmodat(layer, relative, (found.st_mode & 07777) | 0700, 0) < 0)
			return;
	}
}

static int make_folder(const char *root, const char *suffix)
{
	g_autofree char *path = g_strconcat(root, suffix, NULL);
	bool made = mkdir(path, 0700) == 0 && chmod(path, 0755) == 0;
	return made ? open(path, O_PATH | O_CLOEXEC) : -1;
}

/* Shows `image` at `root`, a new name in that folder, under a layer that takes all changes. The
 * caller is able to make each of `mount_points` (strings) there, whoever owns the image. */
static bool mount_namespace_mount_root(const char *image, const char *root,
				       const GPtrArray *mount_points, GError **error)
{
	auto_close int lower = open(image, O_PATH | O_DIRECTORY | O_CLOEXEC);
	auto_close int upper = make_folder(root, ".upper");
	auto_close int work = make_folder(root, ".work");
	if (lower < 0 || upper < 0 || work < 0 || mkdir(root, 0700) < 0)
		return fail_errno(error, "cannot prepare the container's root from %s", image);
	for (guint i = 0; i < mount_points->len; i++)
		make_parents(lower, upper, mount_points->pdata[i]);
	/* By descriptor, because a comma or a colon in a path would split the options. */
	g_autofree char *options = g_strdup_printf(
		"lowerdir=/proc/self/fd/%d,upperdir=/proc/self/fd/%d,workdir=/proc/self/fd/%d",
		lower, upper, work);
	/* A user namespace needs this option, and kernels before 5.11 do not know it. */
	g_autofree char *unprivileged = g_strconcat(options, ",userxattr", NULL);
	return mount("overlay", root, "overlay", 0, unprivileged) == 0 ||
	       mount("overlay", root, "overlay", 0, options) == 0 ||
	       fail_errno(error,
			  "cannot mount an overlay on %s (an ordinary user needs Linux 5.11)",
			  image);
}

/* Finding the runtime, and becoming it. */

#define LOWEST_OWN_FD 10
#define RUNTIME_VARIABLE "SLIPWAY_OCI_RUNTIME"
#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

struct container {
	const Spawn *spawn;
	const TaskSpec *spec;
	json_t *config;
	char *runtime;
	int users; /* the tasks' user namespace; -1 for root, who needs none */
};

/* Debian keeps runc in /usr/sbin, which is not on an ordinary user's PATH. */
static char *find_program(const char *name, const environment *env)
{
	if (g_path_is_absolute(name))
		return access(name, X_OK) == 0 ? g_strdup(name) : NULL;
	g_autofree char *search = g_strjoin(":", SYSTEM_PATH, environment_get(env, "PATH"), NULL);
	g_auto(GStrv) folders = g_strsplit(search, ":", -1);
	for (char **folder = folders; *folder; folder++) {
		g_autofree char *path = g_build_filename(*folder, name, NULL);
		if (g_path_is_absolute(path) && access(path, X_OK) == 0)
			return g_steal_pointer(&path);
	}
	return NULL;
}

static char *find_runtime(const environment *env, GError **error)
{
	const char *chosen = environment_get(env, RUNTIME_VARIABLE);
	bool is_chosen = chosen && *chosen;
	char *path = find_program(is_chosen ? chosen : "runc", env);
	if (!path && !is_chosen)
		path = find_program("crun", env);
	if (!path)
		fail(error, ERROR_INVALID,
		     "--container needs an OCI runtime, and %s is not installed; install it, or "
		     "set "
		     "%s to the path of one",
		     is_chosen ? chosen : "runc or crun", RUNTIME_VARIABLE);
	return path;
}

container *container_new(const Spawn *spawn, const TaskSpec *spec, const environment *env,
			 GError **error)
{
	g_autoptr(container) self = g_new0(container, 1);
	*self = (container){ spawn, spec, bundle_load(spec->container, error), .users = -1 };
	self->runtime = self->config ? find_runtime(env, error) : NULL;
	if (!self->runtime ||
	    (geteuid() != 0 && (self->users = mount_namespace_new_user(error)) < 0))
		return NULL;
	/* Out of the way of the descriptors that a task is given. */
	auto_close int low = self->users;
	if (low >= 0 && (self->users = fcntl(low, F_DUPFD_CLOEXEC, LOWEST_OWN_FD)) < 0)
		return fail_errno_null(error, "cannot keep the step's user namespace");
	return g_steal_pointer(&self);
}

void container_free(container *self)
{
	if (!self)
		return;
	json_decref(self->config);
	g_free(self->runtime);
	file_close(&self->users);
	g_free(self);
}

static char *path_of(const container *self, uint32_t local_id, const char *suffix)
{
	return g_strdup_printf("%s/container%u%s", self->spawn->scratch_dir, local_id, suffix);
}

/* Each task's runtime has a state folder of its own, so names need not differ. */
static char *name_of(const container *self, const container_task *own)
{
	const StepKey *key = self->spawn->grant->key;
	if (self->spec->container_id)
		return g_strdup(self->spec->container_id);
	return g_strdup_printf("slipway-%u.%u.%u", key->job, key->step, own->local_id);
}

/* The scratch folder holds what MPI's ranks share with each other and with the PMIx server. */
static bool make_bundle(const container *self, const container_task *own, GError **error)
{
	g_autofree char *root = path_of(self, own->local_id, "/root");
	g_autofree char *config_path = path_of(self, own->local_id, "/config.json");
	char work_dir[PATH_MAX];
	if (!getcwd(work_dir, sizeof(work_dir)))
		return fail_errno(error, "cannot name the working folder");
	if (environment_get(own->env, "PWD"))
		environment_set(own->env, "PWD", work_dir);
	const char *shared[] = { work_dir, self->spawn->scratch_dir, self->spawn->script_path,
				 NULL };
	bundle_task wanted = { own->argv, own->env,         work_dir,        root,
			       shared,    own->on_terminal, self->users >= 0 };
	g_autoptr(json_t) config = bundle_for_task(self->config, &wanted, error);
	if (!config)
		return false;
	if (json_dump_file(config, config_path, JSON_COMPACT) < 0)
		return fail_errno(error, "cannot write %s", config_path);
	g_autoptr(GPtrArray) points = bundle_mount_points(config);
	return mount_namespace_mount_root(bundle_root(self->config), root, points, error);
}

static GStrv runtime_argv(const container *self, const container_task *own, const char *name)
{
	g_autofree char *folder = path_of(self, own->local_id, "");
	g_autofree char *state = path_of(self, own->local_id, "/state");
	g_autofree char *log = path_of(self, own->local_id, "/log");
	g_autofree char *pid_file = path_of(self, own->local_id, ".pid");
	g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
	process_add_arguments(argv, self->runtime, "--root", state, NULL);
	/* With a log, runc keeps its warnings out of the task's stream, but not its errors. */
	if (strstr(basename(self->runtime), "crun"))
		g_strv_builder_add(argv, "--cgroup-manager=disabled");
	else
		process_add_arguments(argv, "--rootless=true", "--log", log, NULL);
	process_add_arguments(argv, "run", "--bundle", folder, "--no-new-keyring", NULL);
	if (own->has_wireup_fd)
		g_strv_builder_add(argv, "--preserve-fds=1");
	if (!own->on_terminal)
		process_add_arguments(argv, "--detach", "--pid-file", pid_file, NULL);
	g_strv_builder_add(argv, name);
	return g_strv_builder_end(argv);
}

void container_exec(const container *self, const container_task *own, GError **error)
{
	g_autofree char *folder = path_of(self, own->local_id, "");
	g_autofree char *name = name_of(self, own);
	environment_set(own->env, "SLURM_CONTAINER", self->spec->container);
	environment_set(own->env, "SLURM_CONTAINER_ID", name);
	/* It is not known until the task runs. */
	environment_set(own->env, "SLURM_TASK_PID", NULL);
	if (!mount_namespace_enter(self->users, folder, error) || !make_bundle(self, own, error))
		return;
	/* The task's variables are not for the runtime, which would act on LISTEN_FDS, for one. */
	char *variables[] = { "PATH=" SYSTEM_PATH, self->spawn->marker, NULL };
	g_auto(GStrv) argv = runtime_argv(self, own, name);
	execve(argv[0], argv, variables);
	fail_errno(error, "cannot run %s", argv[0]);
}

bool container_keep_descriptor(container *self, int place)
{
	if (self->users < 0)
		return false;
	dup3(self->users, place, O_CLOEXEC);
	self->users = place;
	return true;
}

pid_t container_task_pid(const container *self, uint32_t local_id)
{
	g_autofree char *path = path_of(self, local_id, ".pid");
	g_autoptr(GString) text = file_read(path, KIB, NULL);
	uint32_t pid = 0;
	if (text)
		number_parse_u32(g_strchomp(text->str), 2, INT32_MAX, &pid);
	return (pid_t)pid;
}
