/* The meter's settings. docs/energy.md describes them. */
#pragma once

#include <stdint.h>

typedef struct {
	double interval_s;  /* EnergyInterval */
	char *sysfs_root;   /* EnergySysfsRoot; %n is a node's name */
	char *nvml_library; /* NvmlLibrary, as dlopen takes it, with %n too; NULL is none */
	double idle_watts;  /* EnergyIdleWatts: of all a node's packages; 0 is to learn it */
	double cpu_watts;   /* EnergyCpuWatts: what a busy CPU adds; 0 is no estimate */
} energy_config;

/* One of the paths above, for a node. NULL stays NULL. */
char *energy_config_path(const char *pattern, const char *node);
