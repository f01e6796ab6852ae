#include "cli/listing/target.h"

#include <string.h>

#include "base/number.h"
#include "core/states.h"

static bool scan_u32(const char **text, uint32_t max, uint32_t *value)
{
	uint64_t number = 0;
	bool found = number_scan(text, max, &number);
	*value = (uint32_t)number;
	return found;
}

bool target_parse(const char *text, Target *target)
{
	*target = (Target)TARGET__INIT;
	if (!scan_u32(&text, UINT32_MAX, &target->job) || !target->job)
		return false;
	target->has_het_offset = *text == '+';
	text += target->has_het_offset;
	if (target->has_het_offset && !scan_u32(&text, INT32_MAX, &target->het_offset))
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
	if (target->has_step && target->step == STEP_BATCH)
		g_string_append(text, ".batch");
	else if (target->has_step)
		g_string_append_printf(text, ".%u", target->step);
	return g_string_free(text, FALSE);
}

Target target_of_job(const JobRecord *job)
{
	Target target = TARGET__INIT;
	target.job = job->het_leader ? job->het_leader : job->id;
	if (job->het_leader)
		message_set(&target, het_offset, job->het_offset);
	return target;
}

Target **target_pointers(const GArray *targets, arena *pool)
{
	Target **pointers = arena_array(pool, Target *, targets->len);
	for (size_t i = 0; i < targets->len; i++)
		pointers[i] = &g_array_index(targets, Target, i);
	return pointers;
}
