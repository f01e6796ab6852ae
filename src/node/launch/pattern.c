#include "node/launch/pattern.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/number.h"
#include "core/states.h"

#define MAX_WIDTH 10
#define NO_ARRAY_TASK UINT32_C(4294967294)

static void append_number(GString *out, int width, uint32_t number)
{
	g_string_append_printf(out, "%0*u", width, number);
}

static bool append_field(GString *out, char letter, int width, const pattern_values *values)
{
	bool batch = values->step == STEP_BATCH;
	const ArrayPart *array = values->job->array;
	switch (letter) {
	case '%':
		return g_string_append_c(out, '%');
	case 'x':
		return g_string_append(out, values->job->spec->name);
	case 'u':
		return g_string_append(out, values->job->spec->user_name);
	case 'N':
		return values->node && g_string_append(out, values->node);
	case 'A':
		append_number(out, width, array ? array->job : values->job->id);
		return true;
	case 'j':
	case 'J':
		append_number(out, width, values->job->id);
		if (letter == 'J' && !batch)
			g_string_append_printf(out, ".%u", values->step);
		return true;
	case 's':
		if (batch)
			return g_string_append(out, "batch");
		append_number(out, width, values->step);
		return true;
	case 'a':
		append_number(out, width, array && array->has_task ? array->task : NO_ARRAY_TASK);
		return true;
	case 'n':
		append_number(out, width, values->node_index);
		return true;
	case 't':
		append_number(out, width, values->rank);
		return true;
	default:
		return false;
	}
}

/* Reads the width after a "%". Returns where the field's letter is. */
static const char *scan_field(const char *percent, int *width)
{
	const char *letter = percent + 1;
	uint64_t number = 0;
	number_scan(&letter, UINT32_MAX, &number);
	*width = (int)MIN(number, MAX_WIDTH);
	return letter;
}

char *pattern_expand(const char *pattern, const pattern_values *values, const char *work_dir)
{
	bool literal = strchr(pattern, '\\');
	GString *out = g_string_new(NULL);
	if (!g_path_is_absolute(pattern))
		g_string_printf(out, "%s%s", work_dir, g_str_has_suffix(work_dir, "/") ? "" : "/");
	for (const char *at = pattern; *at; at++) {
		int width = 0;
		/* No longer path can be opened, and each "%x" could add a kilobyte to it. */
		bool expands = *at == '%' && !literal && out->len < PATH_MAX;
		const char *letter = expands ? scan_field(at, &width) : NULL;
		if (letter && append_field(out, *letter, width, values))
			at = letter;
		else if (*at != '\\')
			g_string_append_c(out, *at);
	}
	return g_string_free(out, FALSE);
}

bool pattern_varies(const char *pattern)
{
	if (strchr(pattern, '\\'))
		return false;
	for (const char *at = pattern; (at = strchr(at, '%')); at++) {
		int width = 0;
		at = scan_field(at, &width);
		if (!*at)
			return false;
		if (strchr("tnN", *at))
			return true;
	}
	return false;
}

static bool is_within(const char *path, const char *folder)
{
	g_autofree char *inner = g_build_filename(path, "/", NULL);
	g_autofree char *outer = g_build_filename(folder, "/", NULL);
	return g_str_has_prefix(inner, outer);
}

int pattern_open_output(const char *path, const char *work_dir, bool append, GError **error)
{
	int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | (append ? 0 : O_TRUNC);
	int fd = open(path, flags | O_CLOEXEC, 0666);
	g_autofree char *folder = fd < 0 && errno == ENOENT ? g_path_get_dirname(path) : NULL;
	if (folder && is_within(folder, work_dir) && access(work_dir, F_OK) < 0) {
		fail_errno(error, "cannot write to %s: the working folder is gone", path);
		return -1;
	}
	if (folder && g_mkdir_with_parents(folder, 0777) == 0)
		fd = open(path, flags | O_CLOEXEC, 0666);
	if (fd < 0)
		fail_errno(error, "cannot write to %s", path);
	return fd;
}
