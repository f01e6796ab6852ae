/* A cgroup stays root's, so that its job can neither leave it nor lift its limits. A shepherd opens
 * the two files that it needs while it is still root, and the kernel goes by who opened them. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

typedef struct cgroup_entrance cgroup_entrance;

/* It lasts as long as the process. */
cgroup_entrance *entrance_open(const char *group, GError **error);
/* As process_fork_blocked, with the child in the group. */
pid_t entrance_fork_blocked(const cgroup_entrance *self);
void entrance_freeze(const cgroup_entrance *self, bool frozen);
