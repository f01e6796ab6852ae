/* PMI-1: a request is one line of key=value words, and so is its reply. */

#include "mpi/pmi/pmi.h"

#define SPAWN_START "mcmd=spawn\n"
#define SPAWN_END "\nendcmd\n"
#define KVS_NAME_MAX_BYTES 256

/* A word with no "=" is not shown in the error, because it may be a piece of a value. */
static bool parse_words(const char *at, const char *end, char separator, GHashTable *fields,
			GError **error)
{
	while (at < end) {
		if (*at == separator) {
			at++;
			continue;
		}
		const char *stop = memchr(at, separator, (size_t)(end - at));
		stop = stop ? stop : end;
		const char *equals = memchr(at, '=', (size_t)(stop - at));
		if (!equals)
			return fail(error, ERROR_PROTOCOL, "it has a word that is not key=value");
		char *key = g_strndup(at, (size_t)(equals - at));
		/* These come last, and may hold blanks. */
		if (!strcmp(key, "value") || !strcmp(key, "message"))
			stop = end;
		g_hash_table_insert(fields, key,
				    g_strndup(equals + 1, (size_t)(stop - equals - 1)));
		at = stop;
	}
	return true;
}

static bool parse(const char *data, size_t size, size_t *used, GHashTable *fields, GError **error)
{
	/* Spawn alone has a line for each word. Past its "m" it reads as "cmd=spawn". */
	bool spawn = size >= strlen(SPAWN_START) && !memcmp(data, SPAWN_START, strlen(SPAWN_START));
	const char *terminator = spawn ? SPAWN_END : "\n";
	const char *end = memmem(data, size, terminator, strlen(terminator));
	if (!end)
		return true;
	*used = (size_t)(end - data) + strlen(terminator);
	return spawn ? parse_words(data + 1, end, '\n', fields, error)
		     : parse_words(data, end, ' ', fields, error);
}

G_GNUC_PRINTF(2, 3) static bool reply(const pmi_request *request, const char *format, ...)
{
	g_autofree char *words = FORMATTED(format);
	g_autofree char *line = g_strconcat("cmd=", words, "\n", NULL);
	pmi_reply(request, line);
	return true;
}

static bool get_maxes(pmi_request *request, GError **error)
{
	return reply(request, "maxes rc=0 kvsname_max=%d keylen_max=%d vallen_max=%d",
		     KVS_NAME_MAX_BYTES, PMI_KEY_MAX_BYTES, PMI_VALUE_MAX_BYTES);
}

static bool get_appnum(pmi_request *request, GError **error)
{
	return reply(request, "appnum rc=0 appnum=%u",
		     request->world->step->task_apps[request->rank]);
}

static bool get_kvs_name(pmi_request *request, GError **error)
{
	return reply(request, "my_kvsname rc=0 kvsname=%s", pmi_store_name(request->store));
}

static bool get_universe_size(pmi_request *request, GError **error)
{
	return reply(request, "universe_size rc=0 size=%u", request->world->step->task_count);
}

static bool put(pmi_request *request, GError **error)
{
	if (!pmi_store_put(request->store, pmi_field(request, "key"), pmi_field(request, "value")))
		return reply(request, "put_result rc=-1 msg=over_the_size_limit");
	return reply(request, "put_result rc=0");
}

static bool get(pmi_request *request, GError **error)
{
	const char *value = pmi_store_get(request->store, pmi_field(request, "key"));
	if (!value)
		return reply(request, "get_result rc=-1 msg=no_such_key");
	return reply(request, "get_result rc=0 value=%s", value);
}

static void answer_barrier(pmi_request *request, const char *unused)
{
	reply(request, "barrier_out");
}

static bool barrier(pmi_request *request, GError **error)
{
	return pmi_store_barrier(request->store, request, answer_barrier, error);
}

/* VERB_name is answered by VERB_result. */
static void answer_name(void *context, const char *port)
{
	pmi_request *request = context;
	const char *command = pmi_field(request, "cmd");
	int verb_length = (int)strcspn(command, "_");
	if (port)
		reply(request, "%.*s_result rc=0 info=ok port=%s", verb_length, command, port);
	else
		reply(request, "%.*s_result rc=1 msg=%s", verb_length, command,
		      pmi_field(request, "port") ? "name_is_taken" : "no_such_name");
}

static bool ask_names(pmi_request *request, NameRequest__Verb verb)
{
	names_ask(request->world->names, verb, pmi_field(request, "service"),
		  pmi_field(request, "port"), answer_name, pmi_request_ref(request),
		  pmi_request_unref);
	return true;
}

static bool publish(pmi_request *request, GError **error)
{
	return ask_names(request, NAME_REQUEST__VERB__PUBLISH);
}

static bool unpublish(pmi_request *request, GError **error)
{
	return ask_names(request, NAME_REQUEST__VERB__UNPUBLISH);
}

static bool lookup(pmi_request *request, GError **error)
{
	return ask_names(request, NAME_REQUEST__VERB__LOOKUP);
}

/* A spawn of several programs is a request for each, with one reply after the last. */
static bool refuse_spawn(pmi_request *request, GError **error)
{
	if (g_strcmp0(pmi_field(request, "spawnssofar"), pmi_field(request, "totspawns")))
		return true;
	return reply(request, "spawn_result rc=1 msg=not_supported");
}

static bool finalize(pmi_request *request, GError **error)
{
	pmi_finalize(request);
	return reply(request, "finalize_ack");
}

static bool abort_world(pmi_request *request, GError **error)
{
	const char *text = pmi_field(request, "exitcode");
	gint64 code = 0;
	if (!text || !g_ascii_string_to_signed(text, 10, INT32_MIN, INT32_MAX, &code, NULL))
		code = 1;
	world_rank_aborted(request->world, request->rank, (int)code, pmi_field(request, "message"));
	return true;
}

static const pmi_command commands[] = {
	{ "get", get, { "key" } },
	{ "put", put, { "key", "value" } },
	{ "barrier_in", barrier },
	{ "get_maxes", get_maxes },
	{ "get_appnum", get_appnum },
	{ "get_my_kvsname", get_kvs_name },
	{ "get_universe_size", get_universe_size },
	{ "publish_name", publish, { "service", "port" } },
	{ "unpublish_name", unpublish, { "service" } },
	{ "lookup_name", lookup, { "service" } },
	{ "spawn", refuse_spawn },
	{ "finalize", finalize },
	{ "abort", abort_world },
	{ "slipway_echo", pmi_probe_echo, { "node", "bytes" } },
	{ "slipway_fence", pmi_probe_fence, { "bytes" } },
	{ NULL },
};

/* Subversion 2 would promise barriers of groups. */
const pmi_dialect pmi1_dialect = { 1, 1, parse, commands };
