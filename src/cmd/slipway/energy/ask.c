#include "cmd/slipway/energy/ask.h"

#include <errno.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/timestamp.h"
#include "cmd/common/client.h"
#include "cmd/common/timeout.h"
#include "config/accounting.h"
#include "wire/frame.h"
#include "wire/socket.h"

/* It makes a report in one go, so it could answer no ping meanwhile. */
#define COLLECTOR_TIMEOUT_S 60

bool ask_set_start(void *member, const char *value)
{
	return timestamp_parse(value, clock_now_us(), TIMESTAMP_PAST, member) ||
	       refuse("a time looks like 2035-01-31, 2035-01-31T08:00, 08:00 or now-2days",
		      "invalid time: %s", value);
}

/* Times are whole seconds, but "now" should not leave out the one that has begun. */
bool ask_set_end(void *member, const char *value)
{
	*(int64_t *)member = TIME_NEVER;
	return !g_ascii_strcasecmp(value, "now") || ask_set_start(member, value);
}

EnergyJobChoice *ask_job_choice(const Target *target, arena *pool)
{
	EnergyJobChoice *choice = message_new(pool, energy_job_choice);
	choice->job = target->job;
	choice->has_het_offset = target->has_het_offset;
	choice->het_offset = target->het_offset;
	choice->array_tasks = target->array_tasks;
	return choice;
}

static Message *ask_collector(const char *dir, Message *request, Message__BodyCase expected,
			      arena *pool, GError **error)
{
	g_autofree char *path = g_build_filename(dir, COLLECTOR_SOCKET, NULL);
	g_autofree char *address = socket_address_of_path(path);
	g_autoptr(GError) why = NULL;
	auto_close int fd = socket_connect(address, SOCK_STREAM | SOCK_NONBLOCK, &why);
	if (fd >= 0) {
		file_set_nonblocking(fd, false);
		timeout_set(fd, COLLECTOR_TIMEOUT_S);
	}
	errno = 0;
	Message *answer =
		fd >= 0 && frame_send(fd, request, &why) ? frame_receive(fd, pool, &why) : NULL;
	if (!answer && errno == EAGAIN)
		fail(error, ERROR_SYSTEM, "the collector of %s gave no answer in %d s", dir,
		     COLLECTOR_TIMEOUT_S);
	else if (!answer)
		fail(error, ERROR_SYSTEM, "%s; is 'slipwayd collector' running on this host?",
		     why->message);
	else if (answer->body_case == expected)
		return answer;
	else if (answer->body_case == MESSAGE__BODY_FAILURE)
		failure_to_error(answer->failure, error);
	else
		fail(error, ERROR_PROTOCOL, "the collector sent '%s'", message_kind(answer));
	return NULL;
}

Message *ask_ledger(const ledger_location *ledger, Message *request, Message__BodyCase expected,
		    arena *pool)
{
	g_autoptr(GError) error = NULL;
	Message *answer = NULL;
	if (!ledger->dir && ledger->collector && *ledger->collector) {
		answer = ask_collector(ledger->collector, request, expected, pool, &error);
	} else {
		g_autoptr(client) link = client_new(ledger->dir, CLIENT_ASKS);
		answer = client_expect(link, request, expected, pool, &error);
	}
	if (!answer)
		report_failure(NULL, error);
	return answer;
}
