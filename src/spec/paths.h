/* Paths in options. The results live in the arena. */
#pragma once

#include "spec/request.h"

/* Taken from the current folder, whose name is the physical one, as in Slurm: $PWD only passes on
 * with the environment. Fails if that folder is gone. */
char *paths_absolute(const request_context *context, arena *pool, const char *path, GError **error);

/* Expands a leading "~/", as a shell does not after "--output=". In a file name pattern, the home
 * folder's own "%" are escaped. */
const char *paths_expand_home(const request_context *context, arena *pool, const char *path,
			      bool is_pattern);
