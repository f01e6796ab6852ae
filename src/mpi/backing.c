#include "mpi/backing.h"

#include <sys/stat.h>
#include <unistd.h>

bool backing_is_needed(const wireup_step *step)
{
	return step->protocols & WIREUP_PMIX || step->shares_host;
}

/* Only one that may move to memory needs to be a folder of its own. */
char *backing_path(const wireup_step *step)
{
	return g_build_filename(step->scratch_dir, step->shares_host ? NULL : "shm", NULL);
}

bool backing_prepare(const wireup_step *step, GError **error)
{
	g_autofree char *path = backing_path(step);
	return g_mkdir_with_parents(path, 0700) == 0 || fail_errno(error, "cannot make %s", path);
}

char *backing_move_to_memory(const wireup_step *step)
{
	if (step->shares_host)
		return NULL;
	g_autofree char *path = backing_path(step);
	g_autofree char *memory =
		g_strdup_printf("/dev/shm/slipway-%u.%u-XXXXXX", step->job, step->step);
	if (!g_mkdtemp(memory))
		return NULL;
	if (rmdir(path) == 0 && symlink(memory, path) == 0)
		return g_steal_pointer(&memory);
	rmdir(memory);
	mkdir(path, 0700);
	return NULL;
}
