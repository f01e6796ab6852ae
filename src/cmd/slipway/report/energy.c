/* Who and what used the energy: by user or by device, and by job. */
#include <stdlib.h>

#include "base/number.h"
#include "base/user.h"
#include "cmd/slipway/report/chart.h"
#include "cmd/slipway/report/sections.h"
#include "wire/energy_sum.h"

/* A list keeps the unit of the page's total, unless it is smaller by more than this. */
#define UNIT_REACH 100

typedef struct {
	const char *name;
	const char *style; /* of its bar; NULL for none */
	metered energy;
} entry;

/* The largest, then their rest, idle and other. */
typedef struct {
	entry at[SHORTLIST_LENGTH + 3];
	size_t length;
} list;

static void append(list *self, const char *name, const char *style, metered energy)
{
	self->at[self->length++] = (entry){ name, style, energy };
}

static void append_rest(html *page, list *self, uint64_t count, metered energy)
{
	if (count)
		append(self, html_format(page, "%s more", html_count(page, count)), NULL, energy);
}

static void add_bars(html *page, const EnergyReport *report, const list *self)
{
	double most_uj = 1;
	for (size_t i = 0; i < self->length; i++)
		most_uj = MAX(most_uj, self->at[i].style ? self->at[i].energy.energy_uj : 0);
	double scale_uj = MIN((double)line_metered_uj(report->totals), most_uj * UNIT_REACH);
	html_add(page, "<div class=bars>\n");
	for (size_t i = 0; i < self->length; i++) {
		const entry *each = &self->at[i];
		double energy_uj = each->energy.energy_uj;
		chart_add_bar(page, each->style, each->name, each->style ? energy_uj / most_uj : 0,
			      each->energy.method ? html_energy(page, energy_uj, scale_uj) : "",
			      html_method(page, &each->energy));
	}
	html_add(page, "</div>\n");
}

static int most_first(const void *a, const void *b)
{
	energy_sum left = line_metered_uj(*(EnergyLine *const *)a);
	energy_sum right = line_metered_uj(*(EnergyLine *const *)b);
	return (left < right) - (left > right);
}

static const char *name_line(html *page, EnergyGroup group, const EnergyLine *line)
{
	uint32_t uid = 0;
	if (group != ENERGY_GROUP__ENERGY_BY_USER)
		return html_name(page, line->name);
	return number_parse_u32(line->name, 0, UINT32_MAX, &uid) ? html_name(page, user_name(uid))
								 : "(unknown)";
}

/* With these the users' list adds up to the total. They are parts of it, so never measured. */
static void append_idle_and_other(list *self, const EnergyLine *totals)
{
	metered part = metered_of_line(totals);
	part.method = MAX(part.method, ENERGY_METHOD__ENERGY_APPORTIONED);
	part.energy_uj = (double)energy_sum_get(totals, idle);
	append(self, "<small>idle: held by no job</small>", "rest", part);
	part.energy_uj = (double)energy_sum_get(totals, other);
	append(self, "<small>other: caused by no job</small>", "rest", part);
}

static void add_table(html *page, const EnergyReport *report, const EnergyTable *table)
{
	EnergyLine **lines = arena_array(page->pool, EnergyLine *, table->n_lines + 1);
	for (size_t i = 0; i < table->n_lines; i++)
		lines[i] = table->lines[i];
	qsort(lines, table->n_lines, sizeof(*lines), most_first);
	list shown = { 0 };
	metered rest = { 0 };
	for (size_t i = 0; i < table->n_lines; i++) {
		metered energy = metered_of_line(lines[i]);
		if (i < SHORTLIST_LENGTH)
			append(&shown, name_line(page, table->group, lines[i]), "power", energy);
		else
			metered_add(&rest, &energy);
	}
	append_rest(page, &shown, table->n_lines - shown.length, rest);
	bool by_user = table->group == ENERGY_GROUP__ENERGY_BY_USER;
	if (by_user)
		append_idle_and_other(&shown, report->totals);
	html_begin_card(page, by_user ? "users" : "devices",
			by_user ? "Energy by user" : "Energy by device", NULL);
	add_bars(page, report, &shown);
	html_end_card(page);
}

static void add_jobs(html *page, const report_data *facts)
{
	const shortlist *costly = &facts->costly;
	list shown = { 0 };
	for (size_t i = 0; i < costly->length; i++) {
		const run *job = &costly->at[i];
		append(&shown,
		       html_format(page, "<small>%s</small> %s",
				   html_text(page, job->id, RUN_NAME_CHARS),
				   html_name(page, job->name)),
		       "power", job->energy);
	}
	append_rest(page, &shown, costly->offered - costly->length, costly->rest);
	html_begin_card(page, "jobs", "Energy by job",
			facts->cuts_jobs ? "A job that reaches beyond this time counts whole."
					 : NULL);
	add_bars(page, facts->energy, &shown);
	html_end_card(page);
}

void section_energy(html *page, const report_data *facts)
{
	const EnergyReport *report = facts->energy;
	if (!report->totals->has_method)
		return;
	html_add(page, "<div class=pair>\n");
	for (size_t i = 0; i < report->n_tables; i++)
		add_table(page, report, report->tables[i]);
	if (facts->costly.length && !is_of_one_job(facts))
		add_jobs(page, facts);
	html_add(page, "</div>\n");
}
