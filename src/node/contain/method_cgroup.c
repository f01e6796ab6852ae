/* Tasks start in a v2 group, which nothing of theirs leaves by itself. The shepherd stays outside.
 */
#include "base/limits.h"
#include "node/contain/cgroup.h"
#include "node/contain/cgroup_fds.h"
#include "node/contain/method.h"

static pid_t fork_task(const step_site *site)
{
	return site->entrance ? entrance_fork_blocked(site->entrance)
			      : cgroup_fork_blocked(site->group);
}

static void freeze(const step_site *site, bool frozen)
{
	if (site->entrance)
		entrance_freeze(site->entrance, frozen);
	else
		cgroup_write(site->group, "cgroup.freeze", frozen ? "1" : "0", NULL);
}

static uint64_t read_key(const step_site *site, const char *file, const char *key)
{
	uint64_t value = 0;
	cgroup_read_key(site->group, file, key, &value);
	return value;
}

/* The kernel's peak includes the cache of every file that was read or written. */
static uint64_t peak_kb(const step_site *site)
{
	uint64_t peak = 0;
	if (!cgroup_read_number(site->group, "memory.peak", &peak))
		return 0;
	uint64_t cache = read_key(site, "memory.stat", "active_file") +
			 read_key(site, "memory.stat", "inactive_file") +
			 read_key(site, "memory.stat", "slab_reclaimable");
	return (peak - MIN(cache, peak)) / KIB;
}

static site_totals count(const step_site *site)
{
	return (site_totals){ { read_key(site, "cpu.stat", "user_usec"),
				read_key(site, "cpu.stat", "system_usec") },
			      peak_kb(site) };
}

static uint64_t count_oom_kills(const step_site *site)
{
	return read_key(site, "memory.events", "oom_kill");
}

const contain_method cgroup_method = { "cgroup", fork_task, freeze, count, count_oom_kills };
