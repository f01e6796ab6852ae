/* A cgroup stays root's, so that its job can neither leave it nor lift its limits. A shepherd opens
 * the two files that it needs while it is still root, and the kernel goes by who opened them. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

typedef struct cgroup_fds cgroup_fds;

/* It lasts as long as the process. */
cgroup_fds *cgroup_fds_open(const char *group, GError **error);
/* As process_fork_blocked, with the child in the group. */
pid_t cgroup_fds_fork_blocked(const cgroup_fds *self);
void cgroup_fds_freeze(const cgroup_fds *self, bool frozen);
