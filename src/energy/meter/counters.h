/* The host's devices, found and read under a guard: a source that does not return ends the process,
 * which is then started again. One that does so twice running is left out for a while, if that
 * lets others be read. */
#pragma once

#include "energy/accumulator/accumulator.h"

typedef struct meter_counters meter_counters;

/* `home` is where hangs are noted. Meters with the same `claims` folder never count the same
 * device. Either may be NULL. There is one of these in a process. */
meter_counters *counters_new(const energy_config *settings, const char *home, const char *claims);
void counters_free(meter_counters *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(meter_counters, counters_free)

/* Asks every source, and returns whether that changed the devices. `acc` may be NULL. */
bool counters_search(meter_counters *self, const Accumulator *acc);
/* The longest that this may take. */
uint64_t counters_search_ms(void);
/* energy_device */
const GPtrArray *counters_devices(const meter_counters *self);
/* Whether a device that the accumulator has counted is not among those. */
bool counters_lack(const meter_counters *self, const Accumulator *acc);

/* One for each device, until the next call. */
const device_reading *counters_read(meter_counters *self);

/* These two borrow their strings, until the next search or reading. */
GPtrArray *counters_sources(const meter_counters *self);
GPtrArray *counters_problems(const meter_counters *self);
