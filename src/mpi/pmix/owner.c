#include "mpi/pmix/owner.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>

#include "base/file.h"
#include "base/number.h"

#define PROC_TABLE "/proc/net/tcp"

/* Only an established socket counts, because one that is closing is shown as root's. */

static bool get_addresses(int connection, struct sockaddr_in *ours, struct sockaddr_in *theirs)
{
	return getsockname(connection, (struct sockaddr *)ours, &(socklen_t){ sizeof(*ours) }) ==
		       0 &&
	       getpeername(connection, (struct sockaddr *)theirs,
			   &(socklen_t){ sizeof(*theirs) }) == 0;
}

/* A kernel without the module answers as it does for a socket that it cannot find. */
static bool ask_netlink(int connection, uid_t *uid)
{
	struct sockaddr_in ours = { 0 };
	struct sockaddr_in theirs = { 0 };
	if (!get_addresses(connection, &ours, &theirs))
		return false;
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = {
		{ sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST },
		{ .sdiag_family = AF_INET,
		  .sdiag_protocol = IPPROTO_TCP,
		  .idiag_states = 1U << TCP_ESTABLISHED,
		  .id = { .idiag_sport = theirs.sin_port,
			  .idiag_dport = ours.sin_port,
			  .idiag_src = { theirs.sin_addr.s_addr },
			  .idiag_dst = { ours.sin_addr.s_addr },
			  .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
	};
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg body;
	} reply = { 0 };
	auto_close int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	if (fd < 0 || send(fd, &request, sizeof(request), 0) < 0 ||
	    recv(fd, &reply, sizeof(reply), MSG_DONTWAIT) != (ssize_t)sizeof(reply) ||
	    reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
		return false;
	*uid = reply.body.idiag_state == TCP_ESTABLISHED ? reply.body.idiag_uid : OWNER_NOBODY;
	return true;
}

/* After the state come the queues, the timer and the retransmissions, and then the uid. */
static uid_t parse_uid(const char *at)
{
	for (int column = 0; column < 3; column++) {
		at += strcspn(at, " ");
		at += strspn(at, " ");
	}
	uint64_t uid = OWNER_NOBODY;
	return number_scan(&at, UINT32_MAX, &uid) ? (uid_t)uid : OWNER_NOBODY;
}

bool owner_ask_proc(int connection, uid_t *uid, GError **error)
{
	struct sockaddr_in ours = { 0 };
	struct sockaddr_in theirs = { 0 };
	*uid = OWNER_NOBODY;
	if (!get_addresses(connection, &ours, &theirs))
		return true;
	g_autofree char *wanted = g_strdup_printf(
		": %08X:%04X %08X:%04X %02X ", theirs.sin_addr.s_addr, ntohs(theirs.sin_port),
		ours.sin_addr.s_addr, ntohs(ours.sin_port), TCP_ESTABLISHED);
	FILE *table = fopen(PROC_TABLE, "re");
	if (!table)
		return fail_errno(error, "cannot tell who has connected: " PROC_TABLE);
	char line[256];
	const char *found = NULL;
	while (!found && fgets(line, sizeof(line), table))
		found = strstr(line, wanted);
	if (found)
		*uid = parse_uid(found + strlen(wanted));
	(void)fclose(table);
	return true;
}

bool owner_of_peer(int connection, uid_t *uid, GError **error)
{
	return ask_netlink(connection, uid) || owner_ask_proc(connection, uid, error);
}
