/* PMI-2: a message is its length in six characters, then "key=value;" pairs in which a literal ";"
 * is doubled. A threaded client tags a request with "thrid", and finds its reply by that. */

#include "base/number.h"
#include "mpi/pmi/pmi.h"

#define LENGTH_BYTES 6

/* Returns what follows the value's closing ";", or NULL if it has none. */
static const char *parse_value(const char *at, const char *end, GString *value)
{
	for (; at < end; at++) {
		if (*at == ';' && (++at == end || *at != ';'))
			return at;
		g_string_append_c(value, *at);
	}
	return NULL;
}

static bool parse_pairs(const char *at, const char *end, GHashTable *fields, GError **error)
{
	while (at < end) {
		g_autoptr(GString) value = g_string_new(NULL);
		const char *equals = memchr(at, '=', (size_t)(end - at));
		const char *next = equals ? parse_value(equals + 1, end, value) : NULL;
		if (!next)
			return fail(error, ERROR_PROTOCOL, "it has a part that is not key=value;");
		g_hash_table_insert(fields, g_strndup(at, (size_t)(equals - at)),
				    g_strdup(value->str));
		at = next;
	}
	return true;
}

static bool parse(const char *data, size_t size, size_t *used, GHashTable *fields, GError **error)
{
	if (size < LENGTH_BYTES)
		return true;
	char digits[LENGTH_BYTES + 1] = { 0 };
	memcpy(digits, data, LENGTH_BYTES);
	uint32_t length = 0;
	if (!number_parse_u32(g_strstrip(digits), 1, PMI_REQUEST_MAX_BYTES - LENGTH_BYTES, &length))
		return fail(error, ERROR_PROTOCOL, "it does not start with a length below %zu",
			    PMI_REQUEST_MAX_BYTES);
	if (size - LENGTH_BYTES < length)
		return true;
	*used = LENGTH_BYTES + (size_t)length;
	return parse_pairs(data + LENGTH_BYTES, data + *used, fields, error);
}

static void append_pair(GString *text, const char *key, const char *value)
{
	g_string_append_printf(text, "%s=", key);
	for (; *value; value++) {
		if (*value == ';')
			g_string_append_c(text, ';');
		g_string_append_c(text, *value);
	}
	g_string_append_c(text, ';');
}

/* `pairs` are keys and values in turn, up to a NULL key. */
static bool send_reply(const pmi_request *request, const char *const *pairs)
{
	g_autoptr(GString) body = g_string_new(NULL);
	g_string_printf(body, "cmd=%s-response;", pmi_field(request, "cmd"));
	const char *thread = pmi_field(request, "thrid");
	if (thread)
		append_pair(body, "thrid", thread);
	for (; *pairs; pairs += 2)
		append_pair(body, pairs[0], pairs[1]);
	g_autofree char *text = g_strdup_printf("%-*zu%s", LENGTH_BYTES, body->len, body->str);
	pmi_reply(request, text);
	return true;
}

#define reply(request, ...) send_reply(request, (const char *[]){ __VA_ARGS__, NULL })

static bool reply_outcome(const pmi_request *request, bool done, const char *why_not)
{
	return done ? reply(request, "rc", "0") : reply(request, "rc", "1", "errmsg", why_not);
}

static void answer_value(pmi_request *request, const char *value)
{
	if (value)
		reply(request, "rc", "0", "found", "TRUE", "value", value);
	else
		reply(request, "rc", "0", "found", "FALSE");
}

static bool full_init(pmi_request *request, GError **error)
{
	const wireup_step *step = request->world->step;
	g_autofree char *rank = g_strdup_printf("%u", request->rank);
	g_autofree char *size = g_strdup_printf("%u", step->task_count);
	g_autofree char *app = g_strdup_printf("%u", step->task_apps[request->rank]);
	return reply(request, "rc", "0", "pmi-version", "2", "pmi-subversion", "0", "rank", rank,
		     "size", size, "appnum", app, "debugged", "FALSE", "pmiverbose", "FALSE");
}

static bool get_job_id(pmi_request *request, GError **error)
{
	return reply(request, "rc", "0", "jobid", pmi_store_name(request->store));
}

static bool put(pmi_request *request, GError **error)
{
	bool done = pmi_store_put(request->store, pmi_field(request, "key"),
				  pmi_field(request, "value"));
	return reply_outcome(request, done, "over the size limit");
}

static bool get(pmi_request *request, GError **error)
{
	answer_value(request, pmi_store_get(request->store, pmi_field(request, "key")));
	return true;
}

static void answer_barrier(pmi_request *request, const char *unused)
{
	reply(request, "rc", "0");
}

static bool barrier(pmi_request *request, GError **error)
{
	return pmi_store_barrier(request->store, request, answer_barrier, error);
}

static bool get_job_attribute(pmi_request *request, GError **error)
{
	answer_value(request,
		     pmi_store_get_job_attribute(request->store, pmi_field(request, "key")));
	return true;
}

static bool put_node_attribute(pmi_request *request, GError **error)
{
	bool done = pmi_store_put_node_attribute(request->store, pmi_field(request, "key"),
						 pmi_field(request, "value"));
	return reply_outcome(request, done, "over the size limit");
}

static bool get_node_attribute(pmi_request *request, GError **error)
{
	const char *wait = pmi_field(request, "wait");
	pmi_store_get_node_attribute(request->store, pmi_field(request, "key"),
				     wait && !g_ascii_strcasecmp(wait, "TRUE"), request,
				     answer_value);
	return true;
}

static void answer_publish(void *request, const char *port)
{
	reply_outcome(request, port != NULL, "the name is taken");
}

static void answer_unpublish(void *request, const char *port)
{
	reply_outcome(request, port != NULL, "no such name");
}

/* Clients differ in the key under which they look for the port. */
static void answer_lookup(void *request, const char *port)
{
	if (port)
		reply(request, "rc", "0", "found", "TRUE", "value", port, "port", port);
	else
		reply(request, "rc", "1", "found", "FALSE", "errmsg", "no such name");
}

static bool ask_names(pmi_request *request, NameRequest__Verb verb, names_answer *answer)
{
	names_ask(request->world->names, verb, pmi_field(request, "name"),
		  pmi_field(request, "port"), answer, pmi_request_ref(request), pmi_request_unref);
	return true;
}

static bool publish(pmi_request *request, GError **error)
{
	return ask_names(request, NAME_REQUEST__VERB__PUBLISH, answer_publish);
}

static bool unpublish(pmi_request *request, GError **error)
{
	return ask_names(request, NAME_REQUEST__VERB__UNPUBLISH, answer_unpublish);
}

static bool lookup(pmi_request *request, GError **error)
{
	return ask_names(request, NAME_REQUEST__VERB__LOOKUP, answer_lookup);
}

static bool refuse(pmi_request *request, GError **error)
{
	return reply_outcome(request, false, "not supported");
}

static bool finalize(pmi_request *request, GError **error)
{
	pmi_finalize(request);
	return reply(request, "rc", "0");
}

static bool abort_world(pmi_request *request, GError **error)
{
	pmi_abort_on_exit(request, pmi_field(request, "msg"));
	return true;
}

static const pmi_command commands[] = {
	{ "kvs-get", get, { "key" } },
	{ "kvs-put", put, { "key", "value" } },
	{ "kvs-fence", barrier },
	{ "fullinit", full_init },
	{ "job-getid", get_job_id },
	{ "info-getjobattr", get_job_attribute, { "key" } },
	{ "info-putnodeattr", put_node_attribute, { "key", "value" } },
	{ "info-getnodeattr", get_node_attribute, { "key" } },
	{ "name-publish", publish, { "name", "port" } },
	{ "name-unpublish", unpublish, { "name" } },
	{ "name-lookup", lookup, { "name" } },
	{ "spawn", refuse },
	{ "job-connect", refuse },
	{ "job-disconnect", refuse },
	{ "ring", refuse },
	{ "finalize", finalize },
	{ "abort", abort_world },
	{ NULL },
};

const pmi_dialect pmi2_dialect = { 2, 0, parse, commands };
