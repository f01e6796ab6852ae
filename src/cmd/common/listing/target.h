/* Job ids as people write them: 45, 45.0, 45.batch, 48+1 for a component, and 12_3, 12_3.0 or
 * 12_[4-9,20] for tasks of an array. What squeue prints, 12_[4-9%2], reads back too. */
#pragma once

#include "cmd/common/listing/flags.h"
#include "wire/message.h"

#define TARGET_FORMS "an id looks like 45, 45.0, 45.batch, 48+1, 12_3 or 12_[4-9]"

/* A Target's array_tasks lives as long as the process. */
bool target_parse(const char *text, Target *target);
char *target_format(const Target *target);

/* As flag_each_word, but a comma within brackets does not end a word. */
bool target_each_word(void *member, const char *list, flag_setter *set);
