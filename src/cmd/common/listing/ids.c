#include "cmd/common/listing/ids.h"

#include "base/number.h"
#include "base/task_set.h"
#include "cmd/common/listing/target.h"

#define ANY UINT32_MAX

typedef struct {
	uint32_t job, het_offset, step;
} id_key;

/* What the list has under one key: all of it, or some of an array's tasks. */
typedef struct {
	id_key key;
	bool whole;
	task_set tasks;
} id_entry;

static guint hash_key(const void *item)
{
	const id_key *key = item;
	return (key->job * 31 + key->het_offset) * 65599 + key->step;
}

static gboolean equal_keys(const void *first, const void *second)
{
	const id_key *a = first;
	const id_key *b = second;
	return a->job == b->job && a->het_offset == b->het_offset && a->step == b->step;
}

static void entry_free(void *item)
{
	task_set_clear(&((id_entry *)item)->tasks);
	g_free(item);
}

static void begin(id_list *ids)
{
	if (ids->targets)
		return;
	ids->targets = g_array_new(FALSE, FALSE, sizeof(Target));
	ids->index = g_hash_table_new_full(hash_key, equal_keys, entry_free, NULL);
}

void id_list_clear(id_list *ids)
{
	g_clear_pointer(&ids->targets, g_array_unref);
	g_clear_pointer(&ids->index, g_hash_table_unref);
}

static void add_tasks(task_set *tasks, const char *more)
{
	uint32_t task = 0;
	if (number_parse_u32(more, tasks->count ? task_set_last(tasks) + 1 : 0, TASK_ID_MAX,
			     &task)) {
		task_set_append(tasks, task);
		return;
	}
	g_autofree char *had = task_set_format_short(tasks);
	g_autofree char *both = g_strconcat(had, *had ? "," : "", more, NULL);
	task_set_clear(tasks);
	task_set_parse(tasks, both, NULL);
}

void id_list_add(id_list *ids, const Target *target)
{
	id_key key = { target->job, target->has_het_offset ? target->het_offset : ANY,
		       target->has_step ? target->step : ANY };
	begin(ids);
	g_array_append_val(ids->targets, *target);
	id_entry *entry = g_hash_table_lookup(ids->index, &key);
	if (!entry) {
		entry = g_memdup2(&(id_entry){ key }, sizeof(*entry));
		g_hash_table_add(ids->index, entry);
	}
	if (target->array_tasks)
		add_tasks(&entry->tasks, target->array_tasks);
	else
		entry->whole = true;
}

void id_list_drop_steps(id_list *ids)
{
	for (guint i = 0, count = ids->targets ? ids->targets->len : 0; i < count; i++) {
		Target whole = g_array_index(ids->targets, Target, i);
		bool had_step = whole.has_step;
		whole.has_step = false;
		if (had_step)
			id_list_add(ids, &whole);
	}
}

static bool add_word(void *ids, const char *word)
{
	Target target;
	if (!target_parse(word, &target))
		return refuse(TARGET_FORMS, "Invalid job id: %s", word);
	id_list_add(ids, &target);
	return true;
}

bool filter_add_ids(void *member, const char *value)
{
	begin(member);
	return target_each_word(member, value, add_word);
}

static const id_entry *find(const id_list *ids, uint32_t job, uint32_t het_offset, uint32_t step)
{
	static const id_entry nothing;
	const id_entry *entry = g_hash_table_lookup(ids->index, &(id_key){ job, het_offset, step });
	return entry ? entry : &nothing;
}

static bool has_whole(const id_list *ids, const JobRecord *job, uint32_t step)
{
	if (find(ids, job->id, ANY, step)->whole)
		return true;
	if (job->array)
		return find(ids, job->array->job, ANY, step)->whole;
	return job->het_leader &&
	       ((!ids->leaders_alone && find(ids, job->het_leader, ANY, step)->whole) ||
		find(ids, job->het_leader, job->het_offset, step)->whole);
}

static task_set named_tasks(const id_list *ids, const ArrayPart *part, uint32_t step)
{
	const task_set *asked = &find(ids, part->job, ANY, step)->tasks;
	if (!part->tasks)
		return task_set_common(TASK_SET_OF(part->task), asked);
	g_auto(task_set) tasks = { 0 };
	task_set_parse(&tasks, part->tasks, NULL);
	return task_set_common(&tasks, asked);
}

static bool has(const id_list *ids, const JobRecord *job, uint32_t step)
{
	if (has_whole(ids, job, step))
		return true;
	g_auto(task_set) tasks = job->array ? named_tasks(ids, job->array, step) : (task_set){ 0 };
	return tasks.count;
}

bool id_list_has(const id_list *ids, const JobRecord *job, const StepRecord *step)
{
	return !ids->index || has(ids, job, ANY) || (step && has(ids, job, step->id));
}

void id_list_trim(const id_list *ids, JobRecord *job, arena *pool)
{
	ArrayPart *part = job->array;
	if (!ids->index || !part || !part->tasks || has_whole(ids, job, ANY))
		return;
	g_auto(task_set) tasks = named_tasks(ids, part, ANY);
	if (tasks.count == 1) {
		part->tasks = NULL;
		message_set(part, task, task_set_last(&tasks));
	} else if (tasks.count) {
		part->tasks = arena_adopt(pool, task_set_format_short(&tasks));
		part->throttle = 0; /* which is of the array, not of these */
	}
}

void id_list_narrow(const id_list *ids, JobQuery *query, arena *pool)
{
	query->jobs = arena_array(pool, uint32_t, ids->targets->len);
	query->array_parts = arena_array(pool, Target *, ids->targets->len);
	for (size_t i = 0; i < ids->targets->len; i++) {
		Target *target = &g_array_index(ids->targets, Target, i);
		if (target->array_tasks)
			query->array_parts[query->n_array_parts++] = target;
		else
			query->jobs[query->n_jobs++] = target->job;
	}
}
