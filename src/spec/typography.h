/* Characters that word processors and web pages put in place of dashes, quotes and spaces. They
 * look right, so an error that only echoes them tells the user nothing. */
#pragma once

#include "spec/refusal.h"

bool typography_starts_with_dash(const char *text);
/* Whether it starts with a curly quote or an unusual space: what was meant to set words apart. */
bool typography_starts_with_separator(const char *text);

/* If `text` has any of them, makes the hint name the first and show the text as it was meant, and
 * returns true. */
bool typography_hint(refusal *why, const char *text);
