#include "cli/options/propagate.h"

#include <string.h>
#include <sys/resource.h>

static const struct {
	const char *name;
	int resource;
} limits[] = {
	{ "AS", RLIMIT_AS },         { "CORE", RLIMIT_CORE },   { "CPU", RLIMIT_CPU },
	{ "DATA", RLIMIT_DATA },     { "FSIZE", RLIMIT_FSIZE }, { "MEMLOCK", RLIMIT_MEMLOCK },
	{ "NOFILE", RLIMIT_NOFILE }, { "NPROC", RLIMIT_NPROC }, { "RSS", RLIMIT_RSS },
	{ "STACK", RLIMIT_STACK },
};

/* Adds to `chosen`, which has a bit for each of the limits. */
static bool choose(const char *name, unsigned *chosen)
{
	if (g_str_has_prefix(name, "RLIMIT_"))
		name += strlen("RLIMIT_");
	unsigned named = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
		if (!strcmp(name, limits[i].name) || !strcmp(name, "ALL"))
			named |= 1U << i;
	}
	*chosen |= named;
	return named || !strcmp(name, "NONE");
}

bool propagate_limits(arena *pool, const char *names, TaskSpec *tasks, GError **error)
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
	tasks->limits = arena_array(pool, ResourceLimit *, G_N_ELEMENTS(limits));
	tasks->n_limits = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
		struct rlimit current;
		if (!(chosen & 1U << i) || getrlimit(limits[i].resource, &current) != 0)
			continue;
		ResourceLimit *limit = message_new(pool, resource_limit);
		limit->name = (char *)limits[i].name;
		limit->soft = current.rlim_cur;
		tasks->limits[tasks->n_limits++] = limit;
	}
	return true;
}
