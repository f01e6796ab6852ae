/* The syntax of slurm.conf: comments, quotes, continuation lines and Include. It knows no keys.
 * Text from files and from elsewhere becomes one list of lines, each of which knows its origin. */
#pragma once

#include "base/error.h"

typedef struct {
	char *key, *value;
} config_pair;

/* What a line does. A config's own lines declare; config/changes.h has the others. */
typedef enum {
	LINE_DECLARES,
	LINE_CREATES,
	LINE_INVITES,
	LINE_UPDATES,
	LINE_DELETES,
} line_verb;

typedef struct {
	char *origin;  /* for messages: "slurm.conf:12" */
	char *text;    /* on one line, without comments */
	GArray *pairs; /* config_pair; at least one */
	line_verb verb;
} config_line;

static inline const config_pair *config_line_pair(const config_line *line, guint index)
{
	return &g_array_index(line->pairs, config_pair, index);
}

static inline bool config_line_starts_with(const config_line *line, const char *key)
{
	return !g_ascii_strcasecmp(config_line_pair(line, 0)->key, key);
}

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

/* A line of another list. Lines are counted, so either list may be freed first. */
void config_lines_share(config_lines *list, config_line *line);

/* Text that reads back as the same lines, and includes no file. */
char *config_lines_format(const config_lines *list);

/* The last value that the line gives a key, in any case, or NULL. */
const char *config_line_value(const config_line *line, const char *name);

/* The one line of a config that holds a secret: AccountingDatabase, a libpq connection string. It
 * has libpq's quoting rather than slurm.conf's, so it takes the rest of its line. */

#define SECRET_KEY "AccountingDatabase"

/* Such a line is for the controller alone: it is not shown, and not passed on. */
bool config_line_is_secret(const config_line *line);
