/* Tells `slipway wait` how far its jobs have come.
 *
 * A follower first finds its jobs, a page at a time: in the store, which alone has those that have
 * ended, and in the core. From then on each change updates its tally. It is told when that has
 * changed, but not before it has read the last message, and never so often that the telling takes
 * more than a small part of the controller's time. */
#include "controller/commit.h"
#include "controller/internal.h"
#include "controller/records.h"
#include "controller/rpc/rpc.h"
#include "core/job/array.h"
#include "core/job/dependency.h"
#include "wire/message.h"

/* How far a set of jobs has come. A change of one job costs a few look-ups, whatever the size of
 * the set, and an array costs no more than its records in the core.
 *
 * What the core has said of a job is newer than what the store says, so the two may be heard in
 * any order. */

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

typedef struct {
	/* For each phase, from a record's id to the number of jobs that it stands for. */
	GHashTable *records[PHASE_COUNT];
	uint64_t jobs[PHASE_COUNT]; /* but for PHASE_COMPLETED, which is the rest */
	uint64_t total;
	GHashTable *arrays; /* array_parts by id */
} tally;

static void array_part_free(void *data)
{
	array_part *part = data;
	task_set_clear(&part->tasks);
	task_set_clear(&part->failed);
	g_free(part);
}

static tally *tally_new(void)
{
	tally *self = g_new0(tally, 1);
	for (phase each = 0; each < PHASE_COUNT; each++)
		self->records[each] = g_hash_table_new(NULL, NULL);
	self->arrays = g_hash_table_new_full(NULL, NULL, NULL, array_part_free);
	return self;
}

static void tally_free(tally *self)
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

/* Adds one record that is not of an array. */
static void tally_add_job(tally *self, const job *live)
{
	self->total += find(self, live->id) == PHASE_COUNT;
	file(self, live->id, phase_of(live), 1);
}

static void tally_add_ended_job(tally *self, uint32_t id, bool completed)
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

/* Adds some of an array's tasks, or with NULL all. `array` is the core's, or else the store's. */
static void tally_add_array(tally *self, const job_array *array, const task_set *tasks)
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

/* Whether it counts this record, or some of its tasks. */
static bool tally_has(const tally *self, const job *record)
{
	if (!record->array)
		return find(self, record->id) < PHASE_COUNT;
	const array_part *part = find_part(self, record->array->id);
	return part && count_within(part, &record->tasks);
}

/* Takes in a change. Returns whether the record is one that it counts. */
static bool tally_note(tally *self, const job *changed)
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

/* No job runs, and each that is left is held or has a dependency. */
static bool tally_is_blocked(const tally *self)
{
	return !self->jobs[PHASE_RUNNING] && !self->jobs[PHASE_QUEUED] && self->jobs[PHASE_BLOCKED];
}

static bool tally_is_over(const tally *self)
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

/* For a core whose changes have all been noted. This takes time in proportion to the jobs that
 * run and, where it is blocked, to those that are left. What depends on `asker`, which may be NULL,
 * is stuck. Jobs that have failed are named at the end, or before if `in_full`. */
static Progress *tally_describe(const tally *self, const core *state, const job *asker,
				int64_t now_us, bool in_full, arena *pool)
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

#define PAGE_TARGETS 512
#define LEAST_SPACING_US (SECOND_US / 10)
#define SPACING_PER_COST 100
#define KEPT_BYTES_PER_BYTE 16 /* of the request, once it is decoded */

/* A target, and what the store has under its id. */
typedef struct {
	Target target;
	bool is_optional; /* it counts only if it is the asker's */
	const JobRecord *record;
	const ArrayRecord *array; /* the one that has that id, or else the record's */
} lead;

typedef struct {
	peer *to;
	arena *pool;
	FollowJobs *request;
	tally *tally;
	GArray *adopted; /* ids that it has not been told of */

	GArray *leads; /* the page that is being looked up; NULL once all are found */
	arena *page_pool;
	size_t next_target;
	uint32_t next_id, end_id; /* the optional ones that are left */
	GError *error;

	bool owes_answer, has_changed, was_told_of_end;
	int64_t next_report_us; /* by the monotonic clock */
	loop_timer *alarm;
} follower;

static void follower_free(follower *self)
{
	g_ptr_array_remove_fast(self->to->controller->followers, self);
	loop_timer_free(self->alarm);
	g_clear_pointer(&self->leads, g_array_unref);
	g_array_unref(self->adopted);
	g_clear_error(&self->error);
	tally_free(self->tally);
	arena_free(self->page_pool);
	arena_free(self->pool);
	peer_unref(self->to);
	g_free(self);
}

static follower *follower_of(const peer *who)
{
	const GPtrArray *all = who->controller->followers;
	for (guint i = 0; all && i < all->len; i++) {
		if (((follower *)all->pdata[i])->to == who)
			return all->pdata[i];
	}
	return NULL;
}

/* NULL unless that is a job of this user's which runs. */
static const job *asker_of(const follower *self)
{
	const job *found = core_find_job(self->to->controller->core, self->request->asker, NULL);
	return found && found->uid == self->to->uid && job_has_started(found) ? found : NULL;
}

/* The tasks of the asker's array are left out with it: each would wait for the others. */
static void adopt(follower *self, const job *record)
{
	if (!self->request->own || record->uid != self->to->uid || record->superseded)
		return;
	const job *asker = asker_of(self);
	if (asker &&
	    (asker->leader == record->leader || (asker->array && asker->array == record->array)))
		return;
	if (tally_has(self->tally, record))
		return;
	if (record->array)
		tally_add_array(self->tally, record->array, NULL);
	else
		tally_add_job(self->tally, record);
	g_array_append_vals(self->adopted, record->array ? &record->array->id : &record->id, 1);
	self->has_changed = true;
}

static void look_up(void *data)
{
	follower *self = data;
	store *source = self->to->controller->store;
	for (guint i = 0; i < self->leads->len && !self->error; i++) {
		lead *each = &g_array_index(self->leads, lead, i);
		uint32_t id = each->target.job + each->target.het_offset;
		each->record = store_read_latest(source, id, self->page_pool, &self->error);
		/* An array outlasts the record that had its id, which is purged by its own age. */
		if (!self->error && (!each->record || each->record->array))
			each->array = store_read_array(source,
						       each->record ? each->record->array->job : id,
						       self->page_pool, &self->error);
	}
}

static bool add_array(follower *self, const lead *found, GError **error)
{
	uint32_t id = found->array->id;
	const job_array *live = core_find_array(self->to->controller->core, id);
	g_autoptr(job_array) past = live ? NULL : records_read_array(found->array);
	const job_array *array = live ? live : past;
	if (!array)
		return fail(error, ERROR_STORE, "the store has a damaged record of array %u", id);
	const char *text = found->target.array_tasks;
	g_auto(task_set) tasks = { 0 };
	if (found->record && found->record->id != id && !found->is_optional) {
		const ArrayPart *own = found->record->array;
		if (text)
			return fail(error, ERROR_JOB_ID, "job %u is a part of array %u",
				    found->target.job, id);
		if (own->has_task)
			task_set_append(&tasks, own->task);
		text = own->tasks;
	}
	if (text && !task_set_parse(&tasks, text, error))
		return false;
	g_auto(task_set) known = task_set_common(&array->tasks, &tasks);
	if (tasks.count && !known.count)
		return fail(error, ERROR_JOB_ID, "array %u has no task %s", id, text);
	tally_add_array(self->tally, array, tasks.count ? &tasks : NULL);
	return true;
}

static bool add_job(follower *self, const lead *found, GError **error)
{
	const Target *target = &found->target;
	const JobRecord *record = found->record;
	if (target->array_tasks)
		return fail(error, ERROR_JOB_ID, "job %u is not an array", target->job);
	const job *live = core_find_job(self->to->controller->core, record->id, NULL);
	if (live)
		tally_add_job(self->tally, live);
	else
		tally_add_ended_job(self->tally, record->id, record->state == JOB_COMPLETED);
	return true;
}

/* Whether the store was read before a commit that ended the job. */
static bool is_outdated(const follower *self, const lead *found)
{
	const core *state = self->to->controller->core;
	if (found->array)
		return !found->array->ended && !core_find_array(state, found->array->id);
	return found->record && !job_state_is_final(found->record->state) &&
	       !core_find_job(state, found->record->id, NULL);
}

/* Adds to `again` what has to be looked up before the job counts in full. */
static bool add_lead(follower *self, const lead *found, GArray *again, GError **error)
{
	const Target *target = &found->target;
	const JobRecord *record = found->record;
	if (found->is_optional && (!record || record->uid != self->to->uid))
		return true;
	if (target->has_het_offset && (!record || record->het_leader != target->job))
		return fail(error, ERROR_JOB_ID, "job %u has no component %u", target->job,
			    target->het_offset);
	if (!record && !found->array)
		return fail(error, ERROR_JOB_ID, "there is no job %u in the queue or the history",
			    target->job);
	if (is_outdated(self, found)) {
		g_array_append_val(again, ((lead){ *target, found->is_optional }));
		return true;
	}
	if (found->is_optional) {
		const job *asker = asker_of(self);
		if (asker && asker->array && found->array && asker->array->id == found->array->id)
			return true;
		g_array_append_vals(self->adopted, found->array ? &found->array->id : &record->id,
				    1);
	}
	if (found->array)
		return add_array(self, found, error);
	for (uint32_t offset = 1;
	     !target->has_het_offset && !record->het_offset && offset < record->het_size;
	     offset++) {
		lead component = { *target };
		message_set(&component.target, het_offset, offset);
		g_array_append_val(again, component);
	}
	return add_job(self, found, error);
}

static void fill_page(follower *self)
{
	const FollowJobs *request = self->request;
	while (self->leads->len < PAGE_TARGETS && self->next_target < request->n_targets)
		g_array_append_val(self->leads, ((lead){ *request->targets[self->next_target++] }));
	while (self->leads->len < PAGE_TARGETS && self->next_id < self->end_id) {
		lead next = { TARGET__INIT, true };
		next.target.job = self->next_id++;
		g_array_append_val(self->leads, next);
	}
}

static void on_looked_up(void *data);

static void on_committed(void *context, bool committed)
{
	follower *self = context;
	if (committed)
		worker_submit(self->to->controller, look_up, on_looked_up, self);
	else
		follower_free(self);
}

static void go_on(follower *self)
{
	controller *owner = self->to->controller;
	fill_page(self);
	if (self->leads->len) {
		turn_defer(owner, on_committed, self);
		return;
	}
	g_clear_pointer(&self->leads, g_array_unref);
	const job *asker = asker_of(self);
	if (!asker || !tally_has(self->tally, asker))
		return;
	fail(&self->error, ERROR_INVALID, "job %u would wait for itself", asker->id);
	turn_reply_failure(self->to, self->error);
	follower_free(self);
}

static void on_looked_up(void *data)
{
	follower *self = data;
	g_autoptr(GArray) found = self->leads;
	self->leads = g_array_new(FALSE, FALSE, sizeof(lead));
	for (guint i = 0; self->to->link && i < found->len && !self->error; i++)
		add_lead(self, &g_array_index(found, lead, i), self->leads, &self->error);
	arena_free(self->page_pool);
	self->page_pool = arena_new();
	if (self->error && self->to->link)
		turn_reply_failure(self->to, self->error);
	if (self->error || !self->to->link)
		follower_free(self);
	else
		go_on(self);
}

/* Waking the loop is enough: each turn ends in follow_report. */
static void on_alarm(void *context)
{
}

bool follow_jobs(peer *from, Message *request, GError **error)
{
	controller *owner = from->controller;
	follower *self = follower_of(from);
	if (self) {
		self->owes_answer = true;
		return true;
	}
	size_t bytes = KEPT_BYTES_PER_BYTE * follow_jobs__get_packed_size(request->follow_jobs);
	if (!peer_limits_may_stay(from, STAY_TO_WAIT, bytes, error))
		return false;
	self = g_new(follower, 1);
	*self = (follower){ peer_ref(from),
			    arena_new(),
			    .tally = tally_new(),
			    .adopted = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
			    .leads = g_array_new(FALSE, FALSE, sizeof(lead)),
			    .page_pool = arena_new(),
			    .owes_answer = true,
			    .alarm = loop_timer_new(owner->loop, on_alarm, NULL) };
	self->request = message_copy(self->pool, request->follow_jobs);
	if (self->request->own && self->request->from_job) {
		self->next_id = self->request->from_job;
		self->end_id = core_next_job_id(owner->core);
	}
	if (!owner->followers)
		owner->followers = g_ptr_array_new();
	g_ptr_array_add(owner->followers, self);
	GHashTableIter all;
	g_hash_table_iter_init(&all, core_jobs(owner->core));
	for (const job *each = NULL;
	     self->request->own && g_hash_table_iter_next(&all, NULL, (void **)&each);)
		adopt(self, each);
	go_on(self);
	return true;
}

/* One that is still finding its jobs is freed when the store has answered. */
void follow_stop(peer *who)
{
	follower *self = follower_of(who);
	if (self && !self->leads)
		follower_free(self);
}

void follow_note_job(controller *self, const job *changed)
{
	for (guint i = 0; self->followers && i < self->followers->len; i++) {
		follower *each = self->followers->pdata[i];
		if (!each->to->link)
			continue;
		bool counts = tally_note(each->tally, changed);
		if (!counts)
			adopt(each, changed);
		/* Any job may be the one that a chain of dependencies leads to. */
		each->has_changed |= counts || tally_is_blocked(each->tally);
	}
}

static void report(follower *self, int64_t now_us)
{
	const core *state = self->to->controller->core;
	g_autoptr(arena) pool = arena_new();
	Progress *progress = tally_describe(self->tally, state, asker_of(self), clock_now_us(),
					    self->owes_answer, pool);
	progress->adopted = (uint32_t *)self->adopted->data;
	progress->n_adopted = self->adopted->len;
	progress->next_job = core_next_job_id(state);
	progress->is_answer = self->owes_answer;
	turn_send(self->to, MESSAGE(PROGRESS, progress, progress));
	g_array_set_size(self->adopted, 0);
	self->owes_answer = self->has_changed = false;
	int64_t cost_us = g_get_monotonic_time() - now_us;
	self->next_report_us = now_us + MAX(cost_us * SPACING_PER_COST, LEAST_SPACING_US);
}

void follow_report(controller *self)
{
	for (guint i = 0; self->followers && i < self->followers->len; i++) {
		follower *each = self->followers->pdata[i];
		if (!(each->has_changed || each->owes_answer) || each->leads ||
		    link_backlog(each->to->link))
			continue;
		/* The first end is told at once, since a command is about to return. */
		bool has_ended = tally_is_over(each->tally) && !each->was_told_of_end;
		int64_t now_us = g_get_monotonic_time();
		each->was_told_of_end |= has_ended;
		if (has_ended || each->owes_answer || now_us >= each->next_report_us)
			report(each, now_us);
		else
			loop_timer_after(each->alarm,
					 (uint64_t)(each->next_report_us - now_us) / 1000 + 1);
	}
}
