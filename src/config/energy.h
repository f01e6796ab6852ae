/* The meter's settings. docs/meters.md describes them. */
#pragma once

#include "base/error.h"

typedef struct {
	double interval_s;  /* EnergyInterval */
	char *sysfs_root;   /* EnergySysfsRoot; %n is a node's name */
	char *nvml_library; /* NvmlLibrary, as dlopen takes it, with %n too; NULL is none */
	double idle_watts;  /* EnergyIdleWatts: of all a node's packages; 0 is to learn it */
	double cpu_watts;   /* EnergyCpuWatts: what a busy CPU adds; 0 is no estimate */
} energy_config;

/* One of the paths above, for a node. NULL stays NULL. */
char *energy_config_path(const char *pattern, const char *node);

/* For a meter, which reads no config file: the defaults, and then each KEY=VALUE in turn. */
bool energy_config_parse(energy_config *settings, char *const *assignments, GError **error);
/* The way back, for a node. */
GStrv energy_config_format(const energy_config *settings, const char *node);
void energy_config_clear(energy_config *settings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(energy_config, energy_config_clear)
