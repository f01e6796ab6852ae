/* The controller's answers as metrics. docs/watching.md lists them. */
#pragma once

#include "cmd/slipway/metrics/exposition.h"
#include "wire/message.h"

void families_of_nodes(exposition *out, const ClusterInfo *cluster);
void families_of_queue(exposition *out, const ClusterInfo *cluster, const SchedulerReport *report);
void families_of_scheduler(exposition *out, const SchedulerStatistics *stats);
void families_of_energy(exposition *out, const EnergyReport *report);
void families_of_export(exposition *out, const ExportState *state);
