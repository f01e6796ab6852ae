#include "cmd/slipway/cluster/meters.h"

#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "config/folder.h"
#include "energy/meter_paths.h"
#include "energy/sources/sysfs.h"

static GPtrArray *list_files(const char *dir)
{
	g_autofree char *run = folder_run(dir, NULL);
	return run ? sysfs_list(run, "", "meter") : g_ptr_array_new();
}

static pid_t holder_of(const char *path)
{
	return g_str_has_suffix(path, METER_LOCK_SUFFIX) ? file_lock_holder(path) : 0;
}

static json_t *describe(const char *lock)
{
	pid_t pid = holder_of(lock);
	g_autoptr(GString) text = pid > 0 ? file_read(lock, KIB, NULL) : NULL;
	g_auto(GStrv) lines = g_strsplit(text ? text->str : "", "\n", 3);
	if (g_strv_length(lines) < 3 || !*lines[1])
		return NULL;
	return json_pack("{s:s?, s:i, s:s}", "node", *lines[0] ? lines[0] : NULL, "pid", pid,
			 "sources", lines[1]);
}

static json_t *list_meters(const char *dir)
{
	json_t *list = json_array();
	g_autoptr(GPtrArray) paths = list_files(dir);
	for (guint i = 0; i < paths->len; i++)
		json_array_append_new(list, describe(paths->pdata[i]));
	return list;
}

GArray *meters_pids(const char *dir)
{
	GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	g_autoptr(GPtrArray) paths = list_files(dir);
	for (guint i = 0; i < paths->len; i++) {
		pid_t pid = holder_of(paths->pdata[i]);
		if (pid > 0)
			g_array_append_val(pids, pid);
	}
	return pids;
}

void meters_add_json(json_t *status, const char *dir)
{
	json_auto_t *list = list_meters(dir);
	if (json_array_size(list))
		json_object_set(status, "meters", list);
}

void meters_print(const char *dir)
{
	json_auto_t *list = list_meters(dir);
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *meter = json_array_get(list, i);
		const char *node = json_string_value(json_object_get(meter, "node"));
		g_autofree char *line =
			g_strdup_printf("Meter of %s: %s (pid %d)", node ? node : "this host",
					json_string_value(json_object_get(meter, "sources")),
					(int)json_integer_value(json_object_get(meter, "pid")));
		g_autofree char *printable = text_printable(line);
		puts(printable);
	}
}
