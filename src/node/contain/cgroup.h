/* The files of cgroup v2. A group is the path of its folder. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* The caller's group. */
char *cgroup_find_own(GError **error);
/* The same, from the text of /proc/self/cgroup and /proc/self/mountinfo. */
char *cgroup_locate(const char *membership, const char *mounts, GError **error);

/* The group that limits the caller's memory, which may be one of v1; NULL if no mount shows it. */
char *cgroup_find_memory(void);
char *cgroup_locate_memory(const char *membership, const char *mounts);
/* In bytes, the lowest of its own limit and those above it. UINT64_MAX if there is none. */
uint64_t cgroup_memory_limit(const char *group);

/* Without the last newline. NULL if it cannot be read. */
char *cgroup_read(const char *group, const char *file);
/* A file of one number. */
bool cgroup_read_number(const char *group, const char *file, uint64_t *value);
/* A line "KEY NUMBER". */
bool cgroup_read_key(const char *group, const char *file, const char *key, uint64_t *value);
/* Whether a file that lists words has this one. */
bool cgroup_lists(const char *group, const char *file, const char *word);
/* On failure errno says why, too. */
bool cgroup_write(const char *group, const char *file, const char *text, GError **error);

/* One that is there already will do. */
bool cgroup_make(const char *group, GError **error);
/* With the groups below it. Returns whether it is gone: it stays while it holds a process. */
bool cgroup_remove(const char *group);
/* Sends SIGKILL to all that is in it or below it. They take a moment to leave. */
void cgroup_kill(const char *group);
/* As process_fork_blocked, with the child in the group. For a process of one thread. */
pid_t cgroup_fork_blocked(const char *group);
