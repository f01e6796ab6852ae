/* What a shell offers for a value. It follows from the word that stands for the value in --help, or
 * from the option's name. Both completion.bash and completion.zsh read these forms:
 *
 *   none, files, folders, users
 *   words A B C
 *   ask ARGUMENTS     the words that `slipway ARGUMENTS` prints
 */
#pragma once

#include "cmd/common/help.h"

char *offer_for_option(const help_page *page, const help_part *option);
const char *offer_for_operands(const help_page *page);
/* Whether the first operand starts a command line that is not this command's to read. */
bool offer_passes_on(const help_page *page);
/* Whether the value of the option's letter may be the next word. That holds too for an optional one
 * that the command takes as its operand, as in `squeue -j 45`. */
bool offer_follows_letter(const help_page *page, const help_part *option);
