/* A batch script, from a file, standard input or --wrap, made ready to run. */
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "spec/inputs.h"
#include "spec/internal.h"

static char *search_path(const char *search, const char *name)
{
	if (!search || strchr(name, '/') || access(name, F_OK) == 0)
		return g_strdup(name);
	g_auto(GStrv) folders = g_strsplit(search, ":", -1);
	for (char **folder = folders; *folder; folder++) {
		g_autofree char *path = g_build_filename(*folder, name, NULL);
		if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && access(path, R_OK) == 0)
			return g_steal_pointer(&path);
	}
	return g_strdup(name);
}

/* A descriptor's name would mean something else in the job. */
static bool is_lasting_path(const char *path)
{
	return g_file_test(path, G_FILE_TEST_IS_REGULAR) && !g_str_has_prefix(path, "/dev/fd/") &&
	       !g_str_has_prefix(path, "/proc/");
}

static GString *read_text(const request_context *context, arena *pool, const char *path,
			  batch_script *script, GError **error)
{
	/* Opening /dev/stdin fails if it is a socket, or another user's pipe. */
	if (!path || !strcmp(path, "/dev/stdin"))
		return file_read_fd(STDIN_FILENO, script->label, SCRIPT_MAX_BYTES, error);
	g_autofree char *found = search_path(g_environ_getenv(context->variables, "PATH"), path);
	if (is_lasting_path(found)) {
		script->path = paths_absolute(context, pool, found, error);
		if (!script->path)
			return NULL;
	}
	return file_read(found, SCRIPT_MAX_BYTES, error);
}

static bool check_start(const batch_script *script, bool was_empty, refusal *why)
{
	if (!script->size) {
		refusal_set(why, REFUSAL_ERROR,
			    was_empty ? "Batch script is empty!"
				      : "Batch script contains only whitespace!");
		return refusal_hint(why,
				    "%s holds no commands; name a script, or use --wrap=COMMAND",
				    script->label);
	}
	if (g_str_has_prefix(script->text, "#!"))
		return true;
	refusal_set(why, REFUSAL_ERROR,
		    "This does not look like a batch script.  The first line must start with #!");
	if (strlen(script->text) != script->size)
		return refusal_hint(why, "%s is not text; to run a program, use --wrap=COMMAND",
				    script->label);
	return refusal_hint(why, "begin %s with a line such as #!/bin/bash", script->label);
}

bool script_read(const request_context *context, arena *pool, const char *path,
		 batch_script *script, refusal *why)
{
	*script = (batch_script){ .first_line = 1,
				  .label = path ? path : "standard input",
				  .name = path ? basename(path) : "sbatch",
				  .path = "" };
	g_autoptr(GError) error = NULL;
	g_autoptr(GString) text = read_text(context, pool, path, script, &error);
	if (!text) {
		refusal_set(why, REFUSAL_ERROR,
			    error->code == ERROR_INVALID ? "Batch script %s is too large"
							 : "Unable to open file %s",
			    script->label);
		return refusal_hint(why, "%s", error->message);
	}
	text_normalize(text);
	size_t start = 0;
	for (; g_ascii_isspace(text->str[start]); start++)
		script->first_line += text->str[start] == '\n';
	script->size = text->len - start;
	script->text = arena_copy(pool, text->str + start, script->size + 1);
	return check_start(script, text->len == 0, why);
}

batch_script script_wrap(arena *pool, const char *command)
{
	const char *text = arena_adopt(pool, g_strdup_printf("#!/bin/sh\n%s\n", command));
	return (batch_script){ .text = text,
			       .size = strlen(text),
			       .first_line = 1,
			       .label = "--wrap",
			       .name = "wrap",
			       .path = "" };
}
