/* Small files of sysfs. Each read opens its file anew, so a simulator can replace it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The text of FOLDER/NAME without its final blanks, or NULL. */
char *sysfs_text(const char *folder, const char *name);
/* On failure errno says why: EINVAL if the file holds no number. */
bool sysfs_number(const char *path, uint64_t *value);
/* The sorted paths of the entries of ROOT/FOLDER whose names start with `prefix`. */
GPtrArray *sysfs_list(const char *root, const char *folder, const char *prefix);
