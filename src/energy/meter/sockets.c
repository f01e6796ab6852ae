/* Which socket each of the host's CPUs is on, and how busy each socket has been. Sockets count in
 * the order of the kernel's numbers for them, as packages do in the ledger. */
#include "energy/meter/internal.h"

#include <hwloc.h>
#include <sched.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"

static uint32_t rank_of(hwloc_topology_t topology, hwloc_obj_t package)
{
	uint32_t rank = 0;
	for (hwloc_obj_t other = NULL;
	     (other = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PACKAGE, other));)
		rank += other->os_index < package->os_index;
	return rank;
}

static void map_cpus(meter_sockets *sockets, hwloc_topology_t topology)
{
	for (hwloc_obj_t cpu = NULL;
	     (cpu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, cpu));) {
		hwloc_obj_t package =
			hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_PACKAGE, cpu);
		if (!package || cpu->os_index >= NODE_MAX_CPUS)
			continue;
		uint32_t rank = rank_of(topology, package);
		g_array_set_size(sockets->of_cpu, MAX(sockets->of_cpu->len, cpu->os_index + 1));
		g_array_index(sockets->of_cpu, uint32_t, cpu->os_index) = rank;
		sockets->count = MAX(sockets->count, rank + 1);
	}
}

static void ask_hwloc(meter_sockets *sockets)
{
	/* Its plugins look for devices, which takes long. */
	setenv("HWLOC_PLUGINS_PATH", "/nonexistent", 0);
	hwloc_topology_t topology = NULL;
	if (hwloc_topology_init(&topology) < 0)
		return;
	hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
	if (hwloc_topology_load(topology) == 0)
		map_cpus(sockets, topology);
	hwloc_topology_destroy(topology);
}

static uint32_t socket_of(const meter_sockets *sockets, uint64_t cpu)
{
	return cpu < sockets->of_cpu->len ? g_array_index(sockets->of_cpu, uint32_t, cpu) : 0;
}

meter_sockets *sockets_find(bool several, bool all_cpus)
{
	meter_sockets *sockets =
		NEW(meter_sockets, 1, NULL, g_array_new(FALSE, TRUE, sizeof(uint32_t)));
	if (several)
		ask_hwloc(sockets);
	sockets->sizes = g_new0(uint32_t, sockets->count);
	size_t size = CPU_ALLOC_SIZE(NODE_MAX_CPUS);
	g_autofree cpu_set_t *own = g_malloc0(size);
	all_cpus |= sched_getaffinity(0, size, own) < 0;
	size_t cpus =
		sockets->of_cpu->len ? sockets->of_cpu->len : (size_t)sysconf(_SC_NPROCESSORS_ONLN);
	for (size_t cpu = 0; cpu < NODE_MAX_CPUS; cpu++) {
		if (all_cpus ? cpu < cpus : CPU_ISSET_S(cpu, size, own))
			sockets->sizes[socket_of(sockets, cpu)]++;
	}
	return sockets;
}

void sockets_free(meter_sockets *sockets)
{
	if (!sockets)
		return;
	g_array_unref(sockets->of_cpu);
	g_free(sockets->sizes);
	g_free(sockets);
}

void sockets_resolve(const meter_sockets *sockets, MeterResources *resources, arena *pool)
{
	if (!resources->n_host_cpus)
		return;
	resources->n_socket_cpus = resources->n_socket_sizes = sockets->count;
	resources->socket_sizes = sockets->sizes;
	resources->socket_cpus = arena_array(pool, uint32_t, sockets->count);
	for (size_t i = 0; i < resources->n_host_cpus; i++)
		resources->socket_cpus[socket_of(sockets, resources->host_cpus[i])]++;
	resources->n_host_cpus = 0;
}

void sockets_busy_us(const meter_sockets *sockets, const char *stat, uint64_t *busy_us)
{
	/* user, nice, system, idle, iowait, irq, softirq */
	static const bool is_busy[] = { true, true, true, false, false, true, true };
	uint64_t tick_us = SECOND_US / (uint64_t)sysconf(_SC_CLK_TCK);
	for (const char *line = stat; line && g_str_has_prefix(line, "cpu");) {
		const char *at = line + strlen("cpu");
		uint64_t cpu = 0;
		/* The first line is of all CPUs, and is rounded only once. */
		bool wanted = number_scan(&at, UINT32_MAX, &cpu) == (sockets->count > 1);
		for (size_t i = 0; wanted && i < G_N_ELEMENTS(is_busy); i++) {
			uint64_t ticks = 0;
			at += strspn(at, " ");
			if (number_scan(&at, UINT64_MAX, &ticks) && is_busy[i])
				busy_us[socket_of(sockets, cpu)] += ticks * tick_us;
		}
		line = strchr(at, '\n');
		line = line ? line + 1 : NULL;
	}
}

size_t sockets_read_busy_us(const meter_sockets *sockets, uint64_t *busy_us)
{
	g_autoptr(GString) stat = file_read("/proc/stat", 16 * MIB, NULL);
	if (stat)
		sockets_busy_us(sockets, stat->str, busy_us);
	return stat ? sockets->count : 0;
}
