#include "base/error.h"

static const char *const slurm_texts[] = {
	[ERROR_UNREACHABLE] = "Unable to contact slurm controller (connect failure)",
	[ERROR_PROTOCOL] = "Incompatible versions of client and server code",
	[ERROR_DENIED] = "Access/permission denied",
	[ERROR_STORE] = "I/O error writing script/environment to file",
	[ERROR_FULL] = "Resource temporarily unavailable",
	[ERROR_CONNECTIONS] = "Resource temporarily unavailable",
	[ERROR_JOB_ID] = "Invalid job id specified",
	[ERROR_JOB_DONE] = "Job/step already completing or completed",
	[ERROR_JOB_PENDING] = "Job is pending execution",
	[ERROR_JOB_NOT_PENDING] = "Job is no longer pending execution",
	[ERROR_PARTITION] = "Invalid partition name specified",
	[ERROR_NODE_NAME] = "Invalid node name specified",
	[ERROR_NODE_COUNT] = "Node count specification invalid",
	[ERROR_NODE_CONFIG] = "Requested node configuration is not available",
	[ERROR_MEMORY] = "Requested node configuration is not available",
	[ERROR_LICENSE] = "Invalid license specification",
	[ERROR_FEATURE] = "Invalid feature specification",
	[ERROR_TIME_LIMIT] = "Requested time limit is invalid (missing or exceeds some limit)",
	[ERROR_NODES_BUSY] = "Requested nodes are busy",
	[ERROR_NODES_DOWN] = "Required node not available (down, drained or reserved)",
	[ERROR_TOO_MANY_CPUS] = "More processors requested than permitted",
	[ERROR_PORTS_BUSY] = "Requested ports are in use",
	[ERROR_PORTS] = "Requires more ports than can be reserved",
	[ERROR_DISABLED] = "Requested operation is presently disabled",
	[ERROR_NODE_STATE] = "Invalid node state specified",
	[ERROR_STEP_MEMORY] = "Memory required by task is not available",
	[ERROR_GRES] = "Invalid generic resource (gres) specification",
	[ERROR_JOB_HELD] = "Job is in held state, pending scheduler release",
	[ERROR_STEP_THREADS] = "Cannot request more threads per core than the job allocation",
	[ERROR_DEPENDENCY] = "Job dependency problem",
	[ERROR_CIRCULAR] = "Circular job dependency",
	[ERROR_ARRAY] = "Invalid job array specification",
	[ERROR_PARTITION_CLOSED] = "Required partition not available (inactive or drain)",
	[ERROR_JOB_NOT_SUSPENDED] = "Job is not suspended",
	[ERROR_JOB_NOT_RUNNING] = "Job is not running",
	[ERROR_PARTITION_IN_USE] = "Partition is in use",
	[ERROR_NODE_EXISTS] = "Node already exists in the node table",
	[ERROR_ACCOUNT] = "Invalid account or account/partition combination specified",
	[ERROR_TIME_MIN] = "Invalid time-min specification (exceeds job's time or other limits)",
	[ERROR_QOS] = "Invalid qos specification",
	[ERROR_POLICY] =
		("Job violates accounting/QOS policy (job submit limit, user's size and/or "
		 "time limits)"),
};

GQuark error_quark(void)
{
	return g_quark_from_static_string("slipway");
}

const char *error_slurm_text(int code)
{
	return code >= 0 && (size_t)code < G_N_ELEMENTS(slurm_texts) ? slurm_texts[code] : NULL;
}

bool error_is_exhaustion(int cause)
{
	return cause == ENOSPC || cause == EDQUOT || cause == EMFILE || cause == ENFILE ||
	       cause == ETOOMANYREFS || cause == ENOMEM || cause == ENOBUFS || cause == EAGAIN;
}

bool fail(GError **error, error_code code, const char *format, ...)
{
	if (!error)
		return false;
	va_list args;
	va_start(args, format);
	g_propagate_error(error, g_error_new_valist(SLIPWAY_ERROR, (int)code, format, args));
	va_end(args);
	return false;
}

bool fail_errno(GError **error, const char *format, ...)
{
	int cause = errno;
	g_autofree char *what = FORMATTED(format);
	fail(error, error_is_exhaustion(cause) ? ERROR_EXHAUSTED : ERROR_SYSTEM, "%s: %s", what,
	     g_strerror(cause));
	errno = cause;
	return false;
}
