#include "controller/store_lookup.h"

#include "controller/commit.h"
#include "controller/internal.h"
#include "controller/records.h"
#include "core/job/array.h"
#include "core/job/dependency.h"

static void past_job_free(void *data)
{
	past_job *past = data;
	if (past)
		array_free(past->array);
	g_free(past);
}

static void store_lookup_free(store_lookup *self)
{
	peer_unref(self->from);
	g_ptr_array_unref(self->jobs);
	g_hash_table_unref(self->arrays);
	g_hash_table_unref(self->history);
	g_array_unref(self->missing);
	arena_free(self->pool);
	g_clear_error(&self->error);
	g_free(self);
}

static void look(void *data)
{
	store_lookup *self = data;
	g_ptr_array_set_size(self->jobs, 0);
	self->steps->look(self, self->from->controller->store, &self->error);
}

static void on_committed(void *context, bool committed);

static void on_looked(void *data)
{
	store_lookup *self = data;
	controller *owner = self->from->controller;
	self->again = false;
	turn_update_time(owner);
	/* The request may have come on two links, and the other may have been quicker. */
	if (self->from->link && !replies_repeat(self->from, self->request) &&
	    (self->error || !self->steps->answer(self, &self->error)))
		turn_reply_failure(self->from, self->error);
	if (self->again)
		turn_defer(owner, on_committed, self);
	else
		store_lookup_free(self);
}

static void on_committed(void *context, bool committed)
{
	store_lookup *self = context;
	if (committed)
		worker_submit(self->from->controller, look, on_looked, self);
	else
		store_lookup_free(self);
}

store_lookup *store_lookup_start(peer *from, const Message *request,
				 const store_lookup_steps *steps)
{
	store_lookup *self = NEW(store_lookup, peer_ref(from), steps, arena_new(),
				 .jobs = g_ptr_array_new(), .arrays = g_hash_table_new(NULL, NULL),
				 .history = g_hash_table_new_full(NULL, NULL, NULL, past_job_free),
				 .missing = g_array_new(FALSE, FALSE, sizeof(uint32_t)));
	self->request = message_copy(self->pool, request);
	turn_defer(from->controller, on_committed, self);
	return self;
}

bool store_lookup_read_rows(store_lookup *self, store *source, GArray *rows, GError **error)
{
	g_autoptr(GArray) owned = rows;
	uint32_t last_array = 0;
	for (guint i = 0; owned && i < owned->len; i++) {
		JobRecord *record = store_read_job(source, g_array_index(owned, int64_t, i),
						   STEPS_NONE, self->pool, error);
		if (!record)
			return false;
		g_ptr_array_add(self->jobs, record);
		if (!record->array || record->array->job == last_array)
			continue;
		last_array = record->array->job;
		ArrayRecord *array = store_read_array(source, last_array, self->pool, error);
		if (!array)
			return !*error &&
			       fail(error, ERROR_STORE, "the store has lost array %u", last_array);
		g_hash_table_insert(self->arrays, GUINT_TO_POINTER(last_array), array);
	}
	return owned != NULL;
}

static past_job *read_past(store *source, uint32_t id, GError **error)
{
	g_autoptr(arena) pool = arena_new();
	const ArrayRecord *array = store_read_array(source, id, pool, error);
	const JobRecord *record =
		array || *error ? NULL : store_read_latest(source, id, pool, error);
	if (!array && !record)
		return NULL;
	past_job *past = g_new0(past_job, 1);
	if (array)
		past->array = records_read_array(array);
	else
		*past = (past_job){ record->state == JOB_COMPLETED,
				    record->start_us ? record->start_us : record->end_us };
	return past;
}

bool store_lookup_read_history(store_lookup *self, store *source, GError **error)
{
	for (guint i = 0; i < self->missing->len && !*error; i++) {
		uint32_t id = g_array_index(self->missing, uint32_t, i);
		g_hash_table_insert(self->history, GUINT_TO_POINTER(id),
				    read_past(source, id, error));
	}
	g_array_set_size(self->missing, 0);
	return !*error;
}

bool store_lookup_lacks(store_lookup *self, const core *state, const char *dependency_text)
{
	g_autofree dependency *parsed = dependency_is_none(dependency_text)
						? NULL
						: dependency_parse(dependency_text, NULL);
	bool lacks = false;
	for (uint32_t i = 0; parsed && i < parsed->count; i++) {
		uint32_t id = parsed->conditions[i].job;
		if (!id || id >= core_next_job_id(state) || core_find_job(state, id, NULL) ||
		    core_find_array(state, id) ||
		    (self && g_hash_table_contains(self->history, GUINT_TO_POINTER(id))))
			continue;
		lacks = true;
		if (self)
			g_array_append_val(self->missing, id);
	}
	return lacks;
}
