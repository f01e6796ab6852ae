#include "energy/sources/source.h"

#include "energy/sources/sysfs.h"

const energy_source *const energy_sources[] = {
	&rapl_source, &nvml_source, &amdgpu_source, &acpi_source, &estimate_source, NULL,
};

static void free_device(void *data)
{
	energy_device *device = data;
	g_free(device->id);
	g_free(device->name);
	g_free(device->path);
	g_free(device->bus_id);
	g_clear_pointer(&device->instances, g_hash_table_unref);
	g_free(device);
}

energy_inventory *energy_inventory_new(void)
{
	return NEW(energy_inventory, .devices = g_ptr_array_new_with_free_func(free_device),
		   .problems = g_ptr_array_new_with_free_func(g_free));
}

void energy_inventory_free(energy_inventory *found)
{
	if (!found)
		return;
	g_ptr_array_unref(found->devices);
	g_ptr_array_unref(found->problems);
	g_free(found);
}

bool energy_inventory_add(energy_inventory *found, energy_device device, GError **error)
{
	energy_device *kept = g_memdup2(&device, sizeof(device));
	uint64_t value = 0;
	bool readable = device.source->read(kept, &value, error);
	if (readable)
		g_ptr_array_add(found->devices, kept);
	else
		free_device(kept);
	return readable;
}

void energy_inventory_complain(energy_inventory *found, const char *format, ...)
{
	g_ptr_array_add(found->problems, FORMATTED(format));
}

bool energy_inventory_has(const energy_inventory *found, device_kind kind)
{
	for (guint i = 0; i < found->devices->len; i++) {
		if (((const energy_device *)found->devices->pdata[i])->kind == kind)
			return true;
	}
	return false;
}

bool energy_read_file(const energy_device *device, uint64_t *value, GError **error)
{
	if (sysfs_number(device->path, value))
		return true;
	if (errno == EINVAL)
		return fail(error, ERROR_INVALID, "%s holds no number", device->path);
	return fail(error, errno == EACCES ? ERROR_DENIED : ERROR_SYSTEM, "cannot read %s: %s",
		    device->path, g_strerror(errno));
}
