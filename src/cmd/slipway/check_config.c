/* slipway check-config: reads a config as `slipway up` would, and starts nothing. */
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cmd/command.h"
#include "cmd/common/listing/flags.h"
#include "cmd/slipway/cluster/locate.h"
#include "config/folder.h"
#include "config/saved_options.h"

typedef struct {
	const char *file, *dir;
} settings;

static const flag flags[] = {
	{ "config", 0, "FILE", flag_set_text, offsetof(settings, file), "the same as FILE" },
	{ "dir", 0, "DIR", flag_set_text, offsetof(settings, dir),
	  "with no FILE, the cluster whose config is read" },
	{ 0 },
};

static const flag_table options = {
	"[FILE]",
	"Read a file in slurm.conf syntax, by default the cluster's own, and list its keys that "
	"have\n"
	"no effect here. The exit status is 0 if a cluster would accept the file.",
	flags,
};

static char *file_of(const settings *self)
{
	if (self->file)
		return g_strdup(self->file);
	bool own = false;
	g_autofree char *dir = self->dir ? g_strdup(self->dir) : locate_cluster(&own);
	return folder_config(dir);
}

static bool check(const char *file, GError **error)
{
	g_autoptr(saved_options) given = saved_options_new();
	g_autofree char *dynamic = g_strconcat(file, FOLDER_NODES_SUFFIX, NULL);
	config_lines_add_file(given->dynamic, dynamic, NULL);
	g_autoptr(config) loaded = saved_options_add(given, "config", file, error)
					   ? saved_options_config(given, error)
					   : NULL;
	if (!loaded)
		return false;
	g_autoptr(GPtrArray) notes = config_find_idle_keys(given->config);
	guint idle = notes->len;
	g_ptr_array_add(notes,
			g_strdup_printf("%s: %u node(s), %u partition(s), %u key(s) with no effect",
					file, loaded->nodes->len, loaded->partitions->len, idle));
	for (guint i = 0; i < notes->len; i++) {
		g_autofree char *line = text_printable(notes->pdata[i]);
		puts(line);
	}
	return true;
}

int check_config_main(int argc, char **argv)
{
	settings self = { 0 };
	int status = 0;
	char **operands = flags_parse(&options, argv, &self, &status);
	if (!operands)
		return status;
	if (*operands && !self.file)
		self.file = *operands++;
	if (*operands)
		return !refuse("give one file; it may Include others", "unexpected argument '%s'",
			       *operands);
	g_autofree char *file = file_of(&self);
	g_autoptr(GError) error = NULL;
	if (check(file, &error))
		return EXIT_SUCCESS;
	return report_exit(error);
}
