/* This host's GPUs: what is on the bus, what the drivers show, and what the cluster gives out. */
#include <unistd.h>

#include "cmd/slipway/doctor/check.h"
#include "energy/sources/gpu_scan.h"
#include "energy/sources/sysfs.h"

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
