/* The checkpoint: the accumulator on disk, so that a meter that is killed goes on from its last
 * reading. Two files are overwritten in turn, so one of them is always whole. Nothing is synced:
 * after a crash of the host the counters begin again anyway. */
#pragma once

#include "energy/accumulator/accumulator.h"

typedef struct meter_checkpoint meter_checkpoint;

/* Sets *acc to the saved one if that is of this boot, and else to a new one. */
meter_checkpoint *checkpoint_open(const char *home, const char *boot, Accumulator **acc);
bool checkpoint_save(meter_checkpoint *checkpoint, const Accumulator *acc, GError **error);
void checkpoint_free(meter_checkpoint *checkpoint);
