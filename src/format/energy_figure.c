#include "format/energy_figure.h"

#include <glib.h>
#include <inttypes.h>

#include "base/clock.h"

#define MOST_DECIMALS 15

uint64_t energy_joules(uint64_t energy_uj)
{
	return energy_uj / 1000000 + (energy_uj % 1000000 >= 500000);
}

char *energy_format_joules(uint64_t energy_uj)
{
	uint64_t joules = energy_joules(energy_uj);
	if (joules < 1000)
		return g_strdup_printf("%" PRIu64, joules);
	const char *prefix = "KMGTP";
	uint64_t unit = 1000;
	for (; joules / unit >= 1000; unit *= 1000)
		prefix++;
	return g_strdup_printf("%.*f%c", joules % unit ? 2 : 0, (double)joules / (double)unit,
			       *prefix);
}

char *energy_format_amount(double amount)
{
	int decimals = 3;
	double shifted = amount;
	for (; shifted > 0 && shifted < 0.1 && decimals < MOST_DECIMALS; decimals++)
		shifted *= 10;
	return g_strdup_printf("%.*f", amount > 0 ? decimals : 0, amount);
}

unsigned energy_percent(double coverage)
{
	unsigned percent = (unsigned)(coverage * 200 + 1) / 2;
	return coverage > 0 ? MAX(percent, 1) : 0;
}

char *energy_describe(const EnergyFigure *figure)
{
	if (!figure)
		return g_strdup("not metered");
	g_autofree char *amount = energy_format_amount((double)figure->energy_uj / KWH_UJ);
	return g_strdup_printf("%s kWh (%s, %u%% of the run)", amount,
			       energy_method_name(figure->method),
			       energy_percent(figure->coverage));
}

double energy_peak_watts(const EnergyReport *report)
{
	double peak_watts = 0;
	for (size_t i = 0; i < report->n_power; i++) {
		if (report->power[i]->end_us - report->power[i]->start_us >= SECOND_US)
			peak_watts = MAX(peak_watts, report->power[i]->watts);
	}
	return peak_watts;
}
