/* What a node has: declared in the config, or found on the host. */
#include "node/agent/internal.h"

#include <hwloc.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bitset.h"
#include "node/contain/cgroup.h"
#include "node/contain/cgroup_root.h"
#include "node/launch/variables.h"

/* hwloc's plugins look for devices, which takes long and is of no use here. */
static bool load_topology(hwloc_topology_t *topology, GError **error)
{
	setenv("HWLOC_PLUGINS_PATH", "/nonexistent", 0);
	if (hwloc_topology_init(topology) < 0)
		return fail_errno(error, "cannot start hwloc");
	if (hwloc_topology_load(*topology) == 0)
		return true;
	fail_errno(error, "cannot read this host's topology");
	hwloc_topology_destroy(*topology);
	return false;
}

/* Shepherds of an earlier agent may be reading the old file, so it is replaced in one step. */
static char *export_topology(hwloc_topology_t topology, const char *folder)
{
	g_autofree char *path = g_build_filename(folder, "topology.xml", NULL);
	g_autofree char *draft = g_strconcat(path, "~", NULL);
	bool written =
		hwloc_topology_export_xml(topology, draft, 0) == 0 && rename(draft, path) == 0;
	return written ? g_steal_pointer(&path) : NULL;
}

static void restrict_to_own_cpus(hwloc_topology_t topology)
{
	hwloc_bitmap_t own = hwloc_bitmap_alloc();
	if (hwloc_topology_is_thissystem(topology) && hwloc_get_cpubind(topology, own, 0) == 0)
		hwloc_topology_restrict(topology, own, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS);
	hwloc_bitmap_free(own);
}

/* The threads that the site's job holds. Slurm numbers them as hwloc does, but over the whole host,
 * so they cannot be told where a cpuset hides some; the step is then confined already. NULL if not.
 */
static hwloc_bitmap_t find_granted_cpus(hwloc_topology_t topology)
{
	const char *list = getenv(NEST_CPUS_VARIABLE);
	g_auto(bitset) ids = { 0 };
	if (!list || !bitset_parse(&ids, list, NODE_MAX_CPUS) ||
	    !hwloc_bitmap_isequal(hwloc_topology_get_topology_cpuset(topology),
				  hwloc_topology_get_complete_cpuset(topology)))
		return NULL;
	hwloc_bitmap_t granted = hwloc_bitmap_alloc();
	for (int id = -1; (id = bitset_next(&ids, id + 1)) >= 0;) {
		hwloc_obj_t cpu = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, (unsigned)id);
		if (cpu)
			hwloc_bitmap_set(granted, cpu->os_index);
	}
	return granted;
}

/* A nested node may see more threads than the site has granted CPUs: the site counts cores, the job
 * has asked for one thread of each, or its step is not confined. It keeps `count` of them, from the
 * `granted` ones if those will do, and a core's second thread only when each has given its first.
 */
static void restrict_to_count(hwloc_topology_t topology, uint32_t count,
			      hwloc_const_bitmap_t granted)
{
	hwloc_const_bitmap_t own = hwloc_topology_get_topology_cpuset(topology);
	if (hwloc_bitmap_weight(own) <= (int)count)
		return;
	hwloc_bitmap_t pool = hwloc_bitmap_dup(own);
	/* A site that counts cores may also number them. */
	if (granted && hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE) != (int)count)
		hwloc_bitmap_and(pool, own, granted);
	if (hwloc_bitmap_weight(pool) < (int)count)
		hwloc_bitmap_copy(pool, own);
	hwloc_bitmap_t kept = hwloc_bitmap_alloc();
	for (unsigned thread = 0; count; thread++) {
		for (hwloc_obj_t cpu = NULL;
		     count && (cpu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, cpu));) {
			if (cpu->sibling_rank == thread &&
			    hwloc_bitmap_isset(pool, cpu->os_index)) {
				hwloc_bitmap_set(kept, cpu->os_index);
				count--;
			}
		}
	}
	hwloc_topology_restrict(topology, kept, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS);
	hwloc_bitmap_free(kept);
	hwloc_bitmap_free(pool);
}

/* Where cores or sockets differ in size, the CPUs count as single ones in one socket. */
static void count_cpus(hardware *found, hwloc_topology_t topology)
{
	uint32_t cpus = (uint32_t)hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);
	int cores = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE);
	int sockets = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PACKAGE);
	found->cpus = found->host_cpu_count = MIN(cpus, NODE_MAX_CPUS);
	found->threads_per_core = cores > 0 ? cpus / (uint32_t)cores : 1;
	for (hwloc_obj_t core = NULL;
	     (core = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_CORE, core));) {
		if ((uint32_t)hwloc_bitmap_weight(core->cpuset) != found->threads_per_core)
			found->threads_per_core = 1;
	}
	bool even = sockets > 0 && cpus / found->threads_per_core % (uint32_t)sockets == 0;
	found->sockets = even ? (uint32_t)sockets : 1;
	found->host_cpus = g_new(uint32_t, found->cpus);
	for (uint32_t i = 0; i < found->cpus; i++)
		found->host_cpus[i] = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, i)->os_index;
}

static Topology *topology_new(uint32_t cpus)
{
	Topology *made = g_new(Topology, 1);
	topology__init(made);
	made->n_cpus = made->n_cores = made->n_sockets = made->n_domains = cpus;
	made->cpus = g_new(uint32_t, cpus);
	made->cores = g_new(uint32_t, cpus);
	made->sockets = g_new(uint32_t, cpus);
	made->domains = g_new(uint32_t, cpus);
	return made;
}

/* Each socket counts as a NUMA node. */
static Topology *describe_declared(const node_config *node)
{
	Topology *made = topology_new(node->cpus);
	for (uint32_t cpu = 0; cpu < node->cpus; cpu++) {
		made->cpus[cpu] = cpu;
		made->cores[cpu] = cpu / node->threads_per_core;
		made->sockets[cpu] = made->domains[cpu] = cpu / (node->cpus / node->sockets);
	}
	made->n_memories = node->sockets;
	made->memories = g_new(uint32_t, node->sockets);
	for (uint32_t socket = 0; socket < node->sockets; socket++)
		made->memories[socket] = socket;
	return made;
}

static uint32_t nearest_domain(hwloc_obj_t cpu)
{
	hwloc_obj_t holder = cpu;
	while (holder && !holder->memory_arity)
		holder = holder->parent;
	hwloc_const_nodeset_t nodes = holder ? holder->memory_first_child->nodeset : cpu->nodeset;
	return (uint32_t)MAX(hwloc_bitmap_first(nodes), 0);
}

static Topology *describe_found(hwloc_topology_t topology, uint32_t cpus,
				hwloc_const_nodeset_t memories)
{
	Topology *made = topology_new(cpus);
	for (uint32_t i = 0; i < cpus; i++) {
		hwloc_obj_t cpu = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, i);
		hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, cpu);
		hwloc_obj_t socket =
			hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_PACKAGE, cpu);
		made->cpus[i] = cpu->os_index;
		made->cores[i] = core ? core->logical_index : i;
		made->sockets[i] = socket ? socket->logical_index : 0;
		made->domains[i] = nearest_domain(cpu);
	}
	made->memories = g_new(uint32_t, (size_t)hwloc_bitmap_weight(memories));
	for (int node = -1; (node = hwloc_bitmap_next(memories, node)) >= 0;)
		made->memories[made->n_memories++] = (uint32_t)node;
	return made;
}

/* In a container or a limited slice, jobs cannot have all of the host's. */
static uint64_t usable_memory_mb(void)
{
	uint64_t bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
	g_autofree char *group = jobs_unit_find();
	group = group ? group : cgroup_find_memory();
	uint64_t limit = group ? cgroup_memory_limit(group) : bytes;
	return MIN(bytes, limit) / MIB;
}

bool hardware_discover(hardware *found, const config *settings, const node_config *node,
		       const char *folder, GError **error)
{
	hwloc_topology_t topology = NULL;
	if (!load_topology(&topology, error))
		return false;
	found->topology_path = export_topology(topology, folder);
	if (found->topology_path)
		chmod(found->topology_path, 0644); /* every user's ranks read it */
	/* Taken first, because the restriction drops the NUMA nodes that have none of our CPUs. */
	hwloc_nodeset_t memories = hwloc_bitmap_dup(hwloc_topology_get_allowed_nodeset(topology));
	hwloc_bitmap_t granted = find_granted_cpus(topology);
	restrict_to_own_cpus(topology);
	if (settings->network.nested != NESTED_NO && node->remote && node->cpus)
		restrict_to_count(topology, node->cpus, granted);
	hwloc_bitmap_free(granted);
	count_cpus(found, topology);
	/* A joined node that is declared with as many CPUs as it has is the real thing. */
	bool declared = node->cpus && !(node->remote && node->cpus == found->cpus);
	found->topology = declared ? describe_declared(node)
				   : describe_found(topology, found->cpus, memories);
	found->is_virtual = declared || node->is_virtual || !hwloc_topology_is_thissystem(topology);
	hwloc_bitmap_free(memories);
	hwloc_topology_destroy(topology);

	if (declared) {
		found->cpus = node->cpus;
		found->sockets = node->sockets;
		found->threads_per_core = node->threads_per_core;
	}
	gpus_discover(found, settings, node);
	found->memory_mb = node->memory_mb ? node->memory_mb : usable_memory_mb();
	return true;
}

void hardware_clear(hardware *found)
{
	for (size_t i = 0; i < found->gpu_count; i++)
		gpu__free_unpacked(found->gpus[i], NULL);
	g_free(found->gpus);
	g_free(found->gres);
	topology__free_unpacked(found->topology, NULL);
	g_free(found->host_cpus);
	g_free(found->topology_path);
	*found = (hardware){ 0 };
}
