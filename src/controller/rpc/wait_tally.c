#include "controller/rpc/wait_tally.h"

#include "core/job/dependency.h"

typedef enum {
	PHASE_BLOCKED, /* by a hold or a dependency */
	PHASE_QUEUED,
	PHASE_RUNNING,
	PHASE_COMPLETED,
	PHASE_FAILED,
	PHASE_COUNT,
} phase;

/* The tasks that have ended are those that are in no record, so nothing is kept for each. */
typedef struct {
	task_set tasks;
	bool is_whole;
	task_set failed;      /* of those, once the array has left the core */
	uint32_t failures;    /* how many of `tasks` */
	uint32_t of_failures; /* of the whole array, when that was counted */
} array_part;

struct tally {
	/* For each phase, from a record's id to the number of jobs that it stands for. */
	GHashTable *records[PHASE_COUNT];
	uint64_t jobs[PHASE_COUNT]; /* but for PHASE_COMPLETED, which is the rest */
	uint64_t total;
	GHashTable *arrays; /* array_parts by id */
};

static void array_part_free(void *data)
{
	array_part *part = data;
	task_set_clear(&part->tasks);
	task_set_clear(&part->failed);
	g_free(part);
}

tally *tally_new(void)
{
	tally *self = g_new0(tally, 1);
	for (phase each = 0; each < PHASE_COUNT; each++)
		self->records[each] = g_hash_table_new(NULL, NULL);
	self->arrays = g_hash_table_new_full(NULL, NULL, NULL, array_part_free);
	return self;
}

void tally_free(tally *self)
{
	for (phase each = 0; each < PHASE_COUNT; each++)
		g_hash_table_unref(self->records[each]);
	g_hash_table_unref(self->arrays);
	g_free(self);
}

static phase phase_of(const job *record)
{
	if (record->retired)
		return record->state == JOB_COMPLETED ? PHASE_COMPLETED : PHASE_FAILED;
	const job *leader = record->leader;
	if (leader->state != JOB_PENDING)
		return PHASE_RUNNING;
	return leader->hold || leader->dependency ? PHASE_BLOCKED : PHASE_QUEUED;
}

/* PHASE_COUNT if it is in none. */
static phase find(const tally *self, uint32_t id)
{
	phase each = 0;
	while (each < PHASE_COUNT &&
	       !g_hash_table_contains(self->records[each], GUINT_TO_POINTER(id)))
		each++;
	return each;
}

static void file(tally *self, uint32_t id, phase now, uint32_t jobs)
{
	phase before = find(self, id);
	void *counted = NULL;
	if (before < PHASE_COUNT) {
		g_hash_table_steal_extended(self->records[before], GUINT_TO_POINTER(id), NULL,
					    &counted);
		self->jobs[before] -= GPOINTER_TO_UINT(counted);
	}
	if (jobs)
		g_hash_table_insert(self->records[now], GUINT_TO_POINTER(id),
				    GUINT_TO_POINTER(jobs));
	self->jobs[now] += jobs;
}

void tally_add_job(tally *self, const job *live)
{
	self->total += find(self, live->id) == PHASE_COUNT;
	file(self, live->id, phase_of(live), 1);
}

void tally_add_ended_job(tally *self, uint32_t id, bool completed)
{
	if (find(self, id) < PHASE_COUNT)
		return;
	self->total++;
	file(self, id, completed ? PHASE_COMPLETED : PHASE_FAILED, 1);
}

static uint32_t count_within(const array_part *part, const task_set *tasks)
{
	if (part->is_whole)
		return tasks->count;
	if (tasks->count == 1)
		return task_set_has(&part->tasks, tasks->runs->first);
	g_auto(task_set) common = task_set_common(&part->tasks, tasks);
	return common.count;
}

static void count_failures(tally *self, array_part *part, const job_array *array)
{
	self->jobs[PHASE_FAILED] -= part->failures;
	part->failures = count_within(part, &array->failed);
	part->of_failures = array->failed.count;
	self->jobs[PHASE_FAILED] += part->failures;
	task_set_clear(&part->failed);
	if (!array->live)
		part->failed = task_set_common(&part->tasks, &array->failed);
}

static void file_tasks(tally *self, const array_part *part, const job *record)
{
	file(self, record->id, phase_of(record),
	     record->retired ? 0 : count_within(part, &record->tasks));
}

static array_part *find_part(const tally *self, uint32_t array_id)
{
	return g_hash_table_lookup(self->arrays, GUINT_TO_POINTER(array_id));
}

void tally_add_array(tally *self, const job_array *array, const task_set *tasks)
{
	array_part *part = find_part(self, array->id);
	if (part && part->is_whole)
		return;
	if (!part) {
		part = g_new0(array_part, 1);
		g_hash_table_insert(self->arrays, GUINT_TO_POINTER(array->id), part);
	}
	g_auto(task_set) added = task_set_common(&array->tasks, tasks ? tasks : &array->tasks);
	self->total -= part->tasks.count;
	task_set_add_all(&part->tasks, &added);
	self->total += part->tasks.count;
	part->is_whole = part->tasks.count == array->tasks.count;
	count_failures(self, part, array);
	g_autoptr(GPtrArray) records = array_find_records(array, tasks);
	for (guint i = 0; i < records->len; i++)
		file_tasks(self, part, records->pdata[i]);
}

bool tally_has(const tally *self, const job *record)
{
	if (!record->array)
		return find(self, record->id) < PHASE_COUNT;
	const array_part *part = find_part(self, record->array->id);
	return part && count_within(part, &record->tasks);
}

bool tally_note(tally *self, const job *changed)
{
	const job_array *array = changed->array;
	array_part *part = array ? find_part(self, array->id) : NULL;
	if (array ? !part : !tally_has(self, changed))
		return false;
	/* The next attempt has the same id, and is among the changes too. */
	if (changed->superseded)
		return true;
	if (!array) {
		tally_add_job(self, changed);
		return true;
	}
	file_tasks(self, part, changed);
	/* One task may be requeued as another fails, which leaves the count as it was. */
	if (part->of_failures != array->failed.count || changed->ends_array ||
	    phase_of(changed) == PHASE_FAILED)
		count_failures(self, part, array);
	return true;
}

bool tally_is_blocked(const tally *self)
{
	return !self->jobs[PHASE_RUNNING] && !self->jobs[PHASE_QUEUED] && self->jobs[PHASE_BLOCKED];
}

bool tally_is_over(const tally *self)
{
	return !self->jobs[PHASE_RUNNING] && !self->jobs[PHASE_QUEUED] &&
	       !self->jobs[PHASE_BLOCKED];
}

static GPtrArray *records_in(const tally *self, phase wanted, const core *state)
{
	GPtrArray *records = g_ptr_array_new();
	GHashTableIter all;
	g_hash_table_iter_init(&all, self->records[wanted]);
	for (void *id = NULL; g_hash_table_iter_next(&all, &id, NULL);)
		g_ptr_array_add(records, core_find_job(state, GPOINTER_TO_UINT(id), NULL));
	return records;
}

static void describe_running(const tally *self, const core *state, int64_t now_us, Progress *made)
{
	g_autoptr(GPtrArray) running = records_in(self, PHASE_RUNNING, state);
	int64_t last_us = now_us;
	FOR_POINTERS (const job *, each, running) {
		made->mean_age_us += (now_us - each->start_us) / running->len;
		if (each->state == JOB_RUNNING)
			last_us = MAX(last_us, job_deadline_us(each));
	}
	if (last_us > now_us && last_us != TIME_NEVER)
		message_set(made, longest_left_us, last_us - now_us);
}

/* A time will come. Nor is a singleton given up, since it does not name what it waits for. */
static bool may_be_met_alone(const dependency *awaited)
{
	for (const condition *each = awaited->conditions;
	     each < awaited->conditions + awaited->count; each++) {
		if (each->verdict == VERDICT_OPEN && (each->due_us || each->kind == SINGLETON))
			return true;
	}
	return false;
}

/* Whether a chain of dependencies leads from a blocked job to one that goes on by itself. */
static bool is_satisfiable(const tally *self, const core *state, const job *asker)
{
	g_autoptr(GPtrArray) open = records_in(self, PHASE_BLOCKED, state);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	while (open->len) {
		job *next = ((job *)g_ptr_array_steal_index(open, open->len - 1))->leader;
		if ((asker && next == asker->leader) || !g_hash_table_add(seen, next))
			continue;
		if (phase_of(next) != PHASE_BLOCKED)
			return true;
		if (job_is_held(next) || next->reason == REASON_DEPENDENCY_NEVER)
			continue;
		if (may_be_met_alone(next->dependency))
			return true;
		dependency_add_awaited(state, next->dependency, open);
	}
	return false;
}

static void add_name(GArray *names, uint32_t id, const task_set *tasks, arena *pool)
{
	Target name = TARGET__INIT;
	name.job = id;
	name.array_tasks = tasks ? arena_adopt(pool, task_set_format_short(tasks)) : NULL;
	g_array_append_val(names, name);
}

static int by_job(const void *a, const void *b)
{
	uint32_t left = ((const Target *)a)->job;
	uint32_t right = ((const Target *)b)->job;
	return (left > right) - (left < right);
}

static Target **first_names(GArray *names, size_t *count, arena *pool)
{
	g_array_sort(names, by_job);
	*count = MIN(names->len, FOLLOW_MAX_NAMED);
	Target **first = arena_array(pool, Target *, *count);
	for (size_t i = 0; i < *count; i++)
		first[i] = arena_copy(pool, &g_array_index(names, Target, i), sizeof(Target));
	return first;
}

static void name_failures(const tally *self, const core *state, Progress *made, arena *pool)
{
	g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(Target));
	GHashTableIter all;
	void *id = NULL;
	g_hash_table_iter_init(&all, self->records[PHASE_FAILED]);
	while (g_hash_table_iter_next(&all, &id, NULL))
		add_name(names, GPOINTER_TO_UINT(id), NULL, pool);
	g_hash_table_iter_init(&all, self->arrays);
	for (const array_part *part = NULL; g_hash_table_iter_next(&all, &id, (void **)&part);) {
		const job_array *live = core_find_array(state, GPOINTER_TO_UINT(id));
		g_auto(task_set) failed =
			task_set_common(&part->tasks, live ? &live->failed : &part->failed);
		if (failed.count)
			add_name(names, GPOINTER_TO_UINT(id), &failed, pool);
	}
	made->failures = first_names(names, &made->n_failures, pool);
}

static void name_stuck(const tally *self, const core *state, Progress *made, arena *pool)
{
	g_autoptr(GArray) names = g_array_new(FALSE, FALSE, sizeof(Target));
	g_autoptr(GPtrArray) blocked = records_in(self, PHASE_BLOCKED, state);
	FOR_POINTERS (const job *, each, blocked) {
		if (!each->array) {
			add_name(names, each->id, NULL, pool);
			continue;
		}
		g_auto(task_set) tasks =
			task_set_common(&find_part(self, each->array->id)->tasks, &each->tasks);
		add_name(names, each->array->id, &tasks, pool);
	}
	made->stuck = first_names(names, &made->n_stuck, pool);
}

Progress *tally_describe(const tally *self, const core *state, const job *asker, int64_t now_us,
			 bool in_full, arena *pool)
{
	Progress *made = message_new(pool, progress);
	made->pending = self->jobs[PHASE_BLOCKED] + self->jobs[PHASE_QUEUED];
	made->running = self->jobs[PHASE_RUNNING];
	made->failed = self->jobs[PHASE_FAILED];
	made->completed = self->total - made->pending - made->running - made->failed;
	describe_running(self, state, now_us, made);
	if (tally_is_blocked(self) && !is_satisfiable(self, state, asker))
		name_stuck(self, state, made, pool);
	if (in_full || made->n_stuck || tally_is_over(self))
		name_failures(self, state, made, pool);
	return made;
}
