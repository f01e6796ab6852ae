#include "cmd/common/options/refusal.h"

#include <stdlib.h>

#include "base/number.h"
#include "cmd/common/diagnostics.h"
#include "cmd/common/options/request.h"

#define USAGE_STATUS 255

void complaint_clear(complaint *why)
{
	g_free(why->headline);
	g_free(why->hint);
	g_free(why->place);
	*why = (complaint){ 0 };
}

void complain(complaint *why, complaint_kind kind, const char *format, ...)
{
	complaint_clear(why);
	va_list args;
	va_start(args, format);
	why->kind = kind;
	why->headline = g_strdup_vprintf(format, args);
	va_end(args);
}

bool advise(complaint *why, const char *format, ...)
{
	g_free(why->hint);
	va_list args;
	va_start(args, format);
	why->hint = g_strdup_vprintf(format, args);
	va_end(args);
	return false;
}

bool complaint_locate(complaint *why, const char *place)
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

int complaint_report(const complaint *why)
{
	if (why->kind == COMPLAINT_NONE)
		return 0;
	if (why->kind == COMPLAINT_USAGE || why->kind == COMPLAINT_FATAL)
		report_info("%s%s", why->kind == COMPLAINT_FATAL ? "fatal: " : "", why->headline);
	else
		report_error("%s", why->headline);
	report_hint("%s%s%s", why->place ? why->place : "", why->place ? ": " : "", why->hint);
	/* Slurm's 255 does not follow SLURM_EXIT_ERROR either. */
	bool is_usage = why->kind == COMPLAINT_USAGE || why->kind == COMPLAINT_VALUE;
	return is_usage ? USAGE_STATUS : request_failure_status();
}
