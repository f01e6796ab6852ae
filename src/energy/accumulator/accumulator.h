/* A meter's accumulator: job events and readings go in, batches come out. It does no I/O and has no
 * clock. docs/meters.md gives the model.
 *
 * Its state is the message Accumulator. Every part of that is a block of its own from malloc, as if
 * it had been unpacked. */
#pragma once

#include "energy/accumulator/accumulator.pb-c.h"
#include "energy/sources/source.h"
#include "wire/message.h"

/* An event that is younger than this takes effect at the reading that it causes. */
#define FRESH_EVENT_US (SECOND_US / 4)

Accumulator *accumulator_new(const char *boot);
void accumulator_free(Accumulator *acc);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Accumulator, accumulator_free)
/* Begins a new ledger, and keeps what `old` has learnt of idle power. */
Accumulator *accumulator_after_reboot(const Accumulator *old, const char *boot);

MeteredNode *accumulator_node(Accumulator *acc, const char *name);
/* The first of its nodes, by which the ledger is known; until it has one, the host's name. */
const char *accumulator_name(const Accumulator *acc);
MeteredJob *accumulator_find_job(const Accumulator *acc, const char *node, uint32_t id,
				 uint32_t attempt);
MeteredStep *accumulator_find_step(const MeteredJob *job, uint32_t id);
/* The event's resources must give their CPUs by socket. The event counts from the next reading on.
 */
void accumulator_add_event(Accumulator *acc, const MeterEvent *event);
void accumulator_end_job(MeteredJob *job, int64_t time_us);
/* For a job or a step whose CPUs become known late. */
void accumulator_set_resources(MeteredSpan *span, const MeterResources *resources);

typedef struct {
	const energy_device *device;
	bool failed;
	uint64_t value;
} device_reading;

typedef struct {
	int64_t now_us;
	int64_t awake_us; /* the monotonic clock */
	int64_t slept_us; /* for how long the host has been suspended since it booted */
	const device_reading *devices;
	size_t device_count;
	const uint64_t *busy_us; /* the CPU time of each socket since the boot, if it was read */
	size_t socket_count;
} host_reading;

/* Divides what has been used since the reading before. Steps' cpu_us must be up to date. */
void accumulator_add_reading(Accumulator *acc, const host_reading *reading,
			     const energy_config *settings);
/* For an accumulator with no jobs. The time until the next reading is not to be metered, and the
 * nodes may be others by then. */
void accumulator_pause(Accumulator *acc);

/* Of all devices together. False if none is known. */
bool accumulator_watts(const Accumulator *acc, double *current, double *average);
/* Ends the open batch at the last reading, and forgets the jobs and steps that have ended. */
EnergyBatch *accumulator_close_batch(Accumulator *acc, arena *pool);

/* A message, and each message that it requires, from malloc: accumulator_make(metered_job). */
#define accumulator_make(name) accumulator_alloc(&name##__descriptor)
void *accumulator_alloc(const ProtobufCMessageDescriptor *type);
void accumulator_release(void *message);

#define accumulator_append(owner, field, value)                                                    \
	((owner)->field =                                                                          \
		 g_realloc_n((owner)->field, (owner)->n_##field + 1, sizeof(*(owner)->field)),     \
	 (owner)->field[(owner)->n_##field++] = (value))
