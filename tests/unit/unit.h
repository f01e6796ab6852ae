/* cmocka, with what it needs included first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

/* cmocka's macro would replace base/error.h's function. */
#undef fail

/* Compares a string from g_malloc, and frees it. */
#define assert_text(actual, expected)                                                              \
	do {                                                                                       \
		g_autofree char *actual_text = (actual);                                           \
		assert_non_null(actual_text);                                                      \
		assert_string_equal(actual_text, expected);                                        \
	} while (0)
