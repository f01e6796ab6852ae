/* AMD's GPUs, through hwmon. Most give only their power, which is then integrated. */
#include "energy/sources/gpu_scan.h"
#include "energy/sources/source.h"

static const struct {
	const char *file;
	bool integrated;
} sensors[] = { { "energy1_input", false }, { "power1_average", true }, { "power1_input", true } };

/* An APU's figure includes its CPU, which RAPL counts. Only an APU has a second voltage sensor. */
static bool is_within_package(const energy_inventory *found, const found_gpu *gpu)
{
	g_autofree char *northbridge = g_build_filename(gpu->hwmon, "in1_input", NULL);
	return energy_inventory_has(found, DEVICE_PACKAGE) &&
	       g_file_test(northbridge, G_FILE_TEST_EXISTS);
}

static void add_gpu(energy_inventory *found, const found_gpu *gpu)
{
	for (size_t i = 0; gpu->hwmon && i < G_N_ELEMENTS(sensors); i++) {
		energy_device device = { &amdgpu_source, DEVICE_GPU, g_strdup(gpu->uuid),
					 g_strdup(gpu->name ? gpu->name : "AMD GPU"),
					 sensors[i].integrated };
		device.path = g_build_filename(gpu->hwmon, sensors[i].file, NULL);
		device.bus_id = g_strdup(gpu->bus_id);
		device.minor = gpu->minor;
		if (energy_inventory_add(found, device, NULL))
			return;
	}
	energy_inventory_complain(found, "the AMD GPU at %s has no power sensor that can be read",
				  gpu->bus_id);
}

static void find(energy_inventory *found, const energy_config *settings)
{
	g_autoptr(GArray) gpus = amdgpu_list(settings->sysfs_root);
	FOR_ELEMENTS (const found_gpu *, gpu, gpus) {
		if (!gpu->hwmon || !is_within_package(found, gpu))
			add_gpu(found, gpu);
	}
}

const energy_source amdgpu_source = { "amdgpu", find, energy_read_file };
