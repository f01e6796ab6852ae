/* cmocka, and the headers that most tests need. A test is defined with TEST, and no list names it
 * again: main.c runs the tests of a file in their order, each in an empty working folder. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

/* cmocka's macro would replace base/error.h's function. */
#undef fail

#include "base/arena.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/limits.h"

/* Begins the definition of a test. Its one `parameter` is the state that `set_up` has made. */
#define TEST_WITH(name, parameter, set_up, tear_down)                                              \
	static void name(parameter);                                                               \
	static void run_##name(void **state)                                                       \
	{                                                                                          \
		name(*state);                                                                      \
	}                                                                                          \
	__attribute__((constructor(1000 + __LINE__))) static void add_##name(void)                 \
	{                                                                                          \
		unit_add((struct CMUnitTest){ #name, run_##name, set_up, tear_down });             \
	}                                                                                          \
	static void name(parameter)
#define TEST(name) TEST_WITH(name, void *unused, NULL, NULL)
void unit_add(struct CMUnitTest test);

/* A test's state is the arena for its records. Times are in UTC. */
static inline int make_pool(void **state)
{
	setenv("TZ", "UTC", 1);
	tzset();
	*state = arena_new();
	return 0;
}

static inline int free_pool(void **state)
{
	arena_free(*state);
	return 0;
}

#define POOL_TEST(name) TEST_WITH(name, arena *pool, make_pool, free_pool)

/* Compares a string from g_malloc, and frees it. */
#define assert_text(actual, expected)                                                              \
	do {                                                                                       \
		g_autofree char *actual_text = (actual);                                           \
		assert_non_null(actual_text);                                                      \
		assert_string_equal(actual_text, expected);                                        \
	} while (0)

static inline void write_bytes(const char *path, const char *bytes, size_t size)
{
	unlink(path); /* or GLib would sync its replacement */
	assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
}

static inline void write_file(const char *path, const char *text)
{
	write_bytes(path, text, strlen(text));
}
