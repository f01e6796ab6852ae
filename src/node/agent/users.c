/* Where an agent that runs as root meets its users. It hands each step's files to the step's user,
 * and afterwards reads none of them. On a cluster of one user, these change nothing. */
#include "node/agent/internal.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "config/folder.h"

typedef struct {
	uv_work_t request;
	char *path;
} removal;

static bool is_shared(const agent *self)
{
	return self->config->sharing.shared;
}

bool users_prepare(agent *self, GError **error)
{
	if (!is_shared(self))
		return true;
	if (geteuid() != 0)
		return fail(error, ERROR_DENIED,
			    "a node of a shared cluster must be started by root, to run jobs as "
			    "their users");
	/* No user can enter the node's own folder, which keeps the records. */
	text_replace(&self->scripts_dir, self->run_dir);
	return chmod(self->run_dir, FOLDER_SHARED_MODE) == 0 ||
	       fail_errno(error, "cannot open %s to users", self->run_dir);
}

bool users_admit(const agent *self, const Grant *grant, GError **error)
{
	if (!is_shared(self))
		return grant->uid == geteuid() ||
		       fail(error, ERROR_DENIED, "this node serves uid %u alone", geteuid());
	/* If it has been cleaned out of /tmp, a user may have taken its name. */
	g_autofree char *run = folder_run(self->dir, NULL);
	if (!run || !g_str_has_prefix(self->run_dir, run))
		return fail(error, ERROR_SYSTEM, "the folder of its sockets is gone");
	/* To setresuid, this one means "stay as you are". */
	if (grant->uid == (uid_t)-1 || grant->gid == (gid_t)-1)
		return fail(error, ERROR_DENIED, "the job has no user or no group");
	return grant->uid != 0 || self->config->sharing.root_jobs ||
	       fail(error, ERROR_DENIED,
		    "this node runs no jobs of root's; its own config lacks AllowRootJobs=YES");
}

/* The names are in a folder that only root can write, so nobody can put links in their place. */
bool users_hand_over_files(const node_step *step, int record, const char *scratch,
			   const char *script, GError **error)
{
	const Grant *grant = step->grant;
	if (!is_shared(step->job->agent))
		return true;
	return (fchown(record, grant->uid, (gid_t)-1) == 0 &&
		(mkdir(scratch, S_IRWXU) == 0 || errno == EEXIST) &&
		lchown(scratch, grant->uid, grant->gid) == 0 &&
		(!script || lchown(script, grant->uid, grant->gid) == 0)) ||
	       fail_errno(error, "cannot give the step's files to uid %u", grant->uid);
}

uint32_t users_owner_of_record(const agent *self, const char *path)
{
	struct stat status;
	return is_shared(self) && lstat(path, &status) == 0 ? status.st_uid : geteuid();
}

static void remove_tree(uv_work_t *request)
{
	file_remove_tree(((removal *)request)->path);
}

static void on_removed(uv_work_t *request, int status)
{
	g_autofree removal *done = (removal *)request;
	g_free(done->path);
}

void users_remove_scratch(const agent *self, const char *path)
{
	if (!is_shared(self)) {
		file_remove_tree(path);
	} else if (rmdir(path) < 0 && errno != ENOENT) {
		removal *order = NEW(removal, .path = g_strdup(path));
		uv_queue_work(self->loop, &order->request, remove_tree, on_removed);
	}
}

/* `patterns` ends with NULL. */
static environment *filter_environment(const agent *self, char *const *variables,
				       const char *const *patterns)
{
	if (!is_shared(self))
		return environment_from_strv(variables);
	environment *env = environment_new();
	for (; *variables; variables++) {
		for (const char *const *pattern = patterns; *pattern; pattern++) {
			if (g_pattern_match_simple(*pattern, *variables))
				environment_put(env, *variables);
		}
	}
	return env;
}

environment *users_spawner_environment(const agent *self)
{
	static const char *const kept[] = {
		"PATH=*",         "LD_LIBRARY_PATH=*", "TZ=*", "LANG=*", "LC_*",
		"ASAN_OPTIONS=*", "UBSAN_OPTIONS=*",   NULL
	};
	return filter_environment(self, environ, kept);
}

environment *users_hook_environment(const agent *self, char *const *variables)
{
	static const char *const kept[] = { "SLURM_*", "SLURMD_*", "CUDA_VISIBLE_DEVICES=*", NULL };
	return filter_environment(self, variables, kept);
}
