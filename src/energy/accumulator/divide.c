/* Dividing what one device has used among the jobs, and each job's part among its steps. */
#include <math.h>
#include <string.h>

#include "core/states.h"
#include "energy/accumulator/attribution.h"
#include "energy/accumulator/internal.h"

/* How much of a device a job or a step holds. */

static double sum(const uint32_t *counts, size_t length)
{
	double total = 0;
	for (size_t i = 0; i < length; i++)
		total += counts[i];
	return total;
}

static double ratio(double part, double whole)
{
	return whole > 0 ? MIN(part / whole, 1) : 0;
}

static bool is_of_socket(const device_interval *device)
{
	return device->source->kind == DEVICE_PACKAGE || device->source->kind == DEVICE_DRAM;
}

/* Otherwise, as on a virtual node, its CPUs count as spread evenly over the packages. */
static bool knows_sockets(const host_interval *host, const MeterResources *holding)
{
	return holding->n_socket_cpus == host->package_count &&
	       holding->n_socket_sizes == host->package_count;
}

double accumulator_cpu_part(const host_interval *host, const MeterResources *holding,
			    const device_interval *device)
{
	if (!is_of_socket(device))
		return 1;
	if (!knows_sockets(host, holding))
		return ratio(1, host->package_count);
	return ratio(holding->socket_cpus[device->rank],
		     sum(holding->socket_cpus, holding->n_socket_cpus));
}

static double part_of_node(const host_interval *host, const MeterResources *holding,
			   const device_interval *device)
{
	if (holding->exclusive)
		return 1;
	/* Memory is taken to lie where the CPUs are. */
	if (device->source->kind == DEVICE_DRAM && holding->memory_mb)
		return ratio((double)holding->memory_mb *
				     accumulator_cpu_part(host, holding, device) *
				     host->package_count,
			     (double)holding->node_memory_mb);
	if (is_of_socket(device) && knows_sockets(host, holding))
		return ratio(holding->socket_cpus[device->rank],
			     holding->socket_sizes[device->rank]);
	return ratio(sum(holding->socket_cpus, holding->n_socket_cpus),
		     sum(holding->socket_sizes, holding->n_socket_sizes));
}

static double part_by_slices(const energy_device *gpu, const char *uuid)
{
	if (!gpu->instances)
		return 0;
	double all = 0;
	GHashTableIter place;
	g_hash_table_iter_init(&place, gpu->instances);
	for (void *slices = NULL; g_hash_table_iter_next(&place, NULL, &slices);)
		all += GPOINTER_TO_UINT(slices);
	return ratio(GPOINTER_TO_UINT(g_hash_table_lookup(gpu->instances, uuid)), all);
}

static double part_of_gpu(const Gpu *held, bool by_file, const device_interval *device)
{
	const energy_device *gpu = device->source;
	if (held->uuid)
		return strcmp(held->uuid, gpu->id) ? part_by_slices(gpu, held->uuid) : 1;
	if (held->bus_id)
		return !strcmp(held->bus_id, gpu->bus_id);
	if (held->has_minor)
		return (int)held->minor == gpu->minor;
	return held->number == (by_file ? device->file_rank : device->rank);
}

double accumulator_held(const host_interval *host, const MeteredJob *job,
			const MeterResources *holding, const device_interval *device)
{
	if (device->source->kind == DEVICE_GPU && !(holding->exclusive && host->whole_host)) {
		double part = 0;
		for (size_t i = 0; i < holding->n_gpus; i++)
			part += part_of_gpu(holding->gpus[i], holding->gpus_by_file, device);
		return MIN(part, 1);
	}
	/* Virtual nodes have their host between them, by their CPUs. */
	uint32_t own_cpus = accumulator_node(host->acc, job->node)->virtual_cpus;
	return part_of_node(host, holding, device) *
	       (own_cpus ? ratio(own_cpus, host->virtual_cpus) : 1);
}

static uint64_t weight_of(double part, double whole)
{
	return whole > 0 ? (uint64_t)llround(MIN(part / whole, 1) * HELD_WHOLE) : 0;
}

static bool follows_cpu_time(const host_interval *host, const energy_device *source)
{
	/* With no meter for the packages, what the CPUs add is in the node's. */
	return source->kind == DEVICE_NODE ? !host->package_count : source->kind != DEVICE_GPU;
}

static bool find_floor(const host_interval *host, uint32_t index, double *watts)
{
	const MeteredDevice *device = host->acc->devices[index];
	device_kind kind = host->devices[index].source->kind;
	double given = host->settings->idle_watts;
	unsigned alike = 0;
	for (size_t i = 0; i < host->acc->n_devices; i++)
		alike += host->devices[i].source && host->devices[i].source->kind == kind;
	bool has_cpus = kind == DEVICE_PACKAGE || (kind == DEVICE_NODE && !host->package_count);
	if (kind == DEVICE_ESTIMATE || (has_cpus && given > 0)) {
		*watts = given / MAX(alike, 1);
		return true;
	}
	*watts = (double)device->floor_uw / SECOND_US;
	return device->has_floor_uw;
}

/* A script holds all of its job, but pays only for what none of the steps that it runs holds. */
static void claim_for_steps(const MeteredJob *job, uint32_t index, energy_claim *claims)
{
	uint64_t unheld = HELD_WHOLE;
	for (size_t i = 0; i < job->n_steps; i++) {
		const DeviceUse *claim = job->steps[i]->claims[index];
		claims[i] = (energy_claim){
			job->steps[i]->id,
			weight_of(claim->held_us, job->shares[index]->claim->held_us),
			(uint64_t)claim->cpu_us,
		};
		if (job->steps[i]->id != STEP_BATCH)
			unheld -= MIN(unheld, claims[i].held);
	}
	for (size_t i = 0; i < job->n_steps; i++) {
		if (job->steps[i]->id == STEP_BATCH)
			claims[i].held = MIN(claims[i].held, unheld);
	}
}

static void divide_among_steps(const MeteredJob *job, uint32_t index, const energy_claim *whole,
			       bool by_use, EnergyMethod method)
{
	g_autofree energy_claim *claims = g_new(energy_claim, job->n_steps);
	claim_for_steps(job, index, claims);
	bool used = false;
	size_t holders = 0;
	for (size_t i = 0; i < job->n_steps; i++) {
		used |= claims[i].cpu_us > 0;
		holders += claims[i].held || (by_use && claims[i].cpu_us);
	}
	energy_interval interval = { whole->static_uj, whole->dynamic_uj, by_use && used };
	energy_attribute(&interval, claims, job->n_steps);
	if (holders > 1)
		method = MAX(method, ENERGY_METHOD__ENERGY_APPORTIONED);
	for (size_t i = 0; i < job->n_steps; i++) {
		MeteredStep *step = job->steps[i];
		if (!step->claims[index]->held_us && !step->claims[index]->cpu_us)
			continue;
		uint64_t energy_uj = claims[i].static_uj + claims[i].dynamic_uj;
		step->static_uj += claims[i].static_uj;
		step->dynamic_uj += claims[i].dynamic_uj;
		message_set(step, total_uj, step->total_uj + energy_uj);
		message_set(step, method, MAX(step->method, method));
	}
}

static void charge(const host_interval *host, MeteredJob *job, uint32_t index,
		   const energy_claim *claim, EnergyMethod method, bool by_allocation)
{
	JobDevice *share = job->shares[index];
	if (!share->batch)
		share->batch = accumulator_make(energy_share);
	share->batch->static_uj += claim->static_uj;
	share->batch->dynamic_uj += claim->dynamic_uj;
	share->batch->method = MAX(share->batch->method, method);
	share->batch->by_allocation |= by_allocation;

	const device_interval *device = &host->devices[index];
	uint64_t total_uj = host->acc->devices[index]->total_uj;
	if (!share->whole) {
		share->whole = accumulator_make(energy_measurement);
		share->whole->start_uj = total_uj - device->energy_uj;
		share->whole->start_us = host->reading->now_us - (int64_t)device->span_us;
	}
	share->whole->end_uj = total_uj;
	share->whole->end_us = host->reading->now_us;
	share->whole->held_percent = 100 * accumulator_held(host, job, job->span->holding, device);
}

static bool has_host(const host_interval *host, const MeteredJob *job)
{
	return job->has_whole_host_us &&
	       host->reading->now_us - job->whole_host_us < FRESH_EVENT_US;
}

static EnergyMethod method_of(const host_interval *host, const MeteredJob *job,
			      const device_interval *device, size_t holders, bool by_use)
{
	if (device->source->kind == DEVICE_ESTIMATE)
		return ENERGY_METHOD__ENERGY_ESTIMATED;
	bool sole = holders == 1 && !by_use && device->source->kind == DEVICE_GPU &&
		    accumulator_held(host, job, job->span->holding, device) >= 1;
	return has_host(host, job) || sole ? ENERGY_METHOD__ENERGY_MEASURED
					   : ENERGY_METHOD__ENERGY_APPORTIONED;
}

/* The parts of an exclusive job on several virtual nodes must not leave a remainder by rounding. */
static void round_up_to_whole(energy_claim *claims, size_t count)
{
	uint64_t held = 0;
	for (size_t i = 0; i < count; i++)
		held += claims[i].held;
	if (held && held < HELD_WHOLE && HELD_WHOLE - held <= count)
		claims[0].held += HELD_WHOLE - held;
}

void accumulator_divide(const host_interval *host, uint32_t index, uint64_t *job_uj)
{
	const Accumulator *acc = host->acc;
	MeteredDevice *device = acc->devices[index];
	const device_interval *known = &host->devices[index];
	double floor_watts = 0;
	bool has_floor = find_floor(host, index, &floor_watts);
	bool by_use = follows_cpu_time(host, known->source);
	uint64_t static_uj = known->energy_uj;
	if (has_floor)
		static_uj = MIN(static_uj, (uint64_t)(floor_watts * (double)known->span_us));

	g_autofree energy_claim *claims = g_new(energy_claim, acc->n_jobs);
	g_autofree size_t *owners = g_new(size_t, acc->n_jobs);
	size_t count = 0;
	uint64_t claimed_us = 0;
	for (size_t i = 0; i < acc->n_jobs; i++) {
		const DeviceUse *claim = acc->jobs[i]->shares[index]->claim;
		if (!claim->held_us && !claim->cpu_us)
			continue;
		owners[count] = i;
		claims[count] = (energy_claim){ (uint64_t)acc->jobs[i]->id << 32 | i,
						weight_of(claim->held_us, (double)known->span_us),
						(uint64_t)claim->cpu_us, host->whole_host };
		claimed_us += claims[count++].cpu_us;
	}
	round_up_to_whole(claims, count);
	/* A job that ended while the device could not be read has taken its claim with it. */
	uint64_t gone_us = device->unread_jobs_us - MIN(device->unread_jobs_us, claimed_us + count);
	energy_interval interval = { static_uj, known->energy_uj - static_uj, by_use,
				     device->unread_system_us + gone_us };
	energy_attribute(&interval, claims, count);
	device->batch->idle_uj += interval.idle_uj;
	device->batch->other_uj += interval.other_uj;

	for (size_t i = 0; i < count; i++) {
		MeteredJob *job = acc->jobs[owners[i]];
		EnergyMethod method = method_of(host, job, known, count, by_use);
		charge(host, job, index, &claims[i], method,
		       by_use && !has_floor && !has_host(host, job));
		divide_among_steps(job, index, &claims[i], by_use, method);
		job_uj[owners[i]] += claims[i].static_uj + claims[i].dynamic_uj;
	}
}
