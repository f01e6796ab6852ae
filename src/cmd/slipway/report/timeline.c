/* Jobs on nodes: each as boxes while they are few enough to tell apart, or else a map of how much
 * of the nodes was held. */
#include <math.h>

#include "base/user.h"
#include "cmd/slipway/report/sections.h"

/* The colours of jobs: by user, or by name where all are one user's. Those that held the most CPU
 * time have a colour each, and the rest share one. */

#define PALETTE_COLOURS 7

typedef struct {
	bool by_user, has_rest;
	const char *keys[PALETTE_COLOURS]; /* they point into the runs */
	size_t count;
} palette;

static const char *const styles[PALETTE_COLOURS + 1] = { "c0", "c1", "c2", "c3",
							 "c4", "c5", "c6", "rest" };

typedef struct {
	const char *key;
	double cpu_s;
} group;

static const char *key_of(const palette *self, const run *of)
{
	return self->by_user ? user_name(of->uid) : of->name;
}

static int most_first(const void *a, const void *b)
{
	double left = ((const group *)a)->cpu_s;
	double right = ((const group *)b)->cpu_s;
	return (left < right) - (left > right);
}

static palette palette_choose(const GArray *runs)
{
	palette made = { 0 };
	const run *each = (const run *)runs->data;
	for (guint i = 1; i < runs->len; i++)
		made.by_user |= each[i].uid != each[0].uid;
	g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(group));
	for (guint i = 0; i < runs->len; i++) {
		group added = { key_of(&made, &each[i]) };
		guint k = 0;
		while (k < groups->len &&
		       !g_str_equal(g_array_index(groups, group, k).key, added.key))
			k++;
		if (k == groups->len)
			g_array_append_val(groups, added);
		g_array_index(groups, group, k).cpu_s +=
			span_seconds(each[i].ran) * (double)each[i].cpus;
	}
	g_array_sort(groups, most_first);
	for (; made.count < MIN(groups->len, PALETTE_COLOURS); made.count++)
		made.keys[made.count] = g_array_index(groups, group, made.count).key;
	made.has_rest = groups->len > made.count;
	return made;
}

/* A class of the style sheet. */
static const char *palette_style(const palette *self, const run *of)
{
	for (size_t i = 0; i < self->count; i++) {
		if (g_str_equal(self->keys[i], key_of(self, of)))
			return styles[i];
	}
	return styles[PALETTE_COLOURS];
}

static void palette_add_keys(const palette *self, html *page)
{
	for (size_t i = 0; i < self->count; i++)
		html_add(page, "%s", chart_key(page, styles[i], html_name(page, self->keys[i])));
	if (self->has_rest)
		html_add(page, "%s", chart_key(page, styles[PALETTE_COLOURS], "others"));
}

/* What the boxes may take, so that the page stays under 2 MB whatever the jobs are called. */
#define BOXES_MAX_BYTES (1200 * KIB)
#define SHADES 8
#define TEXT_PX 15
#define CPU_PX 10
#define LEAST_ROW_PX 20
#define SEAM_PX 2
#define SEAMED_FROM_PX 10
#define MAP_PX 336
#define NAMED_FROM_PERCENT 2.5

/* A row grows with its CPUs or GPUs, as far as the number of rows allows. */
static int height_px(const timeline_rows *rows, bool has_boxes)
{
	double count = rows->all->len;
	double row_px = MIN((double)rows->size / count * CPU_PX, 240 / sqrt(count));
	double tallest_px = has_boxes && rows->kind == RESOURCE_CPUS ? 2 * MAP_PX : MAP_PX;
	return (int)MIN(count * MAX(row_px, LEAST_ROW_PX), tallest_px);
}

/* `grain` is the number of rows that one label stands for. */
static chart begin_rows(html *page, const report_data *facts, const timeline_rows *rows,
			uint32_t grain, bool has_boxes)
{
	const char *noun = resource_noun(rows->kind);
	if (facts->timeline_rows[RESOURCE_GPUS]->size)
		html_add(page, "<h3>%ss</h3>\n", noun);
	int height = height_px(rows, has_boxes);
	chart made = chart_begin(page, "lanes", facts->window, height,
				 html_format(page, "Jobs on the %ss of each node", noun));
	uint32_t count = rows->all->len;
	uint32_t every = grain * (uint32_t)ceil((double)TEXT_PX * count / height / grain);
	for (uint32_t i = 0; i < count; i += every) {
		const timeline_row *each = rows->all->pdata[i];
		chart_add_label(&made, 100 * (i + MIN(grain, count - i) / 2.0) / count,
				html_name(page, each->node));
	}
	return made;
}

/* From rows to percent. The last part of each row, `gap`, is left for the line between rows. */
static double edge_percent(const timeline_rows *rows, double edge, double gap, bool is_bottom)
{
	double index = is_bottom ? ceil(edge) - 1 : floor(edge);
	return 100 * (index + (edge - index) * (1 - gap)) / rows->all->len;
}

static void add_boxes(html *page, const report_data *facts, const timeline_rows *rows,
		      const palette *colours)
{
	chart plot = begin_rows(page, facts, rows, 1, true);
	double row_px = (double)height_px(rows, true) / rows->all->len;
	double gap = row_px >= SEAMED_FROM_PX ? SEAM_PX / row_px : 0;
	for (guint i = 1; gap > 0 && i < rows->all->len; i++)
		html_add(page, "<div class=seam style=top:%.2f%%></div>\n",
			 100.0 * i / rows->all->len);
	const timeline_box *boxes = (const timeline_box *)rows->boxes->data;
	for (guint i = 0; i < rows->boxes->len;) {
		const timeline_box *first = &boxes[i];
		const run *job = &g_array_index(facts->runs, run, first->run);
		bool is_wide = chart_x(&plot, job->ran.end_us) - chart_x(&plot, job->ran.start_us) >
			       NAMED_FROM_PERCENT;
		boxes_begin(&plot, job, palette_style(colours, job));
		for (; i < rows->boxes->len && boxes[i].run == first->run; i++) {
			double top = edge_percent(rows, boxes[i].top, gap, false);
			boxes_add(&plot, job, top,
				  edge_percent(rows, boxes[i].bottom, gap, true) - top,
				  is_wide && (boxes[i].bottom - boxes[i].top) * row_px >= TEXT_PX);
		}
		boxes_end(&plot, job, edge_percent(rows, first->bottom, gap, true));
	}
	chart_end(&plot);
}

/* Returns false, with nothing added, if there are too many. */
static bool add_all_boxes(html *page, const report_data *facts)
{
	if (!facts->timeline_rows[RESOURCE_CPUS]->boxes ||
	    !facts->timeline_rows[RESOURCE_GPUS]->boxes)
		return false;
	size_t before = page->out->len;
	palette colours = palette_choose(facts->runs);
	html_add(page, "<p class=legend>");
	palette_add_keys(&colours, page);
	boxes_add_keys(page, facts->runs);
	html_add(page, "</p>\n");
	for (resource kind = 0; kind < RESOURCE_COUNT; kind++) {
		if (facts->timeline_rows[kind]->size)
			add_boxes(page, facts, facts->timeline_rows[kind], &colours);
	}
	if (page->out->len - before <= BOXES_MAX_BYTES)
		return true;
	g_string_truncate(page->out, before);
	return false;
}

/* Anything at all has the first shade. */
static int shade_of(double part)
{
	return part > 0 ? CLAMP((int)lround(part * SHADES), 1, SHADES) : 0;
}

static void add_shade(html *page, const timeline_rows *rows, int shade)
{
	html_add(page, "<path opacity=%.3f d=\"", (double)shade / SHADES);
	for (uint32_t band = 0; band < rows->band_count; band++) {
		const double *held = rows->held[band].at;
		double size = (double)timeline_rows_band_size(rows, band);
		uint32_t top = band * rows->rows_in_band;
		for (size_t i = 0; i < COLUMNS; i++) {
			size_t first = i;
			while (i < COLUMNS && shade_of(held[i] / size) == shade)
				i++;
			if (i > first)
				html_add(page, "M%zu %uH%zuV%uH%zuz", first, top, i,
					 MIN(top + rows->rows_in_band, rows->all->len), first);
		}
	}
	html_add(page, "\"/>");
}

static void add_map(html *page, const report_data *facts, const timeline_rows *rows)
{
	chart plot = begin_rows(page, facts, rows, rows->rows_in_band, false);
	html_add(page, "<svg class=\"map %s\" viewBox=\"0 0 %d %u\" preserveAspectRatio=none>",
		 rows->kind == RESOURCE_CPUS ? "cpus" : "gpus", COLUMNS, rows->all->len);
	for (int shade = 1; shade <= SHADES; shade++)
		add_shade(page, rows, shade);
	html_add(page, "</svg>\n");
	for (size_t i = 0; i < COLUMNS; i++) {
		span column = span_column(facts->window, i);
		uint32_t failures = rows->kind == RESOURCE_CPUS ? facts->failures[i] : 0;
		if (failures)
			html_add(page, "<div class=failure style=left:%.2f%%></div>",
				 chart_x(&plot, column.start_us));
		chart_add_probe(
			&plot, column,
			html_format(page, "%s of %s%s%s%s",
				    html_number(page, facts->held[rows->kind].at[i]),
				    html_plural(page, rows->size, resource_noun(rows->kind)),
				    failures ? "<br>" : "",
				    failures ? html_plural(page, failures, "job") : "",
				    failures ? " failed" : ""));
	}
	chart_end(&plot);
}

static void add_maps(html *page, const report_data *facts)
{
	html_add(page,
		 "<p class=note>Too much to draw box by box, so %s merged: each cell is %s for "
		 "%s.%s</p>\n",
		 facts->run_count > 1
			 ? html_format(page, "%s runs are", html_count(page, facts->run_count))
			 : "it is",
		 html_plural(page, facts->timeline_rows[RESOURCE_CPUS]->rows_in_band, "node"),
		 html_duration(page, span_seconds(facts->window) / COLUMNS),
		 facts->run_count > 1 ? " Narrow the time with -S and -E to see single jobs." : "");
	html_add(page,
		 "<p class=legend><span class=key>idle <i class=ramp></i> fully allocated</span> "
		 "%s</p>\n",
		 facts->failed.length ? chart_key(page, "failed", "a job failed") : "");
	for (resource kind = 0; kind < RESOURCE_COUNT; kind++) {
		if (facts->timeline_rows[kind]->size)
			add_map(page, facts, facts->timeline_rows[kind]);
	}
}

void section_timeline(html *page, const report_data *facts)
{
	html_begin_card(page, "timeline", is_of_one_job(facts) ? "Where it ran" : "Jobs on nodes",
			NULL);
	if (!facts->run_count)
		html_add(page, "<p class=empty>%s</p>\n",
			 facts->subject ? "It held no nodes in this time."
					: "No job ran in this time.");
	else if (!add_all_boxes(page, facts))
		add_maps(page, facts);
	html_end_card(page);
}
