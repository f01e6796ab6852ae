/* slipway with: runs a command on a cluster that lasts as long as the command (keeper.h). */
#include "cmd/command.h"
#include "cmd/slipway/cluster/arguments.h"
#include "cmd/slipway/cluster/keeper.h"

#define PURPOSE "Run COMMAND against a cluster that lasts as long as it does."

int with_main(int argc, char **argv)
{
	g_auto(arguments) args = { 0 };
	if (!arguments_parse(&args, FOR_WITH, PURPOSE, argc, argv))
		return args.exit_status;
	g_autofree char *dir = args.dir ? g_strdup(args.dir) : keeper_temporary_name("with");
	keeper_plan plan = { dir, !args.dir, args.given, args.command };
	return keeper_fork(&plan, keeper_run);
}
