#include "wire/job_filter.h"

#include "base/gres.h"
#include "base/hostlist.h"
#include "base/task_set.h"
#include "base/text.h"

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

void id_list_clear(id_list *ids)
{
	g_clear_pointer(&ids->targets, g_array_unref);
	g_clear_pointer(&ids->index, g_hash_table_unref);
}

void id_list_add(id_list *ids, const Target *target)
{
	if (!ids->targets) {
		ids->targets = g_array_new(FALSE, FALSE, sizeof(Target));
		ids->index = g_hash_table_new_full(hash_key, equal_keys, entry_free, NULL);
	}
	if (!target)
		return;
	id_key key = { target->job, target->has_het_offset ? target->het_offset : ANY,
		       target->has_step ? target->step : ANY };
	g_array_append_val(ids->targets, *target);
	id_entry *entry = g_hash_table_lookup(ids->index, &key);
	if (!entry) {
		entry = g_memdup2(&(id_entry){ key }, sizeof(*entry));
		g_hash_table_add(ids->index, entry);
	}
	g_auto(task_set) tasks = { 0 };
	entry->whole |= !target->array_tasks;
	if (target->array_tasks && task_set_parse(&tasks, target->array_tasks, NULL))
		task_set_add_all(&entry->tasks, &tasks);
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
	FOR_ELEMENTS (Target *, target, ids->targets) {
		if (target->array_tasks)
			query->array_parts[query->n_array_parts++] = target;
		else
			query->jobs[query->n_jobs++] = target->job;
	}
}

#define SETS_OF(self)                                                                              \
	(self)->uids, (self)->gids, (self)->names, (self)->partitions, (self)->accounts,           \
		(self)->qos, (self)->wckeys, (self)->licenses, (self)->lacking, (self)->nodes

void job_filter_clear(job_filter *filter)
{
	GHashTable *sets[] = { SETS_OF(filter) };
	for (size_t i = 0; i < G_N_ELEMENTS(sets); i++)
		g_clear_pointer(&sets[i], g_hash_table_unref);
	id_list_clear(&filter->ids);
	*filter = (job_filter){ 0 };
}

bool state_set_has(const state_set *states, uint32_t state)
{
	return !states->given || (states->members & (1U << MIN(state, 31)));
}

static bool has_number(GHashTable *set, uint32_t number)
{
	return !set || g_hash_table_contains(set, GUINT_TO_POINTER(number));
}

static bool has_word(GHashTable *set, const char *word)
{
	return !set || (word && g_hash_table_contains(set, word));
}

static bool has_any_word(GHashTable *set, const char *list)
{
	g_auto(GStrv) words = set ? g_strsplit(list, ",", -1) : NULL;
	for (char **word = words; set && *word; word++) {
		if (g_hash_table_contains(set, *word))
			return true;
	}
	return !set;
}

static bool has_any_node(GHashTable *set, const char *nodelist)
{
	if (!set)
		return true;
	g_autoptr(GPtrArray) names = hostlist_expand(nodelist, NULL);
	for (size_t i = 0; names && i < names->len; i++) {
		if (g_hash_table_contains(set, names->pdata[i]))
			return true;
	}
	return false;
}

static bool has_any_license(GHashTable *set, const char *list)
{
	g_autoptr(GArray) items = set ? licenses_parse(list, NULL) : NULL;
	for (guint i = 0; items && i < items->len; i++) {
		if (g_hash_table_contains(set, g_array_index(items, license_item, i).name))
			return true;
	}
	return !set;
}

bool job_filter_passes(const job_filter *filter, const JobRecord *job)
{
	const JobSpec *spec = job->spec;
	return has_number(filter->uids, job->uid) && has_number(filter->gids, job->gid) &&
	       has_word(filter->names, spec->name) &&
	       has_any_word(filter->partitions, job->partition) &&
	       has_word(filter->accounts, spec->account) && has_word(filter->qos, spec->qos) &&
	       has_word(filter->wckeys, spec->wckey) && has_word(filter->lacking, NULL) &&
	       has_any_node(filter->nodes, job->nodelist) &&
	       has_any_license(filter->licenses, spec->licenses);
}

static char **list_words(GHashTable *set, size_t *count, arena *pool)
{
	*count = set ? g_hash_table_size(set) : 0;
	return set ? arena_adopt(pool, g_hash_table_get_keys_as_array(set, NULL)) : NULL;
}

static uint32_t *list_numbers(GHashTable *set, size_t *count, arena *pool)
{
	char **keys = list_words(set, count, pool);
	uint32_t *numbers = arena_array(pool, uint32_t, *count);
	for (size_t i = 0; i < *count; i++)
		numbers[i] = GPOINTER_TO_UINT(keys[i]);
	return numbers;
}

void job_filter_narrow(const job_filter *filter, JobQuery *query, arena *pool)
{
	/* Ids narrow it enough, and another user's job must not look like an unknown one. */
	if (filter->ids.targets) {
		id_list_narrow(&filter->ids, query, pool);
		return;
	}
	query->names = list_words(filter->names, &query->n_names, pool);
	query->uids = list_numbers(filter->uids, &query->n_uids, pool);
}

static void add_target(GPtrArray *targets, const JobRecord *job, const StepRecord *step,
		       arena *pool)
{
	Target *target = message_new(pool, target);
	const ArrayPart *part = job->array;
	target->job = job->het_leader ? job->het_leader : part && part->tasks ? part->job : job->id;
	if (job->het_leader)
		message_set(target, het_offset, job->het_offset);
	if (part && part->tasks)
		target->array_tasks = arena_strdup(pool, part->tasks);
	else if (part && part->job == job->id)
		target->array_tasks = arena_adopt(pool, g_strdup_printf("%u", part->task));
	if (step)
		message_set(target, step, step->id);
	g_ptr_array_add(targets, target);
}

void job_filter_select(const job_filter *filter, JobRecord *job, GPtrArray *targets, arena *pool)
{
	if (!state_set_has(&filter->states, job->state) || !job_filter_passes(filter, job))
		return;
	id_list_trim(&filter->ids, job, pool);
	if (id_list_has(&filter->ids, job, NULL)) {
		add_target(targets, job, NULL, pool);
		return;
	}
	FOR_REPEATED (const StepRecord *, step, job, steps) {
		if (id_list_has(&filter->ids, job, step))
			add_target(targets, job, step, pool);
	}
}

JobFilter *job_filter_write(const job_filter *filter, arena *pool)
{
	JobFilter *made = message_new(pool, job_filter);
	made->n_ids = filter->ids.targets ? filter->ids.targets->len : 0;
	made->ids = arena_array(pool, Target *, made->n_ids);
	for (size_t i = 0; i < made->n_ids; i++)
		made->ids[i] = &g_array_index(filter->ids.targets, Target, i);
	made->uids = list_numbers(filter->uids, &made->n_uids, pool);
	made->names = list_words(filter->names, &made->n_names, pool);
	made->partitions = list_words(filter->partitions, &made->n_partitions, pool);
	made->accounts = list_words(filter->accounts, &made->n_accounts, pool);
	made->qos = list_words(filter->qos, &made->n_qos, pool);
	made->wckeys = list_words(filter->wckeys, &made->n_wckeys, pool);
	made->nodes = list_words(filter->nodes, &made->n_nodes, pool);
	made->states = filter->states.given ? filter->states.members : UINT32_MAX;
	/* In the message, an empty list would pass every job. */
	GHashTable *sets[] = { SETS_OF(filter) };
	for (size_t i = 0; i < G_N_ELEMENTS(sets); i++) {
		if (sets[i] && (!g_hash_table_size(sets[i]) || sets[i] == filter->lacking))
			made->states = 0;
	}
	return made;
}

static GHashTable *read_words(char **words, size_t count, bool any_case)
{
	GHashTable *set = !count     ? NULL
			  : any_case ? g_hash_table_new(text_hash_any_case, text_equal_any_case)
				     : g_hash_table_new(g_str_hash, g_str_equal);
	for (size_t i = 0; i < count; i++)
		g_hash_table_add(set, words[i]);
	return set;
}

job_filter job_filter_read(const JobFilter *given)
{
	job_filter made = {
		.states = { true, given->states },
		.uids = given->n_uids ? g_hash_table_new(NULL, NULL) : NULL,
		.names = read_words(given->names, given->n_names, false),
		.partitions = read_words(given->partitions, given->n_partitions, false),
		.accounts = read_words(given->accounts, given->n_accounts, true),
		.qos = read_words(given->qos, given->n_qos, true),
		.wckeys = read_words(given->wckeys, given->n_wckeys, false),
		.nodes = read_words(given->nodes, given->n_nodes, false),
	};
	for (size_t i = 0; i < given->n_uids; i++)
		g_hash_table_add(made.uids, GUINT_TO_POINTER(given->uids[i]));
	FOR_REPEATED (const Target *, id, given, ids)
		id_list_add(&made.ids, id);
	return made;
}
