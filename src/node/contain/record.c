#include "node/contain/record.h"

#include <string.h>

#include "base/file.h"
#include "base/limits.h"
#include "node/contain/cgroup_root.h"

/* Its lines are the method, the detail, and then the groups. No cgroup's name has a newline. */
#define RECORD_NAME "containment"

contain_record contain_record_read(const char *node_folder)
{
	g_autofree char *path = g_build_filename(node_folder, RECORD_NAME, NULL);
	g_autoptr(GString) text = file_read(path, MIB, NULL);
	g_auto(GStrv) lines = g_strsplit(text ? g_strchomp(text->str) : "", "\n", -1);
	contain_record record = { .groups = g_ptr_array_new_with_free_func(g_free) };
	if (g_strv_length(lines) < 2)
		return record;
	record.method = g_strdup(lines[0]);
	record.detail = g_strdup(lines[1]);
	for (char **group = lines + 2; *group; group++)
		g_ptr_array_add(record.groups, g_strdup(*group));
	return record;
}

bool contain_record_write(const contain_record *record, const char *node_folder, GError **error)
{
	g_autofree char *path = g_build_filename(node_folder, RECORD_NAME, NULL);
	g_autofree char *detail = g_strdelimit(g_strdup(record->detail), "\n", ' ');
	g_autoptr(GString) text = g_string_new(NULL);
	g_string_printf(text, "%s\n%s\n", record->method, detail);
	for (guint i = 0; i < record->groups->len; i++)
		g_string_append_printf(text, "%s\n", (const char *)record->groups->pdata[i]);
	/* Replacing a file costs a sync. */
	g_autoptr(GString) old = file_read(path, MIB, NULL);
	return (old && g_string_equal(old, text)) ||
	       g_file_set_contents_full(path, text->str, -1,
					G_FILE_SET_CONTENTS_CONSISTENT |
						G_FILE_SET_CONTENTS_ONLY_EXISTING,
					0600, error);
}

void contain_record_clear(contain_record *record)
{
	g_free(record->method);
	g_free(record->detail);
	g_clear_pointer(&record->groups, g_ptr_array_unref);
}

void contain_record_remove_all(const char *nodes_folder)
{
	g_autoptr(GDir) nodes = g_dir_open(nodes_folder, 0, NULL);
	for (const char *name = NULL; nodes && (name = g_dir_read_name(nodes));) {
		g_autofree char *folder = g_build_filename(nodes_folder, name, NULL);
		g_auto(contain_record) record = contain_record_read(folder);
		for (guint i = 0; i < record.groups->len; i++)
			cgroup_root_remove(record.groups->pdata[i]);
	}
}
