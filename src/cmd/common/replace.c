#include "cmd/common/replace.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

bool replace_file(const char *path, const GString *text, mode_t mode, GError **error)
{
	/* Dying of a limit on the size would leave the draft behind. */
	signal(SIGXFSZ, SIG_IGN);
	g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
	auto_close int fd = mkostemp(draft, O_CLOEXEC);
	if (fd >= 0 && fchmod(fd, mode) == 0 && file_write_all(fd, text->str, text->len) &&
	    fdatasync(fd) == 0 && rename(draft, path) == 0)
		return true;
	fail_errno(error, "cannot write %s", path);
	if (fd >= 0)
		unlink(draft);
	return false;
}
