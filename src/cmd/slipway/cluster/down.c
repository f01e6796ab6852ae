/* slipway down: stops a cluster's daemons. */

#include "cmd/command.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/arguments.h"
#include "cmd/slipway/cluster/cluster.h"
#include "cmd/slipway/cluster/shared_folders.h"
#include "cmd/slipway/cluster/state_folder.h"

#define PURPOSE "Stop a cluster's daemons. Its queue and history stay."

int down_main(int argc, char **argv)
{
	g_auto(arguments) args = { 0 };
	if (!arguments_parse(&args, FOR_DOWN, PURPOSE, argc, argv))
		return args.exit_status;
	g_autoptr(GError) error = NULL;
	if (!shared_folders_become_owner(args.dir, &error) ||
	    !cluster_stop(args.dir, args.cancel, TIME_NEVER, &error)) {
		report_error("%s", error->message);
		if (g_error_matches(error, SLIPWAY_ERROR, ERROR_NODES_BUSY))
			report_hint("wait for them, or cancel them with 'slipway down --cancel'");
		return EXIT_FAILURE;
	}
	if (!state_folder_exists(args.dir))
		report_warning("there is no cluster in %s", args.dir);
	return EXIT_SUCCESS;
}
