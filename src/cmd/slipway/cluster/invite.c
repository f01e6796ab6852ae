/* `slipway invite` and `slipway revoke`. */
#include <stdio.h>
#include <stdlib.h>

#include "cmd/command.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/arguments.h"
#include "cmd/slipway/cluster/invited_nodes.h"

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
	g_autofree char *token = invited_nodes_add(
		args.dir, args.node, args.login ? KEY_OF_LOGIN : KEY_OF_NODE, args.given, &error);
	if (!token) {
		report_error("%s", error->message);
		return EXIT_FAILURE;
	}
	puts(token);
	return EXIT_SUCCESS;
}

int revoke_main(int argc, char **argv)
{
	g_auto(arguments) args = { 0 };
	if (!arguments_parse(&args, FOR_REVOKE, REVOKE_PURPOSE, argc, argv))
		return args.exit_status;
	g_autoptr(GError) error = NULL;
	if (invited_nodes_revoke(args.dir, args.node, &error))
		return EXIT_SUCCESS;
	report_error("%s", error->message);
	return EXIT_FAILURE;
}
