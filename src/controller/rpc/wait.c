/* Tells `slipway wait` how far its jobs have come.
 *
 * A follower first finds its jobs, a page at a time: in the store, which alone has those that have
 * ended, and in the core. From then on each change updates its tally. It is told when that has
 * changed, but not before it has read the last message, and never so often that the telling takes
 * more than a small part of the controller's time. */
#include "controller/commit.h"
#include "controller/peer_limits.h"
#include "controller/records.h"
#include "controller/rpc/rpc.h"
#include "controller/rpc/wait_tally.h"
#include "controller/worker.h"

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
	Progress *news = tally_describe(self->tally, state, asker_of(self), clock_now_us(),
					self->owes_answer, pool);
	news->adopted = (uint32_t *)self->adopted->data;
	news->n_adopted = self->adopted->len;
	news->next_job = core_next_job_id(state);
	news->is_answer = self->owes_answer;
	turn_send(self->to, MESSAGE(PROGRESS, progress, news));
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
