/* The one GError domain. A code says which of Slurm's fixed sentences applies; the message gives
 * the cause and the cure in our own words. Codes travel on the wire: append, never renumber. */
#pragma once

#include "base/base.h"

#define SLIPWAY_ERROR error_quark()

typedef enum {
	ERROR_SYSTEM = 0,  /* the operating system or a library failed */
	ERROR_INVALID = 1, /* bad input with no sentence of its own */
	ERROR_UNREACHABLE = 2,
	ERROR_PROTOCOL = 3,
	ERROR_DENIED = 4,
	ERROR_STORE = 5,
	ERROR_FULL = 6,
	ERROR_JOB_ID = 7,
	ERROR_JOB_DONE = 8,
	ERROR_JOB_PENDING = 9,
	ERROR_JOB_NOT_PENDING = 10,
	ERROR_PARTITION = 11,
	ERROR_NODE_NAME = 12,
	ERROR_NODE_COUNT = 13,
	ERROR_NODE_CONFIG = 14,
	ERROR_MEMORY = 15,
	ERROR_FEATURE = 16,
	ERROR_TIME_LIMIT = 17,
	ERROR_NODES_BUSY = 18,
	ERROR_NODES_DOWN = 19,
	ERROR_TOO_MANY_CPUS = 20,
	ERROR_PORTS_BUSY = 21,
	ERROR_PORTS = 22,
	ERROR_DISABLED = 23,
	ERROR_NODE_STATE = 24,
	ERROR_STEP_MEMORY = 25,
	ERROR_GRES = 26,
	ERROR_JOB_HELD = 27,
	ERROR_STEP_THREADS = 28,
	ERROR_DEPENDENCY = 29,
	ERROR_CIRCULAR = 30,
	ERROR_ARRAY = 31,
	ERROR_PARTITION_CLOSED = 32,
	ERROR_JOB_NOT_SUSPENDED = 33,
	ERROR_JOB_NOT_RUNNING = 35,
	ERROR_PARTITION_IN_USE = 36,
	ERROR_NODE_EXISTS = 37,
	ERROR_ACCOUNT = 40,
	ERROR_QOS = 41,
	ERROR_POLICY = 42,
	ERROR_TIME_MIN = 43,
	ERROR_LICENSE = 44,
	ERROR_EXHAUSTED = 50,   /* a disk is full, or no descriptor, memory or process is left */
	ERROR_CONNECTIONS = 60, /* a daemon is short of them: hang up, and try again later */
} error_code;

GQuark error_quark(void);

/* The sentence that Slurm prints for `code`, or NULL where it has none. */
const char *error_slurm_text(int code);

/* Whether an errno says that something has run out. */
bool error_is_exhaustion(int cause);

/* These set *error and return false, so that a failing branch is one statement. */
bool fail(GError **error, error_code code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* ERROR_EXHAUSTED or ERROR_SYSTEM, with ": " and the text of errno appended. Leaves errno as it
 * was. */
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The same, for a function that returns a pointer. */
#define fail_null(...) (fail(__VA_ARGS__), NULL)
#define fail_errno_null(...) (fail_errno(__VA_ARGS__), NULL)
