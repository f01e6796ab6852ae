/* NVIDIA's GPUs. Those before Volta have no counter, so their power is integrated. */
#include <string.h>

#include "energy/sources/nvml.h"
#include "energy/sources/source.h"

static bool read_gpu(const energy_device *device, uint64_t *value, GError **error)
{
	return (device->integrated ? nvml_power_uw : nvml_energy_uj)(device->handle, value, error);
}

static void add_gpu(energy_inventory *found, const found_gpu *gpu)
{
	uint64_t unused = 0;
	energy_device device = { &nvml_source, DEVICE_GPU, g_strdup(gpu->uuid),
				 g_strdup(gpu->name ? gpu->name : "NVIDIA GPU") };
	g_autoptr(GError) refusal = NULL;
	device.integrated =
		!nvml_energy_uj(gpu->handle, &unused, &refusal) && refusal->code == ERROR_DISABLED;
	device.handle = gpu->handle;
	device.bus_id = g_strdup(gpu->bus_id);
	device.minor = gpu->minor;
	device.instances = nvml_instances(gpu->handle);
	g_autoptr(GError) error = NULL;
	if (!energy_inventory_add(found, device, &error))
		energy_inventory_complain(found, "%s gives neither energy nor power: %s", gpu->uuid,
					  error->message);
}

static void find(energy_inventory *found, const energy_config *settings)
{
	const char *library = settings->nvml_library;
	g_autoptr(GError) error = NULL;
	g_autoptr(GArray) gpus = nvml_list(library, &error);
	/* Most hosts have no NVIDIA driver, which is not worth reporting unless a library was
	 * named. */
	if (!gpus && (error->code != ERROR_DISABLED || (library && strchr(library, '/'))))
		energy_inventory_complain(found, "NVIDIA GPUs are not metered: %s", error->message);
	for (guint i = 0; gpus && i < gpus->len; i++)
		add_gpu(found, &g_array_index(gpus, found_gpu, i));
}

/* Without persistence mode, the driver first has to wake each GPU. */
const energy_source nvml_source = { "nvml", find, read_gpu, .start_s = 30 };
