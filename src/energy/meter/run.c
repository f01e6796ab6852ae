/* The meter's loop: read, divide, save, and now and then close a batch. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "config/folder.h"
#include "core/states.h"
#include "energy/meter/internal.h"
#include "energy/meter_paths.h"

#define BATCH_US (60 * SECOND_US)
#define CLOCK_SLACK_US 10000
#define SEARCH_US (60 * SECOND_US)

static int64_t read_clock_us(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * SECOND_US + now.tv_nsec / 1000;
}

bool meter_is_active(const meter *self)
{
	return counters_devices(self->counters)->len || counters_lack(self->counters, self->acc);
}

uint64_t meter_pause_ms(const meter *self)
{
	bool busy = meter_is_active(self) || self->acc->n_jobs;
	return busy ? (uint64_t)(self->options->settings.interval_s * 1000) : SEARCH_US / 1000;
}

static bool has_several_packages(const GPtrArray *devices)
{
	for (guint i = 0; i < devices->len; i++) {
		if (((const energy_device *)devices->pdata[i])->package)
			return true;
	}
	return false;
}

/* A driver may be loaded, or a permission given, long after the start. A device that was there
 * before is looked for more eagerly. */
static void search(meter *self)
{
	if (counters_search(self->counters, self->acc) || !self->sockets) {
		sockets_free(self->sockets);
		self->sockets = sockets_find(has_several_packages(counters_devices(self->counters)),
					     self->options->spool != NULL);
		g_autoptr(GPtrArray) problems = counters_problems(self->counters);
		for (guint i = 0; i < problems->len; i++)
			log_info("meter: %s", (const char *)problems->pdata[i]);
	}
	bool lacks = counters_lack(self->counters, self->acc);
	self->search_pause_us = lacks ? MIN(2 * self->search_pause_us, SEARCH_US) : SEARCH_US;
	self->search_us = g_get_monotonic_time() + self->search_pause_us;
}

static void search_if_due(meter *self)
{
	if (g_get_monotonic_time() < self->search_us)
		return;
	g_autoptr(GPtrArray) problems = counters_problems(self->counters);
	if (!problems->len && !counters_lack(self->counters, self->acc)) {
		self->search_us = g_get_monotonic_time() + SEARCH_US;
		return;
	}
	if (self->events == &events_from_agents)
		agents_announce_pause(self, counters_search_ms());
	search(self);
}

static void take_reading(meter *self)
{
	const GPtrArray *devices = counters_devices(self->counters);
	host_reading reading = { .device_count = devices->len };
	reading.devices = counters_read(self->counters);
	reading.now_us = clock_now_us();
	reading.awake_us = read_clock_us(CLOCK_MONOTONIC);
	/* Unless the clock was set, a batch's span is exactly the time that its readings cover. */
	int64_t steady_us = self->acc->read_us + reading.awake_us - self->acc->awake_us;
	if (ABS(steady_us - reading.now_us) < CLOCK_SLACK_US)
		reading.now_us = steady_us;
	reading.slept_us = read_clock_us(CLOCK_BOOTTIME) - reading.awake_us;
	/* On a large host CPU time is the most costly part of a reading. */
	bool wants_cpu_time = self->acc->n_jobs || self->options->settings.cpu_watts > 0;
	g_autofree uint64_t *busy_us = g_new0(uint64_t, self->sockets->count);
	reading.busy_us = busy_us;
	reading.socket_count = wants_cpu_time ? sockets_read_busy_us(self->sockets, busy_us) : 0;
	self->events->read_cpu_times(self);
	accumulator_add_reading(self->acc, &reading, &self->options->settings);
}

/* A full disk is told of once, and the meter goes on from memory. */
static void complain(const GError *error, bool *failing)
{
	if (error && !*failing)
		log_error("meter: %s", error->message);
	*failing = error != NULL;
}

static void save(meter *self)
{
	static bool failing;
	g_autoptr(GError) error = NULL;
	checkpoint_save(self->checkpoint, self->acc, &error);
	complain(error, &failing);
}

static void add_to_outbox(meter *self, const EnergyBatch *batch)
{
	static bool failing;
	g_autoptr(GError) error = NULL;
	outbox_add(self->outbox, batch, &error);
	complain(error, &failing);
}

/* The batch is saved within the checkpoint of the accumulator that has given it up, and only then
 * put in the outbox. So whenever the meter is killed, the batch's amounts are in the one or the
 * other. */
static void close_batch(meter *self)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GPtrArray) problems = counters_problems(self->counters);
	EnergyBatch *batch = accumulator_close_batch(self->acc, pool);
	batch->problems = (char **)problems->pdata;
	batch->n_problems = problems->len;
	g_autoptr(GBytes) packed = message_pack(batch);
	message_set(self->acc, closed_batch, message_bytes(packed));
	save(self);
	self->acc->has_closed_batch = false;
	self->acc->closed_batch = (ProtobufCBinaryData){ 0 };
	add_to_outbox(self, batch);
}

static void requeue_last_batch(meter *self)
{
	ProtobufCBinaryData *bytes = &self->acc->closed_batch;
	if (!self->acc->has_closed_batch)
		return;
	g_autoptr(arena) pool = arena_new();
	const EnergyBatch *batch =
		message_unpack(pool, &energy_batch__descriptor, bytes->data, bytes->len);
	if (batch)
		add_to_outbox(self, batch);
	g_free(bytes->data);
	*bytes = (ProtobufCBinaryData){ 0 };
	self->acc->has_closed_batch = false;
}

/* Returns whether it closed a batch. */
static bool read_and_save(meter *self)
{
	const Accumulator *acc = self->acc;
	if (!meter_is_active(self) && !acc->n_jobs)
		return false;
	take_reading(self);
	bool batch = self->batch_wanted || ABS(acc->read_us - acc->batch_start_us) >= BATCH_US;
	self->batch_wanted = false;
	if (batch)
		close_batch(self);
	else
		save(self);
	return batch;
}

static void on_timer(void *context)
{
	meter *self = context;
	search_if_due(self);
	read_and_save(self);
	loop_timer_after(self->timer, meter_pause_ms(self));
	self->events->saved(self);
}

void meter_read_soon(meter *self, bool close_batch)
{
	self->batch_wanted |= close_batch;
	loop_timer_after(self->timer, 0);
}

void meter_add_event(meter *self, MeterEvent *event)
{
	g_autoptr(arena) pool = arena_new();
	if (event->resources)
		sockets_resolve(self->sockets, event->resources, pool);
	accumulator_add_event(self->acc, event);
	/* The end of a script is followed at once by that of its job. */
	meter_read_soon(self, !event->resources && !(event->has_step && event->step == STEP_BATCH));
}

static bool open_files(meter *self, GError **error)
{
	const meter_options *options = self->options;
	g_autofree char *home = meter_paths_home(options->spool ? options->spool : options->dir,
						 options->spool ? NULL : options->node);
	g_autofree char *batches =
		options->spool ? meter_paths_batches(options->spool) : g_strdup(home);
	g_autofree char *run = options->node ? folder_run(options->dir, NULL) : NULL;
	if (g_mkdir_with_parents(home, 0770) < 0 && options->spool)
		return fail_errno(error, "cannot make %s", home);
	g_autoptr(GString) boot = file_read("/proc/sys/kernel/random/boot_id", KIB, NULL);
	self->checkpoint = checkpoint_open(home, boot ? g_strchomp(boot->str) : "", &self->acc);
	self->outbox = outbox_open(batches, options->spool != NULL, self->acc->ledger);
	self->counters = counters_new(&options->settings, home, run);
	requeue_last_batch(self);
	return true;
}

/* With no job, what the host uses until a meter runs again is not the cluster's. */
static void finish(meter *self)
{
	self->batch_wanted = true;
	bool closed = read_and_save(self);
	self->events->saved(self);
	if (closed && !self->acc->n_jobs) {
		accumulator_pause(self->acc);
		save(self);
	}
	self->events->close(self);
}

bool meter_run(const meter_options *options, GError **error)
{
	/* It lives as long as the process: closing handles may still point to it. */
	static meter the_meter;
	meter *self = &the_meter;
	*self = (meter){ uv_default_loop(), options,
			 options->spool ? &events_from_slurm : &events_from_agents,
			 .search_pause_us = SECOND_US / 4 };
	self->timer = loop_timer_new(self->loop, on_timer, self);
	if (!open_files(self, error))
		return false;
	search(self);
	if (!self->events->open(self, error))
		return false;
	loop_stop_on_signals(self->loop);
	uv_run(self->loop, UV_RUN_DEFAULT);
	finish(self);
	return true;
}

/* Beside stock Slurm no agent watches the meter, so it has a parent of its own for that. */

/* A meter that cannot start would do no better the next time. */
#define EXIT_UNFIT 3
#define SHORTEST_LIFE_US SECOND_US

static pid_t start(const meter_options *options)
{
	pid_t parent = getpid();
	pid_t child = process_fork_blocked();
	if (child)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	process_reset_signals();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	g_autoptr(GError) error = NULL;
	if (getppid() != parent || meter_run(options, &error))
		exit(EXIT_SUCCESS);
	log_error("%s", error->message);
	exit(EXIT_UNFIT);
}

/* Returns the child's wait status. */
static int watch(pid_t child, const sigset_t *signals, bool *stopping)
{
	for (;;) {
		int number = sigwaitinfo(signals, NULL);
		if (number == SIGTERM || number == SIGINT) {
			*stopping = true;
			kill(child, SIGTERM);
		}
		int status = 0;
		if (waitpid(child, &status, WNOHANG | WUNTRACED) != child)
			continue;
		if (!WIFSTOPPED(status))
			return status;
		kill(child, SIGKILL);
	}
}

static int take_lock(const char *spool, GError **error)
{
	g_autofree char *home = meter_paths_home(spool, NULL);
	g_autofree char *batches = meter_paths_batches(spool);
	g_autofree char *path = g_build_filename(home, "meter" METER_LOCK_SUFFIX, NULL);
	if (g_mkdir_with_parents(home, 0770) < 0 || g_mkdir_with_parents(batches, 0770) < 0) {
		fail_errno(error, "cannot make the meter's folders in %s", spool);
		return -1;
	}
	if (file_lock_holder(path)) {
		fail(error, ERROR_FULL, "a meter of this host is using %s already", spool);
		return -1;
	}
	return file_lock(path, false, error);
}

bool meter_run_alone(const meter_options *options, GError **error)
{
	auto_close int lock = take_lock(options->spool, error);
	if (lock < 0)
		return false;
	signal(SIGCHLD, SIG_DFL);
	sigset_t signals = process_block_signals(SIGNALS(SIGCHLD, SIGTERM, SIGINT));
	for (bool stopping = false; !stopping;) {
		int64_t start_us = g_get_monotonic_time();
		pid_t child = start(options);
		if (child < 0)
			return fail_errno(error, "cannot start the meter");
		int status = watch(child, &signals, &stopping);
		if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_UNFIT)
			return fail(error, ERROR_SYSTEM, "the meter cannot start");
		if (stopping)
			break;
		log_error("the meter has ended with status %d, and is started again",
			  process_shell_status(status));
		g_usleep((gulong)MAX(start_us + SHORTEST_LIFE_US - g_get_monotonic_time(), 0));
	}
	return true;
}
