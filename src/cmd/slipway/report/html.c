#include "cmd/slipway/report/html.h"

#include <inttypes.h>
#include <math.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/text.h"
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
	va_list args;
	va_start(args, format);
	char *text = g_strdup_vprintf(format, args);
	va_end(args);
	return arena_adopt(page->pool, text);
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
