/* A record's place in a job array, as the commands spell it. */
#include "base/number.h"
#include "base/task_set.h"
#include "format/common.h"

#define USUAL_LENGTH 64
#define ELLIPSIS "..."

cell array_job(const row *at)
{
	return at->job->array ? cell_number(at, at->job->array->job) : NO_CELL;
}

cell array_throttle(const row *at)
{
	const ArrayPart *part = at->job->array;
	return part && part->throttle ? cell_number(at, part->throttle) : NO_CELL;
}

/* As in Slurm, the length counts a closing NUL, and 0 is no limit. */
static void shorten(GString *list, const char *asked)
{
	uint32_t length = USUAL_LENGTH;
	if (asked)
		number_parse_u32(asked, 0, UINT32_MAX, &length);
	if (!length)
		return;
	size_t kept = MAX(length, sizeof(ELLIPSIS)) - sizeof(ELLIPSIS);
	if (list->len > kept + 1)
		g_string_append(g_string_truncate(list, kept), ELLIPSIS);
}

cell array_tasks(const row *at)
{
	const ArrayPart *part = at->job->array;
	if (!part || !part->tasks)
		return part ? cell_number(at, part->task) : NO_CELL;
	g_auto(task_set) tasks = { 0 };
	task_set_parse(&tasks, part->tasks, NULL);
	g_autofree char *whole = task_set_format(&tasks);
	GString *list = g_string_new(whole);
	shorten(list, at->style->task_list_length);
	if (part->throttle)
		g_string_append_printf(list, "%%%u", part->throttle);
	return cell_ranked(cell_take(at, g_string_free(list, FALSE)), TASK_ID_MAX + 1);
}

cell array_id(const row *at)
{
	const ArrayPart *part = at->job->array;
	cell tasks = array_tasks(at);
	cell id = cell_printf(at, part->tasks ? "%u_[%s]" : "%u_%s", part->job, tasks.text);
	id = cell_ranked(id, part->job);
	id.minor = tasks.number << 32;
	return id;
}

void array_each_task(const row *at, void (*visit)(const row *at, void *context), void *context)
{
	if (!at->job || !at->job->array || !at->job->array->tasks) {
		visit(at, context);
		return;
	}
	g_auto(task_set) tasks = { 0 };
	task_set_parse(&tasks, at->job->array->tasks, NULL);
	JobRecord job = *at->job;
	ArrayPart part = *job.array;
	part.tasks = NULL;
	job.array = &part;
	row single = *at;
	single.job = &job;
	for (int task = -1; (task = task_set_next(&tasks, (uint32_t)(task + 1))) >= 0;) {
		g_autoptr(arena) pool = arena_new();
		single.pool = pool;
		message_set(&part, task, (uint32_t)task);
		visit(&single, context);
	}
}
