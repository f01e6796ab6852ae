/* Group fixtures that give the tests an empty working folder. */
#pragma once

#include "unit.h"

static inline int enter_scratch_folder(void **state)
{
	*state = g_dir_make_tmp(NULL, NULL);
	return *state ? chdir(*state) : -1;
}

static inline int remove_scratch_folder(void **state)
{
	file_remove_tree(*state);
	g_free(*state);
	return 0;
}
