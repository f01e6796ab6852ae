#include "mpi/effects.h"

void effects_abort(const effects *out, int exit_status, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *why = g_strdup_vprintf(format, args);
	va_end(args);
	out->abort(out->context, exit_status, why);
}
