/* Job ids as people write them: 45, 45.0, 45.batch, 48+1 for a component, and 12_3, 12_3.0 or
 * 12_[4-9,20] for tasks of an array. What squeue prints, 12_[4-9%2], reads back too. */
#include "base/number.h"
#include "base/task_set.h"
#include "cmd/common/listing/listing.h"
#include "core/states.h"

static bool parse_tasks(const char *text, size_t length, Target *target)
{
	if (length == 1 && *text == '*')
		return true;
	g_autofree char *list = g_strndup(text, length);
	char *throttle = *list == '[' ? strchr(list, '%') : NULL;
	if (throttle && !strcmp(throttle + 1 + strspn(throttle + 1, G_CSET_DIGITS), "]"))
		g_strlcpy(throttle, "]", 2);
	g_auto(task_set) tasks = { 0 };
	if (!task_set_parse(&tasks, list, NULL))
		return false;
	g_autofree char *plain = task_set_format_short(&tasks);
	target->array_tasks = (char *)g_intern_string(plain);
	return true;
}

bool target_parse(const char *text, Target *target)
{
	*target = (Target)TARGET__INIT;
	if (!number_scan_u32(&text, UINT32_MAX, &target->job) || !target->job)
		return false;
	target->has_het_offset = *text == '+';
	if (*text == '_') {
		size_t length = strcspn(++text, ".");
		if (!parse_tasks(text, length, target))
			return false;
		text += length;
	}
	text += target->has_het_offset;
	if (target->has_het_offset && !number_scan_u32(&text, INT32_MAX, &target->het_offset))
		return false;
	if (*text != '.')
		return !*text;
	message_set(target, step, STEP_BATCH);
	return !strcmp(text, ".batch") ||
	       number_parse_u32(text + 1, 0, STEP_BATCH - 1, &target->step);
}

char *target_format(const Target *target)
{
	GString *text = g_string_new(NULL);
	g_string_printf(text, "%u", target->job);
	if (target->has_het_offset)
		g_string_append_printf(text, "+%u", target->het_offset);
	if (target->array_tasks && strpbrk(target->array_tasks, ",-"))
		g_string_append_printf(text, "_[%s]", target->array_tasks);
	else if (target->array_tasks)
		g_string_append_printf(text, "_%s", target->array_tasks);
	if (target->has_step && target->step == STEP_BATCH)
		g_string_append(text, ".batch");
	else if (target->has_step)
		g_string_append_printf(text, ".%u", target->step);
	return g_string_free(text, FALSE);
}

bool target_each_word(void *member, const char *list, flag_setter *set)
{
	while (*list) {
		size_t length = 0;
		for (bool enclosed = false; list[length] && (enclosed || list[length] != ',');
		     length++)
			enclosed = list[length] == '[' || (enclosed && list[length] != ']');
		g_autofree char *word = g_strndup(list, length);
		if (*g_strstrip(word) && !set(member, word))
			return false;
		list += length + (list[length] == ',');
	}
	return true;
}
