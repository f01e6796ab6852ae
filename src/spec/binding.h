/* The functions of the rows --cpu-bind and --mem-bind. They refuse a value that the nodes would. */
#pragma once

#include "spec/draft.h"

bool binding_set_cpus(draft *self, const char *value);
bool binding_set_memory(draft *self, const char *value);
