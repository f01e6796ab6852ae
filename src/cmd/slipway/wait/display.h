/* Where progress is shown: a bar that is redrawn on a terminal, and elsewhere plain lines that come
 * ever more rarely. It changes no mode of the terminal's, so a command that is killed leaves none.
 * While one exists, what the command reports goes above the bar. */
#pragma once

#include <sys/types.h>

#include "wire/message.h"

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
