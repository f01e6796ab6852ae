#include "cmd/slipway/doctor/finding.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/text.h"

static unsigned *counts;
static const char *check;

void *shared_alloc(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		g_error("out of memory");
	return memory;
}

void findings_start(void)
{
	counts = shared_alloc(FINDING_KINDS * sizeof(*counts));
}

void findings_set_check(const char *name)
{
	check = name;
}

void finding(finding_kind kind, const char *cure, const char *format, ...)
{
	static const char *const words[] = { "ok", "note", "warning", "PROBLEM" };
	g_autofree char *text = FORMATTED(format);
	g_autoptr(GString) lines = g_string_new(NULL);
	g_string_printf(lines, "%-8s %-12s ", words[kind], check);
	text_append_printable(lines, text);
	if (cure) {
		g_string_append_printf(lines, "\n%22sto mend: ", "");
		text_append_printable(lines, cure);
	}
	counts[kind]++;
	puts(lines->str);
	fflush(stdout);
}

unsigned findings_count(finding_kind kind)
{
	return counts[kind];
}
