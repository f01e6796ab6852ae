/* From a device's readings to the energy between them, and to its power when idle. */
#include <stdlib.h>
#include <string.h>

#include "energy/accumulator/internal.h"

/* No one package, memory or GPU draws this much. The slack is for counters that move in jumps. */
#define MOST_WATTS 2000
#define SLACK_US (5 * SECOND_US)
/* Power that was not looked at for this long, beyond the interval, is not guessed. */
#define LONGEST_BLIND_US (5 * SECOND_US)
/* The two clocks that tell of a suspension are not read at the same instant. */
#define LEAST_SLEEP_US SECOND_US
#define MOST_DEBT_UJ ((uint64_t)MOST_WATTS * SLACK_US)

#define QUIET_WINDOW_US (SECOND_US / 2)
#define QUIET_WINDOWS_NEEDED 2
#define QUIET_WINDOWS_KEPT 64
#define FLOOR_PERCENTILE 20

static bool count_counter(const host_interval *host, const MeteredDevice *device, uint64_t range_uj,
			  uint64_t value, uint64_t *energy_uj)
{
	uint64_t last = device->last_value;
	if (value < last && last > range_uj)
		return false; /* it was reset */
	*energy_uj = value >= last ? value - last : range_uj - last + value;
	/* Whole turns of the counter cannot be seen, so after missed readings there must not have
	 * been time for one. */
	double unread_us = (double)device->unread_us;
	if (range_uj && unread_us > 2 * host->settings->interval_s * SECOND_US &&
	    unread_us * device->peak_watts >= (double)range_uj)
		return false;
	return *energy_uj / MOST_WATTS <= device->unread_us + SLACK_US;
}

static bool count_power(const host_interval *host, const MeteredDevice *device, uint64_t value_uw,
			uint64_t *energy_uj)
{
	double unread_us = (double)device->unread_us;
	double watts = ((double)device->last_value + (double)value_uw) / 2 / SECOND_US;
	/* A node may hold many devices. Firmware says "unknown" with the highest number it has. */
	if (watts > 50 * MOST_WATTS)
		return false;
	*energy_uj = (uint64_t)(watts * unread_us + 0.5);
	return unread_us <= host->settings->interval_s * SECOND_US + LONGEST_BLIND_US;
}

static bool count(const host_interval *host, const MeteredDevice *device,
		  const device_reading *reading, uint64_t *energy_uj)
{
	const energy_device *source = reading->device;
	if (source->kind == DEVICE_ESTIMATE) {
		double busy_us = (double)(device->unread_jobs_us + device->unread_system_us);
		*energy_uj = (uint64_t)(host->settings->idle_watts * (double)device->unread_us +
					host->settings->cpu_watts * busy_us);
		return true;
	}
	if (source->integrated)
		return count_power(host, device, reading->value, energy_uj);
	return count_counter(host, device, source->range_uj, reading->value, energy_uj);
}

void accumulator_count(const host_interval *host, MeteredDevice *device, device_interval *result,
		       const device_reading *reading)
{
	if (!reading || host->reading->slept_us - host->acc->slept_us > LEAST_SLEEP_US)
		device->has_last_value = false;
	bool read = reading && !reading->failed;
	result->span_us = device->unread_us;
	result->outcome = !read && device->has_last_value ? OUTCOME_UNREAD : OUTCOME_LOST;
	if (read && device->has_last_value && count(host, device, reading, &result->energy_uj))
		result->outcome = OUTCOME_KNOWN;
	else
		result->energy_uj = 0;
	if (read)
		message_set(device, last_value, reading->value);
	if (!read)
		device->has_watts = false;
}

static bool is_node(const device_interval *device)
{
	return device->outcome == OUTCOME_KNOWN && device->source->kind == DEVICE_NODE;
}

/* Meters do not move in step, so what the parts have counted too early is owed. */
void accumulator_count_rest(const host_interval *host)
{
	Accumulator *acc = host->acc;
	uint64_t whole_uj = 0;
	bool has_whole = false;
	for (size_t i = 0; i < acc->n_devices; i++) {
		const device_interval *device = &host->devices[i];
		*(is_node(device) ? &whole_uj : &acc->debt_uj) += device->energy_uj;
		has_whole |= is_node(device) || (device->outcome == OUTCOME_UNREAD &&
						 device->source->kind == DEVICE_NODE);
	}
	double kept = whole_uj > acc->debt_uj ? 1 - (double)acc->debt_uj / (double)whole_uj : 0;
	for (size_t i = 0; i < acc->n_devices; i++) {
		device_interval *device = &host->devices[i];
		if (!is_node(device))
			continue;
		uint64_t rest_uj = (uint64_t)((double)device->energy_uj * kept + 0.5);
		acc->debt_uj -= MIN(acc->debt_uj, device->energy_uj - rest_uj);
		device->energy_uj = rest_uj;
	}
	acc->debt_uj = has_whole ? MIN(acc->debt_uj, MOST_DEBT_UJ) : 0;
}

/* Returns whether the window is full. It then gives its power, and begins again. */
bool accumulator_window_add(PowerWindow *window, uint64_t energy_uj, uint64_t span_us,
			    uint64_t least_us, double *watts)
{
	window->energy_uj += energy_uj;
	window->span_us += span_us;
	if (window->span_us < least_us)
		return false;
	*watts = (double)window->energy_uj / (double)window->span_us;
	window->energy_uj = window->span_us = 0;
	return true;
}

static int by_value(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a;
	uint64_t right = *(const uint64_t *)b;
	return (left > right) - (left < right);
}

/* A low percentile, and not the least: one stalled reading must not set the floor. */
static void learn_floor(MeteredDevice *device, double watts)
{
	if (device->n_quiet_uw == QUIET_WINDOWS_KEPT)
		memmove(device->quiet_uw, device->quiet_uw + 1,
			--device->n_quiet_uw * sizeof(uint64_t));
	accumulator_append(device, quiet_uw, (uint64_t)(watts * SECOND_US + 0.5));
	size_t count = device->n_quiet_uw;
	if (count < QUIET_WINDOWS_NEEDED)
		return;
	g_autofree uint64_t *sorted = g_memdup2(device->quiet_uw, count * sizeof(uint64_t));
	qsort(sorted, count, sizeof(uint64_t), by_value);
	message_set(device, floor_uw, sorted[count * FLOOR_PERCENTILE / 100]);
}

void accumulator_note(const host_interval *host, MeteredDevice *device,
		      const device_interval *result)
{
	device->total_uj += result->energy_uj;
	device->total_us += result->span_us;
	device->batch->metered_uj += result->energy_uj;
	device->batch->covered_us += result->span_us;
	double watts = 0;
	if (accumulator_window_add(device->recent, result->energy_uj, result->span_us, SECOND_US,
				   &watts)) {
		message_set(device, watts, watts);
		device->peak_watts = MAX(device->peak_watts, watts);
	}
	/* After missed readings, the amount may hold the work of a job that is gone. */
	if (host->has_jobs || result->span_us != host->span_us)
		device->quiet->energy_uj = device->quiet->span_us = 0;
	else if (accumulator_window_add(device->quiet, result->energy_uj, result->span_us,
					QUIET_WINDOW_US, &watts))
		learn_floor(device, watts);
}
