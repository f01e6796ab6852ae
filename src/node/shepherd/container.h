/* Running a step's tasks in an OCI bundle, each in a container of its own.
 *
 * The runtime starts the task and exits. The shepherd, a subreaper, inherits the task, so streams,
 * signals and the wait status pass through nothing. Only for a task on a terminal does the runtime
 * stay, to relay the container's own terminal. */
#pragma once

#include <sys/types.h>

#include "base/environment.h"
#include "wire/message.h"

typedef struct container container;

typedef struct {
	uint32_t local_id;
	char *const *argv;
	environment *env;
	bool on_terminal;
	bool has_wireup_fd; /* the descriptor after the standard streams */
} container_task;

/* Reads the bundle and finds a runtime. It points to `spawn` and `spec`. */
container *container_new(const Spawn *spawn, const TaskSpec *spec, const environment *env,
			 GError **error);
void container_free(container *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(container, container_free)

/* Turns a child of container_new's caller, which is in the task's working folder, into the runtime.
 * Returns only if that fails. */
void container_exec(const container *self, const container_task *own, GError **error);
/* The process that the runtime has started, or 0. */
pid_t container_task_pid(const container *self, uint32_t local_id);
/* In a task that is about to close the shepherd's descriptors: if it needs one of them, that
 * moves to `place`. */
bool container_keep_descriptor(container *self, int place);
