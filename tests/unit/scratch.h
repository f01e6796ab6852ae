/* Group fixtures that give the tests an empty working folder. */
#pragma once

#include <unistd.h>

#include "unit.h"

#include "base/file.h"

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

static inline void write_file(const char *path, const char *text)
{
	unlink(path); /* or GLib would sync its replacement */
	assert_true(g_file_set_contents(path, text, -1, NULL));
}
