#include "cmd/common/options/refusal.h"

#include <stdlib.h>

#include "base/number.h"
#include "cmd/common/diagnostics.h"
#include "cmd/common/options/request.h"

#define USAGE_STATUS 255

void refusal_clear(refusal *why)
{
	g_free(why->headline);
	g_free(why->hint);
	g_free(why->place);
	*why = (refusal){ 0 };
}

void refusal_set(refusal *why, refusal_kind kind, const char *format, ...)
{
	refusal_clear(why);
	va_list args;
	va_start(args, format);
	why->kind = kind;
	why->headline = g_strdup_vprintf(format, args);
	va_end(args);
}

bool refusal_hint(refusal *why, const char *format, ...)
{
	g_free(why->hint);
	va_list args;
	va_start(args, format);
	why->hint = g_strdup_vprintf(format, args);
	va_end(args);
	return false;
}

bool refusal_locate(refusal *why, const char *place)
{
	g_free(why->place);
	why->place = g_strdup(place);
	return false;
}

int request_failure_status(void)
{
	const char *chosen = getenv("SLURM_EXIT_ERROR");
	uint32_t status = 1;
	if (chosen && !number_parse_u32(chosen, 1, 255, &status))
		report_info("SLURM_EXIT_ERROR=%s is not a number from 1 to 255; using 1", chosen);
	return (int)status;
}

int refusal_report(const refusal *why)
{
	if (why->kind == REFUSAL_NONE)
		return 0;
	if (why->kind == REFUSAL_USAGE || why->kind == REFUSAL_FATAL)
		report_info("%s%s", why->kind == REFUSAL_FATAL ? "fatal: " : "", why->headline);
	else
		report_error("%s", why->headline);
	report_hint("%s%s%s", why->place ? why->place : "", why->place ? ": " : "", why->hint);
	/* Slurm's 255 does not follow SLURM_EXIT_ERROR either. */
	bool is_usage = why->kind == REFUSAL_USAGE || why->kind == REFUSAL_VALUE;
	return is_usage ? USAGE_STATUS : request_failure_status();
}
