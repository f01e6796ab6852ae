#include "mpi/effects.h"

void effects_abort(const effects *out, int exit_status, const char *format, ...)
{
	g_autofree char *why = FORMATTED(format);
	out->abort(out->context, exit_status, why);
}
