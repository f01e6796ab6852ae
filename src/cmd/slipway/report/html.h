/* The page as it is written, and values in the words that it uses. Every function that returns text
 * returns HTML, which lasts as long as the page. Text from outside gets in only by html_text. */
#pragma once

#include "cmd/slipway/report/report_data.h"

typedef struct {
	GString *out;
	arena *pool;
} html;

void html_add(html *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
const char *html_format(html *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Printable, escaped, and cut to so many characters. html_name also keeps its direction of writing
 * from spreading, so it is for the body only. */
const char *html_text(html *page, const char *text, size_t max_chars);
const char *html_name(html *page, const char *text);

/* Opens a section; html_end_card closes it. `note` may be NULL. */
void html_begin_card(html *page, const char *id, const char *title, const char *note);
void html_end_card(html *page);

const char *html_count(html *page, uint64_t count);                    /* "12,345" */
const char *html_plural(html *page, uint64_t count, const char *noun); /* "2 jobs" */
const char *html_number(html *page, double value);                     /* "0.123", "1,234" */
const char *html_percent(html *page, double part);
const char *html_duration(html *page, double seconds); /* "35 ms", "4 min 5 s" */
/* In the unit that suits `scale_uj`, so that the amounts of one list share theirs. */
const char *html_energy(html *page, double energy_uj, double scale_uj);
const char *html_watts(html *page, double watts);
/* "apportioned", with the coverage if that is not whole; or "not metered". */
const char *html_method(html *page, const metered *energy);
/* "out of memory", "failed, exit 3" */
const char *html_state(html *page, const run *of);

/* Local time, by strftime. */
const char *html_clock(html *page, const char *format, int64_t when_us);
/* With only the parts of the date and the time that matter within `window`. */
const char *html_time(html *page, span window, int64_t when_us);

/* Round values for the axes. */

typedef struct {
	int64_t when_us;
	const char *format; /* of its label, for strftime */
} tick;

/* At most about ten round local times within the window, as an array of tick. */
GArray *ticks_of_time(span window);

/* Charts over the page's stretch of time, and lists of bars. Shapes are SVG that stretches; text is
 * HTML that is placed in percent, so it keeps its size on any screen. Tooltips are CSS. */

typedef struct {
	html *page;
	span window;
	double top; /* the value at its upper edge */
} chart;

/* A value that holds for a while. */
typedef struct {
	span during;
	double value;
} level;

/* Draws the axis of time. `label` says what the chart shows to those who cannot see it. */
chart chart_begin(html *page, const char *style, span window, int height_px, const char *label);
void chart_end(const chart *self);

/* In percent of the width. */
double chart_x(const chart *self, int64_t when_us);
/* A label to the left, at so many percent from the top. */
void chart_add_label(const chart *self, double y, const char *text);
/* Sets `top` to a round value of at least `peak`, and draws the lines and their labels. */
void chart_add_scale(chart *self, double peak, const char *(*describe)(html *page, double value));
void chart_add_percent_scale(chart *self);

/* `style` is a class that gives the colour. The levels are in order, and may leave gaps. */
void chart_add_area(const chart *self, const char *style, const level *levels, size_t count);
void chart_add_series(const chart *self, const char *style, const series *values, double factor);
/* A strip from top to bottom that shows its time and `text` under the pointer. */
void chart_add_probe(const chart *self, span during, const char *text);

/* An entry of a legend. */
const char *chart_key(html *page, const char *style, const char *text);

/* A row of a list, within <div class=bars>. `part` is the bar's length, from 0 to 1. */
void chart_add_bar(html *page, const char *style, const char *name, double part, const char *value,
		   const char *remark);

/* Jobs and steps as boxes in a chart. */

/* A run's boxes lie between these two, and share its tooltip. `style` gives the colour. */
void boxes_begin(const chart *in, const run *of, const char *style);
/* `top` and `height` are in percent. The run's name is in the box if `is_named`. */
void boxes_add(const chart *in, const run *of, double top, double height, bool is_named);
/* The tooltip opens at `y` percent from the top. */
void boxes_end(const chart *in, const run *of, double y);

/* The entries of a legend for the ways in which these runs did not complete. */
void boxes_add_keys(html *page, const GArray *runs);
