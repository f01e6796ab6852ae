#include "node/shepherd/container.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/number.h"
#include "base/process.h"
#include "node/shepherd/bundle.h"
#include "node/shepherd/mount_namespace.h"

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
	if (low >= 0 && (self->users = fcntl(low, F_DUPFD_CLOEXEC, LOWEST_OWN_FD)) < 0) {
		fail_errno(error, "cannot keep the step's user namespace");
		return NULL;
	}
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
