#include "cmd/slipway/nest/progress.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"
#include "cmd/slipway/wait/failed_jobs.h"
#include "cmd/slipway/wait/subscription.h"

/* A shorter wait is not worth lines in a log. */
#define QUIET_IN_LOG_US (2 * SECOND_US)
/* A controller that hangs must not keep the nest from its signals. */
#define ANSWER_TIMEOUT_US (5 * SECOND_US)

struct nest_progress {
	const keeper_plan *plan;
	client *link;
	subscription *source;
	char *prefix;
	int64_t since_us;
	display *out;    /* NULL until there is something to show */
	int64_t show_us; /* not before then, by the monotonic clock; 0 while the command runs */
};

static bool take(nest_progress *self, Message *message)
{
	bool is_report = subscription_take(self->source, message, NULL);
	if (is_report && self->out)
		display_note(self->out, subscription_latest(self->source));
	return is_report;
}

/* Waits for the current progress, since the last may be a moment old. At other times nothing
 * depends on the controller. */
static bool catch_up(nest_progress *self)
{
	client_set_retry_forever(self->link, false);
	bool is_asked = subscription_ask(self->source, self->link, NULL);
	for (bool is_current = false; is_asked && !is_current;) {
		g_autoptr(arena) pool = arena_new();
		is_asked = take(self, client_receive(self->link, pool, NULL));
		is_current = is_asked && subscription_latest(self->source)->is_answer;
	}
	client_set_retry_forever(self->link, true);
	if (!is_asked)
		subscription_ask(self->source, self->link, NULL);
	return is_asked;
}

nest_progress *nest_progress_new(const keeper_plan *plan)
{
	nest_progress *self = g_new(nest_progress, 1);
	*self = (nest_progress){
		plan, client_open(&(client_settings){ plan->dir, .timeout_us = ANSWER_TIMEOUT_US }),
		subscription_new(NULL, 0), g_strconcat(g_get_prgname(), ": ", NULL), clock_now_us()
	};
	catch_up(self);
	return self;
}

static jobs_outcome conclude(const nest_progress *self, const Progress *progress, int64_t ending_us)
{
	g_autoptr(arena) pool = arena_new();
	g_autoptr(client) link = client_new(self->plan->dir, CLIENT_PROBES);
	progress = failed_jobs_without_cancelled(link, progress, self->since_us, ending_us, pool);
	bool has_failures = progress->failed;
	if (has_failures) {
		g_autoptr(display) out = display_new(
			&(display_place){ STDERR_FILENO, self->plan->group, true, self->prefix });
		failed_jobs_name(out, link, progress);
		if (!progress->n_failures)
			display_say(out, "jobs have failed; sacct lists them");
	}
	if (progress_left(progress) && !progress->n_stuck)
		return JOBS_LEFT;
	if (has_failures)
		return JOBS_FAILED;
	return progress->n_stuck ? JOBS_STUCK : JOBS_DONE;
}

jobs_outcome nest_progress_end(nest_progress *self, int64_t ending_us)
{
	/* The first try may only find that the link has broken. */
	bool is_current = catch_up(self);
	jobs_outcome outcome =
		is_current || catch_up(self)
			? conclude(self, subscription_latest(self->source), ending_us)
			: JOBS_UNKNOWN;
	subscription_free(self->source);
	client_free(self->link);
	g_free(self->prefix);
	g_free(self);
	return outcome;
}

static bool writes_to(pid_t pid, int fd, const struct stat *terminal)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", pid, fd);
	struct stat own;
	return stat(path, &own) == 0 && S_ISCHR(own.st_mode) && own.st_rdev == terminal->st_rdev;
}

/* What the command has left in the background would write through a bar. */
static bool terminal_is_shared(void)
{
	struct stat terminal;
	if (!isatty(STDERR_FILENO) || fstat(STDERR_FILENO, &terminal) < 0)
		return false;
	g_autoptr(GArray) pids = process_descendants(getpid());
	for (guint i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		if (writes_to(pid, STDOUT_FILENO, &terminal) ||
		    writes_to(pid, STDERR_FILENO, &terminal))
			return true;
	}
	return false;
}

/* Returns the milliseconds until that is due, or -1. Jobs that are stuck are not waited for. */
static int begin_showing(nest_progress *self)
{
	const Progress *progress = subscription_latest(self->source);
	if (!self->show_us || !progress || !progress_left(progress) || progress->n_stuck)
		return -1;
	int64_t wait_us = self->show_us - g_get_monotonic_time();
	if (wait_us > 0)
		return (int)(wait_us / 1000) + 1;
	self->out = display_new(&(display_place){ STDERR_FILENO, self->plan->group,
						  terminal_is_shared(), self->prefix });
	display_note(self->out, progress);
	return display_show(self->out);
}

int nest_progress_prepare(nest_progress *self, struct pollfd *event)
{
	int redraw_ms = self->out ? display_show(self->out) : begin_showing(self);
	int wait_ms = client_prepare(self->link, event);
	return redraw_ms < 0 || wait_ms < 0 ? MAX(redraw_ms, wait_ms) : MIN(redraw_ms, wait_ms);
}

void nest_progress_serve(nest_progress *self)
{
	g_autoptr(arena) pool = arena_new();
	take(self, client_serve(self->link, pool, NULL));
}

void nest_progress_show(nest_progress *self)
{
	self->show_us = g_get_monotonic_time() + (isatty(STDERR_FILENO) ? 0 : QUIET_IN_LOG_US);
	catch_up(self);
}

void nest_progress_hide(nest_progress *self)
{
	self->show_us = 0;
	if (!self->out)
		return;
	catch_up(self);
	display_finish(self->out);
	g_clear_pointer(&self->out, display_free);
}
