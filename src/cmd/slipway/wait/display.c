#include "cmd/slipway/wait/display.h"

#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/wait/bar.h"
#include "cmd/slipway/wait/subscription.h"

#define USUAL_COLUMNS 80
/* What is on its way to the terminal through a pipe gets there first. */
#define BAR_DELAY_US (SECOND_US / 4)
#define BAR_TICK_MS 1000
#define FIRST_LINE_SPACING_US (2 * SECOND_US)
#define LONGEST_LINE_SPACING_US (300 * SECOND_US)

/* The cursor rests at the bar's start, and all below it is erased: so a terminal that folds the
 * line when it is made narrower keeps no piece of it. */
#define ERASE "\r\033[J"

struct display {
	display_place place;
	bool has_bar;
	bar_style style;
	Progress counts; /* without its lists */
	bool has_counts, has_progress;
	time_left_estimator time_left_estimator;
	bool is_drawn;
	int64_t due_us, spacing_us; /* by the monotonic clock */
};

static bool locale_is_utf8(void)
{
	locale_t own = newlocale(LC_CTYPE_MASK, "", NULL);
	bool is_utf8 = own && g_str_equal(nl_langinfo_l(CODESET, own), "UTF-8");
	if (own)
		freelocale(own);
	return is_utf8;
}

static bool is_set(const char *variable)
{
	const char *value = getenv(variable);
	return value && *value;
}

static void put(const display *self, const char *text)
{
	file_write_all(self->place.fd, text, strlen(text));
}

/* A terminal that is not the controlling one has no foreground to keep out of. */
static bool may_draw(const display *self)
{
	pid_t foreground = self->has_bar ? tcgetpgrp(self->place.fd) : 0;
	return self->has_bar && (foreground < 0 || foreground == self->place.group);
}

static void erase(display *self)
{
	if (self->is_drawn && may_draw(self))
		put(self, ERASE);
	self->is_drawn = false;
}

static void report_above(void *context, const char *line, size_t size)
{
	erase(context);
	file_write_all(STDERR_FILENO, line, size);
}

display *display_new(const display_place *place)
{
	display *self = g_new0(display, 1);
	self->place = *place;
	self->has_bar = !place->plain && isatty(place->fd) && is_set("TERM") &&
			g_strcmp0(getenv("TERM"), "dumb") != 0;
	self->style.has_colour = !is_set("NO_COLOR");
	self->style.has_unicode = self->has_bar && locale_is_utf8();
	self->spacing_us = FIRST_LINE_SPACING_US;
	report_redirect(report_above, self);
	return self;
}

void display_free(display *self)
{
	if (!self)
		return;
	erase(self);
	report_redirect(NULL, NULL);
	g_free(self);
}

void display_note(display *self, const Progress *progress)
{
	Progress *counts = &self->counts;
	self->has_progress |= !self->has_counts || counts->pending != progress->pending ||
			      counts->running != progress->running ||
			      counts->failed != progress->failed ||
			      counts->completed != progress->completed;
	self->has_counts = true;
	*counts = (Progress){ .pending = progress->pending,
			      progress->running,
			      progress->completed,
			      progress->failed };
	time_left_note(&self->time_left_estimator, progress, g_get_monotonic_time());
}

/* A terminal's worth of spaces wraps only if the cursor was not at the start of a line, which keeps
 * a last line that had no newline. The last column stays empty, because terminals differ in what
 * follows a character there. */
static void draw(display *self, time_left left, const char *ending)
{
	struct winsize size = { 0 };
	ioctl(self->place.fd, TIOCGWINSZ, &size);
	unsigned columns = size.ws_col ? size.ws_col : USUAL_COLUMNS;
	self->style.columns = columns - 1;
	g_autofree char *bar = bar_draw(&self->counts, left, &self->style);
	g_autofree char *text = g_strdup_printf("%*s\r%s\033[J%s",
						self->is_drawn ? 0 : (int)columns, "", bar, ending);
	put(self, text);
	self->is_drawn = true;
}

static void write_line(display *self, time_left left)
{
	g_autofree char *sentence = bar_sentence(&self->counts, left);
	display_say(self, "%s", sentence);
	self->has_progress = false;
}

int display_show(display *self)
{
	int64_t now_us = g_get_monotonic_time();
	if (!self->has_counts || (!self->has_bar && !self->has_progress))
		return -1;
	if (self->has_bar && !self->due_us)
		self->due_us = now_us + BAR_DELAY_US;
	if (now_us < self->due_us)
		return (int)((self->due_us - now_us) / 1000) + 1;
	if (!self->has_bar) {
		write_line(self, time_left_predict(&self->time_left_estimator, now_us));
		self->due_us = now_us + self->spacing_us;
		self->spacing_us = MIN(self->spacing_us * 2, LONGEST_LINE_SPACING_US);
		return -1;
	}
	if (may_draw(self))
		draw(self, time_left_predict(&self->time_left_estimator, now_us), "\r");
	else
		self->is_drawn = false;
	return BAR_TICK_MS;
}

void display_finish(display *self)
{
	static const time_left unknown = { -1 };
	if (self->has_counts && may_draw(self))
		draw(self, unknown, "\n");
	else if (self->has_counts && (self->has_progress || self->has_bar))
		write_line(self, unknown);
	self->is_drawn = false;
}

void display_say(const display *self, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	g_autoptr(GString) line = g_string_new(self->place.prefix);
	text_append_printable(line, text);
	put(self, g_string_append_c(line, '\n')->str);
}
