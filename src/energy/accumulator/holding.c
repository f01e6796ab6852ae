/* How much of a device a job or a step holds. */
#include <string.h>

#include "energy/accumulator/internal.h"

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
static bool knows_sockets(const host_interval *host, const MeterHolding *holding)
{
	return holding->n_socket_cpus == host->package_count &&
	       holding->n_socket_sizes == host->package_count;
}

double accumulator_cpu_part(const host_interval *host, const MeterHolding *holding,
			    const device_interval *device)
{
	if (!is_of_socket(device))
		return 1;
	if (!knows_sockets(host, holding))
		return ratio(1, host->package_count);
	return ratio(holding->socket_cpus[device->rank],
		     sum(holding->socket_cpus, holding->n_socket_cpus));
}

static double part_of_node(const host_interval *host, const MeterHolding *holding,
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

double accumulator_held(const host_interval *host, const BookJob *job, const MeterHolding *holding,
			const device_interval *device)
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
