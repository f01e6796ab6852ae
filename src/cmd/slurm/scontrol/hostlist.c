/* show hostnames, show hostlist, show hostlistsorted. These need no cluster. */
#include "base/hostlist.h"

#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "cmd/slurm/scontrol/scontrol.h"

static GPtrArray *expand(const char *list)
{
	g_autoptr(GError) error = NULL;
	GPtrArray *names = hostlist_expand(list, &error);
	if (!names)
		report_failure(NULL, error);
	return names;
}

bool show_hostnames(scontrol *self, char **words)
{
	const char *list = *words ? *words : getenv("SLURM_JOB_NODELIST");
	if (!list)
		list = getenv("SLURM_NODELIST");
	if (!list)
		return refuse("outside a job, give a list such as 'n[1-4]'", "host list is empty");
	g_autoptr(GPtrArray) names = expand(list);
	for (size_t i = 0; names && i < names->len; i++)
		say_line("%s", (const char *)names->pdata[i]);
	return names;
}

/* An absolute path names a file that holds the list. */
static GPtrArray *expand_list_or_file(const char *word)
{
	if (*word != '/')
		return expand(word);
	g_autoptr(GError) error = NULL;
	g_autoptr(GString) text = file_read(word, CONFIG_MAX_BYTES, &error);
	if (!text) {
		report_failure(NULL, error);
		return NULL;
	}
	text_normalize(text);
	return expand(text->str);
}

static bool fold(const char *word, bool sorted)
{
	g_autoptr(GPtrArray) names = expand_list_or_file(word);
	if (!names)
		return false;
	if (sorted)
		hostlist_sort((const char **)names->pdata, names->len);
	g_autofree char *folded = hostlist_fold((const char *const *)names->pdata, names->len);
	say_line("%s", folded);
	return true;
}

bool show_hostlist(scontrol *self, char **words)
{
	return fold(*words, false);
}

bool show_hostlist_sorted(scontrol *self, char **words)
{
	return fold(*words, true);
}
