#include "cmd/slipway/energy/export_wait.h"

#include <inttypes.h>
#include <poll.h>

#include "base/clock.h"
#include "client/client.h"
#include "cmd/common/diagnostics.h"
#include "config/config.h"
#include "config/folder.h"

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
	g_autoptr(config) settings = config_load(path, NULL);
	if (!settings || !settings->accounting.database)
		return -1;
	g_autoptr(arena) pool = arena_new();
	Quiesce request = QUIESCE__INIT;
	request.cancel = true;
	g_autoptr(client) hold = client_open(&(client_settings){ dir, .timeout_us = TIME_NEVER });
	ask(hold, MESSAGE(QUIESCE, quiesce, &request), interrupt, CANCEL_MS, pool);
	await_backlog(dir, interrupt);
	return client_detach(hold);
}
