/* Making a request a job. */
#include "core/select/placement.h"

static bool check_components(core *self, job *leader, GError **error)
{
	FOR_COMPONENTS (each, leader) {
		if (!job_admit(self, each, false, error))
			return false;
		int64_t deadline_us = each->spec->deadline_us;
		if (deadline_us && deadline_us < self->now_us - G_USEC_PER_SEC)
			return fail(error, ERROR_TIME_LIMIT, "the deadline has passed");
		leader->hold = each->spec->hold ? HOLD_USER : leader->hold;
		leader->begin_us = MAX(leader->begin_us, each->begin_us);
	}
	if (!leader->het_size)
		return true;
	candidate whole = candidate_of(leader, 0);
	g_autoptr(GPtrArray) together = placement_find(self, &whole, &self->capacity, NULL);
	return together || fail(error, ERROR_NODE_CONFIG,
				"each component fits on the cluster, but not all at once");
}

static bool draft_array(const core *self, job *leader, const submission *request, GError **error)
{
	for (size_t i = 0; i < request->component_count; i++) {
		if (request->components[i]->array &&
		    (leader->het_size || request->owner != OWNER_SCRIPT))
			return fail(error, ERROR_ARRAY,
				    "only a batch job that is not heterogeneous can be an array");
	}
	const char *text = request->components[0]->array;
	g_autoptr(GError) why = NULL;
	if (text && !task_set_parse(&leader->tasks, text, &why))
		return fail(error, ERROR_ARRAY, "%s", why->message);
	return leader->tasks.count <= self->settings.max_array_tasks ||
	       fail(error, ERROR_ARRAY, "the array has %u tasks, and MaxArraySize allows %u",
		    leader->tasks.count, self->settings.max_array_tasks);
}

/* The components start together, so each waits for what any does. */
static bool draft_dependency(const core *self, job *leader, const submission *request,
			     GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	const char *last = NULL;
	for (size_t i = 0; i < request->component_count; i++) {
		const char *own = request->components[i]->dependency;
		if (dependency_is_none(own) || !g_strcmp0(own, last))
			continue;
		g_string_append_printf(text, "%s%s", last ? "," : "", own);
		last = own;
	}
	if (last)
		leader->dependency = dependency_prepare(self, text->str, request->history,
							leader->tasks.count > 0, error);
	return !last || leader->dependency;
}

job *job_draft(core *self, const submission *request, GError **error)
{
	g_assert(request->component_count > 0);
	job *leader = NULL;
	for (size_t i = 0; i < request->component_count; i++) {
		job *each = job_new(leader, request->components[i], request->origin);
		leader = each->leader;
		each->uid = request->uid;
		each->gid = request->gid;
		each->owner = request->owner;
		each->submit_us = self->now_us;
	}
	if (draft_array(self, leader, request, error) && check_components(self, leader, error) &&
	    draft_dependency(self, leader, request, error))
		return leader;
	job_free_components(leader);
	return NULL;
}

bool core_insist(core *self, job *leader, GError **error)
{
	schedule_run(self);
	if (leader->state != JOB_PENDING)
		return true;
	job_reason reason = policy_reason(self, leader);
	job_end_whole(self, leader,
		      &(job_ending){ JOB_CANCELLED, CAUSE_CANCEL,
				     .explanation = "it could not start at once (--immediate)" });
	error_code code = ERROR_NODES_BUSY;
	if (reason == REASON_NODES_UNAVAILABLE)
		code = ERROR_NODES_DOWN;
	else if (leader->hold)
		code = ERROR_JOB_HELD;
	return fail(error, code,
		    "with --immediate the job does not wait, and it would have to (%s)",
		    job_reason_name(reason));
}

job *core_submit(core *self, const submission *request, GError **error)
{
	if (g_hash_table_size(self->jobs) + request->component_count > self->settings.max_jobs)
		return fail_null(error, ERROR_FULL,
				 "the queue holds its limit of %u jobs (MaxJobCount)",
				 self->settings.max_jobs);
	if (self->settings.next_job_id > INT32_MAX - JOB_MAX_COMPONENTS)
		return fail_null(error, ERROR_DISABLED, "this cluster has used up its job ids");
	job *leader = job_draft(self, request, error);
	if (!leader)
		return NULL;
	if (!policy_admit(self, leader, error)) {
		job_free_components(leader);
		return NULL;
	}
	FOR_COMPONENTS (each, leader) {
		each->id = self->settings.next_job_id++;
		if (each->tasks.count)
			array_create(self, each, request->components[0]->array_throttle);
		job_add(self, each);
		job_changed(self, each);
	}
	dependency_attach(self, leader, g_steal_pointer(&leader->dependency), request->history);
	job_review_queue(self, leader);
	/* A client that waits is told at once whether it has to. */
	if (request->owner != OWNER_SCRIPT)
		schedule_run(self);
	return leader;
}
