/* An OCI bundle's config.json, and the copy of it that runs one task.
 *
 * The copy keeps the bundle's files, mounts and restrictions, but shares the host's processes,
 * network, IPC and name. A task is then no init process, which would ignore signals, and ranks can
 * reach each other as they do outside. */
#pragma once

#include <jansson.h>

#include "base/environment.h"
#include "base/error.h"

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

/* The checked config, with its paths made absolute. */
json_t *bundle_load(const char *folder, GError **error);
const char *bundle_root(const json_t *config);
/* Where its mounts go. The strings belong to the config. */
GPtrArray *bundle_mount_points(const json_t *config);

/* For the calling process's umask and limits. Fails on text that JSON cannot carry. */
json_t *bundle_for_task(const json_t *config, const bundle_task *own, GError **error);
