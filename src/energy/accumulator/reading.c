/* Adding a reading to the accumulator.
 *
 * Each job and step first gets its overlap with the interval since the last reading. What it held
 * and the CPU time that it used are added to its claim on each device. Then each device's energy is
 * worked out and divided by those claims. The claims on a device that could
 * not be read are kept, so the next reading that succeeds makes up for it. */
#include <math.h>

#include "core/states.h"
#include "energy/accumulator/accumulator.h"
#include "energy/accumulator/attribution.h"

/* What one reading says of one of the accumulator's devices. */
typedef struct {
	const energy_device *source; /* NULL if the host no longer shows it */
	enum {
		OUTCOME_UNREAD, /* a later reading may yet tell */
		OUTCOME_LOST,   /* its energy since the reading before will never be known */
		OUTCOME_KNOWN,
	} outcome;
	uint64_t energy_uj, span_us;
	uint32_t rank;      /* of its package among the packages, or of a GPU by PCI address */
	uint32_t file_rank; /* of a GPU by its device file */
} device_interval;

/* One interval, while it is divided. */
typedef struct {
	Accumulator *acc;
	const host_reading *reading;
	const energy_config *settings;
	uint64_t span_us;
	device_interval *devices; /* one for each of the accumulator's */
	uint32_t package_count;   /* sockets that have a device */
	uint32_t virtual_cpus;    /* of all nodes */
	bool whole_host;          /* one exclusive job has every node */
	bool has_jobs;
} host_interval;

/* From a device's readings to the energy between them, and to its power when idle. */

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

static void accumulator_count(const host_interval *host, MeteredDevice *device,
			      device_interval *result, const device_reading *reading)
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

/* Leaves a meter of the whole node with what no other device has counted.
 * Meters do not move in step, so what the parts have counted too early is owed. */
static void accumulator_count_rest(const host_interval *host)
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
static bool accumulator_window_add(PowerWindow *window, uint64_t energy_uj, uint64_t span_us,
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

/* Adds a known amount to the totals, and to what is known of the device's power. */
static void accumulator_note(const host_interval *host, MeteredDevice *device,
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

/* Dividing what one device has used among the jobs, and each job's part among its steps. */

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
static bool knows_sockets(const host_interval *host, const MeterResources *resources)
{
	return resources->n_socket_cpus == host->package_count &&
	       resources->n_socket_sizes == host->package_count;
}

/* The part of the holder's CPU time that falls on the device. */
static double accumulator_cpu_part(const host_interval *host, const MeterResources *resources,
				   const device_interval *device)
{
	if (!is_of_socket(device))
		return 1;
	if (!knows_sockets(host, resources))
		return ratio(1, host->package_count);
	return ratio(resources->socket_cpus[device->rank],
		     sum(resources->socket_cpus, resources->n_socket_cpus));
}

static double part_of_node(const host_interval *host, const MeterResources *resources,
			   const device_interval *device)
{
	if (resources->exclusive)
		return 1;
	/* Memory is taken to lie where the CPUs are. */
	if (device->source->kind == DEVICE_DRAM && resources->memory_mb)
		return ratio((double)resources->memory_mb *
				     accumulator_cpu_part(host, resources, device) *
				     host->package_count,
			     (double)resources->node_memory_mb);
	if (is_of_socket(device) && knows_sockets(host, resources))
		return ratio(resources->socket_cpus[device->rank],
			     resources->socket_sizes[device->rank]);
	return ratio(sum(resources->socket_cpus, resources->n_socket_cpus),
		     sum(resources->socket_sizes, resources->n_socket_sizes));
}

static double part_by_slices(const energy_device *gpu, const char *uuid)
{
	if (!gpu->instances)
		return 0;
	double all = 0;
	FOR_VALUES (void *, slices, gpu->instances)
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

/* This and the next are fractions, from 0 to 1. */
static double accumulator_held(const host_interval *host, const MeteredJob *job,
			       const MeterResources *resources, const device_interval *device)
{
	if (device->source->kind == DEVICE_GPU && !(resources->exclusive && host->whole_host)) {
		double part = 0;
		for (size_t i = 0; i < resources->n_gpus; i++)
			part += part_of_gpu(resources->gpus[i], resources->gpus_by_file, device);
		return MIN(part, 1);
	}
	/* Virtual nodes have their host between them, by their CPUs. */
	uint32_t own_cpus = accumulator_node(host->acc, job->node)->virtual_cpus;
	return part_of_node(host, resources, device) *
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
	share->whole->held_percent =
		100 * accumulator_held(host, job, job->span->resources, device);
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
		    accumulator_held(host, job, job->span->resources, device) >= 1;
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

/* Returns what each job got in `job_uj`. */
static void accumulator_divide(const host_interval *host, uint32_t index, uint64_t *job_uj)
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

/* One interval, from the reading to the claims. */

/* The kernel counts a socket's time in ticks, so it can lag that of the jobs by a few. */
#define MOST_OWED_US 50000.0

static const char *const kind_names[] = {
	[DEVICE_PACKAGE] = "package", [DEVICE_DRAM] = "dram",         [DEVICE_GPU] = "gpu",
	[DEVICE_NODE] = "node",       [DEVICE_ESTIMATE] = "estimate",
};

static size_t place_of(Accumulator *acc, const energy_device *source)
{
	size_t place = 0;
	while (place < acc->n_devices && strcmp(acc->devices[place]->batch->id, source->id))
		place++;
	if (place == acc->n_devices) {
		MeteredDevice *made = accumulator_make(metered_device);
		made->batch->id = g_strdup(source->id);
		made->batch->name = g_strdup(source->name);
		made->batch->kind = g_strdup(kind_names[source->kind]);
		made->batch->source = g_strdup(source->source->name);
		accumulator_append(acc, devices, made);
	}
	MeteredDevice *device = acc->devices[place];
	if (device->batch->integrated != source->integrated)
		device->has_last_value = false;
	device->batch->integrated = source->integrated;
	return place;
}

static bool is_first_of_package(const host_reading *reading, size_t index)
{
	const energy_device *own = reading->devices[index].device;
	for (size_t i = 0; i < index; i++) {
		const energy_device *other = reading->devices[i].device;
		if (other->kind <= DEVICE_DRAM && other->package == own->package)
			return false;
	}
	return own->kind <= DEVICE_DRAM;
}

static void rank(const host_reading *reading, device_interval *device)
{
	const energy_device *own = device->source;
	for (size_t i = 0; i < reading->device_count; i++) {
		const energy_device *other = reading->devices[i].device;
		if (own->kind != DEVICE_GPU) {
			device->rank +=
				other->package < own->package && is_first_of_package(reading, i);
		} else if (other->kind == DEVICE_GPU) {
			device->rank += strcmp(other->bus_id, own->bus_id) < 0;
			device->file_rank += other->minor < own->minor;
		}
	}
}

/* How long before the reading an event takes effect. */
static uint64_t lag_us(const host_interval *host, int64_t time_us)
{
	int64_t age_us = host->reading->now_us - time_us;
	return age_us < FRESH_EVENT_US ? 0 : (uint64_t)age_us;
}

static void advance(const host_interval *host, MeteredSpan *span)
{
	span->overlap_us = 0;
	if (span->settled)
		return;
	uint64_t from_us = span->sampled ? host->span_us : lag_us(host, span->start_us);
	uint64_t to_us = span->has_end_us ? lag_us(host, span->end_us) : 0;
	/* What began and ended between two readings has only its events to tell its length. */
	if (!span->sampled && span->has_end_us && !from_us)
		from_us = MIN((uint64_t)(span->end_us - span->start_us), host->span_us);
	span->overlap_us = MIN(from_us, host->span_us) - MIN(MIN(to_us, from_us), host->span_us);
	span->span_us += from_us - MIN(to_us, from_us);
	span->unread_us += span->overlap_us;
	span->sampled = true;
	span->settled = span->has_end_us;
}

/* An exclusive job's events on the virtual nodes of a host come moments apart. Those moments do not
 * make its figure a share. */
static void note_whole_host(const host_interval *host, MeteredJob *job)
{
	int64_t since_us = host->reading->now_us - (int64_t)host->span_us;
	bool is_new = !job->has_whole_host_us && since_us - job->span->start_us < FRESH_EVENT_US;
	for (size_t i = 0; is_new && i < job->n_shares; i++) {
		EnergyShare *share = job->shares[i]->batch;
		if (share && share->method == ENERGY_METHOD__ENERGY_APPORTIONED) {
			share->method = ENERGY_METHOD__ENERGY_MEASURED;
			share->by_allocation = false;
		}
	}
	message_set(job, whole_host_us, host->reading->now_us);
}

static void advance_jobs(host_interval *host)
{
	const Accumulator *acc = host->acc;
	const MeteredJob *first = NULL;
	bool alone = true;
	uint32_t held_cpus = 0;
	FOR_REPEATED (MeteredJob *, job, acc, jobs) {
		while (job->n_shares < acc->n_devices)
			accumulator_append(job, shares, accumulator_make(job_device));
		advance(host, job->span);
		FOR_REPEATED (MeteredStep *, step, job, steps) {
			while (step->n_claims < acc->n_devices)
				accumulator_append(step, claims, accumulator_make(device_use));
			advance(host, step->span);
		}
		if (!job->span->overlap_us)
			continue;
		first = first ? first : job;
		alone &= job->id == first->id && job->span->resources->exclusive;
		held_cpus += accumulator_node(host->acc, job->node)->virtual_cpus;
	}
	host->has_jobs = first != NULL;
	host->whole_host = first && alone && held_cpus >= host->virtual_cpus;
	for (size_t i = 0; host->whole_host && i < acc->n_jobs; i++) {
		if (acc->jobs[i]->span->overlap_us)
			note_whole_host(host, acc->jobs[i]);
	}
}

/* What a step used before its first interval is charged in that. */
static double fresh_cpu_us(const MeteredJob *job, const MeteredStep *step)
{
	bool due = job->span->overlap_us && (step->span->overlap_us || step->span->settled);
	return due ? (double)(step->cpu_us - step->charged_cpu_us) : 0;
}

/* Returns the job's CPU time on the device. */
static double claim(const host_interval *host, const MeteredJob *job, size_t index)
{
	const device_interval *device = &host->devices[index];
	bool is_gpu = device->source->kind == DEVICE_GPU;
	double cpu_us = 0;
	FOR_REPEATED (const MeteredStep *, step, job, steps) {
		const MeterResources *resources = step->span->resources;
		double used_us = is_gpu ? 0
					: fresh_cpu_us(job, step) *
						  accumulator_cpu_part(host, resources, device);
		step->claims[index]->held_us += accumulator_held(host, job, resources, device) *
						(double)step->span->overlap_us;
		step->claims[index]->cpu_us += used_us;
		cpu_us += used_us;
	}
	DeviceUse *own = job->shares[index]->claim;
	own->held_us += accumulator_held(host, job, job->span->resources, device) *
			(double)job->span->overlap_us;
	own->cpu_us += cpu_us;
	return cpu_us;
}

/* Sets the CPU time that no job had, for each socket. Returns for how many: one, for the whole
 * host, unless the jobs' CPUs are known to be the host's own. */
static size_t find_system_time(const host_interval *host, double *system_us)
{
	Accumulator *acc = host->acc;
	const host_reading *reading = host->reading;
	bool apart = reading->socket_count == host->package_count && !host->virtual_cpus;
	size_t count = apart ? reading->socket_count : 1;
	while (acc->n_sockets > reading->socket_count)
		accumulator_release(acc->sockets[--acc->n_sockets]);
	for (size_t i = 0; i < reading->socket_count; i++) {
		bool known = i < acc->n_sockets;
		if (!known)
			accumulator_append(acc, sockets, accumulator_make(metered_socket));
		uint64_t before_us = acc->sockets[i]->busy_us;
		if (known && host->span_us && reading->busy_us[i] > before_us)
			system_us[i % count] += (double)(reading->busy_us[i] - before_us);
		acc->sockets[i]->busy_us = reading->busy_us[i];
	}
	for (size_t i = 0; i < count && i < acc->n_sockets; i++) {
		const energy_device part = { .kind = apart ? DEVICE_PACKAGE : DEVICE_NODE };
		const device_interval socket = { &part, .rank = (uint32_t)i };
		FOR_REPEATED (const MeteredJob *, job, acc, jobs) {
			for (size_t k = 0; k < job->n_steps; k++)
				system_us[i] -=
					fresh_cpu_us(job, job->steps[k]) *
					accumulator_cpu_part(host, job->steps[k]->span->resources,
							     &socket);
		}
		system_us[i] -= acc->sockets[i]->owed_us;
		acc->sockets[i]->owed_us = CLAMP(-system_us[i], 0, MOST_OWED_US);
		system_us[i] = MAX(system_us[i], 0);
	}
	return count;
}

static double system_time_on(const host_interval *host, const device_interval *device,
			     const double *system_us, size_t count)
{
	if (device->source->kind <= DEVICE_DRAM)
		return count > 1 ? system_us[device->rank] : system_us[0] / host->package_count;
	double total_us = 0;
	for (size_t i = 0; i < count; i++)
		total_us += system_us[i];
	return total_us;
}

static void build_claims(const host_interval *host)
{
	const Accumulator *acc = host->acc;
	g_autofree double *system_us = g_new0(double, host->reading->socket_count + 1);
	size_t sockets = find_system_time(host, system_us);
	for (size_t i = 0; i < acc->n_devices; i++) {
		if (!host->devices[i].source)
			continue;
		MeteredDevice *device = acc->devices[i];
		double jobs_us = 0;
		for (size_t j = 0; j < acc->n_jobs; j++)
			jobs_us += claim(host, acc->jobs[j], i);
		device->unread_us += host->span_us;
		device->unread_jobs_us += (uint64_t)jobs_us;
		device->unread_system_us +=
			(uint64_t)system_time_on(host, &host->devices[i], system_us, sockets);
	}
	FOR_REPEATED (const MeteredJob *, job, acc, jobs) {
		for (size_t k = 0; k < job->n_steps; k++)
			job->steps[k]->charged_cpu_us += (uint64_t)fresh_cpu_us(job, job->steps[k]);
	}
}

/* Time is covered once every device that the job holds has accounted for it. */
static void cover(MeteredSpan *span, bool lost, bool unread)
{
	if (!lost && !unread)
		span->covered_us += span->unread_us;
	if (lost || !unread)
		span->unread_us = 0;
}

/* The window stays open while a device is unread, or the reading that makes that good would show as
 * a peak. */
static void keep_sample(const host_interval *host, MeteredJob *job, uint64_t energy_uj, bool unread)
{
	uint64_t span_us = job->span->overlap_us;
	uint64_t window_us = job->recent->span_us + span_us;
	double watts = 0;
	if (!accumulator_window_add(job->recent, energy_uj, span_us,
				    unread ? UINT64_MAX : SECOND_US, &watts))
		return;
	EnergySample *sample = accumulator_make(energy_sample);
	sample->end_us = host->reading->now_us;
	sample->start_us = sample->end_us - (int64_t)window_us;
	sample->watts = (uint32_t)lround(watts);
	accumulator_append(job, samples, sample);
}

static void settle(const host_interval *host, MeteredJob *job, uint64_t energy_uj)
{
	bool lost = false;
	bool unread = false;
	bool known = false;
	for (size_t i = 0; i < job->n_shares; i++) {
		bool held = job->shares[i]->claim->held_us > 0;
		lost |= (held || (job->shares[i]->whole && !host->devices[i].source)) &&
			host->devices[i].outcome == OUTCOME_LOST;
		unread |= held && host->devices[i].outcome == OUTCOME_UNREAD;
		known |= held && host->devices[i].outcome == OUTCOME_KNOWN;
		if (host->devices[i].outcome == OUTCOME_UNREAD)
			continue;
		device_use__init(job->shares[i]->claim);
		for (size_t k = 0; k < job->n_steps; k++)
			device_use__init(job->steps[k]->claims[i]);
	}
	lost |= !known && !unread;
	if (known || unread)
		keep_sample(host, job, energy_uj, unread);
	cover(job->span, lost, unread);
	for (size_t k = 0; k < job->n_steps; k++)
		cover(job->steps[k]->span, lost, unread);
}

static void divide(const host_interval *host, const device_reading *const *readings)
{
	const Accumulator *acc = host->acc;
	for (size_t i = 0; i < acc->n_devices; i++)
		accumulator_count(host, acc->devices[i], &host->devices[i], readings[i]);
	accumulator_count_rest(host);
	g_autofree uint64_t *job_uj = g_new0(uint64_t, acc->n_jobs + 1);
	for (size_t i = 0; i < acc->n_devices; i++) {
		MeteredDevice *device = acc->devices[i];
		if (host->devices[i].outcome == OUTCOME_KNOWN) {
			accumulator_note(host, device, &host->devices[i]);
			accumulator_divide(host, (uint32_t)i, job_uj);
		}
		if (host->devices[i].outcome != OUTCOME_UNREAD)
			device->unread_us = device->unread_jobs_us = device->unread_system_us = 0;
	}
	for (size_t i = 0; i < acc->n_jobs; i++)
		settle(host, acc->jobs[i], job_uj[i]);
}

void accumulator_add_reading(Accumulator *acc, const host_reading *reading,
			     const energy_config *settings)
{
	size_t most = acc->n_devices + reading->device_count + 1;
	g_autofree device_interval *devices = g_new0(device_interval, most);
	g_autofree const device_reading **readings = g_new0(const device_reading *, most);
	host_interval host = { acc, reading, settings, .devices = devices };
	if (acc->read_us && reading->awake_us > acc->awake_us)
		host.span_us = (uint64_t)(reading->awake_us - acc->awake_us);
	for (size_t i = 0; i < reading->device_count; i++) {
		size_t place = place_of(acc, reading->devices[i].device);
		readings[place] = &reading->devices[i];
		devices[place].source = reading->devices[i].device;
		rank(reading, &devices[place]);
		host.package_count += is_first_of_package(reading, i);
	}
	for (size_t i = 0; i < acc->n_nodes; i++)
		host.virtual_cpus += acc->nodes[i]->virtual_cpus;
	advance_jobs(&host);
	build_claims(&host);
	divide(&host, readings);
	if (!acc->read_us)
		acc->batch_start_us = reading->now_us;
	acc->read_us = reading->now_us;
	acc->awake_us = reading->awake_us;
	acc->slept_us = reading->slept_us;
}
