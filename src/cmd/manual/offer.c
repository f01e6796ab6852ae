#include "cmd/manual/offer.h"

#include <string.h>

#define ASK_JOBS "ask squeue --noheader --format=%F"
#define ASK_NODES "ask sinfo --noheader --Node --format=%N"

typedef struct {
	const char *pattern, *offer;
} rule;

static const rule by_value[] = {
	{ "^JOB\\.STEP$", "ask squeue --noheader --steps --format=%i" },
	{ "\\b(JOBS?|IDS)\\b", ASK_JOBS },
	{ "\\b(FILE|PATTERN|PROGRAM|SCRIPT|SOURCE|TRACE|WHERE)\\b", "files" },
	{ "\\b(BUNDLE|DIR|FOLDER)\\b", "folders" },
	{ "\\bNODES?\\b", ASK_NODES },
	{ 0 },
};

static const rule by_name[] = {
	{ "^(jobs?|jobid)$", ASK_JOBS },
	{ "^partition$", "ask sinfo --noheader --format=%R" },
	{ "^accounts?$", "ask sacctmgr --noheader --parsable2 show account format=account" },
	{ "^qos$", "ask sacctmgr --noheader --parsable2 show qos format=name" },
	{ "^users?$", "users" },
	{ 0 },
};

static const char *apply(const rule *rules, const char *text)
{
	for (; rules->pattern; rules++) {
		if (g_regex_match_simple(rules->pattern, text, 0, 0))
			return rules->offer;
	}
	return NULL;
}

static bool has_option(const help_page *page, const char *name)
{
	for (const help_part *part = help_begin(page); part < help_end(page); part++) {
		if (!g_strcmp0(part->name, name))
			return true;
	}
	return false;
}

/* Fields go by name in --Format where there is one, since --format then takes letters. */
static bool takes_fields(const help_page *page, const char *name)
{
	return has_option(page, "helpformat") &&
	       !strcmp(name, has_option(page, "Format") ? "Format" : "format");
}

char *offer_for_option(const help_page *page, const help_part *option)
{
	if (g_regex_match_simple("^[a-z0-9][a-z0-9_|-]*$", option->value, 0, 0))
		return g_strdelimit(g_strconcat("words ", option->value, NULL), "|", ' ');
	if (takes_fields(page, option->name))
		return g_strdup_printf("ask %s --helpformat", page->name);
	const char *offer = apply(by_value, option->value);
	offer = offer ? offer : apply(by_name, option->name);
	return g_strdup(offer ? offer : "none");
}

/* The synopsis without its options. */
static const char *operands_of(const help_page *page)
{
	const char *rest = page->synopsis;
	if (g_str_has_prefix(rest, "[OPTION"))
		rest += strcspn(rest, " ");
	return rest + strspn(rest, " ");
}

const char *offer_for_operands(const help_page *page)
{
	const char *offer = apply(by_value, operands_of(page));
	return offer ? offer : "none";
}

bool offer_passes_on(const help_page *page)
{
	return strstr(page->synopsis, "[ARGUMENT");
}

bool offer_follows_letter(const help_page *page, const help_part *option)
{
	return !option->value_is_optional || !*operands_of(page);
}
