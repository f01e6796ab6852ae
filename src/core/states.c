#include "core/states.h"

#include "base/process.h"
#include "core/assoc/limit.h"

#define TO(state) (1U << JOB_##state)

/* The legal transitions. A state that leads nowhere is final. */
static const struct {
	const char *name, *code;
	unsigned next;
} states[JOB_STATE_COUNT] = {
	[JOB_PENDING] = { "PENDING", "PD", TO(RUNNING) | TO(CANCELLED) | TO(DEADLINE) },
	[JOB_RUNNING] = { "RUNNING", "R", TO(COMPLETING) },
	[JOB_COMPLETING] = { "COMPLETING", "CG",
			     TO(COMPLETED) | TO(FAILED) | TO(CANCELLED) | TO(TIMEOUT) |
				     TO(NODE_FAIL) | TO(REQUEUED) | TO(OUT_OF_MEMORY) },
	[JOB_COMPLETED] = { "COMPLETED", "CD", 0 },
	[JOB_FAILED] = { "FAILED", "F", 0 },
	[JOB_CANCELLED] = { "CANCELLED", "CA", 0 },
	[JOB_TIMEOUT] = { "TIMEOUT", "TO", 0 },
	[JOB_NODE_FAIL] = { "NODE_FAIL", "NF", 0 },
	[JOB_REQUEUED] = { "REQUEUED", "RQ", 0 },
	[JOB_SUSPENDED] = { "SUSPENDED", "S", TO(RUNNING) | TO(COMPLETING) },
	[JOB_OUT_OF_MEMORY] = { "OUT_OF_MEMORY", "OOM", 0 },
	[JOB_DEADLINE] = { "DEADLINE", "DL", 0 },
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
	[REASON_OUT_OF_MEMORY] = "OutOfMemory",
	[REASON_DEPENDENCY] = "Dependency",
	[REASON_DEPENDENCY_NEVER] = "DependencyNeverSatisfied",
	[REASON_ARRAY_TASK_LIMIT] = "JobArrayTaskLimit",
	[REASON_DEADLINE] = "DeadLine",
	[REASON_PARTITION_INACTIVE] = "PartitionInactive",
	[REASON_PARTITION_TIME_LIMIT] = "PartitionTimeLimit",
	[REASON_PARTITION_NODE_LIMIT] = "PartitionNodeLimit",
	[REASON_LICENSES] = "Licenses",
	[REASON_HELD_REQUEUED] = "job requeued in held state",
	[REASON_ACCOUNT_NOT_ALLOWED] = "AccountNotAllowed",
	[REASON_QOS_NOT_ALLOWED] = "QOSNotAllowed",
};

static const struct {
	const char *name;
	uint32_t events;
} mail_types[] = {
	{ "INVALID_DEPEND", MAIL_INVALID_DEPEND },
	{ "BEGIN", MAIL_BEGIN },
	{ "END", MAIL_END },
	{ "FAIL", MAIL_FAIL },
	{ "REQUEUE", MAIL_REQUEUE },
	{ "STAGE_OUT", MAIL_STAGE_OUT },
	{ "TIME_LIMIT", MAIL_TIME_LIMIT },
	{ "TIME_LIMIT_90", MAIL_TIME_LIMIT_90 },
	{ "TIME_LIMIT_80", MAIL_TIME_LIMIT_80 },
	{ "TIME_LIMIT_50", MAIL_TIME_LIMIT_50 },
	{ "ARRAY_TASKS", MAIL_ARRAY_TASKS },
	{ "ALL",
	  MAIL_INVALID_DEPEND | MAIL_BEGIN | MAIL_END | MAIL_FAIL | MAIL_REQUEUE | MAIL_STAGE_OUT },
	{ "NONE", 0 },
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
	const char *name =
		reason < REASON_FIRST_LIMIT ? reasons[reason] : limit_reason_name(reason);
	return name ? name : "Unknown";
}

bool mail_events_parse(const char *text, uint32_t *events)
{
	g_auto(GStrv) words = g_strsplit(text, ",", -1);
	*events = 0;
	for (char **word = words; *word; word++) {
		size_t i = 0;
		while (i < G_N_ELEMENTS(mail_types) &&
		       g_ascii_strcasecmp(*word, mail_types[i].name))
			i++;
		if (i == G_N_ELEMENTS(mail_types))
			return false;
		*events |= mail_types[i].events;
	}
	return *words != NULL;
}

char *mail_events_format(uint32_t events)
{
	GString *text = g_string_new(events ? "" : "NONE");
	for (size_t i = 0; i < G_N_ELEMENTS(mail_types); i++) {
		if (__builtin_popcount(mail_types[i].events) == 1 &&
		    (events & mail_types[i].events))
			g_string_append_printf(text, "%s%s", text->len ? "," : "",
					       mail_types[i].name);
	}
	return g_string_free(text, FALSE);
}

int wait_status_worst(int a, int b)
{
	return process_shell_status(b) > process_shell_status(a) ? b : a;
}
