/* The main function of every unit test. */
#include <signal.h>
#include <sys/stat.h>

#include "unit.h"

#define MOST_TESTS 100

static struct CMUnitTest tests[MOST_TESTS];
static size_t count;

void unit_add(struct CMUnitTest test)
{
	g_assert(count < MOST_TESTS);
	tests[count++] = test;
}

int main(void)
{
	umask(022);
	signal(SIGPIPE, SIG_IGN);
	int failures = 0;
	for (size_t i = 0; i < count; i++) {
		g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
		if (!folder || chdir(folder) < 0)
			return 1;
		failures += _cmocka_run_group_tests(tests[i].name, &tests[i], 1, NULL, NULL);
		file_remove_tree(folder);
	}
	return failures;
}
