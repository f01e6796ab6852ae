/* The book on disk, so that a meter that is killed goes on from its last reading. Two files are
 * overwritten in turn, so one of them is always whole. Nothing is synced: after a crash of the host
 * the counters begin again anyway. */
#pragma once

#include "energy/accumulator/accumulator.h"

typedef struct meter_safe meter_safe;

/* Sets *book to the saved one if that is of this boot, and else to a new one. */
meter_safe *safe_open(const char *home, const char *boot, Book **book);
bool safe_save(meter_safe *safe, const Book *book, GError **error);
void safe_free(meter_safe *safe);
