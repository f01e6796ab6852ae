#include "spec/propagate.h"

#include <string.h>

/* Adds to `chosen`, which has a bit for each of the limits. */
static bool choose(const char *name, unsigned *chosen)
{
	if (g_str_has_prefix(name, "RLIMIT_"))
		name += strlen("RLIMIT_");
	unsigned named = 0;
	for (size_t i = 0; i < RLIMIT_KIND_COUNT; i++) {
		if (!strcmp(name, rlimit_kinds[i].name) || !strcmp(name, "ALL"))
			named |= 1U << i;
	}
	*chosen |= named;
	return named || !strcmp(name, "NONE");
}

bool propagate_limits(const request_context *context, arena *pool, const char *names,
		      TaskSpec *tasks, GError **error)
{
	g_autofree char *upper = g_ascii_strup(names && *names ? names : "ALL", -1);
	g_auto(GStrv) listed = g_strsplit(upper, ",", -1);
	unsigned chosen = 0;
	for (char **name = listed; *name; name++) {
		if (!choose(*name, &chosen))
			return fail(error, ERROR_INVALID,
				    "'%s' is not ALL, NONE, AS, CORE, CPU, DATA, FSIZE, MEMLOCK, "
				    "NOFILE, NPROC, RSS or STACK",
				    *name);
	}
	tasks->limits = arena_array(pool, ResourceLimit *, RLIMIT_KIND_COUNT);
	tasks->n_limits = 0;
	for (size_t i = 0; i < RLIMIT_KIND_COUNT; i++) {
		if (!(chosen & 1U << i))
			continue;
		ResourceLimit *limit = message_new(pool, resource_limit);
		limit->name = (char *)rlimit_kinds[i].name;
		limit->soft = context->limits[i];
		tasks->limits[tasks->n_limits++] = limit;
	}
	return true;
}
