/* RAPL, through powercap. The total is packages + drams: core and uncore lie within their package,
 * psys overlaps it, and the mmio zones repeat it. */

#include "base/number.h"
#include "energy/sources/source.h"
#include "energy/sources/sysfs.h"

#define ZONES "class/powercap"

/* "package-P" or "package-P-die-D" */
static bool parse_package(const char *name, uint32_t *package)
{
	if (!name || !g_str_has_prefix(name, "package-"))
		return false;
	const char *digits = name + strlen("package-");
	uint64_t number = 0;
	bool valid = number_scan(&digits, UINT16_MAX, &number);
	*package = (uint32_t)number;
	return valid;
}

/* Older kernels give each die of an AMD package a zone, and all of them show one counter. Where the
 * vendor is not known, that shows in a reading that lies between two of the first die's. */
static bool mirrors(const energy_device *first, const char *zone, const char *root)
{
	g_autofree char *cpu = sysfs_text(root, "devices/system/cpu/modalias");
	if (cpu)
		return strstr(cpu, ",ven0002") || strstr(cpu, ",ven0009");
	g_autofree char *path = g_build_filename(zone, "energy_uj", NULL);
	uint64_t before = 0;
	uint64_t between = 0;
	uint64_t after = 0;
	return sysfs_number(first->path, &before) && sysfs_number(path, &between) &&
	       sysfs_number(first->path, &after) && before <= between && between <= after;
}

static bool is_repeat(const energy_inventory *found, uint32_t package, const char *name,
		      const char *zone, const char *root)
{
	FOR_POINTERS (const energy_device *, known, found->devices) {
		if (known->kind == DEVICE_PACKAGE && known->package == package)
			return !strcmp(known->id, name) || mirrors(known, zone, root);
	}
	return false;
}

/* Only the first failure is kept: all zones fail for one reason. */
static void add_zone(energy_inventory *found, const char *zone, device_kind kind, const char *id,
		     uint32_t package, GError **error)
{
	energy_device device = { &rapl_source, kind, g_strdup(id), g_strdup(id),
				 .package = package };
	device.path = g_build_filename(zone, "energy_uj", NULL);
	g_autofree char *range = g_build_filename(zone, "max_energy_range_uj", NULL);
	if (!sysfs_number(range, &device.range_uj))
		device.range_uj = 0;
	energy_inventory_add(found, device, *error ? NULL : error);
}

/* The kernel lists a zone's children both within it and beside it. */
static char *find_dram(const char *zone, const char *root)
{
	g_autofree char *own = g_path_get_basename(zone);
	g_autofree char *prefix = g_strconcat(own, ":", NULL);
	g_autoptr(GPtrArray) children = sysfs_list(zone, "", prefix);
	g_ptr_array_extend_and_steal(children, sysfs_list(root, ZONES, prefix));
	for (guint i = 0; i < children->len; i++) {
		g_autofree char *name = sysfs_text(children->pdata[i], "name");
		if (!g_strcmp0(name, "dram"))
			return g_strdup(children->pdata[i]);
	}
	return NULL;
}

/* Returns whether the driver has any package. */
static bool add_packages(energy_inventory *found, const char *root, const char *driver,
			 GError **error)
{
	bool any = false;
	g_autoptr(GPtrArray) zones = sysfs_list(root, ZONES, driver);
	FOR_POINTERS (const char *, zone, zones) {
		g_autofree char *name = sysfs_text(zone, "name");
		uint32_t package = 0;
		if (!parse_package(name, &package) || is_repeat(found, package, name, zone, root))
			continue;
		any = true;
		add_zone(found, zone, DEVICE_PACKAGE, name, package, error);
		g_autofree char *dram = find_dram(zone, root);
		g_autofree char *id = g_strconcat("dram", name + strlen("package"), NULL);
		if (dram)
			add_zone(found, dram, DEVICE_DRAM, id, package, error);
	}
	return any;
}

static void find(energy_inventory *found, const energy_config *settings)
{
	const char *root = settings->sysfs_root;
	g_autoptr(GError) error = NULL;
	if (!add_packages(found, root, "intel-rapl:", &error) &&
	    !add_packages(found, root, "intel-rapl-mmio:", &error))
		energy_inventory_complain(found, "there are no RAPL counters in %s/" ZONES, root);
	else if (error && error->code == ERROR_DENIED)
		energy_inventory_complain(
			found,
			"RAPL: %s; as root, 'slipwayd meter grant GROUP' lets a group read it",
			error->message);
	else if (error)
		energy_inventory_complain(found, "RAPL: %s", error->message);
}

const energy_source rapl_source = { "rapl", find, energy_read_file };
