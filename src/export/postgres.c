#include "export/postgres.h"

#include <dlfcn.h>
#include <poll.h>

/* The part of libpq's stable interface that the export uses. It is declared here and loaded on
 * need, so neither the build nor a cluster without a database depends on it. */

typedef struct pq_connection pq_connection;
typedef struct pq_result pq_result;

enum {
	PQ_CONNECTION_OK = 0,
	PQ_COMMAND_OK = 1,
	PQ_TUPLES_OK = 2,
	PQ_FIELD_MESSAGE = 'M',
};

typedef struct {
	void *(*conninfoParse)(const char *text, char **error);
	void (*conninfoFree)(void *options);
	pq_connection *(*connectdbParams)(const char *const *keys, const char *const *values,
					  int expand_dbname);
	void (*finish)(pq_connection *link);
	int (*status)(const pq_connection *link);
	const char *(*errorMessage)(const pq_connection *link);
	const char *(*parameterStatus)(const pq_connection *link, const char *name);
	void *(*setNoticeProcessor)(pq_connection *link, void (*take)(void *, const char *),
				    void *context);
	int (*setnonblocking)(pq_connection *link, int on);
	int (*socket)(const pq_connection *link);
	int (*sendQuery)(pq_connection *link, const char *sql);
	int (*sendPrepare)(pq_connection *link, const char *name, const char *sql, int count,
			   const unsigned *types);
	int (*sendQueryPrepared)(pq_connection *link, const char *name, int count,
				 const char *const *values, const int *lengths, const int *formats,
				 int result_format);
	int (*flush)(pq_connection *link);
	int (*consumeInput)(pq_connection *link);
	int (*isBusy)(pq_connection *link);
	pq_result *(*getResult)(pq_connection *link);
	int (*resultStatus)(const pq_result *result);
	const char *(*resultErrorField)(const pq_result *result, int field);
	int (*ntuples)(const pq_result *result);
	const char *(*getvalue)(const pq_result *result, int row, int column);
	void (*clear)(pq_result *result);
} libpq;

#define LIBRARY "libpq.so.5"
#define SYMBOL(name)                                                                               \
	{                                                                                          \
		"PQ" #name, offsetof(libpq, name)                                                  \
	}

static const struct {
	const char *name;
	size_t offset;
} symbols[] = {
	SYMBOL(conninfoParse),
	SYMBOL(conninfoFree),
	SYMBOL(connectdbParams),
	SYMBOL(finish),
	SYMBOL(status),
	SYMBOL(errorMessage),
	SYMBOL(parameterStatus),
	SYMBOL(setNoticeProcessor),
	SYMBOL(setnonblocking),
	SYMBOL(socket),
	SYMBOL(sendQuery),
	SYMBOL(sendPrepare),
	SYMBOL(sendQueryPrepared),
	SYMBOL(flush),
	SYMBOL(consumeInput),
	SYMBOL(isBusy),
	SYMBOL(getResult),
	SYMBOL(resultStatus),
	SYMBOL(resultErrorField),
	SYMBOL(ntuples),
	SYMBOL(getvalue),
	SYMBOL(clear),
};

/* From one thread at a time. A failure says what to install, and the next call tries again. */
static const libpq *libpq_load(GError **error)
{
	static libpq functions;
	static bool loaded;
	if (loaded)
		return &functions;
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
	loaded = library;
	for (size_t i = 0; loaded && i < G_N_ELEMENTS(symbols); i++) {
		void *address = dlsym(library, symbols[i].name);
		memcpy((char *)&functions + symbols[i].offset, &address, sizeof(address));
		loaded = address;
	}
	if (loaded)
		return &functions;
	fail(error, ERROR_SYSTEM,
	     "cannot load PostgreSQL's client library (%s); install the package libpq5, which "
	     "Red Hat calls libpq",
	     dlerror());
	if (library)
		dlclose(library);
	return NULL;
}

#define CONNECT_TIMEOUT_S 10
#define ANSWER_TIMEOUT_S 30

struct postgres {
	const libpq *pq;
	pq_connection *link;
	bool ascii_only;      /* the database's encoding lacks some characters */
	GHashTable *prepared; /* names, by the address of their SQL text */
	pq_result *result;
};

/* libpq's messages run over several lines, and quote hosts, users and whatever it has mistaken for
 * one. `secret` may be NULL. */
static bool fail_with(GError **error, const char *doing, const char *message, const char *secret)
{
	g_autofree char *first_line = g_strndup(message, strcspn(message, "\n"));
	g_auto(GStrv) parts = g_strsplit(first_line, "\"", -1);
	guint count = g_strv_length(parts);
	for (guint i = 1; secret && i < count; i += 2) {
		text_replace(&parts[i], "...");
	}
	g_autofree char *said = g_strjoinv("\"", parts);
	return fail(error, ERROR_UNREACHABLE, "%s: %s", doing, said);
}

static void ignore_notice(void *context, const char *message)
{
}

static bool is_well_formed(const libpq *pq, const char *connection_string, GError **error)
{
	void *options = pq->conninfoParse(connection_string, NULL);
	if (!options)
		return fail(
			error, ERROR_INVALID,
			"libpq cannot read AccountingDatabase; give KEY=VALUE pairs such as "
			"host=db dbname=hpc, with single quotes around a value that has blanks, "
			"or a postgresql:// URI");
	pq->conninfoFree(options);
	return true;
}

postgres *postgres_connect(const char *connection_string, GError **error)
{
	const libpq *pq = libpq_load(error);
	if (!pq || !is_well_formed(pq, connection_string, error))
		return NULL;
	/* The string overrides what stands before it, and not what follows. */
	const char *keys[] = { "connect_timeout", "fallback_application_name", "dbname",
			       "client_encoding", NULL };
	const char *values[] = { G_STRINGIFY(CONNECT_TIMEOUT_S), "slipway", connection_string,
				 "UTF8", NULL };
	g_autoptr(postgres) self = g_new0(postgres, 1);
	self->pq = pq;
	self->prepared = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	self->link = pq->connectdbParams(keys, values, true);
	if (pq->status(self->link) != PQ_CONNECTION_OK || pq->setnonblocking(self->link, true)) {
		fail_with(error, "cannot connect to the database", pq->errorMessage(self->link),
			  connection_string);
		return NULL;
	}
	pq->setNoticeProcessor(self->link, ignore_notice, NULL);
	const char *encoding = pq->parameterStatus(self->link, "server_encoding");
	self->ascii_only = g_strcmp0(encoding, "UTF8") && g_strcmp0(encoding, "SQL_ASCII");
	return g_steal_pointer(&self);
}

void postgres_close(postgres *self)
{
	if (!self)
		return;
	self->pq->clear(self->result);
	self->pq->finish(self->link);
	g_hash_table_unref(self->prepared);
	g_free(self);
}

static bool fail_link(const postgres *self, GError **error)
{
	return fail_with(error, "lost the database", self->pq->errorMessage(self->link), NULL);
}

static bool await_result(const postgres *self, int64_t deadline_us, GError **error)
{
	const libpq *pq = self->pq;
	for (;;) {
		int unsent = pq->flush(self->link);
		if (unsent < 0)
			return fail_link(self, error);
		if (!unsent && !pq->isBusy(self->link))
			return true;
		int64_t left_ms = (deadline_us - g_get_monotonic_time()) / 1000;
		if (left_ms <= 0)
			return fail(error, ERROR_UNREACHABLE,
				    "the database has not answered for %d seconds",
				    ANSWER_TIMEOUT_S);
		struct pollfd watch = { pq->socket(self->link),
					unsent ? POLLIN | POLLOUT : POLLIN };
		if (poll(&watch, 1, (int)left_ms) < 0 && errno != EINTR)
			return fail_errno(error, "cannot wait for the database");
		if (!pq->consumeInput(self->link))
			return fail_link(self, error);
	}
}

/* After a failure the connection is good for nothing but closing. */
static bool take_results(postgres *self, bool sent, GError **error)
{
	const libpq *pq = self->pq;
	int64_t deadline_us = g_get_monotonic_time() + ANSWER_TIMEOUT_S * SECOND_US;
	if (!sent)
		return fail_link(self, error);
	while (await_result(self, deadline_us, error)) {
		pq_result *result = pq->getResult(self->link);
		if (!result)
			return true;
		pq->clear(self->result);
		self->result = result;
		int status = pq->resultStatus(result);
		if (status == PQ_COMMAND_OK || status == PQ_TUPLES_OK)
			continue;
		const char *message = pq->resultErrorField(result, PQ_FIELD_MESSAGE);
		return message ? fail_with(error, "the database says", message, NULL)
			       : fail_link(self, error);
	}
	return false;
}

bool postgres_run_script(postgres *self, const char *sql, GError **error)
{
	return take_results(self, self->pq->sendQuery(self->link, sql), error);
}

/* A byte that the database would refuse becomes the four characters "\xNN", as in a listing. */
static char *storable_text(const postgres *self, const char *text)
{
	if (!text)
		return NULL;
	GString *made = g_string_new(NULL);
	while (*text) {
		bool is_ascii = (guchar)*text < 0x80;
		if (is_ascii ||
		    (!self->ascii_only && (int)g_utf8_get_char_validated(text, -1) > 0)) {
			const char *next = g_utf8_next_char(text);
			g_string_append_len(made, text, next - text);
			text = next;
		} else {
			g_string_append_printf(made, "\\x%02x", (guchar)*text++);
		}
	}
	return g_string_free(made, FALSE);
}

static char *time_text(int64_t when_us)
{
	g_autoptr(GDateTime) second =
		when_us > 0 ? g_date_time_new_from_unix_utc(when_us / SECOND_US) : NULL;
	g_autofree char *text = second ? g_date_time_format(second, "%Y-%m-%d %H:%M:%S") : NULL;
	return text ? g_strdup_printf("%s.%06d+00", text, (int)(when_us % SECOND_US)) : NULL;
}

static char *parameter_text(const postgres *self, char type, va_list *args)
{
	if (type == 't')
		return storable_text(self, va_arg(*args, const char *));
	if (type == 'u')
		return g_strdup_printf("%u", va_arg(*args, uint32_t));
	if (type == 'd') {
		double real = va_arg(*args, double);
		char text[G_ASCII_DTOSTR_BUF_SIZE];
		return real >= 0 ? g_strdup(g_ascii_dtostr(text, sizeof(text), real)) : NULL;
	}
	int64_t number = va_arg(*args, int64_t);
	if (type == 'w')
		return time_text(number);
	return type == 'n' && number < 0 ? NULL : g_strdup_printf("%" PRId64, number);
}

bool postgres_execute(postgres *self, GError **error, const char *sql, const char *types, ...)
{
	const libpq *pq = self->pq;
	char *name = g_hash_table_lookup(self->prepared, sql);
	if (!name) {
		name = g_strdup_printf("slipway_%u", g_hash_table_size(self->prepared));
		g_hash_table_insert(self->prepared, (void *)sql, name);
		if (!take_results(self, pq->sendPrepare(self->link, name, sql, 0, NULL), error))
			return false;
	}
	g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
	va_list args;
	va_start(args, types);
	for (const char *type = types; *type; type++)
		g_ptr_array_add(values, parameter_text(self, *type, &args));
	va_end(args);
	return take_results(self,
			    pq->sendQueryPrepared(self->link, name, (int)values->len,
						  (const char *const *)values->pdata, NULL, NULL,
						  0),
			    error);
}

int64_t postgres_number(const postgres *self, int column)
{
	if (!self->result || self->pq->ntuples(self->result) == 0)
		return 0;
	return g_ascii_strtoll(self->pq->getvalue(self->result, 0, column), NULL, 10);
}
