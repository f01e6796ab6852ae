/* slipway join: makes this host a node of the cluster that has invited it. */
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "cmd/command.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/arguments.h"
#include "cmd/slipway/cluster/joined_host.h"
#include "wire/invitation.h"

#define PURPOSE                                                                                    \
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
	if (!arguments_parse(&args, FOR_JOIN, PURPOSE, argc, argv))
		return args.exit_status;
	g_autoptr(GError) error = NULL;
	g_autoptr(arena) pool = arena_new();
	Invitation *invitation = read_invitation(pool, &error);
	if (invitation && invitation->shared)
		arguments_prefer_system_node(&args);
	if (!invitation || !joined_host_join(args.dir, invitation, &error)) {
		report_error("%s", error->message);
		return EXIT_FAILURE;
	}
	if (isatty(STDERR_FILENO))
		report_info("joined as %s, in %s", invitation->node, args.dir);
	return EXIT_SUCCESS;
}
