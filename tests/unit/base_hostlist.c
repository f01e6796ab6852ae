#include "unit.h"

#include "base/hostlist.h"

static char *expand(const char *text)
{
	g_autoptr(GPtrArray) names = hostlist_expand(text, NULL);
	if (!names)
		return NULL;
	g_ptr_array_add(names, NULL);
	return g_strjoinv(" ", (char **)names->pdata);
}

static char *fold(const char *words)
{
	g_auto(GStrv) names = g_strsplit(words, " ", -1);
	return hostlist_fold((const char *const *)names, g_strv_length(names));
}

TEST(folding_and_expanding_undo_each_other)
{
	static const char *const cases[][2] = {
		{ "", "" },
		{ "n1", "n1" },
		{ "n[01-02,7],login", "n01 n02 n7 login" },
		{ "n[9-10]", "n9 n10" },
		{ "n[099-100]", "n099 n100" },
		{ "n[9,010]", "n9 n010" },
		{ "n[2,1,1]", "n2 n1 n1" },
		{ "n,n1,na1", "n n1 na1" },
		{ "127.0.0.[2-3]", "127.0.0.2 127.0.0.3" },
		{ "[1-2]", "1 2" },
		{ "n12345678901234567890,n1", "n12345678901234567890 n1" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		assert_text(expand(cases[i][0]), cases[i][1]);
		assert_text(fold(cases[i][1]), cases[i][0]);
	}
}

TEST(a_name_may_have_several_groups_and_a_suffix)
{
	assert_text(expand("r[1-2]n[3,5]-ib"), "r1n3-ib r1n5-ib r2n3-ib r2n5-ib");
	assert_text(expand(" a,,b\r\n\tc[1] "), "a b c1");
}

TEST(bad_syntax_is_refused)
{
	const char *const bad[] = { "n[1",   "n1]",   "n[]",    "n[a]",  "n[2-1]",
				    "n[1-]", "n[1,]", "n[[1]]", "n[1 2]" };
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		assert_null(expand(bad[i]));
}

TEST(a_huge_list_is_refused_unexpanded)
{
	const char *const huge[] = { "n[1-9999999999]", "n[0-9223372036854775807]",
				     "a[1-999999]b[1-999999]c[1-999999]d[1-999999]",
				     "a[1-600000],b[1-600000]" };
	for (size_t i = 0; i < G_N_ELEMENTS(huge); i++) {
		g_autoptr(GError) error = NULL;
		assert_null(hostlist_expand(huge[i], &error));
		assert_non_null(strstr(error->message, "more than 1000000 names"));
	}
}

TEST(names_sort_by_their_numbers)
{
	assert_true(hostlist_compare("n2", "n10") < 0);
	assert_true(hostlist_compare("n09", "n10") < 0);
	assert_true(hostlist_compare("b1", "a2") > 0);
	assert_int_equal(hostlist_compare("n1", "n1"), 0);
}
