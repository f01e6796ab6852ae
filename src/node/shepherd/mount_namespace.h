/* The mount namespace in which an OCI runtime runs. There it can change neither the host's cgroups
 * nor the bundle, and all that it writes goes away with the task, however that ends. */
#pragma once

#include "base/error.h"

/* An ordinary user needs a user namespace, in which they are root. A node's tasks share one, or the
 * kernel would keep them out of each other's memory, which MPI libraries read. Returns a
 * descriptor for a new one, or -1. */
int mount_namespace_new_user(GError **error);

/* Moves the calling process into the user namespace that `users` has open, unless that is -1, and
 * into a mount namespace of its own. There `folder` is empty and in memory, and every cgroup
 * hierarchy is read-only. */
bool mount_namespace_enter(int users, const char *folder, GError **error);

/* Shows `image` at `root`, a new name in that folder, under a layer that takes all changes. The
 * caller is able to make each of `mount_points` (strings) there, whoever owns the image. */
bool mount_namespace_mount_root(const char *image, const char *root, const GPtrArray *mount_points,
				GError **error);
