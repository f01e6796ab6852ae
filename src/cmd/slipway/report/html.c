/* Writing the page: text and values, the ticks of axes, charts, and the boxes of jobs and steps
 * in them. */
#include "cmd/slipway/report/html.h"

#include <math.h>
#include <sys/wait.h>
#include <time.h>

#include "base/text.h"
#include "base/user.h"
#include "core/states.h"
#include "format/energy_figure.h"

#define DAY_S 86400

void html_add(html *page, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_string_append_vprintf(page->out, format, args);
	va_end(args);
}

const char *html_format(html *page, const char *format, ...)
{
	return arena_adopt(page->pool, FORMATTED(format));
}

const char *html_text(html *page, const char *text, size_t max_chars)
{
	g_autofree char *printable = text_printable(text);
	bool is_cut = (size_t)g_utf8_strlen(printable, -1) > max_chars;
	if (is_cut)
		*g_utf8_offset_to_pointer(printable, (glong)max_chars - 1) = '\0';
	g_autofree char *escaped = g_markup_escape_text(printable, -1);
	return html_format(page, "%s%s", escaped, is_cut ? "…" : "");
}

const char *html_name(html *page, const char *text)
{
	return html_format(page, "<bdi>%s</bdi>", html_text(page, text, RUN_NAME_CHARS));
}

void html_begin_card(html *page, const char *id, const char *title, const char *note)
{
	html_add(page, "<section id=%s><h2>%s</h2>\n", id, title);
	if (note)
		html_add(page, "<p class=note>%s</p>\n", note);
}

void html_end_card(html *page)
{
	html_add(page, "</section>\n");
}

const char *html_count(html *page, uint64_t count)
{
	GString *text = g_string_new(NULL);
	g_string_printf(text, "%" PRIu64, count);
	for (gssize place = (gssize)text->len - 3; place > 0; place -= 3)
		g_string_insert_c(text, place, ',');
	return arena_adopt(page->pool, g_string_free(text, FALSE));
}

const char *html_plural(html *page, uint64_t count, const char *noun)
{
	return html_format(page, "%s %s%s", html_count(page, count), noun, count == 1 ? "" : "s");
}

const char *html_number(html *page, double value)
{
	if (value >= 100 || value <= 0)
		return html_count(page, (uint64_t)llround(MAX(value, 0)));
	return value < 0.001 ? "&lt;0.001" : html_format(page, "%.3g", value);
}

const char *html_percent(html *page, double part)
{
	if (part > 0 && part < 0.005)
		return "&lt;1%";
	return html_format(page, "%u%%", energy_percent(MIN(part, 1)));
}

const char *html_duration(html *page, double seconds)
{
	static const struct {
		const char *name;
		int64_t seconds;
	} units[] = { { "d", DAY_S }, { "h", 3600 }, { "min", 60 }, { "s", 1 } };
	if (seconds < 0.001)
		return "&lt;1 ms";
	if (seconds < 0.9995)
		return html_format(page, "%.0f ms", seconds * 1000);
	if (seconds < 9.95)
		return html_format(page, "%.2g s", seconds);
	int64_t whole = llround(seconds);
	size_t i = 0;
	while (whole < units[i].seconds)
		i++;
	const char *first =
		html_format(page, "%" PRId64 " %s", whole / units[i].seconds, units[i].name);
	int64_t rest =
		i + 1 < G_N_ELEMENTS(units) ? whole % units[i].seconds / units[i + 1].seconds : 0;
	return rest ? html_format(page, "%s %" PRId64 " %s", first, rest, units[i + 1].name)
		    : first;
}

const char *html_energy(html *page, double energy_uj, double scale_uj)
{
	static const struct {
		const char *name;
		double energy_uj;
	} units[] = {
		{ "MWh", KWH_UJ * 1e3 }, { "kWh", KWH_UJ }, { "Wh", KWH_UJ / 1e3 }, { "J", 1e6 }
	};
	size_t i = 0;
	while (i + 1 < G_N_ELEMENTS(units) && scale_uj < units[i].energy_uj)
		i++;
	return html_format(page, "%s %s", html_number(page, energy_uj / units[i].energy_uj),
			   units[i].name);
}

const char *html_watts(html *page, double watts)
{
	if (watts < 1e3)
		return html_format(page, "%s W", html_number(page, watts));
	bool is_mega = watts >= 1e6;
	return html_format(page, "%s %cW", html_number(page, watts / (is_mega ? 1e6 : 1e3)),
			   is_mega ? 'M' : 'k');
}

const char *html_method(html *page, const metered *energy)
{
	if (!energy->method)
		return "not metered";
	const char *name = energy_method_name(energy->method);
	unsigned percent = energy_percent(energy->covered / energy->weight);
	return percent < 100 ? html_format(page, "%s, %u%% covered", name, percent) : name;
}

const char *html_state(html *page, const run *of)
{
	if (of->state == JOB_FAILED && WIFSIGNALED(of->wait_status))
		return html_format(page, "failed, signal %d", WTERMSIG(of->wait_status));
	if (of->state == JOB_FAILED && of->wait_status)
		return html_format(page, "failed, exit %d", WEXITSTATUS(of->wait_status));
	char *name = arena_adopt(page->pool, g_ascii_strdown(job_state_name(of->state), -1));
	return g_strdelimit(name, "_", ' ');
}

const char *html_clock(html *page, const char *format, int64_t when_us)
{
	g_autoptr(GDateTime) when = g_date_time_new_from_unix_local(when_us / SECOND_US);
	g_autofree char *text = when ? g_date_time_format(when, format) : NULL;
	return html_text(page, text ? text : "?", RUN_NAME_CHARS);
}

const char *html_time(html *page, span window, int64_t when_us)
{
	double seconds =
		span_seconds((span){ MIN(window.start_us, when_us), MAX(window.end_us, when_us) });
	if (seconds > 300 * DAY_S)
		return html_clock(page, "%-d %b %Y %H:%M", when_us);
	return html_clock(page, seconds > DAY_S / 2.0 ? "%-d %b %H:%M" : "%H:%M:%S", when_us);
}

#define MOST_TICKS 10
#define MOST_STEPS 4
#define MINUTE INT64_C(60)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define WEEK (7 * DAY)
#define MONTH (30 * DAY)
#define YEAR (12 * MONTH)
/* Every zone's offset is a multiple of this, so stepping by it meets each round local time. */
#define STRIDE (15 * MINUTE)

static const int64_t steps_s[] = {
	1,          2,          5,           10,          15,       30,       MINUTE,
	2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 15 * MINUTE, HOUR / 2, HOUR,     2 * HOUR,
	3 * HOUR,   6 * HOUR,   12 * HOUR,   DAY,         2 * DAY,  WEEK,     2 * WEEK,
	MONTH,      3 * MONTH,  6 * MONTH,   YEAR,        2 * YEAR, 5 * YEAR, 10 * YEAR,
};

static int64_t second_of_day(const struct tm *at)
{
	return at->tm_hour * HOUR + at->tm_min * MINUTE + at->tm_sec;
}

/* For steps of a day or more. 1 January 1970 was three days after a Monday. */
static bool is_round_day(const struct tm *at, time_t when, int64_t step_s)
{
	if (step_s >= MONTH)
		return at->tm_mday == 1 &&
		       ((at->tm_year + 1900) * 12 + at->tm_mon) % (step_s / MONTH) == 0;
	return ((when + at->tm_gmtoff) / DAY + 3) % (step_s / DAY) == 0;
}

static const char *format_for(const struct tm *at, int64_t step_s)
{
	if (step_s >= MONTH)
		return at->tm_mon ? "%b" : "%Y";
	if (step_s >= DAY || !second_of_day(at))
		return "%-d %b";
	return step_s < MINUTE ? "%H:%M:%S" : "%H:%M";
}

GArray *ticks_of_time(span window)
{
	size_t choice = 0;
	while (choice + 1 < G_N_ELEMENTS(steps_s) &&
	       span_seconds(window) > (double)(MOST_TICKS * steps_s[choice]))
		choice++;
	int64_t step_s = steps_s[choice];
	int64_t stride_s = MIN(step_s, STRIDE);
	GArray *ticks = g_array_new(FALSE, FALSE, sizeof(tick));
	int last_day = -1;
	for (time_t when = window.start_us / SECOND_US / stride_s * stride_s;
	     when * SECOND_US <= window.end_us; when += stride_s) {
		struct tm at;
		localtime_r(&when, &at);
		/* Where clocks change at midnight, a day may begin at one. */
		bool begins_day = last_day < 0 ? !second_of_day(&at) : at.tm_yday != last_day;
		last_day = at.tm_yday;
		bool is_round = step_s < DAY ? second_of_day(&at) % step_s == 0
					     : begins_day && is_round_day(&at, when, step_s);
		if (is_round && when * SECOND_US >= window.start_us)
			g_array_append_val(ticks,
					   ((tick){ when * SECOND_US, format_for(&at, step_s) }));
	}
	return ticks;
}

/* The distance between ticks of an axis from 0 to `peak`: 1, 2 or 5 times a power of ten, and at
 * least 1. */
static double ticks_step(double peak)
{
	static const double factors[] = { 2, 2.5, 2 };
	double step = 1;
	for (size_t i = 0; peak > step * MOST_STEPS; i++)
		step *= factors[i % G_N_ELEMENTS(factors)];
	return step;
}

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

/* The states that have a look of their own. */
static const char *const looks[OUTCOME_COUNT] = {
	[OUTCOME_RUNNING] = "open",
	[OUTCOME_CANCELLED] = "hollow",
	[OUTCOME_FAILED] = "struck",
	[OUTCOME_REQUEUED] = "dashed",
};

void boxes_begin(const chart *in, const run *of, const char *style)
{
	const char *look = looks[run_outcome(of)];
	double left = chart_x(in, of->ran.start_us);
	html_add(in->page, "<div class=\"run %s%s%s\" tabindex=-1 style=--x:%.2f%%;--w:%.2f%%>",
		 style, look ? " " : "", look ? look : "", left,
		 chart_x(in, of->ran.end_us) - left);
}

void boxes_add(const chart *in, const run *of, double top, double height, bool is_named)
{
	html_add(in->page, "<i style=top:%.2f%%;--h:%.2f%%>%s</i>", top, height,
		 is_named ? html_name(in->page, of->name) : "");
}

void boxes_end(const chart *in, const run *of, double y)
{
	html *page = in->page;
	html_add(page, "<p class=tip style=top:%.1f%%><b>%s %s</b>%s · %s", y,
		 html_text(page, of->id, RUN_NAME_CHARS), html_name(page, of->name),
		 html_name(page, user_name(of->uid)), html_state(page, of));
	if (of->attempt)
		html_add(page, " · attempt %u", of->attempt + 1);
	html_add(page, "<br>%s", html_plural(page, of->cpus, "CPU"));
	if (of->gpus)
		html_add(page, " and %s", html_plural(page, of->gpus, "GPU"));
	html_add(page, " on %s<br>%s from %s", html_text(page, of->nodelist, RUN_NAME_CHARS),
		 html_duration(page, span_seconds(of->ran)),
		 html_time(page, in->window, of->ran.start_us));
	if (of->waited.start_us)
		html_add(page, ", after a wait of %s",
			 html_duration(page, span_seconds(of->waited)));
	if (of->energy.method)
		html_add(page, "<br>%s, %s",
			 html_energy(page, of->energy.energy_uj, of->energy.energy_uj),
			 html_method(page, &of->energy));
	html_add(page, "</p></div>\n");
}

void boxes_add_keys(html *page, const GArray *runs)
{
	bool seen[OUTCOME_COUNT] = { 0 };
	for (guint i = 0; i < runs->len; i++)
		seen[run_outcome(&g_array_index(runs, run, i))] = true;
	for (outcome which = 0; which < OUTCOME_COUNT; which++) {
		if (seen[which] && looks[which])
			html_add(page, "<span class=\"key rest %s\"><i></i>%s</span> ",
				 looks[which], outcome_word(which));
	}
}
