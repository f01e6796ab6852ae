/* The one line of a config that holds a secret: AccountingDatabase, a libpq connection string. It
 * has libpq's quoting rather than slurm.conf's, so it takes the rest of its line. */
#pragma once

#include "config/lines.h"

#define SECRET_KEY "AccountingDatabase"

/* Such a line is for the controller alone: it is not shown, and not passed on. */
bool config_line_is_secret(const config_line *line);

/* If the line at *text is one, adds it to the list and moves to the next. */
bool secret_take_line(config_lines *list, const char *origin, const char **text);
