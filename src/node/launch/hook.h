/* Running an administrator's program, such as a prolog, without blocking a daemon's loop. */
#pragma once

#include <uv.h>

#include "base/environment.h"

/* `failure` is NULL, or completes a sentence: "exited with status 1". */
typedef void hook_callback(void *context, const char *failure);
/* Is asked after a failure within the time limit, and returns whether to run the hook again.
 * `shortage` is NULL, or says what the host has run out of, which the hook is not to blame for. */
typedef bool hook_retry(void *context, const char *shortage);

/* Runs `path`, which may be a pattern, with `env` and no more, but for a fixed PATH and
 * SLIPWAY_DIR. Its output goes to the daemon's log. At the time limit, when it exits, and when the
 * daemon does, its process group is killed. `done` is called once, from the loop. */
void hook_run(uv_loop_t *loop, const char *path, const environment *env, const char *cluster_dir,
	      uint32_t timeout_s, hook_retry *retries, hook_callback *done, void *context);
