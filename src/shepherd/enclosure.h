/* The mount namespace in which an OCI runtime runs. There it can change neither the host's cgroups
 * nor the bundle, and all that it writes goes away with the task, however that ends. */
#pragma once

#include "base/error.h"

/* Moves the calling process into one, in which every cgroup hierarchy is read-only and `folder` is
 * empty and in memory. An ordinary user gets a user namespace for that, and keeps their ids. */
bool enclosure_enter(const char *folder, GError **error);

/* Shows `image` at `root`, a new name in that folder, under a layer that takes all changes. The
 * caller is able to make each of `mount_points` (strings) there, whoever owns the image. */
bool enclosure_mount_root(const char *image, const char *root, const GPtrArray *mount_points,
			  GError **error);
