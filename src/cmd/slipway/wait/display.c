/* Showing progress: estimating the time left, drawing the bar, and deciding when and where to
 * show it. */
#include <langinfo.h>
#include <locale.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/file.h"
#include "base/text.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/wait/progress.h"

/* What is older than this, in both time and jobs, is forgotten. */
#define MEMORY_US (60 * SECOND_US)
#define MEMORY_JOBS 200

void time_left_note(time_left_estimator *self, const Progress *progress, int64_t now_us)
{
	uint64_t ended = progress_ended(progress);
	self->left = progress_left(progress);
	self->limit_us = progress->has_longest_left_us && !progress->pending
				 ? now_us + progress->longest_left_us
				 : 0;
	bool has_begun = self->from.when_us && ended >= self->last.ended;
	if (!has_begun) {
		/* Time in the queue says nothing of the rate, and the jobs that run are part way.
		 */
		time_left_sample start = { progress->running ? now_us - progress->mean_age_us : 0,
					   ended };
		self->from = self->next_from = self->last = start;
	}
	if (ended == self->last.ended)
		return;
	self->last = (time_left_sample){ now_us, ended };
	if (now_us - self->next_from.when_us >= MEMORY_US &&
	    ended - self->next_from.ended >= MEMORY_JOBS) {
		self->from = self->next_from;
		self->next_from = self->last;
	}
}

time_left time_left_predict(const time_left_estimator *self, int64_t now_us)
{
	double bound_us = (double)MAX(self->limit_us - now_us, 0);
	double left_us = -1;
	if (self->last.ended > self->from.ended) {
		double each_us = (double)(self->last.when_us - self->from.when_us) /
				 (double)(self->last.ended - self->from.ended);
		left_us = each_us * (double)self->left - (double)(now_us - self->last.when_us);
	}
	/* Once the estimate has run out, it has been shown wrong. */
	bool is_bound = self->limit_us && (left_us < 0 || left_us > bound_us);
	left_us = is_bound ? bound_us : left_us;
	if (left_us < 0 || left_us / SECOND_US > DURATION_MAX_S)
		return (time_left){ -1 };
	return (time_left){ ((int64_t)left_us + SECOND_US - 1) / SECOND_US, is_bound };
}

#define LEAST_CELLS 10
#define MOST_CELLS 40
#define FRAME_COLUMNS 3 /* two brackets and a space */

/* From the most words to the fewest. */
typedef enum {
	WORDS_ALL,
	WORDS_NO_PENDING,
	WORDS_SHORT,
	WORDS_FEWEST,
} wording;

static uint64_t total_of(const Progress *progress)
{
	return progress_ended(progress) + progress_left(progress);
}

static char *describe(const Progress *progress, time_left left, wording words)
{
	bool is_short = words >= WORDS_SHORT;
	GString *text = g_string_new(NULL);
	g_string_printf(text, "%" PRIu64 "/%" PRIu64 "%s", progress->completed, total_of(progress),
			is_short ? "" : " done");
	if (progress->failed || !is_short)
		g_string_append_printf(text, is_short ? " %" PRIu64 "F" : ", %" PRIu64 " failed",
				       progress->failed);
	if (!progress_left(progress) || words == WORDS_FEWEST)
		return g_string_free(text, FALSE);
	g_string_append_printf(text, is_short ? " %" PRIu64 "R" : ", %" PRIu64 " running",
			       progress->running);
	if (progress->pending && words == WORDS_ALL)
		g_string_append_printf(text, ", %" PRIu64 " pending", progress->pending);
	g_autofree char *time = left.seconds < 0 ? NULL : duration_format_short(left.seconds);
	if (time && is_short)
		g_string_append_printf(text, " %c%s", left.is_bound ? '<' : '~', time);
	else if (time)
		g_string_append_printf(text, ", %s %s left", left.is_bound ? "at most" : "about",
				       time);
	return g_string_free(text, FALSE);
}

char *bar_sentence(const Progress *progress, time_left left)
{
	return describe(progress, left, WORDS_ALL);
}

/* Each part has a shape of its own, so that the bar reads without colour too. */
static const struct {
	const char *unicode, *ascii, *colour;
} parts[] = {
	{ "█", "#", "32" }, /* completed */
	{ "×", "x", "31" }, /* failed */
	{ "▒", ">", "36" }, /* running */
	{ "·", ".", "2" },  /* pending */
};

#define PART_COUNT G_N_ELEMENTS(parts)

/* A part that has any jobs gets a cell, at the cost of the widest. */
static void share_cells(const Progress *progress, unsigned cells, unsigned widths[PART_COUNT])
{
	const uint64_t jobs[] = { progress->completed, progress->failed, progress->running,
				  progress->pending };
	size_t widest = 0;
	unsigned given = 0;
	for (size_t i = 0; i < PART_COUNT; i++) {
		widths[i] = jobs[i] ? MAX((unsigned)(jobs[i] * cells / total_of(progress)), 1) : 0;
		given += widths[i];
		widest = jobs[i] > jobs[widest] ? i : widest;
	}
	widths[widest] += cells - given;
}

static void append_cells(GString *line, const Progress *progress, unsigned cells,
			 const bar_style *style)
{
	unsigned widths[PART_COUNT];
	share_cells(progress, cells, widths);
	g_string_append_c(line, '[');
	for (size_t i = 0; i < PART_COUNT; i++) {
		bool is_coloured = style->has_colour && widths[i];
		if (is_coloured)
			g_string_append_printf(line, "\033[%sm", parts[i].colour);
		for (unsigned k = 0; k < widths[i]; k++)
			g_string_append(line,
					style->has_unicode ? parts[i].unicode : parts[i].ascii);
		if (is_coloured)
			g_string_append(line, "\033[m");
	}
	g_string_append(line, "] ");
}

/* The bar's width follows from the terminal's alone, so that it does not jump with the numbers. */
char *bar_draw(const Progress *progress, time_left left, const bar_style *style)
{
	unsigned cells = MIN(style->columns / 4, MOST_CELLS);
	bool has_cells = cells >= LEAST_CELLS;
	size_t room = style->columns - (has_cells ? cells + FRAME_COLUMNS : 0);
	GString *line = g_string_new(NULL);
	if (has_cells)
		append_cells(line, progress, cells, style);
	for (wording words = WORDS_ALL; words <= WORDS_FEWEST; words++) {
		g_autofree char *text = describe(progress, left, words);
		if (strlen(text) <= room) {
			g_string_append(line, text);
			break;
		}
	}
	return g_string_free(line, FALSE);
}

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
	display *self = NEW(display, .place = *place,
			    .has_bar = !place->plain && isatty(place->fd) && is_set("TERM") &&
				       g_strcmp0(getenv("TERM"), "dumb") != 0);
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
	g_autofree char *text = FORMATTED(format);
	g_autoptr(GString) line = g_string_new(self->place.prefix);
	text_append_printable(line, text);
	put(self, g_string_append_c(line, '\n')->str);
}
