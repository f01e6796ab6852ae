/* The check follows the schema, so a new
 * field of text has a limit from its first day. The core relies on the bounds of the numbers:
 * within them, its products of counts cannot overflow. */
#include <signal.h>

#include "base/duration.h"
#include "base/size.h"
#include "core/states.h"
#include "node/launch/bind.h"
#include "node/launch/gpu_bind.h"
#include "spec/update.h"
#include "spec/validate.h"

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
	{ "gpus_per_socket", 0, NODE_MAX_GPUS },
	{ "gpus_per_task", 0, NODE_MAX_GPUS },
	{ "memory_mb", 0, SIZE_MAX_MB },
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
	if (asked->distribution == DISTRIBUTION_ARBITRARY && !(asked->nodelist && *asked->nodelist))
		return fail(error, ERROR_INVALID,
			    "the arbitrary distribution needs a node list or a host file");
	g_auto(gpu_bind) binding = { 0 };
	if (asked->gpu_bind && !gpu_bind_parse(&binding, asked->gpu_bind, error))
		return false;
	return asked->distribution != DISTRIBUTION_PLANE || asked->plane_size ||
	       fail(error, ERROR_INVALID, "the plane distribution needs a plane_size");
}

static bool check_tasks(const TaskSpec *tasks, GError **error)
{
	g_auto(bind_spec) cpus = { 0 };
	g_auto(bind_spec) memory = { 0 };
	return bind_parse(&cpus, BIND_CPUS, tasks->cpu_bind, error) &&
	       bind_parse(&memory, BIND_MEMORY, tasks->mem_bind, error);
}

static bool check_size(const void *spec, GError **error)
{
	size_t size = protobuf_c_message_get_packed_size(spec);
	return size <= JOB_SPEC_MAX_BYTES ||
	       fail(error, ERROR_INVALID,
		    "its options and arguments take %zu bytes, and the limit is %zu", size,
		    JOB_SPEC_MAX_BYTES);
}

static bool check_job(const JobSpec *spec, GError **error)
{
	if (spec->time_limit_s > 0 && spec->time_min_s > spec->time_limit_s)
		return fail(error, ERROR_TIME_MIN, "--time-min is longer than --time");
	return check_size(spec, error);
}

static bool check_count(size_t components, GError **error)
{
	return (components >= 1 && components <= JOB_MAX_COMPONENTS) ||
	       fail(error, ERROR_INVALID, "a job or a step has 1 to %u components",
		    JOB_MAX_COMPONENTS);
}

static bool check_submit(const Submit *request, GError **error)
{
	if (!check_count(request->n_components, error))
		return false;
	bool needs_script = request->owner == OWNER_SCRIPT && !request->test_only;
	if (!*request->request_id ||
	    (needs_script && (!request->has_script || !request->components[0]->batch)))
		return fail(error, ERROR_PROTOCOL, "the submission is malformed");
	return (request->script.len <= SCRIPT_MAX_BYTES &&
		request->environment.len <= ENVIRONMENT_MAX_BYTES) ||
	       fail(error, ERROR_INVALID, "the script or the environment is too large");
}

/* What the fields of one message have to be together. */
static bool check_whole(const void *message, GError **error)
{
	const ProtobufCMessageDescriptor *type = ((const ProtobufCMessage *)message)->descriptor;
	if (type == &shape__descriptor)
		return check_shape(message, error);
	if (type == &task_spec__descriptor)
		return check_tasks(message, error);
	if (type == &job_spec__descriptor)
		return check_job(message, error);
	if (type == &step_spec__descriptor)
		return check_size(message, error);
	if (type == &create_step__descriptor)
		return check_count(((const CreateStep *)message)->n_parts, error);
	if (type == &update_job__descriptor)
		return update_check(message, error);
	return type != &submit__descriptor || check_submit(message, error);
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
	return check_whole(message, error);
}

bool validate_spec(const JobSpec *spec, GError **error)
{
	return check_fields(spec, true, error);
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
