#include "cmd/common/accounts/ask.h"

#include <math.h>

#define MILLIONTHS 1e6

SchedulerReport *ask_scheduler(client *link, SchedulerQuery *query, arena *pool)
{
	g_autoptr(GError) error = NULL;
	Message *answer = client_expect(link, MESSAGE(SCHEDULER_QUERY, scheduler_query, query),
					MESSAGE__BODY_SCHEDULER_REPORT, pool, &error);
	if (!answer)
		report_failure(NULL, error);
	return answer ? answer->scheduler_report : NULL;
}

SchedulerReport *ask_about(client *link, SchedulerQuery__Topic topic, arena *pool)
{
	SchedulerQuery query = { MESSAGE_OF(scheduler_query), .topic = topic };
	SchedulerReport *whole = ask_scheduler(link, &query, pool);
	g_autoptr(GPtrArray) accounts = g_ptr_array_new();
	for (const SchedulerReport *page = whole; page; page = ask_scheduler(link, &query, pool)) {
		for (size_t i = 0; i < page->n_accounts; i++)
			g_ptr_array_add(accounts, page->accounts[i]);
		if (!page->has_next_account) {
			whole->n_accounts = accounts->len;
			whole->accounts = arena_adopt(pool, g_ptr_array_steal(accounts, NULL));
			return whole;
		}
		message_set(&query, first_account, page->next_account);
	}
	return NULL;
}

bool table_print(const json_form *form, const table_options *options, const char *default_format,
		 const GPtrArray *items, arena *pool)
{
	const cell_style style = output_style("", "Unknown", false);
	g_autoptr(GError) error = NULL;
	g_autoptr(layout) columns = layout_from_list(
		form->table, options->format ? options->format : default_format,
		options->parsable || options->parsable2 ? "|" : NULL, !options->parsable2, &error);
	if (!columns)
		return refuse("--help lists the fields", "%s", error->message);
	json_listing listing = { form->list };
	g_autoptr(document) json =
		options->json ? document_new(form, options->format ? columns : NULL) : NULL;
	if (!json && !options->no_header)
		output_header(columns);
	for (guint i = 0; i < items->len; i++) {
		row at = { &style, pool, clock_now_us(), .item = items->pdata[i] };
		if (json)
			json_listing_add(&listing, document_item(json, &at));
		else
			output_row(columns, &at);
	}
	if (json)
		json_listing_finish(&listing, true);
	return true;
}

cell cell_real(const row *at, double value, int decimals)
{
	return cell_ranked(cell_printf(at, "%.*f", decimals, value),
			   (int64_t)MIN(value * MILLIONTHS, (double)(INT64_MAX / 2)));
}

json_t *as_real(const row *at, cell value)
{
	double number = value.text ? g_ascii_strtod(value.text, NULL) : NAN;
	return isfinite(number) ? json_real(number) : json_null();
}
