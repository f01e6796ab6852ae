/* Host lists in Slurm's bracket form: "n[01-04,7],login". Order and repeats are kept. */
#pragma once

#include "base/error.h"

/* The names, as strings that the array owns. Commas and white space separate; a name may have
 * several bracket groups and a suffix. Fails on bad syntax or more than HOSTLIST_MAX_NAMES names,
 * without expanding them first. */
GPtrArray *hostlist_expand(const char *text, GError **error);

/* Folds neighbours that share a prefix. */
char *hostlist_fold(const char *const *names, size_t count);

/* Orders names as people do: n2 before n10. */
int hostlist_compare(const char *a, const char *b);
void hostlist_sort(const char **names, size_t count);
