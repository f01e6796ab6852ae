/* The page as it is written, and values in the words that it uses. Every function that returns text
 * returns HTML, which lasts as long as the page. Text from outside gets in only by html_text. */
#pragma once

#include "cmd/slipway/report/run.h"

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
