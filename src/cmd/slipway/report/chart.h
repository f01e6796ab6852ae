/* Charts over the page's stretch of time, and lists of bars. Shapes are SVG that stretches; text is
 * HTML that is placed in percent, so it keeps its size on any screen. Tooltips are CSS. */
#pragma once

#include "cmd/slipway/report/html.h"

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
