/* slipway accounting: how the export to PostgreSQL stands. */
#include <poll.h>
#include <stdio.h>

#include "base/text.h"
#include "client/client.h"
#include "cmd/command.h"
#include "cmd/common/diagnostics.h"
#include "cmd/common/output.h"
#include "cmd/slipway/energy/ask.h"
#include "config/config.h"
#include "config/folder.h"

typedef struct {
	bool json;
	ledger_location ledger;
} settings;

static const flag flags[] = {
	{ "json", 0, NULL, flag_set_true, offsetof(settings, json), "print JSON" },
	LEDGER_FLAGS(offsetof(settings, ledger)),
	{ 0 },
};

static const flag_table table = {
	"", "Show how the export to PostgreSQL stands. The status is 1 while it fails.", flags
};

static const char *state_name(const ExportState *state)
{
	if (!state->configured)
		return "off";
	if (state->error)
		return "failing";
	return state->connected ? "working" : "connecting";
}

static json_t *time_json(int64_t when_us)
{
	return when_us ? json_integer(when_us) : json_null();
}

static void print_time(const char *label, int64_t when_us)
{
	g_autofree char *text = when_us ? clock_format(when_us) : NULL;
	if (text)
		printf("%-15s%s\n", label, text);
}

static void print_text(const ExportState *state)
{
	printf("Export:        %s%s\n", state_name(state),
	       state->configured ? "" : " (AccountingDatabase is not set)");
	printf("Backlog:       %" PRIu64 "\n", state->backlog);
	print_time("Oldest:", state->oldest_us);
	print_time("Last export:", state->exported_us);
	print_time("Failing since:", state->failing_since_us);
	g_autofree char *error = state->error ? text_printable(state->error) : NULL;
	if (error)
		printf("Error:         %s\n", error);
}

int accounting_main(int argc, char **argv)
{
	settings given = { 0 };
	int status = EXIT_SUCCESS;
	char **operands = flags_parse(&table, argv, &given, &status);
	if (!operands)
		return status;
	if (*operands)
		return !refuse("--help lists the options", "unexpected argument: %s", *operands);
	g_autoptr(arena) pool = arena_new();
	const Message *answer = ask_ledger(&given.ledger, MESSAGE_EMPTY(EXPORT_QUERY, export_query),
					   MESSAGE__BODY_EXPORT_STATE, pool);
	if (!answer)
		return EXIT_FAILURE;
	const ExportState *state = answer->export_state;
	if (given.json)
		json_print(json_pack(
			"{s:s, s:I, s:o, s:o, s:o, s:o}", "state", state_name(state), "backlog",
			(json_int_t)state->backlog, "oldest_us", time_json(state->oldest_us),
			"exported_us", time_json(state->exported_us), "failing_since_us",
			time_json(state->failing_since_us), "error", json_text(state->error)));
	else
		print_text(state);
	return state->error ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* Longer than the export's longest pause, so a database that is back gets another attempt. */
#define TIMEOUT_MS 6000
#define PAUSE_MS 20
#define CANCEL_MS 1000

static const Message *ask(client *link, const Message *request, int interrupt, int timeout_ms,
			  arena *pool)
{
	return client_subscribe(link, request, NULL)
		       ? client_await(link, interrupt, timeout_ms, pool, NULL)
		       : NULL;
}

static void await_backlog(const char *dir, int interrupt)
{
	g_autoptr(client) link = client_open(&(client_settings){ dir, .timeout_us = TIME_NEVER });
	for (int64_t start_us = clock_now_us();; poll(NULL, 0, PAUSE_MS)) {
		g_autoptr(arena) pool = arena_new();
		const Message *answer = ask(link, MESSAGE_EMPTY(EXPORT_QUERY, export_query),
					    interrupt, TIMEOUT_MS, pool);
		if (!answer || answer->body_case != MESSAGE__BODY_EXPORT_STATE)
			return;
		const ExportState *state = answer->export_state;
		/* Meters go on, and may keep the outbox from ever being empty. */
		if (!state->configured || !state->backlog || state->oldest_us > start_us)
			return;
		if (state->error && clock_now_us() - start_us > TIMEOUT_MS * INT64_C(1000)) {
			report_error("%" PRIu64 " changes have not reached the database: %s",
				     state->backlog, state->error);
			return;
		}
	}
}

int export_wait(const char *dir, int interrupt)
{
	g_autofree char *path = folder_config(dir);
	g_autoptr(config) cluster = config_load(path, NULL);
	if (!cluster || !cluster->accounting.database)
		return -1;
	g_autoptr(arena) pool = arena_new();
	Quiesce request = { MESSAGE_OF(quiesce), .cancel = true };
	g_autoptr(client) hold = client_open(&(client_settings){ dir, .timeout_us = TIME_NEVER });
	ask(hold, MESSAGE(QUIESCE, quiesce, &request), interrupt, CANCEL_MS, pool);
	await_backlog(dir, interrupt);
	return client_detach(hold);
}
