/* Resource limits under the names that --propagate uses. */
#pragma once

#include "base/base.h"

typedef struct {
	const char *name; /* "NOFILE" */
	int resource;
} rlimit_kind;

#define RLIMIT_KIND_COUNT 10
extern const rlimit_kind rlimit_kinds[RLIMIT_KIND_COUNT];

/* Sets this process's soft limit, as far as its hard limit allows. An unknown name is skipped. */
void rlimit_apply(const char *name, uint64_t soft);

/* A daemon raises its soft limit on open files to the hard one. The programs that it starts get the
 * former back, since one that uses select cannot bear more. That is safe between fork and exec. */
void rlimit_raise_files(void);
void rlimit_restore_files(void);
