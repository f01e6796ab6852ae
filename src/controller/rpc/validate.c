/* The bounds of what users send, whichever program sent it. The check follows the schema, so a new
 * field of text has a limit from its first day. The core relies on the bounds of the numbers:
 * within them, its products of counts cannot overflow. */
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/duration.h"
#include "base/limits.h"
#include "base/size.h"
#include "controller/rpc/rpc.h"

#define ACCOUNT_MAX_BYTES 255
#define TIME_MAX_US (INT64_C(10000) * 366 * 24 * 3600 * SECOND_US)

/* By the field's name, in whatever message. Any other has TEXT_MAX_BYTES. */
static const struct {
	const char *field;
	size_t most;
} text_limits[] = {
	{ "name", JOB_NAME_MAX_BYTES },
	{ "wckey", JOB_NAME_MAX_BYTES },
	{ "mail_user", JOB_NAME_MAX_BYTES },
	{ "submit_host", JOB_NAME_MAX_BYTES },
	{ "origin_cluster", JOB_NAME_MAX_BYTES },
	{ "container_id", JOB_NAME_MAX_BYTES },
	{ "account", ACCOUNT_MAX_BYTES },
	{ "qos", ACCOUNT_MAX_BYTES },
	{ "request_id", REQUEST_ID_MAX_BYTES },
	{ "text", NOTICE_MAX_BYTES },
	/* Lists, which grow with a job's tasks, nodes or kin. */
	{ "argv", JOB_SPEC_MAX_BYTES },
	{ "submit_line", JOB_SPEC_MAX_BYTES },
	{ "command", JOB_SPEC_MAX_BYTES },
	{ "dependency", JOB_SPEC_MAX_BYTES },
	{ "array", JOB_SPEC_MAX_BYTES },
	{ "array_tasks", REQUEST_MAX_BYTES },
	{ "nodelist", JOB_SPEC_MAX_BYTES },
	{ "exclude", JOB_SPEC_MAX_BYTES },
	{ "ranks", JOB_SPEC_MAX_BYTES },
	{ "cpu_bind", JOB_SPEC_MAX_BYTES },
	/* A filter has to find the jobs that an earlier release took. */
	{ "names", JOB_SPEC_MAX_BYTES },
};

/* By the field's name, in a submission, a step or an update. Each range holds 0 and 1. */
static const struct {
	const char *field;
	int64_t least, most;
	error_code code; /* if Slurm has a sentence for it */
} ranges[] = {
	{ "min_nodes", 0, CLUSTER_MAX_NODES },
	{ "max_nodes", 0, CLUSTER_MAX_NODES },
	{ "tasks", 0, JOB_MAX_TASKS, ERROR_TOO_MANY_CPUS },
	{ "plane_size", 0, JOB_MAX_TASKS },
	{ "tasks_per_node", 0, NODE_MAX_TASKS },
	{ "tasks_per_socket", 0, NODE_MAX_TASKS },
	{ "tasks_per_core", 0, NODE_MAX_TASKS },
	{ "tasks_per_gpu", 0, NODE_MAX_TASKS },
	{ "cpus", 0, JOB_MAX_TASKS },
	{ "cpus_per_task", 0, NODE_MAX_CPUS },
	{ "cpus_per_gpu", 0, NODE_MAX_CPUS },
	{ "threads_per_core", 0, NODE_MAX_CPUS },
	{ "min_cpus", 0, NODE_MAX_CPUS },
	{ "min_sockets", 0, NODE_MAX_CPUS },
	{ "min_cores_per_socket", 0, NODE_MAX_CPUS },
	{ "gpus", 0, JOB_MAX_GPUS },
	{ "gpus_per_node", 0, NODE_MAX_GPUS },
	{ "per_node", 0, NODE_MAX_GPUS },
	{ "gpus_per_socket", 0, NODE_MAX_GPUS },
	{ "gpus_per_task", 0, NODE_MAX_GPUS },
	{ "memory_mb", 0, SIZE_MAX_MB },
	{ "memory_per_node_mb", 0, SIZE_MAX_MB },
	{ "memory_per_cpu_mb", 0, SIZE_MAX_MB },
	{ "memory_per_gpu_mb", 0, SIZE_MAX_MB },
	{ "distribution", 0, DISTRIBUTION_ARBITRARY },
	{ "socket_distribution", 0, DISTRIBUTION_ARBITRARY },
	{ "time_limit_s", DURATION_UNLIMITED, DURATION_MAX_S },
	{ "time_min_s", DURATION_UNLIMITED, DURATION_MAX_S },
	{ "time_limit_change_s", -DURATION_MAX_S, DURATION_MAX_S },
	{ "begin_us", -TIME_MAX_US, TIME_MAX_US },
	{ "deadline_us", -TIME_MAX_US, TIME_MAX_US },
	{ "end_us", -TIME_MAX_US, TIME_MAX_US },
	{ "nice", -JOB_MAX_NICE, JOB_MAX_NICE },
	{ "signal", 0, NSIG - 1 },
	{ "lead_s", 0, SIGNAL_MAX_LEAD_S },
	{ "ports", 0, STEP_MAX_PORTS },
	{ "owner", 0, OWNER_NOBODY },
};

static bool check_text(const char *field, const char *text, GError **error)
{
	size_t length = strlen(text);
	size_t most = TEXT_MAX_BYTES;
	for (size_t i = 0; length > REQUEST_ID_MAX_BYTES && i < G_N_ELEMENTS(text_limits); i++) {
		if (!strcmp(field, text_limits[i].field))
			most = text_limits[i].most;
	}
	if (length <= most)
		return true;
	g_autofree char *words = g_strdelimit(g_strdup(field), "_", ' ');
	return fail(error, ERROR_INVALID,
		    "the %s is too long: it has %zu bytes, and the limit is %zu", words, length,
		    most);
}

/* 0 for a field that is no number. */
static int64_t number_at(const ProtobufCFieldDescriptor *field, const void *values, size_t index)
{
	switch (field->type) {
	case PROTOBUF_C_TYPE_UINT32:
		return ((const uint32_t *)values)[index];
	case PROTOBUF_C_TYPE_INT32:
	case PROTOBUF_C_TYPE_SINT32:
		return ((const int32_t *)values)[index];
	case PROTOBUF_C_TYPE_UINT64:
		return (int64_t)MIN(((const uint64_t *)values)[index], INT64_MAX);
	case PROTOBUF_C_TYPE_INT64:
	case PROTOBUF_C_TYPE_SINT64:
		return ((const int64_t *)values)[index];
	default:
		return 0;
	}
}

static bool check_number(const char *field, int64_t value, GError **error)
{
	for (size_t i = 0; value != 0 && value != 1 && i < G_N_ELEMENTS(ranges); i++) {
		if ((value < ranges[i].least || value > ranges[i].most) &&
		    !strcmp(field, ranges[i].field))
			return fail(error, ranges[i].code ? ranges[i].code : ERROR_INVALID,
				    "%s is %" PRId64 ", and must be from %" PRId64 " to %" PRId64,
				    field, value, ranges[i].least, ranges[i].most);
	}
	return true;
}

static bool check_shape(const Shape *asked, GError **error)
{
	if (asked->max_nodes && asked->max_nodes < asked->min_nodes)
		return fail(error, ERROR_INVALID, "max_nodes is less than min_nodes");
	return asked->distribution != DISTRIBUTION_PLANE || asked->plane_size ||
	       fail(error, ERROR_INVALID, "the plane distribution needs a plane_size");
}

/* NOLINTNEXTLINE(misc-no-recursion): no message contains itself */
static bool check_fields(const void *message, bool with_numbers, GError **error)
{
	const ProtobufCMessageDescriptor *type = ((const ProtobufCMessage *)message)->descriptor;
	for (unsigned i = 0; i < type->n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &type->fields[i];
		const void *values = NULL;
		for (size_t k = message_values(message, field, &values); k-- > 0;) {
			bool valid = true;
			if (field->type == PROTOBUF_C_TYPE_MESSAGE)
				valid = check_fields(((void *const *)values)[k], with_numbers,
						     error);
			else if (field->type == PROTOBUF_C_TYPE_STRING)
				valid = check_text(field->name, ((char *const *)values)[k], error);
			else if (with_numbers)
				valid = check_number(field->name, number_at(field, values, k),
						     error);
			if (!valid)
				return false;
		}
	}
	return type != &shape__descriptor || check_shape(message, error);
}

bool validate_request(const Message *request, size_t size, GError **error)
{
	Message__BodyCase kind = request->body_case;
	if (kind == MESSAGE__BODY_SUBMIT)
		size -= request->submit->script.len + request->submit->environment.len;
	bool describes_work = kind == MESSAGE__BODY_SUBMIT || kind == MESSAGE__BODY_CREATE_STEP ||
			      kind == MESSAGE__BODY_UPDATE_JOB;
	return check_fields(request, describes_work, error) &&
	       (size <= REQUEST_MAX_BYTES ||
		fail(error, ERROR_INVALID,
		     "the request is too large: it has %zu bytes, and the limit is %zu", size,
		     REQUEST_MAX_BYTES));
}
