#include "base/rlimit.h"

#include <sys/resource.h>

const rlimit_kind rlimit_kinds[RLIMIT_KIND_COUNT] = {
	{ "AS", RLIMIT_AS },         { "CORE", RLIMIT_CORE },   { "CPU", RLIMIT_CPU },
	{ "DATA", RLIMIT_DATA },     { "FSIZE", RLIMIT_FSIZE }, { "MEMLOCK", RLIMIT_MEMLOCK },
	{ "NOFILE", RLIMIT_NOFILE }, { "NPROC", RLIMIT_NPROC }, { "RSS", RLIMIT_RSS },
	{ "STACK", RLIMIT_STACK },
};

void rlimit_apply(const char *name, uint64_t soft)
{
	for (size_t i = 0; i < RLIMIT_KIND_COUNT; i++) {
		struct rlimit limit;
		if (strcmp(name, rlimit_kinds[i].name) ||
		    getrlimit(rlimit_kinds[i].resource, &limit))
			continue;
		limit.rlim_cur = soft < limit.rlim_max ? soft : limit.rlim_max;
		setrlimit(rlimit_kinds[i].resource, &limit);
	}
}

static struct rlimit former_files;

void rlimit_raise_files(void)
{
	getrlimit(RLIMIT_NOFILE, &former_files);
	rlimit_apply("NOFILE", RLIM_INFINITY);
}

void rlimit_restore_files(void)
{
	if (former_files.rlim_cur)
		rlimit_apply("NOFILE", former_files.rlim_cur);
}
