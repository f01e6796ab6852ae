#include "config/secret.h"
#include "config/values.h"

#define HIGHEST_PRICE 1000000
#define HIGHEST_INTENSITY 10000

/* libpq checks it, and a failure here would repeat the value. */
static bool parse_secret(const key *row, const char *text, void *field, GError **error)
{
	return value_text.parse(row, text, field, error);
}

static char *format_secret(const void *field)
{
	return g_strdup(*(char *const *)field ? "(hidden)" : "(null)");
}

static void clear_secret(void *field)
{
	value_text.clear(field);
}

static const value_type secret = { parse_secret, format_secret, clear_secret };

const key accounting_keys[] = {
	{ SECRET_KEY, CLUSTER(accounting.database), &secret },
	{ "EnergyPrice", CLUSTER(accounting.price_per_kwh), &value_real, "0", 0, HIGHEST_PRICE },
	{ "EnergyCurrency", CLUSTER(accounting.currency), &value_text },
	{ "EnergyCarbonIntensity", CLUSTER(accounting.co2_g_per_kwh), &value_real, "0", 0,
	  HIGHEST_INTENSITY },
	{ 0 },
};
