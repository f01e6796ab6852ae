#include "node/shepherd/identity.h"

#include <grp.h>
#include <limits.h>
#include <linux/keyctl.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "node/contain/cgroup_fds.h"

static int by_number(const void *a, const void *b)
{
	gid_t left = *(const gid_t *)a;
	gid_t right = *(const gid_t *)b;
	return (left > right) - (left < right);
}

static void add_listed_groups(GArray *groups, const Grant *grant)
{
	const struct passwd *entry = getpwuid(grant->uid);
	g_autofree char *name = entry ? g_strdup(entry->pw_name) : NULL;
	g_autofree gid_t *listed = g_new(gid_t, NGROUPS_MAX);
	int count = NGROUPS_MAX;
	if (name && getgrouplist(name, grant->gid, listed, &count) > 0)
		g_array_append_vals(groups, listed, (guint)count);
}

/* Those that the submitting process had, and those that a login on this node would give. */
static bool set_groups(const Grant *grant)
{
	g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(gid_t));
	g_array_append_vals(groups, grant->groups, (guint)grant->n_groups);
	add_listed_groups(groups, grant);
	g_array_sort(groups, by_number);
	gid_t *all = (gid_t *)groups->data;
	size_t count = 0;
	for (guint i = 0; i < groups->len; i++) {
		if (!count || all[i] != all[count - 1])
			all[count++] = all[i];
	}
	return setgroups(count, all) == 0;
}

bool identity_assume(const Spawn *spawn, step_processes *processes, GError **error)
{
	const Grant *grant = spawn->grant;
	if (!spawn->changes_user)
		return true;
	if (processes->group && !(processes->fds = cgroup_fds_open(processes->group, error)))
		return false;
	/* Whoever inherits a session's keyring can use its keys. A kernel may have none. */
	syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL);
	if (!set_groups(grant) || setresgid(grant->gid, grant->gid, grant->gid) < 0 ||
	    setresuid(grant->uid, grant->uid, grant->uid) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
		return fail_errno(error, "cannot become uid %u", grant->uid);
	/* Secure bits can keep root's powers across that change. */
	return grant->uid == 0 || setuid(0) < 0 ||
	       fail(error, ERROR_DENIED, "this process cannot give up root's powers");
}
