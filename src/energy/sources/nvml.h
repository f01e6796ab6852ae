/* The part of NVIDIA's management library that Slipway uses. It is loaded on need, so nothing of
 * NVIDIA's is needed to build. */
#pragma once

#include "energy/sources/gpu_scan.h"

enum {
	NVML_SUCCESS = 0,
	NVML_NOT_SUPPORTED = 3,
	NVML_NOT_FOUND = 6,
	NVML_DRIVER_NOT_LOADED = 9,
	NVML_GPU_LOST = 15,
};

#define NVML_TEXT_BYTES 96

/* These two have the library's layout. */
typedef struct {
	char short_bus_id[16];
	unsigned domain, bus, device, device_id, subsystem_id;
	char bus_id[32];
} nvml_pci;

typedef struct {
	unsigned engines[6];
	unsigned gpu_slices, compute_slices;
	unsigned long long memory_mb;
} nvml_attributes;
