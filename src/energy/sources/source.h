/* A host's energy meters. A source finds devices and reads them. No two of the devices overlap,
 * except that those of DEVICE_NODE include all the others. */
#pragma once

#include "base/error.h"
#include "config/energy.h"

/* The first two belong to a socket. */
typedef enum {
	DEVICE_PACKAGE,
	DEVICE_DRAM,
	DEVICE_GPU,
	DEVICE_NODE,
	DEVICE_ESTIMATE,
} device_kind;

typedef struct energy_source energy_source;

typedef struct {
	const energy_source *source;
	device_kind kind;
	char *id, *name;
	bool integrated;   /* it gives microwatts, and not a count of microjoules */
	uint64_t range_uj; /* where its count wraps; 0 if it never does */
	char *path;
	void *handle;

	uint32_t package; /* of a package or its memory: the kernel's number */

	/* Of a GPU. */
	char *bus_id;
	int minor;
	GHashTable *instances; /* as from nvml_instances, or NULL */
} energy_device;

typedef struct {
	GPtrArray *devices;  /* energy_device */
	GPtrArray *problems; /* a sentence for each source or device that cannot be used */
} energy_inventory;

struct energy_source {
	const char *name;
	/* The paths in `settings` have no %n. Both functions may hang. */
	void (*find)(energy_inventory *found, const energy_config *settings);
	bool (*read)(const energy_device *device, uint64_t *value, GError **error);
	unsigned start_s; /* how long `find` may take, where that is longer than a reading */
};

extern const energy_source rapl_source, nvml_source, amdgpu_source, acpi_source, estimate_source;
/* In the order in which they are asked, since one may yield to those before it. NULL ends it. */
extern const energy_source *const energy_sources[];

energy_inventory *energy_inventory_new(void);
void energy_inventory_free(energy_inventory *found);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(energy_inventory, energy_inventory_free)

/* For sources. Takes over the strings of `device`, and keeps it if it can be read now. */
bool energy_inventory_add(energy_inventory *found, energy_device device, GError **error);
void energy_inventory_complain(energy_inventory *found, const char *format, ...)
	G_GNUC_PRINTF(2, 3);
bool energy_inventory_has(const energy_inventory *found, device_kind kind);
/* Reads the number in device->path. */
bool energy_read_file(const energy_device *device, uint64_t *value, GError **error);
