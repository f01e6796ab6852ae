/* Reading and writing a dependency. */

#include "base/number.h"
#include "core/job/dependency.h"

#define MOST_DELAY_MIN (100U * 366 * 24 * 60)

static const char *const kinds[] = {
	[AFTER_START] = "after",
	[AFTER_ANY] = "afterany",
	[AFTER_BURST_BUFFER] = "afterburstbuffer",
	[AFTER_OK] = "afterok",
	[AFTER_NOT_OK] = "afternotok",
	[AFTER_CORRESPONDING] = "aftercorr",
	[SINGLETON] = "singleton",
};

static const char *const verdicts[] = {
	[VERDICT_OPEN] = "(unfulfilled)",
	[VERDICT_FAILED] = "(failed)",
};

static bool skip(const char **text, const char *word)
{
	size_t length = strlen(word);
	bool found = !g_ascii_strncasecmp(*text, word, length);
	*text += found ? length : 0;
	return found;
}

static void scan_verdict(const char **text, condition *made)
{
	if (!skip(text, verdicts[VERDICT_OPEN]) && skip(text, verdicts[VERDICT_FAILED]))
		made->verdict = VERDICT_FAILED;
}

/* 12, 12_3 or 12_*; after "after", also with +MINUTES. */
static bool scan_job(const char **text, condition_kind kind, GArray *list)
{
	condition made = { kind, .task = NO_TASK };
	if (!number_scan_u32(text, INT32_MAX, &made.job) || !made.job)
		return false;
	if (skip(text, "_*"))
		made.task = ALL_TASKS;
	else if (skip(text, "_") && !number_scan_u32(text, TASK_ID_MAX, &made.task))
		return false;
	if (kind == AFTER_START && skip(text, "+") &&
	    !number_scan_u32(text, MOST_DELAY_MIN, &made.delay_min))
		return false;
	scan_verdict(text, &made);
	g_array_append_val(list, made);
	return true;
}

/* A kind with its jobs, or one job alone. */
static bool scan_item(const char **text, GArray *list)
{
	if (g_ascii_isdigit(**text))
		return scan_job(text, AFTER_ANY, list);
	if (skip(text, kinds[SINGLETON])) {
		condition made = { SINGLETON };
		scan_verdict(text, &made);
		g_array_append_val(list, made);
		return true;
	}
	for (condition_kind kind = 0; kind < SINGLETON; kind++) {
		const char *rest = *text;
		if (!skip(&rest, kinds[kind]) || *rest != ':')
			continue;
		*text = rest;
		while (skip(text, ":")) {
			if (!scan_job(text, kind, list))
				return false;
		}
		return true;
	}
	return false;
}

bool dependency_is_none(const char *text)
{
	return !text || !*text || !strcmp(text, "0");
}

dependency *dependency_parse(const char *text, GError **error)
{
	bool any = strchr(text, '?');
	if (any && strchr(text, ','))
		return fail_null(error, ERROR_DEPENDENCY,
				 "a dependency joins its parts with ',' (all) or with '?' (any), "
				 "but not both");
	g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(condition));
	const char *at = text;
	bool valid = false;
	while ((valid = scan_item(&at, list)) && skip(&at, any ? "?" : ","))
		continue;
	if (!valid || *at) {
		fail(error, ERROR_DEPENDENCY,
		     "the dependency %s%.40s%s; one looks like afterok:12:13, afterany:14_2, "
		     "afternotok:15, aftercorr:16, after:17+10 or singleton",
		     *at ? "makes no sense from '" : "lacks a job id at its end", at,
		     *at ? "' on" : "");
		return NULL;
	}
	if (list->len > DEPENDENCY_MAX_CONDITIONS)
		return fail_null(error, ERROR_DEPENDENCY, "a job depends on at most %u others",
				 DEPENDENCY_MAX_CONDITIONS);
	dependency *made = g_malloc0(sizeof(dependency) + list->len * sizeof(condition));
	made->any = any;
	made->count = list->len;
	memcpy(made->conditions, list->data, list->len * sizeof(condition));
	return made;
}

static void write_name(GString *text, const condition *item)
{
	g_string_append(text, kinds[item->kind]);
	if (item->kind == SINGLETON)
		return;
	g_string_append_printf(text, ":%u", item->job);
	if (item->task == ALL_TASKS)
		g_string_append(text, "_*");
	else if (item->task != NO_TASK)
		g_string_append_printf(text, "_%u", item->task);
	if (item->delay_min)
		g_string_append_printf(text, "+%u", item->delay_min);
}

char *condition_name(const condition *item)
{
	GString *text = g_string_new(NULL);
	write_name(text, item);
	return g_string_free(text, FALSE);
}

char *dependency_format(const dependency *self)
{
	GString *text = g_string_new(NULL);
	for (const condition *each = self->conditions; each < self->conditions + self->count;
	     each++) {
		if (each->verdict == VERDICT_MET)
			continue;
		if (text->len)
			g_string_append_c(text, self->any ? '?' : ',');
		write_name(text, each);
		g_string_append(text, verdicts[each->verdict]);
	}
	return g_string_free(text, FALSE);
}
