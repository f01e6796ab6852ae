/* What the accumulator's files share. */
#pragma once

#include "energy/accumulator/accumulator.h"

/* A message, and each message that it requires, from malloc: accumulator_make(metered_job). */
#define accumulator_make(name) accumulator_alloc(&name##__descriptor)
void *accumulator_alloc(const ProtobufCMessageDescriptor *type);
void accumulator_release(void *message);

#define accumulator_append(owner, field, value)                                                    \
	((owner)->field =                                                                          \
		 g_realloc_n((owner)->field, (owner)->n_##field + 1, sizeof(*(owner)->field)),     \
	 (owner)->field[(owner)->n_##field++] = (value))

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

/* counters.c */
void accumulator_count(const host_interval *host, MeteredDevice *device, device_interval *result,
		       const device_reading *reading);
/* Leaves a meter of the whole node with what no other device has counted. */
void accumulator_count_rest(const host_interval *host);
/* Adds a known amount to the totals, and to what is known of the device's power. */
void accumulator_note(const host_interval *host, MeteredDevice *device,
		      const device_interval *result);
bool accumulator_window_add(PowerWindow *window, uint64_t energy_uj, uint64_t span_us,
			    uint64_t least_us, double *watts);

/* divide.c: both are fractions, from 0 to 1. */
double accumulator_held(const host_interval *host, const MeteredJob *job,
			const MeterResources *holding, const device_interval *device);
/* The part of the holder's CPU time that falls on the device. */
double accumulator_cpu_part(const host_interval *host, const MeterResources *holding,
			    const device_interval *device);

/* Returns what each job got in `job_uj`. */
void accumulator_divide(const host_interval *host, uint32_t index, uint64_t *job_uj);
