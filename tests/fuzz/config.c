/* A config in slurm.conf syntax. The lines that a cluster remembers read back the same. */
#include "config/config.h"

#include "fuzz.h"

static void ignore(const char *key, const char *value, void *context)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = fuzz_text(data, size);
	/* That would read this machine's files. */
	if (strcasestr(text, "clude"))
		return 0;
	g_autoptr(config_lines) lines = config_lines_new();
	g_autoptr(GError) error = NULL;
	if (!config_lines_add_text(lines, "input", text, &error))
		return 0;
	g_autofree char *saved = config_lines_format(lines);
	g_autoptr(config_lines) again = config_lines_new();
	bool read_back = config_lines_add_text(again, "saved", saved, NULL);
	g_assert(read_back && again->lines->len == lines->lines->len);
	g_autoptr(config) settings = config_from_lines(lines, &error);
	g_assert(!settings != !error);
	if (settings) {
		config_list(settings, ignore, NULL);
		g_ptr_array_unref(config_find_idle_keys(lines));
	}
	return 0;
}
