/* Beside stock Slurm. The hooks leave each job event as a file, so none of them ever waits for the
 * meter, and none is lost while it restarts. */
#include <string.h>
#include <sys/inotify.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/log.h"
#include "energy/meter/internal.h"
#include "energy/place.h"
#include "energy/sources/sysfs.h"
#include "energy/spool.h"

typedef struct {
	char *folder;
	loop_watch *watch;
	GPtrArray *taken; /* paths of events, which stay until the checkpoint is saved */
	GHashTable *seen;
} hooks;

static int64_t boot_time_us(void)
{
	struct timespec up;
	clock_gettime(CLOCK_BOOTTIME, &up);
	return clock_now_us() - (up.tv_sec + 1) * SECOND_US;
}

/* The epilog of a job that is requeued may already have the next attempt's number. */
static void match_attempt(const Book *acc, MeterMark *event)
{
	for (size_t i = 0; i < acc->n_jobs; i++) {
		const BookJob *job = acc->jobs[i];
		if (job->id == event->job && !job->span->has_end_us &&
		    !strcmp(job->node, event->node))
			event->attempt = job->attempt;
	}
}

static void take_event(meter *self, const char *path)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GError) error = NULL;
	const Message *message = energy_spool_get(pool, path, &error);
	if (!message) {
		log_error("meter: %s", error->message);
		return;
	}
	if (message->body_case != MESSAGE__BODY_METER_ORDER ||
	    message->meter_order->what_case != METER_ORDER__WHAT_EVENT)
		return;
	MeterMark *event = message->meter_order->event;
	if (!event->holding)
		match_attempt(self->acc, event);
	if (event->time_us >= boot_time_us())
		meter_add_event(self, event);
}

static void take_events(meter *self)
{
	hooks *state = self->events_state;
	g_autoptr(GPtrArray) paths = sysfs_list(state->folder, "", "");
	for (guint i = 0; i < paths->len; i++) {
		const char *path = paths->pdata[i];
		if (!g_str_has_suffix(path, EVENT_SUFFIX) ||
		    g_ptr_array_find_with_equal_func(state->taken, path, g_str_equal, NULL))
			continue;
		take_event(self, path);
		g_ptr_array_add(state->taken, g_strdup(path));
	}
	meter_read_soon(self, false);
}

static void on_change(void *context)
{
	meter *self = context;
	char events[4 * KIB];
	while (read(loop_watch_fd(((hooks *)self->events_state)->watch), events, sizeof(events)) >
	       0)
		;
	take_events(self);
}

static void on_saved(meter *self)
{
	const hooks *state = self->events_state;
	for (guint i = 0; i < state->taken->len; i++)
		unlink(state->taken->pdata[i]);
	g_ptr_array_set_size(state->taken, 0);
}

static void cpu_path(meter *self)
{
	stepds_follow(self, &((hooks *)self->events_state)->seen);
}

static bool open_source(meter *self, GError **error)
{
	hooks *state = self->events_state = g_new0(hooks, 1);
	state->folder = place_events(self->options->spool);
	state->taken = g_ptr_array_new_with_free_func(g_free);
	auto_close int fd = inotify_init1(IN_CLOEXEC);
	if (fd < 0 || g_mkdir_with_parents(state->folder, 0770) < 0 ||
	    inotify_add_watch(fd, state->folder, IN_MOVED_TO) < 0)
		return fail_errno(error, "cannot watch %s", state->folder);
	state->watch = loop_watch_new(self->loop, file_steal(&fd), UV_READABLE, on_change, self);
	take_events(self);
	return true;
}

static void close_source(meter *self)
{
	loop_watch_free(((hooks *)self->events_state)->watch);
}

const event_source events_from_slurm = { open_source, cpu_path, on_saved, close_source };
