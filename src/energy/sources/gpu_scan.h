/* The host's GPUs, as discovery and the meter both see them. */
#pragma once

#include "base/error.h"

typedef struct {
	char *name;   /* or NULL */
	char *uuid;   /* NVML's; for AMD the unique_id, or else the bus id */
	char *bus_id; /* as sysfs spells it: "0000:3b:00.0" */
	int minor;    /* N of /dev/nvidiaN or /dev/dri/renderDN, or -1 */
	void *handle; /* NVML's */
	char *hwmon;  /* AMD's folder of sensors, or NULL */
} found_gpu;

/* Arrays of found_gpu, which own their strings, in the driver's order. */
GArray *gpu_scan_new(void);
GArray *amdgpu_list(const char *sysfs_root);
/* Loads NVML for good. It may hang and does not survive a fork, so this is for a process that is
 * watched and starts no other. A host without the library is ERROR_DISABLED. */
GArray *nvml_list(const char *library, GError **error);
