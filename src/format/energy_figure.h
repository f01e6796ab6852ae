/* Energy figures as text, for every command that shows one. */
#pragma once

#include "wire/ledger.pb-c.h"
#include "wire/method.h"

#define KWH_UJ 3.6e12

/* To the nearest. */
uint64_t energy_joules(uint64_t energy_uj);
/* As sacct's ConsumedEnergy: "950", "1.25K". */
char *energy_format_joules(uint64_t energy_uj);
/* Never with an exponent, and with three digits or more however small: "12.345", "0.0000123". */
char *energy_format_amount(double amount);
/* "99%": never 100 for less than 99.5, and never 0 for more than nothing. */
unsigned energy_percent(double coverage);
/* "0.0123 kWh (apportioned, 100% of the run)"; for NULL, "not metered". */
char *energy_describe(const EnergyFigure *figure);
/* Over whole seconds or more, since a counter moves in steps; 0 if the power has none. */
double energy_peak_watts(const EnergyReport *report);
