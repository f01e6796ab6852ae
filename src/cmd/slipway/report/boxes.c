#include "cmd/slipway/report/boxes.h"

#include "base/user.h"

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
