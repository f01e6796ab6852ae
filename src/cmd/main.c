/* One program for every command: `slipway sbatch ...`, or `sbatch ...` through a link. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "cmd/command.h"
#include "cmd/common/diagnostics.h"

static int dispatch(int argc, char **argv)
{
	const command_row *chosen = argc > 0 ? command_find(basename(argv[0])) : NULL;
	if (chosen && chosen->group == FROM_SLURM)
		return command_run(chosen, argc, argv);

	g_set_prgname("slipway");
	if (argc < 2) {
		dup2(STDERR_FILENO, STDOUT_FILENO); /* for it is no answer */
		command_print_help();
		return 2;
	}
	chosen = command_find(argv[1]);
	if (chosen)
		return command_run(chosen, argc - 1, argv + 1);
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		chosen = argc > 2 ? command_find(argv[2]) : NULL;
		if (chosen)
			return command_run(chosen, 2, (char *[]){ NULL, "--help", NULL });
		command_print_help();
		return 0;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		report_version();
		return 0;
	}
	report_error("there is no command '%s'", argv[1]);
	report_hint("'slipway --help' lists the commands");
	return 2;
}

int main(int argc, char **argv)
{
	file_open_standard();
	/* A parent may have left this ignored, and then no child could be waited for. */
	signal(SIGCHLD, SIG_DFL);
	int status = dispatch(argc, argv);
	if (fflush(stdout) != 0 || ferror(stdout)) {
		report_error("cannot write to standard output");
		return status ? status : 1;
	}
	return status;
}
