/* What the meter's files share. */
#pragma once

#include "base/loop.h"
#include "energy/meter/checkpoint.h"
#include "energy/meter/counters.h"
#include "energy/meter/outbox.h"
#include "energy/meter/sockets.h"

typedef struct meter meter;

/* Who tells the meter of jobs: agents, or the hooks of a stock Slurm. */
typedef struct {
	bool (*open)(meter *self, GError **error);
	/* Before each reading: brings the steps' CPU times up to date. */
	void (*read_cpu_times)(meter *self);
	/* After each, when all that it was told is saved. */
	void (*saved)(meter *self);
	void (*close)(meter *self);
} event_source;

extern const event_source events_from_agents, events_from_slurm;

typedef struct {
	const char *dir, *node; /* in a cluster; the node only if the meter is its own */
	const char *spool;      /* or beside stock Slurm */
	energy_config settings;
} meter_options;

struct meter {
	uv_loop_t *loop;
	const meter_options *options;
	const event_source *events;
	void *events_state;
	Accumulator *acc;
	meter_checkpoint *checkpoint;
	meter_counters *counters;
	meter_sockets *sockets;
	meter_outbox *outbox;
	loop_timer *timer;
	bool batch_wanted;
	int64_t search_us; /* when the sources are next searched, by the monotonic clock */
	int64_t search_pause_us;
};

/* run.c */
bool meter_run(const meter_options *options, GError **error);
/* Runs the meter as a child, and starts it again when it dies. */
bool meter_run_alone(const meter_options *options, GError **error);
/* These two have a reading taken as soon as all that has arrived is dealt with. */
void meter_add_event(meter *self, MeterEvent *event);
void meter_read_soon(meter *self, bool close_batch);
/* Whether it has a source, or has had one. */
bool meter_is_active(const meter *self);
/* When the next reading is due. */
uint64_t meter_pause_ms(const meter *self);

/* agents.c: says that the meter will be silent for that long. */
void agents_announce_pause(meter *self, uint64_t pause_ms);

/* slurm.c: the commands that Slurm's hooks run. */
bool hook_prolog(const char *spool, GError **error);
bool hook_epilog(const char *spool, GError **error);
bool hook_allocation(const char *spool, GError **error);
