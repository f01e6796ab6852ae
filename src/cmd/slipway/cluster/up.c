#include <stdlib.h>
#include <unistd.h>

#include "cmd/command.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/arguments.h"
#include "cmd/slipway/cluster/cluster.h"
#include "cmd/slipway/cluster/foreground.h"
#include "cmd/slipway/cluster/shared_folders.h"
#include "config/folder.h"

#define PURPOSE                                                                                    \
	"Start a cluster, or the daemons that it lacks, and wait until its nodes are ready.\n"     \
	"Daemons of another build are replaced. The cluster remembers its options."

int up_main(int argc, char **argv)
{
	g_auto(arguments) args = { 0 };
	if (!arguments_parse(&args, FOR_UP, PURPOSE, argc, argv))
		return args.exit_status;
	if (args.joined && !folder_is_joined(args.dir)) {
		report_error("%s has not joined a cluster", args.dir);
		report_hint("give 'slipway join' a token from 'slipway invite'");
		return EXIT_FAILURE;
	}
	g_autoptr(GError) error = NULL;
	if (!shared_folders_become_owner(args.dir, &error)) {
		report_error("%s", error->message);
		return EXIT_FAILURE;
	}
	if (args.foreground) {
		if (foreground_run(args.dir, args.given, &error))
			return EXIT_SUCCESS;
		report_error("%s", error->message);
		return EXIT_FAILURE;
	}
	int started = cluster_start(args.dir, args.given, START_MISSING, &error);
	if (started < 0) {
		report_error("%s", error->message);
		return EXIT_FAILURE;
	}
	if (isatty(STDERR_FILENO))
		report_info("the cluster in %s %s", args.dir, started ? "is up" : "was already up");
	return EXIT_SUCCESS;
}
