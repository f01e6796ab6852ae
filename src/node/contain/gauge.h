/* A running step's CPU time, for any process of the agent's user.
 *
 * A gauge is a path: either the folder of a v2 cgroup, or a file on which the step's shepherd holds
 * a lock. The first costs one read, and the second a few for each of the step's processes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* User and system time, also of processes that have ended. False before the step has begun and
 * after it has ended. Without a cgroup a reading is in clock ticks, and misses a process that is
 * reaped at that moment, so it can be lower than the one before. */
bool gauge_read_cpu_us(const char *gauge, uint64_t *cpu_us);
