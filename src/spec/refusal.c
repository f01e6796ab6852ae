#include "spec/refusal.h"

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
	why->hint = FORMATTED(format);
	return false;
}

bool refusal_locate(refusal *why, const char *place)
{
	g_free(why->place);
	why->place = g_strdup(place);
	return false;
}
