/* The scanner of options follows the rules of getopt_long. */
#include "base/scanner.h"
#include "unit.h"

/* What it finds in `line`: "row=value" for each option, and then the problem or the operands. */
static char *scan_line(const char *line, bool mixed)
{
	g_auto(GStrv) owned = g_strsplit(line, " ", -1);
	g_autofree char **words = g_memdup2(owned, (g_strv_length(owned) + 1) * sizeof(*owned));
	g_auto(scanner) scan = { words, mixed ? words : NULL };
	scanner_add(&scan, (scanner_option){ "user|users", 'u', VALUE_REQUIRED, "user" });
	scanner_add(&scan, (scanner_option){ "unit", 0, VALUE_NONE, "unit" });
	scanner_add(&scan, (scanner_option){ "jobs", 'j', VALUE_OPTIONAL, "jobs" });
	scanner_add(&scan, (scanner_option){ "long", 'l', VALUE_NONE, "long" });
	GString *found = g_string_new(NULL);
	while (scanner_next(&scan) == SCAN_OPTION)
		g_string_append_printf(found, "%s=%s ", (const char *)scan.option->row,
				       scan.value ? scan.value : "");
	g_autofree char *operands = g_strjoinv(",", mixed ? words : (char **)scan.words);
	return g_string_free(g_string_append(found, scan.problem ? scan.problem : operands), FALSE);
}

TEST(names_are_cut_short_and_letters_cluster)
{
	assert_text(scan_line("--us a --users=b -lua -lu -l x", false),
		    "user=a user=b long= user=a long= user=-l x");
	assert_text(scan_line("-j1 --jobs=2 -j 3", false), "jobs=1 jobs=2 jobs= 3");
}

TEST(operands_end_the_options_or_are_gathered)
{
	assert_text(scan_line("-l a -l", false), "long= a,-l");
	assert_text(scan_line("-- -l", false), "-l");
	assert_text(scan_line("a -l - -u b c -- -l --", true), "long= user=b a,-,c,-l,--");
}

TEST(a_problem_has_the_words_of_getopt)
{
	assert_text(scan_line("--u", false),
		    "option '--u' is ambiguous; possibilities: '--user' '--unit'");
	assert_text(scan_line("--user|users", false), "unrecognized option '--user|users'");
	assert_text(scan_line("--lo=1", false), "option '--long' doesn't allow an argument");
	assert_text(scan_line("--users", false), "option '--users' requires an argument");
	assert_text(scan_line("-lu", false), "long= option requires an argument -- 'u'");
	assert_text(scan_line("-x", false), "invalid option -- 'x'");
}
