#include "base/notify.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/file.h"

#define VARIABLE "NOTIFY_SOCKET"
#define READY "READY=1"

char *notify_take_address(void)
{
	char *address = g_strdup(getenv(VARIABLE));
	unsetenv(VARIABLE);
	return address;
}

void notify_ready(const char *address)
{
	struct sockaddr_un to = { AF_UNIX };
	size_t length = address ? strlen(address) : 0;
	if (!length || length >= sizeof(to.sun_path))
		return;
	memcpy(to.sun_path, address, length);
	if (*address == '@')
		to.sun_path[0] = '\0';
	auto_close int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	sendto(sender, READY, strlen(READY), MSG_NOSIGNAL, (struct sockaddr *)&to,
	       offsetof(struct sockaddr_un, sun_path) + length);
}
