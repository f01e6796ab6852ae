/* Following jobs and showing how far they have come, for `slipway wait` and `slipway nest`. */
#pragma once

#include <sys/types.h>

#include "cmd/common/client.h"
#include "wire/message.h"

/* display.c: where progress is shown: a bar that is redrawn on a terminal, and elsewhere plain
 * lines that come ever more rarely. It changes no mode of the terminal's, so a command that is
 * killed leaves none. While one exists, what the command reports goes above the bar. */

/* The time that is left, from the rate at which jobs have lately ended. It reads no clock. */

typedef struct {
	int64_t when_us;
	uint64_t ended;
} time_left_sample;

/* A zeroed one has seen nothing. */
typedef struct {
	time_left_sample from,
		next_from;     /* the rate is taken from the first, until the second is old */
	time_left_sample last; /* when a job last ended */
	uint64_t left;
	int64_t limit_us; /* when the time limits end the last job; 0 if that is not known */
} time_left_estimator;

typedef struct {
	int64_t seconds; /* -1 if there is no telling */
	bool is_bound;   /* by the time limits, rather than an estimate */
} time_left;

void time_left_note(time_left_estimator *self, const Progress *progress, int64_t now_us);
time_left time_left_predict(const time_left_estimator *self, int64_t now_us);

/* The progress of some jobs as one line of text. */

typedef struct {
	unsigned columns; /* the most that it may take */
	bool has_colour, has_unicode;
} bar_style;

/* "40/100 done, 2 failed, 16 running, 42 pending, about 1:20 left" */
char *bar_sentence(const Progress *progress, time_left left);
/* A bar and as much of that as fits, with no newline. */
char *bar_draw(const Progress *progress, time_left left, const bar_style *style);

typedef struct {
	int fd;
	pid_t group;        /* the bar is drawn only while that is in the foreground */
	bool plain;         /* lines even on a terminal */
	const char *prefix; /* of each line */
} display_place;

typedef struct display display;

display *display_new(const display_place *place);
/* Takes the bar away. */
void display_free(display *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(display, display_free)

/* Takes in a report of progress, without showing it. */
void display_note(display *self, const Progress *progress);
/* Shows the last report if that is due, and returns the milliseconds until it should be called
 * again, or -1. It should also be called after any report, and when the terminal's size has
 * changed. */
int display_show(display *self);
/* Leaves the counts as they are now, on a line of their own. */
void display_finish(display *self);
/* A line of users' text, after display_finish. */
void display_say(const display *self, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* failed_jobs.c */

void failed_jobs_name(const display *out, client *link, const Progress *progress);
void failed_jobs_name_stuck(const display *out, client *link, const Progress *progress);
/* A copy of progress that has been followed since the first time, in which the jobs that were
 * cancelled before the second do not count as failed. */
Progress *failed_jobs_without_cancelled(client *link, const Progress *progress, int64_t since_us,
					int64_t before_us, arena *pool);

/* subscription.c */

typedef struct subscription subscription;

/* `targets` is an array of Target. With none, it follows the user's jobs, also those to come.
 * `asker` is the job of that cluster in which the command runs, or 0. */
subscription *subscription_new(const GArray *targets, uint32_t asker);
void subscription_free(subscription *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(subscription, subscription_free)

/* Makes it the standing request of `link`. If it is already, that asks for a report at once. */
bool subscription_ask(subscription *self, client *link, GError **error);
/* Takes what the link has given, which may be NULL. Returns whether that was a report. */
bool subscription_take(subscription *self, Message *message, GError **error);
/* The last report, which lasts until the next; NULL before the first. */
const Progress *subscription_latest(const subscription *self);

static inline uint64_t progress_left(const Progress *progress)
{
	return progress->pending + progress->running;
}

static inline uint64_t progress_ended(const Progress *progress)
{
	return progress->completed + progress->failed;
}
