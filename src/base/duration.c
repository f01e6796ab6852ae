#include "base/duration.h"

#include "base/number.h"

#define MINUTE_S INT64_C(60)
#define HOUR_S (60 * MINUTE_S)
#define DAY_S (24 * HOUR_S)

static const struct {
	const char *name; /* any prefix of it will do */
	int64_t seconds;
} units[] = {
	{ "seconds", 1 },    { "secs", 1 },     { "minutes", MINUTE_S }, { "mins", MINUTE_S },
	{ "hours", HOUR_S }, { "hrs", HOUR_S }, { "days", DAY_S },       { "weeks", 7 * DAY_S },
};

static bool parse_slurm_form(const char *text, int64_t *seconds)
{
	static const int64_t scale[] = { HOUR_S, MINUTE_S, 1 };
	uint64_t days = 0;
	uint64_t parts[3] = { 0 };
	bool has_days = strchr(text, '-');
	if (has_days && (!number_scan(&text, DURATION_MAX_S, &days) || *text++ != '-'))
		return false;
	size_t count = 0;
	do {
		if (count == 3 || !number_scan(&text, DURATION_MAX_S, &parts[count++]))
			return false;
	} while (*text == ':' && text++);
	size_t first_unit = has_days || count == 3 ? 0 : 1;
	int64_t sum = (int64_t)days * DAY_S;
	for (size_t i = 0; i < count; i++)
		sum += (int64_t)parts[i] * scale[first_unit + i];
	*seconds = (int64_t)divide_up((uint64_t)sum, MINUTE_S) * MINUTE_S;
	return !*text;
}

static int64_t scan_unit(const char **text)
{
	size_t length = 0;
	while (g_ascii_isalpha((*text)[length]))
		length++;
	for (size_t i = 0; length && i < G_N_ELEMENTS(units); i++) {
		if (!g_ascii_strncasecmp(*text, units[i].name, length)) {
			*text += length;
			return units[i].seconds;
		}
	}
	return 0;
}

static bool parse_with_units(const char *text, int64_t *seconds)
{
	uint64_t sum_ms = 0;
	do {
		uint64_t thousandths = 0;
		if (!number_scan_decimal(&text, DURATION_MAX_S, &thousandths))
			return false;
		int64_t unit = scan_unit(&text);
		sum_ms += thousandths * (uint64_t)unit;
		if (!unit || sum_ms > DURATION_MAX_S * 1000)
			return false;
	} while (*text);
	*seconds = (int64_t)divide_up(sum_ms, 1000);
	return true;
}

bool duration_parse(const char *text, int64_t *seconds)
{
	int64_t parsed = 0;
	bool unlimited = !strcmp(text, "-1") || !g_ascii_strcasecmp(text, "UNLIMITED") ||
			 !g_ascii_strcasecmp(text, "INFINITE");
	if (!unlimited && !parse_slurm_form(text, &parsed) && !parse_with_units(text, &parsed))
		return false;
	if (parsed > DURATION_MAX_S)
		return false;
	*seconds = parsed ? parsed : DURATION_UNLIMITED;
	return true;
}

static char *format(int64_t seconds, bool brief)
{
	if (seconds < 0)
		return g_strdup("UNLIMITED");
	int64_t days = seconds / DAY_S;
	int hours = (int)(seconds % DAY_S / HOUR_S);
	int minutes = (int)(seconds % HOUR_S / MINUTE_S);
	int rest = (int)(seconds % MINUTE_S);
	if (days)
		return g_strdup_printf("%" PRId64 "-%02d:%02d:%02d", days, hours, minutes, rest);
	if (hours || !brief)
		return g_strdup_printf("%0*d:%02d:%02d", brief ? 1 : 2, hours, minutes, rest);
	return g_strdup_printf("%d:%02d", minutes, rest);
}

char *duration_format(int64_t seconds)
{
	return format(seconds, false);
}

char *duration_format_short(int64_t seconds)
{
	return format(seconds, true);
}
