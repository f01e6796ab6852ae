/* slipway backup FILE */
#include <sys/stat.h>

#include "cmd/command.h"
#include "cmd/common/client.h"
#include "cmd/common/diagnostics.h"
#include "cmd/common/listing/flags.h"

static const flag flags[] = {
	{ "dir", 0, "DIR", flag_set_text, 0, "the cluster's folder" },
	{ 0 },
};

static const flag_table options = {
	" FILE",
	"Copy the whole cluster, as it is at one moment, while it runs. To restore it, put FILE\n"
	"in the place of state.db in a stopped cluster's folder, or in an empty one.",
	flags,
};

static bool is_same_file(const char *one, const char *other)
{
	struct stat first;
	struct stat second;
	return stat(one, &first) == 0 && stat(other, &second) == 0 &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool check_path(const char *dir, const char *path, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(path);
	struct stat found;
	if (is_same_file(folder, dir))
		return fail(error, ERROR_INVALID, "a backup belongs outside the cluster's folder");
	return lstat(path, &found) < 0 || S_ISREG(found.st_mode) ||
	       fail(error, ERROR_INVALID, "%s exists, and is not a plain file", path);
}

int backup_main(int argc, char **argv)
{
	const char *dir = NULL;
	int status = 0;
	char **operands = flags_parse(&options, argv, (void *)&dir, &status);
	if (!operands)
		return status;
	if (!operands[0] || !*operands[0] || operands[1])
		return !refuse("as in 'slipway backup queue.db'", "give one file to write");
	g_autofree char *path = g_canonicalize_filename(operands[0], NULL);
	g_autoptr(client) controller = client_new(dir, CLIENT_ASKS);
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GError) error = NULL;
	Backup request = { MESSAGE_OF(backup), .path = path };
	if (check_path(client_dir(controller), path, &error) &&
	    client_expect(controller, MESSAGE(BACKUP, backup, &request), MESSAGE__BODY_DONE, pool,
			  &error))
		return EXIT_SUCCESS;
	return report_exit(error);
}
