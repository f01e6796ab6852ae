#include "core/states.h"

#include "base/process.h"

#define TO(state) (1U << JOB_##state)

/* The legal transitions. A state that leads nowhere is final. */
static const struct {
	const char *name, *code;
	unsigned next;
} states[JOB_STATE_COUNT] = {
	[JOB_PENDING] = { "PENDING", "PD", TO(RUNNING) | TO(CANCELLED) },
	[JOB_RUNNING] = { "RUNNING", "R", TO(COMPLETING) },
	[JOB_COMPLETING] = { "COMPLETING", "CG",
			     TO(COMPLETED) | TO(FAILED) | TO(CANCELLED) | TO(TIMEOUT) |
				     TO(NODE_FAIL) | TO(REQUEUED) },
	[JOB_COMPLETED] = { "COMPLETED", "CD", 0 },
	[JOB_FAILED] = { "FAILED", "F", 0 },
	[JOB_CANCELLED] = { "CANCELLED", "CA", 0 },
	[JOB_TIMEOUT] = { "TIMEOUT", "TO", 0 },
	[JOB_NODE_FAIL] = { "NODE_FAIL", "NF", 0 },
	[JOB_REQUEUED] = { "REQUEUED", "RQ", 0 },
};

static const char *const reasons[REASON_COUNT] = {
	[REASON_NONE] = "None",
	[REASON_PRIORITY] = "Priority",
	[REASON_RESOURCES] = "Resources",
	[REASON_HELD_USER] = "JobHeldUser",
	[REASON_HELD_ADMIN] = "JobHeldAdmin",
	[REASON_BEGIN_TIME] = "BeginTime",
	[REASON_NODES_UNAVAILABLE] = "ReqNodeNotAvail",
	[REASON_PARTITION_DOWN] = "PartitionDown",
	[REASON_BAD_CONSTRAINTS] = "BadConstraints",
	[REASON_PROLOG] = "Prolog",
	[REASON_NON_ZERO_EXIT] = "NonZeroExitCode",
	[REASON_LAUNCH_FAILURE] = "JobLaunchFailure",
	[REASON_TIME_LIMIT] = "TimeLimit",
	[REASON_NODE_DOWN] = "NodeDown",
	[REASON_RAISED_SIGNAL] = "RaisedSignal",
};

const char *job_state_name(uint32_t state)
{
	return state < JOB_STATE_COUNT ? states[state].name : "UNKNOWN";
}

const char *job_state_code(uint32_t state)
{
	return state < JOB_STATE_COUNT ? states[state].code : "?";
}

bool job_state_is_final(uint32_t state)
{
	return state < JOB_STATE_COUNT && !states[state].next;
}

bool job_state_may_change(job_state from, job_state to)
{
	return states[from].next & (1U << to);
}

const char *job_reason_name(uint32_t reason)
{
	return reason < REASON_COUNT ? reasons[reason] : "Unknown";
}

int wait_status_worst(int a, int b)
{
	return process_shell_status(b) > process_shell_status(a) ? b : a;
}
