/* How each kind of value is spelt and ordered. */
#include <sys/wait.h>
#include <time.h>

#include "base/duration.h"
#include "base/hostlist.h"
#include "format/field.h"

#define DAY_S 86400
#define TIME_MAX_BYTES 256
#define NUMBER_MAX_BYTES 21

cell cell_text(const char *text)
{
	return (cell){ text, CELL_TEXT };
}

cell cell_hosts(const char *text)
{
	return (cell){ text, CELL_HOSTS };
}

cell cell_take(const row *at, char *text)
{
	return cell_text(arena_adopt(at->pool, text));
}

cell cell_printf(const row *at, const char *format, ...)
{
	char *text = FORMATTED(format);
	return cell_take(at, text);
}

cell cell_ranked(cell text, int64_t rank)
{
	return (cell){ text.text, CELL_NUMBER, rank };
}

cell cell_number(const row *at, int64_t number)
{
	/* By hand, since printf would be a third of a long listing's time. */
	char *text = (char *)arena_alloc(at->pool, NUMBER_MAX_BYTES) + NUMBER_MAX_BYTES - 1;
	uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
	do
		*--text = (char)('0' + rest % 10);
	while (rest /= 10);
	if (number < 0)
		*--text = '-';
	return cell_ranked(cell_text(text), number);
}

static int64_t local_day(int64_t when_us, struct tm *parts)
{
	time_t seconds = when_us / SECOND_US;
	localtime_r(&seconds, parts);
	return (seconds + parts->tm_gmtoff) / DAY_S;
}

/* The nearer the day, the less of the date. */
static const char *relative_format(int64_t days_ahead)
{
	if (days_ahead == 0)
		return "%H:%M:%S";
	if (days_ahead == -1)
		return "Ystday %H:%M";
	if (days_ahead == 1)
		return "Tomorr %H:%M";
	if (days_ahead < -365 || days_ahead > 365)
		return "%-d %b %Y";
	return days_ahead > 1 && days_ahead < 7 ? "%a %H:%M" : "%-d %b %H:%M";
}

static char *format_time(int64_t when_us, int64_t now_us, const char *format)
{
	if (!format || (strcmp(format, "relative") != 0 && !strchr(format, '%')))
		return clock_format(when_us);
	struct tm parts;
	int64_t today = local_day(now_us, &parts);
	int64_t day = local_day(when_us, &parts);
	if (!strcmp(format, "relative"))
		format = relative_format(day - today);
	char text[TIME_MAX_BYTES];
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* strftime reads no arguments for it */
	return g_strndup(text, strftime(text, sizeof(text), format, &parts));
#pragma GCC diagnostic pop
}

cell cell_time(const row *at, int64_t when_us)
{
	if (!when_us || when_us == TIME_NEVER)
		return (cell){ at->style->no_time, CELL_TIME, TIME_NEVER };
	char *text = format_time(when_us, at->now_us, at->style->time_format);
	return (cell){ arena_adopt(at->pool, text), CELL_TIME, when_us };
}

cell cell_duration(const row *at, int64_t seconds)
{
	if (!seconds)
		return (cell){ at->style->short_durations ? "0:00" : "00:00:00", CELL_DURATION };
	char *text = at->style->short_durations ? duration_format_short(seconds)
						: duration_format(seconds);
	return (cell){ arena_adopt(at->pool, text), CELL_DURATION,
		       seconds < 0 ? INT64_MAX : seconds };
}

cell cell_size(const row *at, uint64_t amount, char unit)
{
	static const char units[] = "KMGTP";
	if (!amount)
		return cell_number(at, 0);
	const char *shown = strchr(units, unit);
	uint64_t kb = amount << (10 * (shown - units));
	if (at->style->unit) {
		shown = strchr(units, at->style->unit);
	} else if (!at->style->keep_units) {
		/* Move to the next unit only while that gives a whole number or a half. */
		for (; amount >= 1024 && amount % 512 == 0 && shown[1]; shown++)
			amount = amount % 1024 ? 0 : amount / 1024;
	}
	uint64_t scale = UINT64_C(1) << (10 * (shown - units));
	cell text = kb % scale ? cell_printf(at, "%.2f%c", (double)kb / (double)scale, *shown)
			       : cell_printf(at, "%" PRIu64 "%c", kb / scale, *shown);
	return cell_ranked(text, (int64_t)kb);
}

cell cell_exit_code(const row *at, int wait_status)
{
	int code = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 0;
	int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
	return cell_ranked(cell_printf(at, "%d:%d", code, signal), wait_status);
}

int cell_compare(const cell *a, const cell *b)
{
	if (!a->text || !b->text)
		return !b->text - !a->text;
	if (a->kind == CELL_TEXT)
		return strcmp(a->text, b->text);
	if (a->kind == CELL_HOSTS)
		return hostlist_compare(a->text, b->text);
	if (a->number == b->number)
		return (a->minor > b->minor) - (a->minor < b->minor);
	return (a->number > b->number) - (a->number < b->number);
}
