/* A report's sums, and the message that they become. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "energy/ledger/internal.h"

/* A table that would be longer sums the rest in one line, so that it fits a frame. */
#define MOST_LINES 100000
#define MOST_TEXT_BYTES 300
#define REST "(the rest)"

typedef struct {
	char *name, *detail;
	amounts sum;
} line;

ledger_report *ledger_report_new(const EnergyQuery *query)
{
	ledger_report *self = g_new0(ledger_report, 1);
	self->pool = arena_new();
	self->query = message_copy(self->pool, query);
	self->window = (period){ query->start_us, MAX(query->start_us, query->end_us) };
	self->seen = (period){ TIME_NEVER, 0 };
	for (size_t i = 0; i < query->n_groups; i++) {
		unsigned group = query->groups[i];
		if (group < GROUP_COUNT && !self->groups[group])
			self->groups[group] =
				group == ENERGY_GROUP__ENERGY_BY_ACCOUNT
					? g_hash_table_new(text_hash_any_case, text_equal_any_case)
					: g_hash_table_new(g_str_hash, g_str_equal);
	}
	self->remarks = g_ptr_array_new();
	self->problems = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
					       (GDestroyNotify)g_ptr_array_unref);
	self->counted = g_hash_table_new(g_int64_hash, g_int64_equal);
	self->nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return self;
}

void ledger_report_free(ledger_report *report)
{
	if (!report)
		return;
	for (size_t i = 0; i < GROUP_COUNT; i++)
		g_clear_pointer(&report->groups[i], g_hash_table_unref);
	g_ptr_array_unref(report->remarks);
	g_hash_table_unref(report->problems);
	g_hash_table_unref(report->counted);
	g_hash_table_unref(report->nodes);
	g_clear_pointer(&report->rows, g_array_unref);
	arena_free(report->pool);
	g_free(report);
}

static void add(amounts *sum, const amounts *more)
{
	sum->jobs_uj += more->jobs_uj;
	sum->idle_uj += more->idle_uj;
	sum->other_uj += more->other_uj;
	sum->static_uj += more->static_uj;
	sum->method = MAX(sum->method, more->method);
	sum->span_us += more->span_us;
	sum->covered_us += more->covered_us;
}

void report_add_totals(ledger_report *self, const amounts *more, period span)
{
	add(&self->totals, more);
	if (!more->method)
		return;
	self->seen.start_us = MIN(self->seen.start_us, MAX(span.start_us, self->window.start_us));
	self->seen.end_us = MAX(self->seen.end_us, MIN(span.end_us, self->window.end_us));
}

void report_add_line(ledger_report *self, EnergyGroup group, const char *name, const char *detail,
		     const amounts *more)
{
	GHashTable *lines = self->groups[group];
	if (!lines)
		return;
	/* An earlier release took accounts of any length. */
	g_autofree char *cut =
		strlen(name) > MOST_TEXT_BYTES ? g_strndup(name, MOST_TEXT_BYTES) : NULL;
	name = cut ? cut : name;
	line *found = g_hash_table_lookup(lines, name);
	if (!found && g_hash_table_size(lines) >= MOST_LINES) {
		found = g_hash_table_lookup(lines, REST);
		name = REST;
		detail = NULL;
	}
	if (!found) {
		found = arena_array(self->pool, line, 1);
		found->name = arena_strdup(self->pool, name);
		found->detail =
			detail ? arena_adopt(self->pool, g_strndup(detail, MOST_TEXT_BYTES)) : NULL;
		g_hash_table_insert(lines, found->name, found);
	}
	add(&found->sum, more);
}

void report_add_association(ledger_report *self, int64_t uid, const char *account,
			    const amounts *more)
{
	char number[24] = "";
	if (uid != UNKNOWN_UID)
		g_snprintf(number, sizeof(number), "%u", (uint32_t)uid);
	report_add_line(self, ENERGY_GROUP__ENERGY_BY_USER, number, NULL, more);
	report_add_line(self, ENERGY_GROUP__ENERGY_BY_ACCOUNT, account, NULL, more);
}

void report_add_device(ledger_report *self, const char *node, const char *meter_node,
		       const char *uid, const char *detail, const amounts *more)
{
	g_autofree char *name = g_strconcat(meter_node, "/", uid, NULL);
	report_add_line(self, ENERGY_GROUP__ENERGY_BY_NODE, node, NULL, more);
	report_add_line(self, ENERGY_GROUP__ENERGY_BY_DEVICE, name, detail, more);
}

void report_remark(ledger_report *self, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_ptr_array_add(self->remarks, arena_adopt(self->pool, g_strdup_vprintf(format, args)));
	va_end(args);
}

bool ledger_report_advance(ledger_report *report, store *source, bool *done, GError **error)
{
	return report->query->n_jobs ? report_advance_jobs(report, source, done, error)
				     : report_advance_cluster(report, source, done, error);
}

bool ledger_report_concerns(const ledger_report *report, const char *node)
{
	return !report->query->n_jobs || report->nodes_unknown ||
	       g_hash_table_contains(report->nodes, node);
}

void ledger_report_add_problem(ledger_report *report, const char *node, const char *problem)
{
	GPtrArray *nodes = g_hash_table_lookup(report->problems, problem);
	if (!nodes) {
		nodes = g_ptr_array_new();
		g_hash_table_insert(report->problems, arena_strdup(report->pool, problem), nodes);
	}
	g_ptr_array_add(nodes, arena_strdup(report->pool, node));
}

static EnergyLine *line_message(const ledger_report *self, const line *source)
{
	const amounts *sum = &source->sum;
	EnergyLine *made = message_new(self->pool, energy_line);
	made->name = source->name;
	made->detail = source->detail;
	energy_sum_set(made, jobs, sum->jobs_uj);
	energy_sum_set(made, idle, sum->idle_uj);
	energy_sum_set(made, other, sum->other_uj);
	if (sum->method) {
		message_set(made, method, sum->method);
		made->coverage =
			sum->covered_us < sum->span_us ? sum->covered_us / sum->span_us : 1;
	}
	return made;
}

static int by_name(const void *a, const void *b)
{
	return hostlist_compare(((const line *)a)->name, ((const line *)b)->name);
}

static EnergyTable *table_message(const ledger_report *self, EnergyGroup group)
{
	g_autoptr(GList) lines = g_list_sort(g_hash_table_get_values(self->groups[group]), by_name);
	EnergyTable *table = message_new(self->pool, energy_table);
	table->group = group;
	table->lines =
		arena_array(self->pool, EnergyLine *, g_hash_table_size(self->groups[group]));
	for (const GList *place = lines; place; place = place->next)
		table->lines[table->n_lines++] = line_message(self, place->data);
	return table;
}

/* A bin with no energy at all is a gap in the readings, so it has no entry. */
static void set_power(const ledger_report *self, EnergyReport *report)
{
	report->power = arena_array(self->pool, EnergyPower *, self->power.count);
	for (size_t i = 0; i < self->power.count; i++) {
		if (!self->power.bins_uj[i])
			continue;
		period bin = curve_bin(&self->power, i);
		EnergyPower *added = message_new(self->pool, energy_power);
		added->start_us = bin.start_us;
		added->end_us = bin.end_us;
		double span_us = (double)(bin.end_us - bin.start_us);
		added->watts = round((double)self->power.bins_uj[i] / span_us);
		if (self->jobs_power.count)
			message_set(added, jobs_watts,
				    round((double)self->jobs_power.bins_uj[i] / span_us));
		report->power[report->n_power++] = added;
	}
}

static void remark_on_problems(ledger_report *self)
{
	g_autoptr(GList) problems =
		g_list_sort(g_hash_table_get_keys(self->problems), (GCompareFunc)strcmp);
	for (const GList *place = problems; place; place = place->next) {
		GPtrArray *nodes = g_hash_table_lookup(self->problems, place->data);
		hostlist_sort((const char **)nodes->pdata, nodes->len);
		g_autofree char *list = hostlist_fold((const char **)nodes->pdata, nodes->len);
		report_remark(self, "%s: %s", list, (const char *)place->data);
	}
}

EnergyReport *ledger_report_finish(ledger_report *report, const accounting_config *rates)
{
	EnergyReport *made = message_new(report->pool, energy_report);
	made->totals = line_message(report, &(line){ "total", NULL, report->totals });
	if (report->totals.method) {
		made->start_us = report->seen.start_us;
		made->end_us = report->seen.end_us;
		made->has_static_uj = report->query->n_jobs > 0;
		energy_sum_set(made, static, report->totals.static_uj);
	}
	made->tables = arena_array(report->pool, EnergyTable *, GROUP_COUNT);
	for (unsigned group = 1; group < GROUP_COUNT; group++) {
		if (report->groups[group])
			made->tables[made->n_tables++] = table_message(report, group);
	}
	if (rates->price_per_kwh > 0) {
		message_set(made, price_per_kwh, rates->price_per_kwh);
		made->currency = rates->currency;
	}
	if (rates->co2_g_per_kwh > 0)
		message_set(made, co2_g_per_kwh, rates->co2_g_per_kwh);
	set_power(report, made);
	remark_on_problems(report);
	if (!report->totals.method && !report->remarks->len)
		report_remark(report, "no meter has reported on this time");
	made->n_problems = report->remarks->len;
	made->problems = (char **)report->remarks->pdata;
	return made;
}
