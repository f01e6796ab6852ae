/* Listings of jobs. They come from the store, a page at a time and no faster than the client reads,
 * so a long one holds up neither the loop nor the commits between its pages. */
#include "base/clock.h"
#include "base/limits.h"
#include "controller/access.h"
#include "controller/commit.h"
#include "controller/records.h"
#include "controller/rpc/rpc.h"
#include "controller/scheduling.h"
#include "controller/worker.h"
#include "core/job/array.h"

#define PAGE_JOBS 128
/* An id of two or three bytes makes three sweeps of the store. */
#define SEARCH_BYTES_PER_BYTE 48

typedef struct listing listing;
struct listing {
	peer *to;
	peer_role role; /* its own copy, for the worker */
	arena *pool;
	JobQuery *query;
	store_search *search;
	GArray *rows;
	guint rows_read;
	guint started_end; /* the rows before this index, from the last waiting record on, are new
			    */
	uint32_t array;    /* of that record */
	task_set listed;   /* its tasks that have been listed as waiting */
	bool reading, rows_are_counted;
	arena *page_pool;
	JobPage page;
	step_range steps;     /* of the last job that was read */
	StepPage *more_steps; /* instead of `page` */
	GError *error;
	size_t cost; /* in its user's bytes in flight */
};

static void add_cost(listing *self, size_t bytes)
{
	self->cost += bytes;
	self->to->use->bytes += bytes;
}

static void listing_end(listing *self)
{
	self->to->listing = NULL;
	self->to->use->bytes -= self->cost;
	peer_unref(self->to);
	store_search_free(self->search);
	task_set_clear(&self->listed);
	arena_free(self->pool);
	g_clear_pointer(&self->rows, g_array_unref);
	g_clear_error(&self->error);
	g_free(self);
}

/* The job may have been purged since the last page. */
static void read_more_steps(listing *self, store *source)
{
	int64_t row = g_array_index(self->rows, int64_t, self->rows_read - 1);
	self->steps.most_bytes = PAGE_BYTES;
	JobRecord *record = store_read_job_page(source, row, STEPS_ALL, &self->steps,
						self->page_pool, &self->error);
	if (g_error_matches(self->error, SLIPWAY_ERROR, ERROR_JOB_ID))
		g_clear_error(&self->error);
	self->more_steps = message_new(self->page_pool, step_page);
	self->more_steps->steps = record ? records_publish(record)->steps : NULL;
	self->more_steps->n_steps = record ? record->n_steps : 0;
	self->more_steps->last = !self->steps.has_more;
}

/* Takes the next row, and queues the tasks that have left it since the search. */
static bool next_row(listing *self, store *source, int64_t *row, bool *is_new)
{
	guint before = self->rows->len;
	if (!store_search_add_started(source, self->search, self->rows, self->rows_read,
				      &self->error))
		return false;
	*is_new = self->rows_read < self->started_end;
	*row = g_array_index(self->rows, int64_t, self->rows_read++);
	self->started_end = MAX(self->started_end, self->rows_read) + self->rows->len - before;
	return true;
}

/* An array may have waiting records on several pages, and a task may leave one that has been sent.
 */
static bool is_listed_already(listing *self, const ArrayPart *part, bool is_new)
{
	if (!part)
		return false;
	if (part->job != self->array)
		task_set_clear(&self->listed);
	self->array = part->job;
	g_auto(task_set) tasks = { 0 };
	if (part->tasks && !task_set_parse(&tasks, part->tasks, NULL))
		return false;
	if (is_new && task_set_has(&self->listed, part->tasks ? tasks.runs->first : part->task))
		return true;
	if (part->tasks)
		task_set_add_all(&self->listed, &tasks);
	return false;
}

static void read_page(void *data)
{
	listing *self = data;
	store *source = self->to->controller->store;
	if (!self->rows && !(self->rows = store_search_on(source, self->search, &self->error)))
		return;
	if (self->steps.has_more) {
		read_more_steps(self, source);
		return;
	}
	JobPage *page = &self->page;
	page->jobs = arena_array(self->page_pool, JobRecord *, PAGE_JOBS);
	size_t bytes = 0;
	while (self->rows_read < self->rows->len && page->n_jobs < PAGE_JOBS &&
	       bytes < PAGE_BYTES && !self->steps.has_more) {
		int64_t row = 0;
		bool is_new = false;
		if (!next_row(self, source, &row, &is_new))
			return;
		self->steps = (step_range){ 0, PAGE_BYTES - bytes };
		JobRecord *record = store_read_job_page(
			source, row, self->query->with_steps ? STEPS_ALL : STEPS_NONE, &self->steps,
			self->page_pool, &self->error);
		if (g_error_matches(self->error, SLIPWAY_ERROR, ERROR_JOB_ID)) {
			g_clear_error(&self->error);
			continue;
		}
		if (!record)
			return;
		if (is_listed_already(self, record->array, is_new)) {
			self->steps.has_more = false;
			continue;
		}
		page->jobs[page->n_jobs++] =
			access_redact(records_publish(record), self->to->uid, self->role);
		bytes += job_record__get_packed_size(record);
	}
	page->has_more_steps = page->more_steps = self->steps.has_more;
	page->last = self->rows_read == self->rows->len && !page->more_steps;
}

/* Why a job waits changes too often to be worth a commit. */
static void refresh_reasons(core *state, const listing *self, JobPage *page)
{
	for (size_t i = 0; i < page->n_jobs; i++) {
		JobRecord *record = page->jobs[i];
		const job *live = record->state == JOB_PENDING
					  ? core_find_job(state, record->id, NULL)
					  : NULL;
		if (live && live->state == JOB_PENDING && live->attempt == record->attempt)
			scheduling_refresh_job(state, live, self->query, record, self->page_pool);
	}
}

static void on_page_read(void *data)
{
	listing *self = data;
	peer *to = self->to;
	self->reading = false;
	if (self->rows && !self->rows_are_counted)
		add_cost(self, self->rows->len * sizeof(int64_t));
	self->rows_are_counted = self->rows != NULL;
	if (self->error) {
		Failure failure = failure_from_error(self->error);
		link_send(to->link, MESSAGE(FAILURE, failure, &failure));
	} else if (self->more_steps) {
		link_send(to->link,
			  MESSAGE(STEP_PAGE, step_page, g_steal_pointer(&self->more_steps)));
	} else if (self->rows) {
		refresh_reasons(to->controller->core, self, &self->page);
		link_send(to->link, MESSAGE(JOB_PAGE, job_page, &self->page));
	}
	arena_free(self->page_pool);
	if (self->error || self->page.last)
		listing_end(self);
	else
		query_resume(to);
}

void query_resume(peer *who)
{
	listing *self = who->listing;
	if (!self)
		list_queue_resume(who);
	if (!self || self->reading)
		return;
	if (!who->link) {
		listing_end(self);
	} else if (link_backlog(who->link) == 0) {
		self->reading = true;
		self->page = (JobPage)JOB_PAGE__INIT;
		self->page_pool = arena_new();
		worker_submit(who->controller, read_page, on_page_read, self);
	}
}

bool query_jobs(peer *from, Message *request, GError **error)
{
	if (from->listing || from->brief)
		return fail(error, ERROR_PROTOCOL, "a listing is under way on this link");
	/* In a nested cluster, the partition that a job shows is not the one that the core knows.
	 */
	if (request->job_query->brief && from->controller->config->network.nested == NESTED_NO) {
		list_queue_start(from, request->job_query);
		return true;
	}
	listing *self = from->listing = g_new0(listing, 1);
	self->to = peer_ref(from);
	self->role = from->role;
	self->pool = arena_new();
	self->query = message_copy(self->pool, request->job_query);
	add_cost(self,
		 PAGE_BYTES + SEARCH_BYTES_PER_BYTE * job_query__get_packed_size(self->query));
	if (self->query->recent)
		self->query->ended_after_us =
			clock_now_us() - from->controller->config->min_job_age_s * SECOND_US;
	if (!(self->search = store_search_new(self->query, error))) {
		listing_end(self);
		return false;
	}
	query_resume(from);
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
	g_autoptr(arena) pool = arena_new();
	turn_send_with_files(from, MESSAGE(SCRIPT, script, &(Script)SCRIPT__INIT), target->origin);
	return true;
}
