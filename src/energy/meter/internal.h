/* What the meter's files share. */
#pragma once

#include "base/loop.h"
#include "energy/accumulator/accumulator.h"
#include "wire/message.h"

/* checkpoint.c */

typedef struct meter_checkpoint meter_checkpoint;

/* Sets *acc to the saved one if that is of this boot, and else to a new one. */
meter_checkpoint *checkpoint_open(const char *home, const char *boot, Accumulator **acc);
bool checkpoint_save(meter_checkpoint *checkpoint, const Accumulator *acc, GError **error);
void checkpoint_free(meter_checkpoint *checkpoint);

/* counters.c */

typedef struct meter_counters meter_counters;

/* `home` is where hangs are noted. Meters with the same `claims` folder never count the same
 * device. Either may be NULL. There is one of these in a process. */
meter_counters *counters_new(const energy_config *settings, const char *home, const char *claims);
void counters_free(meter_counters *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(meter_counters, counters_free)

/* Asks every source, and returns whether that changed the devices. `acc` may be NULL. */
bool counters_search(meter_counters *self, const Accumulator *acc);
/* The longest that this may take. */
uint64_t counters_search_ms(void);
/* energy_device */
const GPtrArray *counters_devices(const meter_counters *self);
/* Whether a device that the accumulator has counted is not among those. */
bool counters_lack(const meter_counters *self, const Accumulator *acc);

/* One for each device, until the next call. */
const device_reading *counters_read(meter_counters *self);

/* These two borrow their strings, until the next search or reading. */
GPtrArray *counters_sources(const meter_counters *self);
GPtrArray *counters_problems(const meter_counters *self);

/* outbox.c */

/* Beyond these, the oldest are dropped. */
#define OUTBOX_MAX_BATCHES 50000
#define OUTBOX_MAX_BYTES (128 * MIB)

typedef struct {
	uint64_t place; /* rises from each batch to the next, from 1 */
	char *ledger;
	uint64_t sequence;
	GBytes *frame; /* NULL in a shared folder */
} outbox_batch;

typedef struct {
	char *folder;
	bool shared;    /* with other meters and a collector, which takes the batches from there */
	GQueue batches; /* outbox_batch */
	size_t bytes;
	uint64_t last_place;
} meter_outbox;

/* Takes in what is in the folder: of a shared one, only the batches of `ledger`. */
meter_outbox *outbox_open(const char *folder, bool shared, const char *ledger);
void outbox_free(meter_outbox *outbox);
/* A batch that cannot be written is still kept in memory. One that is there already stays once. */
bool outbox_add(meter_outbox *outbox, const EnergyBatch *batch, GError **error);
void outbox_commit(meter_outbox *outbox, const EnergyCommitted *committed);

/* sockets.c */

typedef struct {
	uint32_t count;
	uint32_t *sizes; /* how many of each one's CPUs jobs may have */
	GArray *of_cpu;  /* uint32_t, by the kernel's number; empty if there is one socket */
} meter_sockets;

/* With one package there is nothing to find out, and hwloc is not started. Unless `all_cpus`, jobs
 * may have only the CPUs that this process may. */
meter_sockets *sockets_find(bool several, bool all_cpus);
void sockets_free(meter_sockets *sockets);
/* Replaces host_cpus by counts for each socket. */
void sockets_resolve(const meter_sockets *sockets, MeterResources *resources, arena *pool);
/* From the text of /proc/stat. */
void sockets_busy_us(const meter_sockets *sockets, const char *stat, uint64_t *busy_us);
/* From the file itself. Returns the number of sockets, or 0 if it cannot be read. */
size_t sockets_read_busy_us(const meter_sockets *sockets, uint64_t *busy_us);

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
