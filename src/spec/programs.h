/* The file of --multi-prog. A line is RANKS PROGRAM [ARGUMENTS], where RANKS is a list such as
 * "0,2-3", or "*" for all others. Single quotes and backslashes protect blanks, a backslash at the
 * end continues the line, and "#" starts a comment. */
#pragma once

#include "spec/draft.h"

/* Turns the component's argv, a file and further arguments for every program, into its programs.
 * A request that gave no size gets a task for each rank. */
bool programs_resolve(draft *self);
