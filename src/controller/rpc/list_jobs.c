/* Listings of jobs: squeue, sacct, and all else that asks for records.
 *
 * A listing shows one moment, at which the store is to hold just what the core does. The live jobs
 * are found in the core then, and the store opens a snapshot, in which it finds those that had
 * ended. A live job is described from the core if it has not changed since; every other record is
 * read from the snapshot. Only why a job waits, its priority and its energy are as of the page.
 *
 * Pages are made one at a time, and no faster than the client reads, so a long listing holds up
 * neither the loop nor the commits between its pages. */
#include "controller/access.h"
#include "controller/commit.h"
#include "controller/internal.h"
#include "controller/records.h"
#include "controller/rpc/rpc.h"
#include "core/job/array.h"
#include "core/job/patch.h"
#include "core/sched/scheduler.h"
#include "wire/job_line.h"

#define PAGE_RECORDS 128
#define PAGE_LINES 1024
/* An id of two or three bytes makes three sweeps of the store. */
#define SEARCH_BYTES_PER_BYTE 48

typedef struct listing {
	peer *to;
	store *source;
	arena *pool;
	JobQuery *query;
	size_t cost;     /* in its user's bytes in flight */
	bool is_working; /* the worker has it */

	uint64_t revision; /* of the core, at the moment */
	store_snapshot *snapshot;
	store_search *search;
	GArray *rows; /* NULL until the search is over. Those that the core is to give are negative.
		       */
	guint sent;

	/* What the worker has read for the next page. */
	arena *page_pool;
	JobRecord **records; /* for `count` rows from `sent` on; NULL where it has read none */
	guint count;
	step_range steps;     /* of the last of them */
	StepPage *more_steps; /* instead of records */
	GError *error;
} listing;

static void add_cost(listing *self, size_t bytes)
{
	self->cost += bytes;
	self->to->use->bytes += bytes;
}

static void close_snapshot(void *data)
{
	listing *self = data;
	if (self->snapshot)
		store_snapshot_close(self->source, self->snapshot);
	store_search_free(self->search);
	arena_free(self->pool);
	g_clear_pointer(&self->rows, g_array_unref);
	g_clear_error(&self->error);
}

static void listing_end(listing *self)
{
	peer *to = self->to;
	to->listing = NULL;
	to->use->bytes -= self->cost;
	g_queue_remove(&to->controller->new_listings, self);
	worker_submit(to->controller, close_snapshot, g_free, self);
	peer_unref(to);
}

/* ---- On the worker ---- */

/* NULL with no error if the job has been purged meanwhile. */
static JobRecord *read_job(listing *self, int64_t row)
{
	JobRecord *record = store_read_job_page(self->source, self->snapshot, row,
						self->query->with_steps ? STEPS_ALL : STEPS_NONE,
						&self->steps, self->page_pool, &self->error);
	if (g_error_matches(self->error, SLIPWAY_ERROR, ERROR_JOB_ID))
		g_clear_error(&self->error);
	return record;
}

static void read_more_steps(listing *self)
{
	self->steps.most_bytes = PAGE_BYTES;
	JobRecord *record = read_job(self, g_array_index(self->rows, int64_t, self->sent - 1));
	self->more_steps = message_new(self->page_pool, step_page);
	self->more_steps->steps = record ? records_publish(record)->steps : NULL;
	self->more_steps->n_steps = record ? record->n_steps : 0;
	self->more_steps->last = !self->steps.has_more;
}

static void read_records(listing *self)
{
	guint most =
		MIN(self->rows->len - self->sent, self->query->brief ? PAGE_LINES : PAGE_RECORDS);
	self->records = arena_array(self->page_pool, JobRecord *, most);
	size_t bytes = 0;
	for (self->count = 0;
	     self->count < most && bytes < PAGE_BYTES && !self->steps.has_more && !self->error;
	     self->count++) {
		int64_t *row = &g_array_index(self->rows, int64_t, self->sent + self->count);
		if (*row < 0 && !store_snapshot_differs(self->snapshot, -*row))
			continue;
		*row = ABS(*row);
		self->steps = (step_range){ 0, PAGE_BYTES - bytes };
		const JobRecord *record = self->records[self->count] = read_job(self, *row);
		bytes += record ? job_record__get_packed_size(record) : 0;
	}
}

static void read_page(void *data)
{
	listing *self = data;
	if (!self->snapshot)
		self->snapshot = store_snapshot_open(self->source, &self->error);
	if (self->error || !store_snapshot_check(self->snapshot, &self->error))
		return;
	if (!self->rows)
		self->rows =
			store_search_on(self->source, self->snapshot, self->search, &self->error);
	if (self->steps.has_more)
		read_more_steps(self);
	else if (self->rows)
		read_records(self);
}

/* ---- On the loop ---- */

const job *query_find_attempt(const core *state, int64_t row)
{
	const job *live = core_find_job(state, (uint32_t)(ABS(row) >> ATTEMPT_BITS), NULL);
	return live && job_row(live->id, live->attempt) == ABS(row) ? live : NULL;
}

/* Why a job waits changes too often to be worth a commit. */
static void refresh_reason(const listing *self, JobRecord *record, const job *live)
{
	core *state = self->to->controller->core;
	record->reason = policy_reason(state, live);
	record->priority = policy_priority(state, live);
	bool may_start = live->leader->policy.queue_entry || record->reason == REASON_BEGIN_TIME;
	const expected_start *planned =
		self->query->with_plan && may_start ? scheduler_plan(state, live) : NULL;
	if (!planned)
		return;
	message_set(record, planned_start_us, planned->start_us);
	record->planned_nodelist = arena_strdup(self->page_pool, planned->nodelist);
}

/* Returns the bytes that it has added. `live` may be NULL, and `record` if that is not. */
static size_t add_job(const listing *self, JobPage *page, JobRecord *record, const job *live)
{
	controller *owner = self->to->controller;
	JobRecord brief = { MESSAGE_OF(job_record) };
	if (!record && self->query->brief)
		records_brief_job(record = &brief, owner, live, self->page_pool);
	record = records_publish(record ? record : records_job(owner, live, self->page_pool));
	if (live && live->state == JOB_PENDING && record->state == JOB_PENDING)
		refresh_reason(self, record, live);
	if (self->query->brief)
		return job_line_add(page, record, self->page_pool);
	page->jobs[page->n_jobs++] = access_redact(record, self->to, self->page_pool);
	return job_record__get_packed_size(record);
}

/* A job may have changed since the worker passed it over. Then the page ends before it. */
static bool send_page(listing *self)
{
	JobPage page = { MESSAGE_OF(job_page),
			 .jobs = arena_array(self->page_pool, JobRecord *, self->count),
			 .lines = arena_array(self->page_pool, JobLine *, self->count) };
	guint first = self->sent;
	size_t bytes = 0;
	for (guint i = 0; i < self->count; i++) {
		int64_t *row = &g_array_index(self->rows, int64_t, first + i);
		const job *live = query_find_attempt(self->to->controller->core, *row);
		if (*row < 0 && (!live || live->revision > self->revision))
			*row = -*row;
		else if (self->sent == first + i && bytes < PAGE_BYTES) {
			bytes += *row < 0 || self->records[i]
					 ? add_job(self, &page, self->records[i], live)
					 : 0;
			self->sent++;
		}
	}
	self->steps.has_more &= self->sent == first + self->count;
	page.has_more_steps = page.more_steps = self->steps.has_more;
	page.last = self->sent == self->rows->len && !page.more_steps;
	if (page.n_jobs || page.n_lines || page.last)
		link_send(self->to->link, MESSAGE(JOB_PAGE, job_page, &page));
	return page.last;
}

static void on_page_read(void *data)
{
	listing *self = data;
	peer *to = self->to;
	bool is_over = self->error || !to->link;
	self->is_working = false;
	if (self->rows && self->search) {
		g_clear_pointer(&self->search, store_search_free);
		add_cost(self, self->rows->len * sizeof(int64_t));
	}
	if (self->error) {
		Failure failure = failure_from_error(self->error);
		link_send(to->link, MESSAGE(FAILURE, failure, &failure));
	} else if (self->more_steps) {
		link_send(to->link,
			  MESSAGE(STEP_PAGE, step_page, g_steal_pointer(&self->more_steps)));
	} else if (self->rows && to->link) {
		is_over = send_page(self);
	}
	arena_free(self->page_pool);
	if (is_over)
		listing_end(self);
	else
		query_resume(to);
}

static void ask_worker(listing *self)
{
	self->is_working = true;
	self->page_pool = arena_new();
	worker_submit(self->to->controller, read_page, on_page_read, self);
}

void query_resume(peer *who)
{
	listing *self = who->listing;
	if (!self || self->is_working)
		return;
	if (!who->link)
		listing_end(self);
	else if (self->snapshot && link_backlog(who->link) == 0)
		ask_worker(self);
}

static void add_tasks(GHashTable *found, const job_array *array, const char *list)
{
	g_auto(task_set) tasks = { 0 };
	if (!array || (list && !task_set_parse(&tasks, list, NULL)))
		return;
	g_autoptr(GPtrArray) records = array_find_records(array, list ? &tasks : NULL);
	for (guint i = 0; i < records->len; i++)
		g_hash_table_add(found, records->pdata[i]);
}

/* The jobs are its values. */
static GHashTable *find_named(const core *state, const JobQuery *query)
{
	if (!query->n_jobs && !query->n_array_parts)
		return g_hash_table_ref(core_jobs(state));
	GHashTable *found = g_hash_table_new(NULL, NULL);
	for (size_t i = 0; i < query->n_jobs; i++) {
		job *named = core_find_job(state, query->jobs[i], NULL);
		for (job *each = named; each;
		     each = named == named->leader ? each->next_component : NULL)
			g_hash_table_add(found, each);
		add_tasks(found, query->raw_ids ? NULL : core_find_array(state, query->jobs[i]),
			  NULL);
	}
	FOR_REPEATED (const Target *, part, query, array_parts)
		add_tasks(found, core_find_array(state, part->job), part->array_tasks);
	return found;
}

GArray *query_find_live(const core *state, const JobQuery *query)
{
	g_autoptr(GHashTable) jobs = find_named(state, query);
	GArray *places = g_array_new(FALSE, FALSE, sizeof(job_place));
	FOR_VALUES (const job *, each, jobs) {
		job_place found = store_place(job_row(each->id, each->attempt),
					      each->array ? each->array->id : 0,
					      each->is_task ? (int64_t)job_task(each) : -1);
		/* Only the store has the steps that have ended, and the energy. */
		if (query->brief || !job_has_started(each))
			found.row = -found.row;
		if (store_query_wants(query, each->uid, each->spec->name, each->submit_us))
			g_array_append_val(places, found);
	}
	return places;
}

static void begin(listing *self, const core *state)
{
	store_search_set_live(self->search, query_find_live(state, self->query));
	self->revision = core_revision(state);
	ask_worker(self);
}

void query_begin_listings(controller *self)
{
	while (self->new_listings.length && !core_count_changed_jobs(self->core) &&
	       !core_patches(self->core)->len)
		begin(g_queue_pop_head(&self->new_listings), self->core);
}

bool query_jobs(peer *from, Message *request, GError **error)
{
	if (from->listing)
		return fail(error, ERROR_PROTOCOL, "a listing is under way on this link");
	controller *owner = from->controller;
	listing *self = from->listing = g_new(listing, 1);
	*self = (listing){ peer_ref(from), owner->store, arena_new() };
	self->query = message_copy(self->pool, request->job_query);
	add_cost(self,
		 PAGE_BYTES + SEARCH_BYTES_PER_BYTE * job_query__get_packed_size(self->query));
	self->query->with_steps &= !self->query->brief;
	if (self->query->recent)
		self->query->ended_after_us =
			clock_now_us() - owner->config->min_job_age_s * SECOND_US;
	if (!(self->search = store_search_new(self->query, error))) {
		listing_end(self);
		return false;
	}
	g_queue_push_tail(&owner->new_listings, self);
	return true;
}

bool query_script(peer *from, Message *request, GError **error)
{
	const core *state = from->controller->core;
	const job_array *array = core_find_array(state, request->script_query->job);
	const job *target = array ? array_any_record(array)
				  : core_find_job(state, request->script_query->job, error);
	if (!target)
		return false;
	if (target->owner != OWNER_SCRIPT)
		return fail(error, ERROR_INVALID, "job %u is not a batch job", target->id);
	turn_send_with_files(from, MESSAGE(SCRIPT, script, &(Script)SCRIPT__INIT),
			     target->leader->files);
	return true;
}
