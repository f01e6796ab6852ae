#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/cluster/arguments.h"
#include "cli/cluster/member.h"
#include "cli/command.h"
#include "cli/report.h"
#include "wire/invitation.h"

#define PURPOSE                                                                                    \
	"Make this host a node of a cluster, with the token of 'slipway invite' on standard "      \
	"input."

static char *read_token(GError **error)
{
	if (!isatty(STDIN_FILENO)) {
		GString *all =
			file_read_fd(STDIN_FILENO, "standard input", INVITATION_MAX_BYTES, error);
		return all ? g_string_free(all, FALSE) : NULL;
	}
	fputs("Token: ", stderr);
	char *line = g_malloc0(INVITATION_MAX_BYTES);
	if (!fgets(line, INVITATION_MAX_BYTES, stdin))
		fputc('\n', stderr);
	return line;
}

int join_main(int argc, char **argv)
{
	g_auto(arguments) args = { 0 };
	if (!arguments_parse(&args, FOR_JOIN, PURPOSE, argc, argv))
		return args.exit_status;
	g_autoptr(GError) error = NULL;
	g_autoptr(arena) pool = arena_new();
	g_autofree char *token = read_token(&error);
	Invitation *invitation = token ? invitation_parse(token, pool, &error) : NULL;
	if (!invitation || !member_join(args.dir, invitation, &error)) {
		report_error("%s", error->message);
		return EXIT_FAILURE;
	}
	if (isatty(STDERR_FILENO))
		report_info("joined as %s, in %s", invitation->node, args.dir);
	return EXIT_SUCCESS;
}
