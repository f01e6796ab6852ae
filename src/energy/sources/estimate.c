/* A stand-in for the packages, where nothing measures them and the administrator gives the watts.
 * It has nothing to read: the ledger reckons its energy from CPU time. */
#include "energy/sources/source.h"

static bool read_nothing(const energy_device *device, uint64_t *value, GError **error)
{
	*value = 0;
	return true;
}

static void find(energy_inventory *found, const energy_config *settings)
{
	if (settings->cpu_watts <= 0 || energy_inventory_has(found, DEVICE_PACKAGE) ||
	    energy_inventory_has(found, DEVICE_NODE))
		return;
	energy_device device = { &estimate_source, DEVICE_ESTIMATE, g_strdup("estimate"),
				 g_strdup("estimate from CPU time") };
	energy_inventory_add(found, device, NULL);
}

const energy_source estimate_source = { "estimate", find, read_nothing };
