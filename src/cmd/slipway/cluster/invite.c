/* slipway invite, revoke and join. */
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "cmd/command.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/arguments.h"
#include "cmd/slipway/cluster/cluster.h"
#include "wire/invitation.h"
#include "wire/tcp.h"

#define INVITE_PURPOSE                                                                             \
	"Print the token with which another host joins the cluster as NODE. It holds NODE's key."
#define REVOKE_PURPOSE "Withdraw NODE's key. Its links are closed, and its jobs are given up."

int invite_main(int argc, char **argv)
{
	g_auto(arguments) args = { 0 };
	if (!arguments_parse(&args, FOR_INVITE, INVITE_PURPOSE, argc, argv))
		return args.exit_status;
	if (args.login && !saved_options_is_empty(args.given)) {
		report_error("a login node has no CPUs, memory or GPUs");
		return EXIT_USAGE;
	}
	g_autoptr(GError) error = NULL;
	g_autoptr(arena) pool = arena_new();
	Invite request = INVITE__INIT;
	request.names = (char **)&args.node;
	request.n_names = 1;
	request.is_login = args.login;
	request.sizes = arena_adopt(pool, saved_options_sizes(args.given));
	const Message *answer = cluster_ask(args.dir, MESSAGE(INVITE, invite, &request),
					    MESSAGE__BODY_TOKENS, pool, &error);
	const Invitation *invitation =
		answer ? invitation_parse(*answer->tokens->tokens, pool, &error) : NULL;
	if (!invitation)
		return report_exit(error);
	if (!answer->tokens->is_in_partition)
		report_warning("no partition has node %s, so it will get no jobs", args.node);
	uint16_t port = 0;
	g_autofree char *first = tcp_split(*invitation->endpoints, &port, NULL);
	if (tcp_is_loopback(first))
		report_warning("the cluster listens on %s, which no other host can reach", first);
	puts(*answer->tokens->tokens);
	return EXIT_SUCCESS;
}

int revoke_main(int argc, char **argv)
{
	g_auto(arguments) args = { 0 };
	if (!arguments_parse(&args, FOR_REVOKE, REVOKE_PURPOSE, argc, argv))
		return args.exit_status;
	g_autoptr(GError) error = NULL;
	g_autoptr(arena) pool = arena_new();
	if (cluster_ask(args.dir, MESSAGE(REVOKE, revoke, (char *)args.node), MESSAGE__BODY_DONE,
			pool, &error))
		return EXIT_SUCCESS;
	return report_exit(error);
}

#define JOIN_PURPOSE                                                                               \
	"Make this host a node of a cluster, with the token of 'slipway invite' on standard "      \
	"input."

static Invitation *read_invitation(arena *pool, GError **error)
{
	if (!isatty(STDIN_FILENO)) {
		g_autoptr(GString) all =
			file_read_fd(STDIN_FILENO, "standard input", INVITATION_MAX_BYTES, error);
		return all ? invitation_parse(all->str, pool, error) : NULL;
	}
	fputs("Token: ", stderr);
	char *line = arena_alloc(pool, INVITATION_MAX_BYTES);
	return invitation_parse(fgets(line, INVITATION_MAX_BYTES, stdin) ? line : "", pool, error);
}

int join_main(int argc, char **argv)
{
	g_auto(arguments) args = { 0 };
	if (!arguments_parse(&args, FOR_JOIN, JOIN_PURPOSE, argc, argv))
		return args.exit_status;
	g_autoptr(GError) error = NULL;
	g_autoptr(arena) pool = arena_new();
	Invitation *invitation = read_invitation(pool, &error);
	if (invitation && invitation->shared)
		arguments_prefer_system_node(&args);
	if (!invitation || !joined_host_join(args.dir, invitation, &error))
		return report_exit(error);
	if (isatty(STDERR_FILENO))
		report_info("joined as %s, in %s", invitation->node, args.dir);
	return EXIT_SUCCESS;
}
