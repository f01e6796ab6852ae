/* Keeps other users off libpmix's own loopback port.
 *
 * libpmix reads a new client's handshake with a blocking call, on the one thread that serves all
 * tasks, so a silent connection stalls the step. It has no setting for that. But the dynamic linker
 * prefers this program's accept to the C library's, and so another user's connection is closed
 * before libpmix sees it. */
#include <sys/socket.h>
#include <unistd.h>

#include "mpi/pmix/owner.h"

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int accept(int listener, __SOCKADDR_ARG address, socklen_t *restrict size)
{
	int client = accept4(listener, address, size, SOCK_CLOEXEC);
	uid_t owner = OWNER_NOBODY;
	if (client < 0 || (owner_of_peer(client, &owner, NULL) && owner == geteuid()))
		return client;
	close(client);
	/* On most other errors libpmix stops listening. */
	errno = EAGAIN;
	return -1;
}
