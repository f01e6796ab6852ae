/* The formats that a page is written in. Each function appends to `out`. */
#pragma once

#include "cmd/common/help.h"

/* The page of `slipway COMMAND`, or with `bare`, of the command under Slurm's name for it. */
void write_man(GString *out, const help_page *page, bool bare, const char *date);

/* Assignments of its options and verbs, as completion.bash or completion.zsh reads them. */
void write_bash(GString *out, const help_page *page);
void write_zsh(GString *out, const help_page *page);
