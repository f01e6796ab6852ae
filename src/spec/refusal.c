/* Why a request was refused: the line that Slurm prints, its exit status, and our hint. */
#include "spec/request.h"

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
	why->kind = kind;
	why->headline = FORMATTED(format);
}

bool refusal_hint(refusal *why, const char *format, ...)
{
	g_free(why->hint);
	why->hint = FORMATTED(format);
	return false;
}

bool refusal_locate(refusal *why, const char *place)
{
	text_replace(&why->place, place);
	return false;
}
