/* What a batch must be like. A failed commit would set the whole controller back, so nothing that
 * passes here may fail there. */
#include <string.h>

#include "energy/ledger/internal.h"

/* Low enough that sums of a batch's numbers cannot overflow: 20 MWh, and the year 3111. */
#define MOST_UJ (UINT64_C(1) << 56)
#define MOST_US (INT64_C(1) << 55)
#define MOST_NAME_BYTES 255

static bool is_time(int64_t when_us)
{
	return when_us >= 0 && when_us < MOST_US;
}

static bool is_name(const char *text)
{
	return strlen(text) <= MOST_NAME_BYTES;
}

static bool are_amounts(uint64_t a_uj, uint64_t b_uj, uint64_t span_us, uint64_t covered_us)
{
	return a_uj < MOST_UJ && b_uj < MOST_UJ && span_us < MOST_US && covered_us < MOST_US;
}

static bool job_is_sound(const EnergyPage *batch, const EnergyJob *job, uint64_t *left_uj)
{
	bool sound = job->attempt >> ATTEMPT_BITS == 0 && is_name(job->node) &&
		     is_time(job->start_us) && is_time(job->end_us) &&
		     are_amounts(0, 0, job->span_us, job->covered_us);
	for (size_t i = 0; sound && i < job->n_shares; i++) {
		const EnergyShare *share = job->shares[i];
		sound = share->device < batch->n_devices && share->method > 0 &&
			are_amounts(share->static_uj, share->dynamic_uj, 0, 0) &&
			share->static_uj + share->dynamic_uj <= left_uj[share->device];
		if (sound)
			left_uj[share->device] -= share->static_uj + share->dynamic_uj;
	}
	for (size_t i = 0; sound && i < job->n_steps; i++) {
		const EnergyStep *step = job->steps[i];
		sound = are_amounts(step->static_uj, step->dynamic_uj, step->span_us,
				    step->covered_us);
	}
	for (size_t i = 0; sound && i < job->n_measurements; i++) {
		const EnergyMeasurement *each = job->measurements[i];
		sound = each->device < batch->n_devices && each->start_uj <= INT64_MAX &&
			each->end_uj <= INT64_MAX;
	}
	return sound;
}

bool ledger_check_page(const EnergyPage *batch, GError **error)
{
	bool sound = is_name(batch->ledger) && is_name(batch->node) &&
		     batch->sequence < INT64_MAX && is_time(batch->start_us) &&
		     is_time(batch->end_us) &&
		     (batch->sequence || (!batch->n_devices && !batch->n_jobs));
	g_autofree uint64_t *left_uj = g_new0(uint64_t, batch->n_devices + 1);
	for (size_t i = 0; sound && i < batch->n_devices; i++) {
		const EnergyDevice *device = batch->devices[i];
		left_uj[i] = device->metered_uj;
		sound = is_name(device->id) && device->metered_uj < MOST_UJ &&
			are_amounts(device->idle_uj, device->other_uj, 0, device->covered_us);
	}
	for (size_t i = 0; sound && i < batch->n_jobs; i++)
		sound = job_is_sound(batch, batch->jobs[i], left_uj);
	for (size_t i = 0; sound && i < batch->n_devices; i++)
		sound = left_uj[i] == batch->devices[i]->idle_uj + batch->devices[i]->other_uj;
	for (size_t i = 0; sound && i < batch->n_allocations; i++)
		sound = batch->allocations[i]->attempt >> ATTEMPT_BITS == 0 &&
			is_time(batch->allocations[i]->start_us);
	return sound || fail(error, ERROR_PROTOCOL,
			     "the page does not balance, or has a value that is out of range");
}
