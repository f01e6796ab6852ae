/* Writing a file that another program may be reading. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Gives `path` this text and this mode, whatever the umask, in one step; or else leaves it as it
 * was. The name of the draft has another ending than `path`, by which a reader may pick its files.
 */
bool replace_file(const char *path, const GString *text, mode_t mode, GError **error);
