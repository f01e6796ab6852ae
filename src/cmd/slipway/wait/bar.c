#include "cmd/slipway/wait/bar.h"

#include <inttypes.h>

#include "base/duration.h"
#include "cmd/slipway/wait/subscription.h"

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
