#include "cmd/slipway/cluster/shell.h"

#include <unistd.h>

#include "base/install.h"
#include "config/folder.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

environment *shell_environment(const char *dir)
{
	environment *env = environment_from_strv(environ);
	environment_unset_prefix(env, "SLURM_");
	environment_unset_prefix(env, "SLURMD_");
	environment_unset_prefix(env, "PMI");
	environment_set(env, "SRUN_DEBUG", NULL); /* Slurm gives it to every task */
	environment_set(env, FOLDER_VARIABLE, dir);
	return env;
}

char *shell_path(void)
{
	g_autofree char *commands = install_path(INSTALL_SLURM_COMMANDS);
	const char *old = getenv("PATH");
	g_auto(GStrv) folders = g_strsplit(old && *old ? old : DEFAULT_PATH, ":", -1);
	GString *path = g_string_new(commands);
	for (char **folder = folders; *folder; folder++) {
		if (strcmp(*folder, commands))
			g_string_append_printf(path, ":%s", *folder);
	}
	return g_string_free(path, FALSE);
}
