/* Adding a reading to the accumulator.
 *
 * Each job and step first gets its overlap with the interval since the last reading. What it held
 * and the CPU time that it used are added to its claim on each device. Then each device's energy is
 * worked out (counters.c) and divided by those claims (divide.c). The claims on a device that could
 * not be read are kept, so the next reading that succeeds makes up for it. */
#include <math.h>
#include <string.h>

#include "energy/accumulator/internal.h"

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
	for (size_t i = 0; i < acc->n_jobs; i++) {
		MeteredJob *job = acc->jobs[i];
		while (job->n_shares < acc->n_devices)
			accumulator_append(job, shares, accumulator_make(job_device));
		advance(host, job->span);
		for (size_t k = 0; k < job->n_steps; k++) {
			MeteredStep *step = job->steps[k];
			while (step->n_claims < acc->n_devices)
				accumulator_append(step, claims, accumulator_make(device_use));
			advance(host, step->span);
		}
		if (!job->span->overlap_us)
			continue;
		first = first ? first : job;
		alone &= job->id == first->id && job->span->holding->exclusive;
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
	for (size_t i = 0; i < job->n_steps; i++) {
		const MeteredStep *step = job->steps[i];
		const MeterResources *holding = step->span->holding;
		double used_us = is_gpu ? 0
					: fresh_cpu_us(job, step) *
						  accumulator_cpu_part(host, holding, device);
		step->claims[index]->held_us += accumulator_held(host, job, holding, device) *
						(double)step->span->overlap_us;
		step->claims[index]->cpu_us += used_us;
		cpu_us += used_us;
	}
	DeviceUse *own = job->shares[index]->claim;
	own->held_us += accumulator_held(host, job, job->span->holding, device) *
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
		for (size_t j = 0; j < acc->n_jobs; j++) {
			const MeteredJob *job = acc->jobs[j];
			for (size_t k = 0; k < job->n_steps; k++)
				system_us[i] -=
					fresh_cpu_us(job, job->steps[k]) *
					accumulator_cpu_part(host, job->steps[k]->span->holding,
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
	for (size_t j = 0; j < acc->n_jobs; j++) {
		const MeteredJob *job = acc->jobs[j];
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
