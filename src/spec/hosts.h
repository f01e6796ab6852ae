/* --nodelist, --nodefile, --exclude and SLURM_HOSTFILE, into the host lists of a shape.
 *
 * A list, and each line of a host file, holds names or bracket forms that commas or blanks set
 * apart. "n1*3" is n1 three times, and in a file "#" starts a comment. Order and repeats matter
 * only to the arbitrary distribution, where the list also gives the counts of tasks and nodes. */
#pragma once

#include "spec/draft.h"

bool hosts_resolve(draft *self);
