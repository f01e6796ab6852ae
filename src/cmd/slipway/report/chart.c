#include "cmd/slipway/report/chart.h"

#include <math.h>

#include "cmd/slipway/report/ticks.h"

#define SIDE 1000.0 /* of the square that shapes are drawn in */

chart chart_begin(html *page, const char *style, span window, int height_px, const char *label)
{
	chart made = { page, window, 1 };
	html_add(page, "<div class=\"plot %s\" role=group aria-label=\"%s\" style=height:%dpx>\n",
		 style, label, height_px);
	g_autoptr(GArray) ticks = ticks_of_time(window);
	for (guint i = 0; i < ticks->len; i++) {
		const tick *each = &g_array_index(ticks, tick, i);
		bool is_spare = ticks->len > 4 && i % (ticks->len > 6 ? 3 : 2);
		html_add(page, "<div class=\"tick%s\" style=left:%.2f%%><span>%s</span></div>\n",
			 is_spare ? " spare" : "", chart_x(&made, each->when_us),
			 html_clock(page, each->format, each->when_us));
	}
	return made;
}

void chart_end(const chart *self)
{
	html_add(self->page, "</div>\n");
}

double chart_x(const chart *self, int64_t when_us)
{
	return 100 * span_place(self->window, when_us);
}

void chart_add_label(const chart *self, double y, const char *text)
{
	html_add(self->page, "<div class=label style=top:%.2f%%><bdi dir=ltr>%s</bdi></div>\n", y,
		 text);
}

static void add_rule(const chart *self, double value, const char *text)
{
	double y = 100 * (1 - value / self->top);
	html_add(self->page, "<div class=rule style=top:%.2f%%></div>", y);
	chart_add_label(self, y, text);
}

void chart_add_scale(chart *self, double peak, const char *(*describe)(html *page, double value))
{
	double step = ticks_step(peak);
	int steps = (int)MAX(ceil(peak / step - 1e-6), 1);
	self->top = step * steps;
	for (int i = 0; i <= steps; i++)
		add_rule(self, step * i, describe(self->page, step * i));
}

void chart_add_percent_scale(chart *self)
{
	self->top = 1;
	for (int i = 0; i <= 4; i++)
		add_rule(self, i / 4.0, html_percent(self->page, i / 4.0));
}

/* Only a fill goes down to the axis at the ends of a stretch. */
static void add_path(const chart *self, const level *levels, size_t count, bool is_fill)
{
	html_add(self->page, "<path class=%s d=\"", is_fill ? "fill" : "line");
	for (size_t i = 0; i < count; i++) {
		const level *each = &levels[i];
		double y = SIDE * (1 - MIN(each->value / self->top, 1));
		bool begins = !i || levels[i - 1].during.end_us != each->during.start_us;
		bool ends = i + 1 == count || levels[i + 1].during.start_us != each->during.end_us;
		if (begins)
			html_add(self->page, "M%.1f %.0f",
				 SIDE * span_place(self->window, each->during.start_us),
				 is_fill ? SIDE : y);
		html_add(self->page, "V%.0fH%.1f", y,
			 SIDE * span_place(self->window, each->during.end_us));
		if (ends && is_fill)
			html_add(self->page, "V%.0fz", SIDE);
	}
	html_add(self->page, "\"/>");
}

void chart_add_area(const chart *self, const char *style, const level *levels, size_t count)
{
	html_add(self->page,
		 "<svg class=\"%s\" viewBox=\"0 0 %.0f %.0f\" preserveAspectRatio=none>", style,
		 SIDE, SIDE);
	add_path(self, levels, count, true);
	add_path(self, levels, count, false);
	html_add(self->page, "</svg>\n");
}

void chart_add_series(const chart *self, const char *style, const series *values, double factor)
{
	level levels[COLUMNS];
	for (size_t i = 0; i < COLUMNS; i++)
		levels[i] = (level){ span_column(self->window, i), values->at[i] * factor };
	chart_add_area(self, style, levels, COLUMNS);
}

void chart_add_probe(const chart *self, span during, const char *text)
{
	double left = chart_x(self, during.start_us);
	html_add(
		self->page,
		"<div class=probe style=--x:%.2f%%;--w:%.2f%%><p class=tip><b>%s</b>%s</p></div>\n",
		left, chart_x(self, during.end_us) - left + 0.01,
		html_time(self->page, self->window, during.start_us), text);
}

const char *chart_key(html *page, const char *style, const char *text)
{
	return html_format(page, "<span class=key><i class=\"%s\"></i>%s</span> ", style, text);
}

void chart_add_bar(html *page, const char *style, const char *name, double part, const char *value,
		   const char *remark)
{
	html_add(page, "<div><span>%s</span> <span class=track>", name);
	if (part > 0)
		html_add(page, "<i class=%s style=width:%.1f%%></i>", style, 100 * MIN(part, 1));
	html_add(page, "</span> <b>%s</b> <small>%s</small></div>\n", value, remark);
}
