#include "cmd/slurm/srun/prolog_epilog.h"

#include "base/process.h"
#include "cmd/common/diagnostics.h"

static void reset_signals(void *unused)
{
	process_reset_signals();
}

void prolog_epilog_run(const char *program, const request *asked, uint32_t job)
{
	if (!program)
		return;
	const TaskSpec *tasks = asked->components[0].tasks;
	g_autofree char **argv = g_new0(char *, tasks->n_argv + 2);
	argv[0] = (char *)program;
	for (size_t i = 0; i < tasks->n_argv; i++)
		argv[i + 1] = tasks->argv[i];
	g_autofree char *id = g_strdup_printf("%u", job);
	g_auto(GStrv) variables = g_environ_setenv(g_get_environ(), "SLURM_JOB_ID", id, TRUE);
	g_autoptr(GError) error = NULL;
	int status = 0;
	if (!g_spawn_sync(NULL, argv, variables, G_SPAWN_SEARCH_PATH, reset_signals, NULL, NULL,
			  NULL, &status, &error))
		report_error("%s", error->message);
	else if (status)
		report_error("%s ended with status %d", program, process_shell_status(status));
}
