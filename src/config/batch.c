/* The keys for arrays, dependencies, mail and history. */
#include <string.h>

#include "base/duration.h"
#include "base/number.h"
#include "config/values.h"

#define HOUR_S INT64_C(3600)
#define LARGEST_ARRAY 4000001

/* The others are about federations and the depth of a search, neither of which exists here. */
static bool parse_dependencies(const key *row, const char *text, void *field, GError **error)
{
	g_auto(GStrv) words = g_strsplit(text, ",", -1);
	*(bool *)field = false;
	for (char **word = words; *word; word++) {
		if (is_word(*word, "kill_invalid_depend"))
			*(bool *)field = true;
		else if (!is_word(*word, "disable_remote_singleton") &&
			 !g_str_has_prefix(*word, "max_depend_depth="))
			return fail(error, ERROR_INVALID, "give kill_invalid_depend, or nothing");
	}
	return true;
}

static char *format_dependencies(const void *field)
{
	return g_strdup(*(const bool *)field ? "kill_invalid_depend" : "(null)");
}

/* As in slurmdbd.conf, a bare number counts months, and a unit may be cut short. */
static bool parse_age(const key *row, const char *text, void *field, GError **error)
{
	static const struct {
		const char *name;
		int64_t seconds;
	} units[] = { { "months", HOUR_S * 24 * 31 },
		      { "days", HOUR_S * 24 },
		      { "hours", HOUR_S },
		      { "seconds", 1 } };
	const char *unit = is_word(text, "none") ? "0" : text;
	uint64_t count = 0;
	bool counted = number_scan(&unit, DURATION_MAX_S, &count);
	for (size_t i = 0; counted && i < G_N_ELEMENTS(units); i++) {
		if (!g_ascii_strncasecmp(unit, units[i].name, strlen(unit))) {
			*(int64_t *)field = MIN((int64_t)count * units[i].seconds, DURATION_MAX_S);
			return true;
		}
	}
	return fail(error, ERROR_INVALID,
		    "give an age, such as 12months, 30days or 6hours, or NONE");
}

static char *format_age(const void *field)
{
	int64_t seconds = *(const int64_t *)field;
	return seconds ? duration_format(seconds) : g_strdup("NONE");
}

static const value_type dependencies = { parse_dependencies, format_dependencies };
static const value_type age = { parse_age, format_age };

const key batch_keys[] = {
	{ "DependencyParameters", CLUSTER(kill_invalid_depend), &dependencies },
	{ "MailDomain", CLUSTER(mail_domain), &value_text },
	{ "MailProg", CLUSTER(mail_program), &value_path },
	{ "MaxArraySize", CLUSTER(max_array_size), &value_number, "1000001", 0, LARGEST_ARRAY },
	{ "PurgeJobAfter", CLUSTER(purge_job_after_s), &age },
	{ 0 },
};
