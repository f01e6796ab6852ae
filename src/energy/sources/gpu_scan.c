#include "energy/sources/gpu_scan.h"

#include "base/number.h"
#include "energy/sources/sysfs.h"

#define AMD_VENDOR "0x1002"

static void clear_gpu(void *data)
{
	found_gpu *gpu = data;
	g_free(gpu->name);
	g_free(gpu->uuid);
	g_free(gpu->bus_id);
	g_free(gpu->hwmon);
}

GArray *gpu_scan_new(void)
{
	return array_with_clear(sizeof(found_gpu), clear_gpu);
}

static int render_minor(const char *device)
{
	g_autoptr(GPtrArray) nodes = sysfs_list(device, "drm", "renderD");
	uint32_t minor = 0;
	bool found = nodes->len &&
		     number_parse_u32(strrchr(nodes->pdata[0], 'D') + 1, 0, INT32_MAX, &minor);
	return found ? (int)minor : -1;
}

/* `device` is a real path, which ends in the PCI address. */
static void add_amdgpu(GArray *gpus, const char *device, const char *hwmon)
{
	g_autofree char *bus_id = g_path_get_basename(device);
	if (!strchr(bus_id, ':')) {
		/* A tree that was copied without its links. */
		g_autofree char *parent = g_path_get_dirname(device);
		g_free(bus_id);
		bus_id = g_path_get_basename(parent);
	}
	g_autofree char *unique = sysfs_text(device, "unique_id");
	const char *uuid = unique && *unique ? unique : bus_id;
	for (guint i = 0; i < gpus->len; i++) {
		if (!strcmp(g_array_index(gpus, found_gpu, i).uuid, uuid))
			return;
	}
	found_gpu gpu = { sysfs_text(device, "product_name"), g_strdup(uuid), g_strdup(bus_id),
			  render_minor(device), .hwmon = g_strdup(hwmon) };
	g_array_append_val(gpus, gpu);
}

static char *device_of(const char *folder)
{
	g_autofree char *link = g_build_filename(folder, "device", NULL);
	char *real = realpath(link, NULL);
	return real ? real : g_steal_pointer(&link);
}

GArray *amdgpu_list(const char *sysfs_root)
{
	GArray *gpus = gpu_scan_new();
	g_autoptr(GPtrArray) sensors = sysfs_list(sysfs_root, "class/hwmon", "hwmon");
	for (guint i = 0; i < sensors->len; i++) {
		g_autofree char *driver = sysfs_text(sensors->pdata[i], "name");
		g_autofree char *device =
			g_strcmp0(driver, "amdgpu") ? NULL : device_of(sensors->pdata[i]);
		if (device)
			add_amdgpu(gpus, device, sensors->pdata[i]);
	}
	/* In a virtual machine, a GPU may have no sensors. */
	g_autoptr(GPtrArray) cards = sysfs_list(sysfs_root, "class/drm", "renderD");
	for (guint i = 0; i < cards->len; i++) {
		g_autofree char *device = device_of(cards->pdata[i]);
		g_autofree char *vendor = sysfs_text(device, "vendor");
		if (!g_strcmp0(vendor, AMD_VENDOR))
			add_amdgpu(gpus, device, NULL);
	}
	return gpus;
}
