#include "cli/energy/ask.h"

#include "base/file.h"
#include "cli/client.h"
#include "config/accounting.h"
#include "wire/frame.h"
#include "wire/socket.h"

static Message *ask_collector(const char *dir, Message *request, Message__BodyCase expected,
			      arena *pool, GError **error)
{
	g_autofree char *path = g_build_filename(dir, COLLECTOR_SOCKET, NULL);
	g_autofree char *address = socket_address_of_path(path);
	g_autoptr(GError) why = NULL;
	auto_close int fd = socket_connect(address, SOCK_STREAM, &why);
	Message *answer =
		fd >= 0 && frame_send(fd, request, &why) ? frame_receive(fd, pool, &why) : NULL;
	if (!answer)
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

Message *ask_ledger(const keeper_choice *keeper, Message *request, Message__BodyCase expected,
		    arena *pool)
{
	g_autoptr(GError) error = NULL;
	Message *answer = NULL;
	if (!keeper->dir && keeper->collector && *keeper->collector) {
		answer = ask_collector(keeper->collector, request, expected, pool, &error);
	} else {
		g_autoptr(client) link = client_new(keeper->dir, CLIENT_ASKS);
		answer = client_expect(link, request, expected, pool, &error);
	}
	if (!answer)
		report_failure(NULL, error);
	return answer;
}
