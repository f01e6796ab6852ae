/* On a shared cluster a shepherd starts as root, and becomes the job's user before it reads
 * anything that the user wrote. The user can then signal it, but neither trace it nor take its
 * descriptors: the node's log, the step's record, and the way into its cgroup. */
#pragma once

#include "node/contain/method.h"
#include "wire/message.h"

bool identity_assume(const Spawn *spawn, step_processes *processes, GError **error);
