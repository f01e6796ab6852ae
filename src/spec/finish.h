/* What can be settled only when all of a component's settings are known: the options that bear on
 * one another, the files that they name, and the facts about the submitter. */
#pragma once

#include "spec/draft.h"

/* The component's argv is set. */
bool finish_component(draft *self);
