/* ACPI power meters, through hwmon. A server's one meter is for the whole node. NVIDIA Grace has
 * nested ones for each socket, which differ by their label: a module holds its GPU and its Grace,
 * and a Grace holds its CPU and its SysIO. */

#include "base/number.h"
#include "energy/sources/source.h"
#include "energy/sources/sysfs.h"

#define GRACE "Grace Power Socket "

static void add_meter(energy_inventory *found, const char *folder, guint *nodes)
{
	g_autofree char *label = sysfs_text(folder, "power1_oem_info");
	const char *text = label && *label ? label : "ACPI power meter";
	if (g_str_has_prefix(text, "CPU Power Socket") || g_str_has_prefix(text, "SysIO Power"))
		return;
	energy_device device = { &acpi_source, DEVICE_NODE, NULL, g_strdup(text), true };
	if (g_str_has_prefix(text, GRACE) &&
	    number_parse_u32(text + strlen(GRACE), 0, UINT16_MAX, &device.package)) {
		device.kind = DEVICE_PACKAGE;
		device.id = g_strdup_printf("grace-%u", device.package);
	} else {
		device.id = g_strdup_printf("node-%u", (*nodes)++);
	}
	device.path = g_build_filename(folder, "power1_average", NULL);
	g_autoptr(GError) error = NULL;
	if (!energy_inventory_add(found, device, &error))
		energy_inventory_complain(found, "%s: %s", text, error->message);
}

static bool is_meter(const char *folder)
{
	g_autofree char *name = sysfs_text(folder, "name");
	return !g_strcmp0(name, "power_meter");
}

static void find(energy_inventory *found, const energy_config *settings)
{
	guint nodes = 0;
	g_autoptr(GPtrArray) sensors = sysfs_list(settings->sysfs_root, "class/hwmon", "hwmon");
	FOR_POINTERS (const char *, own, sensors) {
		g_autofree char *device = g_build_filename(own, "device", NULL);
		g_autofree char *power = g_build_filename(own, "power1_average", NULL);
		/* Most kernels keep the files with the device. */
		if (is_meter(own) || is_meter(device))
			add_meter(found, g_file_test(power, G_FILE_TEST_EXISTS) ? own : device,
				  &nodes);
	}
}

const energy_source acpi_source = { "acpi", find, energy_read_file };
