/* slipway env: prints the variables that point a shell at a cluster. */
#include <stdio.h>

#include "cmd/command.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/arguments.h"
#include "cmd/slipway/cluster/nest_folder.h"
#include "cmd/slipway/cluster/shell.h"
#include "cmd/slipway/cluster/state_folder.h"
#include "config/folder.h"

#define PURPOSE "Print the lines that point a shell at a cluster: eval \"$(slipway env)\""

static void print_export(const char *name, const char *value)
{
	g_autofree char *quoted = g_shell_quote(value);
	printf("export %s=%s\n", name, quoted);
}

int env_main(int argc, char **argv)
{
	g_auto(arguments) args = { 0 };
	if (!arguments_parse(&args, FOR_ENV, PURPOSE, argc, argv))
		return args.exit_status;
	g_autofree char *path = shell_path();
	print_export(FOLDER_VARIABLE, args.dir);
	print_export("PATH", path);
	if (!state_folder_has_run(args.dir) && !nest_folder_exists(args.dir))
		report_warning("no cluster is running in %s; 'slipway up' starts one", args.dir);
	return EXIT_SUCCESS;
}
