/* The size of what users send. The check follows the schema, so a new field of text has a limit
 * from its first day. */
#include <string.h>

#include "base/limits.h"
#include "controller/rpc/rpc.h"

#define ACCOUNT_MAX_BYTES 255

/* By the field's name, in whatever message. Any other has TEXT_MAX_BYTES. */
static const struct {
	const char *field;
	size_t most;
} limits[] = {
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

static bool check_text(const char *field, const char *text, GError **error)
{
	size_t length = strlen(text);
	size_t most = TEXT_MAX_BYTES;
	for (size_t i = 0; length > REQUEST_ID_MAX_BYTES && i < G_N_ELEMENTS(limits); i++) {
		if (!strcmp(field, limits[i].field))
			most = limits[i].most;
	}
	if (length <= most)
		return true;
	g_autofree char *words = g_strdelimit(g_strdup(field), "_", ' ');
	return fail(error, ERROR_INVALID,
		    "the %s is too long: it has %zu bytes, and the limit is %zu", words, length,
		    most);
}

/* NOLINTNEXTLINE(misc-no-recursion): no message contains itself */
static bool check_fields(const void *message, GError **error)
{
	const ProtobufCMessageDescriptor *type = ((const ProtobufCMessage *)message)->descriptor;
	for (unsigned i = 0; i < type->n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &type->fields[i];
		bool is_text = field->type == PROTOBUF_C_TYPE_STRING;
		if (!is_text && field->type != PROTOBUF_C_TYPE_MESSAGE)
			continue;
		const void *values = NULL;
		for (size_t k = message_values(message, field, &values); k-- > 0;) {
			const void *value = ((void *const *)values)[k];
			if (!(is_text ? check_text(field->name, value, error)
				      : check_fields(value, error)))
				return false;
		}
	}
	return true;
}

bool text_limits_check(const Message *request, size_t size, GError **error)
{
	if (request->body_case == MESSAGE__BODY_SUBMIT)
		size -= request->submit->script.len + request->submit->environment.len;
	return check_fields(request, error) &&
	       (size <= REQUEST_MAX_BYTES ||
		fail(error, ERROR_INVALID,
		     "the request is too large: it has %zu bytes, and the limit is %zu", size,
		     REQUEST_MAX_BYTES));
}
