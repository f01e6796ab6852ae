/* `slipwayd meter list`: what a meter would find here, and what each device draws just now. */
#include <stdio.h>

#include "base/text.h"
#include "energy/meter/internal.h"

#define READINGS 10

static void print_device(const BookDevice *device)
{
	const EnergyDevice *is = device->batch;
	g_autofree char *id = text_printable(is->id);
	g_autofree char *name = text_printable(is->name);
	g_autofree char *watts = device->total_us
					 ? g_strdup_printf("%.1f", (double)device->total_uj /
									   (double)device->total_us)
					 : g_strdup("n/a");
	printf("%-40s  %-8s  %-8s  %-7s  %7s  %s\n", id, is->kind, is->source,
	       is->integrated ? "power" : "energy", watts, name);
}

bool meter_list(const energy_config *settings, GError **error)
{
	g_autoptr(meter_counters) counters = counters_new(settings, NULL, NULL);
	g_autoptr(Book) acc = accumulator_new("");
	meter_sockets *sockets = sockets_find(false, true);
	bool found = counters_search(counters, NULL);
	for (int i = 0; found && i <= READINGS; i++) {
		g_usleep(i ? (gulong)(settings->interval_s * SECOND_US / READINGS) : 0);
		uint64_t busy_us = 0;
		host_reading reading = { .devices = counters_read(counters),
					 .device_count = counters_devices(counters)->len,
					 .busy_us = &busy_us };
		reading.socket_count = sockets_read_busy_us(sockets, &busy_us);
		reading.now_us = reading.awake_us = g_get_monotonic_time();
		accumulator_add_reading(acc, &reading, settings);
	}
	sockets_free(sockets);
	if (found)
		printf("%-40s  %-8s  %-8s  %-7s  %7s  %s\n", "DEVICE", "KIND", "SOURCE", "READS",
		       "WATTS", "NAME");
	for (size_t i = 0; i < acc->n_devices; i++)
		print_device(acc->devices[i]);
	g_autoptr(GPtrArray) problems = counters_problems(counters);
	for (guint i = 0; i < problems->len; i++)
		fprintf(stderr, "slipwayd meter: %s\n", (const char *)problems->pdata[i]);
	return found || fail(error, ERROR_DISABLED, "this host has no source of energy figures");
}
