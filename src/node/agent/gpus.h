/* A node's GPUs: those that the config declares, or else those that the host has. */
#pragma once

#include "node/agent/hardware.h"

/* Fills in the GPUs of `found`, whose topology is known. It may wait for a driver. */
void gpus_discover(hardware *found, const config *settings, const node_config *node);
