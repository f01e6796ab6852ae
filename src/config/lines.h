/* The syntax of slurm.conf: comments, quotes, continuation lines and Include. It knows no keys.
 * Text from files and from elsewhere becomes one list of lines, each of which knows its origin. */
#pragma once

#include "base/error.h"

typedef struct {
	char *key, *value;
} config_pair;

typedef struct {
	char *origin;  /* for messages: "slurm.conf:12" */
	char *text;    /* on one line, without comments */
	GArray *pairs; /* config_pair; at least one */
} config_line;

typedef struct {
	GPtrArray *lines; /* config_line */
	size_t bytes_read;
} config_lines;

config_lines *config_lines_new(void);
void config_lines_free(config_lines *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(config_lines, config_lines_free)

/* A relative Include starts from the folder of the file that names it. */
bool config_lines_add_file(config_lines *list, const char *path, GError **error);
/* `origin` names the text in messages. A relative Include starts from the working folder. */
bool config_lines_add_text(config_lines *list, const char *origin, const char *text,
			   GError **error);

/* A line that has been read elsewhere. Takes over the strings of `pair`. */
void config_lines_add_pair(config_lines *list, const char *origin, const char *text,
			   config_pair pair);

/* Text that reads back as the same lines, and includes no file. */
char *config_lines_format(const config_lines *list);

/* The last value that the line gives a key, in any case, or NULL. */
const char *config_line_value(const config_line *line, const char *name);
