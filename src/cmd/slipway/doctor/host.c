/* The checks of this host: containment, GPUs, libraries and meters. */
#include <dlfcn.h>
#include <unistd.h>

#include "base/install.h"
#include "cmd/common/client.h"
#include "cmd/slipway/cluster/daemons.h"
#include "cmd/slipway/doctor/check.h"
#include "config/folder.h"
#include "energy/sources/gpu_scan.h"
#include "energy/sources/source.h"
#include "energy/sources/sysfs.h"
#include "mpi/pmix/helper.h"
#include "node/contain/cgroup_root.h"
#include "node/contain/method.h"
#include "wire/tls.h"

/* How this host's nodes hold their jobs, or how one that was started from here would. */

#define LOSS "a short peak of memory gets past a limit, and a task can leave its CPUs"

static const char *cure_for(const char *lack)
{
	if (strstr(lack, "shared with") || strstr(lack, "not delegated"))
		return "start the cluster in a group of its own: systemd-run --user --scope -p "
		       "Delegate=yes slipway up";
	if (strstr(lack, "a job's step"))
		return "none is needed inside a job, whose own limits hold for all that it starts";
	return "boot with cgroup v2 alone (systemd.unified_cgroup_hierarchy=1), and start the "
	       "cluster in a unit with Delegate=yes";
}

static bool wants(const check_context *self, containment_choice method)
{
	return self->config && self->config->containment.method == method;
}

/* The agents of a folder were started alike, so the first that runs speaks for all. */
static bool tell_of_agents(const check_context *self)
{
	g_autoptr(daemons) set = daemons_load(self->dir, NULL);
	for (size_t i = 0; set && i < set->count; i++) {
		const char *node = set->entries[i].node;
		if (!node || !daemons_pid(set, i))
			continue;
		g_autofree char *folder = folder_node(self->dir, node);
		g_auto(contain_record) record = contain_record_read(folder);
		if (!record.method || !record.detail)
			continue;
		if (g_str_equal(record.method, cgroup_method.name) ||
		    wants(self, CONTAINMENT_SAMPLING))
			finding(FINDING_OK, NULL, "%s uses %s: %s", node, record.method,
				record.detail);
		else
			finding(FINDING_WARNING, cure_for(record.detail),
				"%s samples, so " LOSS ": %s", node, record.detail);
		return true;
	}
	return false;
}

/* It does what an agent would, and undoes it. */
static void try_cgroups(const check_context *self)
{
	g_autoptr(GError) lack = NULL;
	g_autofree char *name = g_strdup_printf("doctor-%d", getpid());
	g_autofree char *group = cgroup_root_open(name, &lack);
	if (group) {
		bool has_cpuset = cgroup_root_has_cpuset(group);
		cgroup_root_remove(group);
		finding(FINDING_OK, NULL, "a cluster started from here gets cgroups, %s",
			has_cpuset ? "with cpusets" : "and keeps CPUs by affinity");
	} else if (wants(self, CONTAINMENT_CGROUP)) {
		finding(FINDING_PROBLEM, cure_for(lack->message),
			"with Containment=cgroup no agent would start from here: %s",
			lack->message);
	} else {
		finding(FINDING_WARNING, cure_for(lack->message),
			"a cluster started from here would sample, so " LOSS ": %s", lack->message);
	}
}

void check_containment(const check_context *self)
{
	if (tell_of_agents(self))
		return;
	if (self->cluster)
		finding(FINDING_NOTE, NULL,
			"not tried: only the cluster's owner can see it, on a node's own host");
	else if (wants(self, CONTAINMENT_SAMPLING))
		finding(FINDING_OK, NULL, "by sampling, as Containment says");
	else
		try_cgroups(self);
}

/* This host's GPUs: what is on the bus, what the drivers show, and what the cluster gives out. */

#define NVIDIA_VENDOR "0x10de"
#define DISPLAY_CLASS "0x03"
#define AMD_COMPUTE_DEVICE "/dev/kfd"

static unsigned count_nvidia_on_bus(const char *root)
{
	g_autoptr(GPtrArray) devices = sysfs_list(root, "bus/pci/devices", "");
	unsigned count = 0;
	for (guint i = 0; i < devices->len; i++) {
		g_autofree char *vendor = sysfs_text(devices->pdata[i], "vendor");
		g_autofree char *class = sysfs_text(devices->pdata[i], "class");
		count += !g_strcmp0(vendor, NVIDIA_VENDOR) && class &&
			 g_str_has_prefix(class, DISPLAY_CLASS);
	}
	return count;
}

static void tell_found(const GArray *gpus, const char *maker)
{
	const char *name = gpus->len ? g_array_index(gpus, found_gpu, 0).name : NULL;
	if (gpus->len)
		finding(FINDING_OK, NULL, "%u of %s's%s%s", gpus->len, maker,
			name ? ", the first: " : "", name ? name : "");
}

/* -1 if there are some that cannot be used. */
static int check_nvidia(const check_context *self)
{
	unsigned on_bus = count_nvidia_on_bus(self->energy.sysfs_root);
	g_autoptr(GError) error = NULL;
	g_autoptr(GArray) gpus = nvml_list(self->energy.nvml_library, &error);
	if (!gpus && (!self->energy.nvml_library || (error->code == ERROR_DISABLED && !on_bus)))
		return 0;
	if (!gpus) {
		finding(FINDING_PROBLEM,
			"install NVIDIA's driver with its library, and reboot if nvidia-smi fails "
			"too; NvmlLibrary names one in another place",
			"NVIDIA's GPUs cannot be used (%u on the bus): %s", on_bus, error->message);
		return -1;
	}
	tell_found(gpus, "NVIDIA");
	if (gpus->len < on_bus)
		finding(FINDING_WARNING,
			"a container or a job may hide them; otherwise see nvidia-smi and dmesg",
			"the bus has %u of NVIDIA's GPUs, and the driver shows %u", on_bus,
			gpus->len);
	return (int)gpus->len;
}

static int check_amd(const check_context *self)
{
	g_autoptr(GArray) gpus = amdgpu_list(self->energy.sysfs_root);
	tell_found(gpus, "AMD");
	if (gpus->len && access(AMD_COMPUTE_DEVICE, R_OK | W_OK) < 0)
		finding(FINDING_WARNING,
			"load the amdgpu driver with its compute part, and join the group 'render'",
			"this user cannot open " AMD_COMPUTE_DEVICE ", which ROCm programs need");
	return (int)gpus->len;
}

/* Virtual nodes share the host's GPUs, or pretend to have some. */
static void compare_with_cluster(const check_context *self, unsigned found)
{
	unsigned given = 0;
	unsigned nodes = 0;
	for (size_t i = 0; self->cluster && i < self->cluster->n_nodes; i++) {
		const NodeRecord *each = self->cluster->nodes[i];
		bool is_here = each->up && !g_strcmp0(each->host, g_get_host_name());
		nodes += is_here;
		given += is_here ? each->gpus : 0;
	}
	if (given > found)
		finding(FINDING_WARNING,
			"unless they are meant to be virtual, lower --gpus or the nodes' Gres",
			"the cluster gives out %u GPUs on this host, which has %u", given, found);
	else if (nodes && given < found)
		finding(FINDING_WARNING,
			"declare them with --gpus or Gres, or restart an agent that came before "
			"the "
			"driver",
			"the cluster gives out %u of this host's %u GPUs", given, found);
	else if (!found)
		finding(FINDING_OK, NULL, "this host has none");
}

void check_gpus(const check_context *self)
{
	int nvidia = check_nvidia(self);
	int amd = check_amd(self);
	if (nvidia >= 0)
		compare_with_cluster(self, (unsigned)(nvidia + amd));
}

/* The libraries that are loaded on need. One that is missing is a problem only where it is used. */

#define LIBPQ "libpq.so.5"

/* Started by anything but a shepherd, a server that could be loaded says so and exits with 1. */
static void check_pmix(const check_context *self)
{
	if (!helper_is_built()) {
		finding(FINDING_WARNING, HELPER_BUILD_HINT,
			"no PMIx server, so srun will not start Open MPI's programs");
		return;
	}
	g_autofree char *program = install_path(HELPER_PROGRAM);
	check_program server = check_program_run(self, WORDS(program));
	if (server.status == 1)
		finding(FINDING_OK, NULL, "libpmix, for Open MPI");
	else
		finding(FINDING_WARNING,
			"install libpmix2 (Debian, Ubuntu) or pmix (Fedora, RHEL), " PMIX_FLOOR
			" or later",
			"no libpmix, so Open MPI's programs will not start: %s",
			check_program_failure(self, &server));
}

static void check_openssl(const check_context *self)
{
	bool is_used = folder_is_joined(self->dir) ||
		       (self->config && network_uses_tls(&self->config->network));
	g_autoptr(GError) error = NULL;
	if (tls_load(&error))
		finding(FINDING_OK, NULL, "OpenSSL, for several hosts and for nest");
	else
		finding(is_used ? FINDING_PROBLEM : FINDING_NOTE, NULL, "%s", error->message);
}

static void check_libpq(const check_context *self)
{
	bool is_used =
		!folder_is_joined(self->dir) && self->config && self->config->accounting.database;
	if (dlopen(LIBPQ, RTLD_NOW | RTLD_LOCAL))
		finding(FINDING_OK, NULL, "libpq, for the export to PostgreSQL");
	else
		finding(is_used ? FINDING_PROBLEM : FINDING_NOTE,
			"install libpq5 (Debian, Ubuntu) or libpq (Fedora, RHEL)",
			"no libpq, which AccountingDatabase needs: %s", dlerror());
}

void check_libraries(const check_context *self)
{
	check_pmix(self);
	check_openssl(self);
	check_libpq(self);
}

/* What the cluster's meters say of themselves, or else what one would find on this host. */

#define ESTIMATE                                                                                   \
	"for an estimate, start the cluster with --set EnergyCpuWatts=WATTS, of one busy CPU"

/* A problem that none of these fits has its cure in its own words, or none. */
static const struct {
	const char *sign;
	finding_kind kind;
	const char *cure;
} cures[] = {
	{ "the node is down", FINDING_NOTE },
	{ "no meter has reported", FINDING_NOTE },
	{ "meter grant", FINDING_WARNING,
	  "sudo slipwayd meter grant GROUP, with a group of yours" },
	{ "no RAPL counters", FINDING_NOTE,
	  "on Intel or AMD hardware, modprobe intel_rapl_msr; a virtual machine has none" },
	{ "EnergyCpuWatts", FINDING_WARNING, ESTIMATE },
	{ "NVIDIA", FINDING_WARNING, "see 'slipway doctor gpus' on that host" },
	{ "", FINDING_WARNING, "'slipwayd meter list' on that host shows each device" },
};

static void tell_problem(const char *problem)
{
	size_t i = 0;
	while (!strstr(problem, cures[i].sign))
		i++;
	finding(cures[i].kind, cures[i].cure, "%s", problem);
}

static void ask_cluster(const check_context *self)
{
	EnergyQuery query = { MESSAGE_OF(energy_query), .start_us = clock_now_us(),
			      .end_us = TIME_NEVER };
	g_autoptr(GError) error = NULL;
	const Message *answer =
		client_ask_once(self->dir, MESSAGE(ENERGY_QUERY, energy_query, &query),
				MESSAGE__BODY_ENERGY_REPORT, self->timeout_s, self->pool, &error);
	if (!answer) {
		finding(FINDING_PROBLEM, "see the controller's log", "%s", error->message);
		return;
	}
	const EnergyReport *report = answer->energy_report;
	g_autoptr(GPtrArray) metered = g_ptr_array_new();
	for (size_t i = 0; i < self->cluster->n_nodes; i++) {
		if (self->cluster->nodes[i]->has_current_watts)
			g_ptr_array_add(metered, self->cluster->nodes[i]->name);
	}
	if (metered->len)
		finding(FINDING_OK, NULL, "power is known for %s", check_hostlist(self, metered));
	else if (!report->n_problems)
		finding(FINDING_NOTE, NULL, "no meter has reported yet");
	for (size_t i = 0; i < report->n_problems; i++)
		tell_problem(report->problems[i]);
}

static void search_host(const check_context *self)
{
	g_autoptr(energy_inventory) found = energy_inventory_new();
	for (const energy_source *const *source = energy_sources; *source; source++) {
		guint before = found->devices->len;
		(*source)->find(found, &self->energy);
		g_autoptr(GString) ids = g_string_new(NULL);
		for (guint i = before; i < found->devices->len; i++)
			g_string_append_printf(ids, "%s%s", ids->len ? ", " : "",
					       ((energy_device *)found->devices->pdata[i])->id);
		if (ids->len)
			finding(FINDING_OK, NULL, "%s gives %s", (*source)->name, ids->str);
	}
	for (guint i = 0; i < found->problems->len; i++)
		tell_problem(found->problems->pdata[i]);
	if (!found->devices->len)
		finding(FINDING_WARNING, ESTIMATE, "no counter can be read, so jobs get no energy");
}

void check_meters(const check_context *self)
{
	if (self->cluster)
		ask_cluster(self);
	else
		search_host(self);
}
