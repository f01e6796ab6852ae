#include "cmd/slipway/metrics/exposition.h"

#include "base/text.h"

#define PREFIX "slipway_"

void exposition_family(exposition *self, const char *name, const char *help)
{
	self->family = name;
	g_string_append_printf(self->text, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name,
			       help, name, g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

/* The format has no way to write most control characters, or bytes that are not UTF-8. */
static void append_value(GString *text, const char *value)
{
	g_autofree char *printable = text_printable(value);
	for (const char *each = printable; *each; each++) {
		if (*each == '\\' || *each == '"')
			g_string_append_c(text, '\\');
		g_string_append_c(text, *each);
	}
}

void exposition_sample(exposition *self, double value, ...)
{
	g_string_append_printf(self->text, PREFIX "%s", self->family);
	va_list labels;
	va_start(labels, value);
	char before = '{';
	for (const char *name = NULL; (name = va_arg(labels, const char *)); before = ',') {
		g_string_append_printf(self->text, "%c%s=\"", before, name);
		append_value(self->text, va_arg(labels, const char *));
		g_string_append_c(self->text, '"');
	}
	va_end(labels);
	g_string_append_printf(self->text, "%s %.15g\n", before == ',' ? "}" : "", value);
}

void exposition_single(exposition *self, const char *name, const char *help, double value)
{
	exposition_family(self, name, help);
	exposition_sample(self, value, NULL);
}
