#include "cmd/common/timeout.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/file.h"
#include "wire/frame.h"

void timeout_set(int socket, uint32_t seconds)
{
	struct timeval limit = { seconds };
	setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
}

Message *timeout_call(const char *dir, const Message *request, Message__BodyCase expected,
		      uint32_t seconds, arena *pool, GError **error)
{
	g_autoptr(client) cluster = client_new(dir, CLIENT_ASKS);
	auto_close int socket = client_connect(cluster, error);
	if (socket < 0)
		return NULL;
	timeout_set(socket, seconds);
	frame_send(socket, request, NULL);
	g_autoptr(GError) why = NULL;
	errno = 0;
	Message *answer = frame_receive(socket, pool, &why);
	if (!answer && errno == EAGAIN)
		fail(error, ERROR_UNREACHABLE, "the controller of %s gave no answer in %u s",
		     client_dir(cluster), seconds);
	else if (!answer)
		fail(error, (error_code)why->code, "lost the controller of %s: %s",
		     client_dir(cluster), why->message);
	else if (answer->body_case == expected)
		return answer;
	else if (answer->body_case == MESSAGE__BODY_FAILURE)
		failure_to_error(answer->failure, error);
	else
		fail(error, ERROR_PROTOCOL, "the controller answered '%s' to '%s'",
		     message_kind(answer), message_kind(request));
	return NULL;
}
