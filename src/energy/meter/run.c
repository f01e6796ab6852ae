/* The meter's loop: read, divide, save, and now and then close a page. */
#include <signal.h>
#include <time.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/log.h"
#include "config/folder.h"
#include "core/states.h"
#include "energy/meter/internal.h"
#include "energy/place.h"

#define PAGE_US (60 * SECOND_US)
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
	return counters_devices(self->counters)->len || counters_lack(self->counters, self->book);
}

uint64_t meter_pause_ms(const meter *self)
{
	bool busy = meter_is_active(self) || self->book->n_jobs;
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
	if (counters_search(self->counters, self->book) || !self->sockets) {
		sockets_free(self->sockets);
		self->sockets = sockets_find(has_several_packages(counters_devices(self->counters)),
					     self->options->spool != NULL);
		g_autoptr(GPtrArray) problems = counters_problems(self->counters);
		for (guint i = 0; i < problems->len; i++)
			log_info("meter: %s", (const char *)problems->pdata[i]);
	}
	bool lacks = counters_lack(self->counters, self->book);
	self->search_pause_us = lacks ? MIN(2 * self->search_pause_us, SEARCH_US) : SEARCH_US;
	self->search_us = g_get_monotonic_time() + self->search_pause_us;
}

static void search_if_due(meter *self)
{
	if (g_get_monotonic_time() < self->search_us)
		return;
	g_autoptr(GPtrArray) problems = counters_problems(self->counters);
	if (!problems->len && !counters_lack(self->counters, self->book)) {
		self->search_us = g_get_monotonic_time() + SEARCH_US;
		return;
	}
	if (self->door == &agents_door)
		agents_excuse(self, counters_search_ms());
	search(self);
}

static void take_reading(meter *self)
{
	const GPtrArray *devices = counters_devices(self->counters);
	host_reading reading = { .device_count = devices->len };
	reading.devices = counters_read(self->counters);
	reading.now_us = clock_now_us();
	reading.awake_us = read_clock_us(CLOCK_MONOTONIC);
	/* Unless the clock was set, a page's span is exactly the time that its readings cover. */
	int64_t steady_us = self->book->read_us + reading.awake_us - self->book->awake_us;
	if (ABS(steady_us - reading.now_us) < CLOCK_SLACK_US)
		reading.now_us = steady_us;
	reading.slept_us = read_clock_us(CLOCK_BOOTTIME) - reading.awake_us;
	/* On a large host CPU time is the dearest part of a reading. */
	bool wants_cpu_time = self->book->n_jobs || self->options->settings.cpu_watts > 0;
	g_autofree uint64_t *busy_us = g_new0(uint64_t, self->sockets->count);
	reading.busy_us = busy_us;
	reading.socket_count = wants_cpu_time ? sockets_read_busy_us(self->sockets, busy_us) : 0;
	self->door->gauge(self);
	book_take(self->book, &reading, &self->options->settings);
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
	safe_save(self->safe, self->book, &error);
	complain(error, &failing);
}

static void post(meter *self, const EnergyPage *page)
{
	static bool failing;
	g_autoptr(GError) error = NULL;
	outbox_add(self->outbox, page, &error);
	complain(error, &failing);
}

/* The page is saved within the book that has given it up, and only then posted. So whenever the
 * meter is killed, the page's amounts are in the one or the other. */
static void close_page(meter *self)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GPtrArray) problems = counters_problems(self->counters);
	EnergyPage *page = book_close_page(self->book, pool);
	page->problems = (char **)problems->pdata;
	page->n_problems = problems->len;
	g_autoptr(GBytes) packed = message_pack(page);
	message_set(self->book, closed_page, message_bytes(packed));
	save(self);
	self->book->has_closed_page = false;
	self->book->closed_page = (ProtobufCBinaryData){ 0 };
	post(self, page);
}

static void repost_last_page(meter *self)
{
	ProtobufCBinaryData *bytes = &self->book->closed_page;
	if (!self->book->has_closed_page)
		return;
	g_autoptr(arena) pool = arena_new();
	const EnergyPage *page =
		message_unpack(pool, &energy_page__descriptor, bytes->data, bytes->len);
	if (page)
		post(self, page);
	g_free(bytes->data);
	*bytes = (ProtobufCBinaryData){ 0 };
	self->book->has_closed_page = false;
}

/* Returns whether it closed a page. */
static bool read_and_save(meter *self)
{
	const Book *book = self->book;
	if (!meter_is_active(self) && !book->n_jobs)
		return false;
	take_reading(self);
	bool page = self->page_wanted || ABS(book->read_us - book->page_start_us) >= PAGE_US;
	self->page_wanted = false;
	if (page)
		close_page(self);
	else
		save(self);
	return page;
}

static void on_timer(void *context)
{
	meter *self = context;
	search_if_due(self);
	read_and_save(self);
	loop_timer_after(self->timer, meter_pause_ms(self));
	self->door->saved(self);
}

void meter_read_soon(meter *self, bool close_page)
{
	self->page_wanted |= close_page;
	loop_timer_after(self->timer, 0);
}

void meter_mark(meter *self, MeterMark *mark)
{
	g_autoptr(arena) pool = arena_new();
	if (mark->holding)
		sockets_resolve(self->sockets, mark->holding, pool);
	book_mark(self->book, mark);
	/* The end of a script is followed at once by that of its job. */
	meter_read_soon(self, !mark->holding && !(mark->has_step && mark->step == STEP_BATCH));
}

static bool open_files(meter *self, GError **error)
{
	const meter_options *options = self->options;
	g_autofree char *home = place_home(options->spool ? options->spool : options->dir,
					   options->spool ? NULL : options->node);
	g_autofree char *pages = options->spool ? place_pages(options->spool) : g_strdup(home);
	g_autofree char *run = options->node ? folder_run(options->dir, NULL) : NULL;
	if (g_mkdir_with_parents(home, 0770) < 0 && options->spool)
		return fail_errno(error, "cannot make %s", home);
	g_autoptr(GString) boot = file_read("/proc/sys/kernel/random/boot_id", KIB, NULL);
	self->safe = safe_open(home, boot ? g_strchomp(boot->str) : "", &self->book);
	self->outbox = outbox_open(pages, options->spool != NULL, self->book->ledger);
	self->counters = counters_new(&options->settings, home, run);
	repost_last_page(self);
	return true;
}

static void on_stop_signal(void *context, int number)
{
	const meter *self = context;
	uv_stop(self->loop);
}

/* With no job, what the host uses until a meter runs again is not the cluster's. */
static void finish(meter *self)
{
	self->page_wanted = true;
	bool closed = read_and_save(self);
	self->door->saved(self);
	if (closed && !self->book->n_jobs) {
		book_pause(self->book);
		save(self);
	}
	self->door->close(self);
}

bool meter_run(const meter_options *options, GError **error)
{
	/* It lives as long as the process: closing handles may still point to it. */
	static meter the_meter;
	meter *self = &the_meter;
	*self = (meter){ uv_default_loop(), options, options->spool ? &slurm_door : &agents_door,
			 .search_pause_us = SECOND_US / 4 };
	self->timer = loop_timer_new(self->loop, on_timer, self);
	if (!open_files(self, error))
		return false;
	search(self);
	if (!self->door->open(self, error))
		return false;
	loop_signal *terminate = loop_signal_new(self->loop, SIGTERM, on_stop_signal, self);
	loop_signal *interrupt = loop_signal_new(self->loop, SIGINT, on_stop_signal, self);
	uv_run(self->loop, UV_RUN_DEFAULT);
	finish(self);
	loop_signal_free(terminate);
	loop_signal_free(interrupt);
	return true;
}
