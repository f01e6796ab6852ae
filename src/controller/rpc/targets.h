/* The jobs that a request's targets stand for, and the answer that lists those it failed for. */
#pragma once

#include "base/task_set.h"
#include "controller/peer.h"

typedef struct {
	peer *from;
	const Message *request;
	void *context;
	const Target *target;
	const task_set *tasks; /* those of an array that are meant, or NULL for all */
	job *job;
	bool whole; /* the target is all components of `job` */
} target_job;

typedef bool target_action(target_job *what, GError **error);

static inline core *target_core(const target_job *what)
{
	return what->from->controller->core;
}

/* The component after `each`, as far as the target reaches. */
static inline job *target_next(const target_job *what, const job *each)
{
	return what->whole ? each->next_component : NULL;
}

/* Makes `job` a record of only the tasks that are meant. */
void target_narrow(target_job *what);

/* The running steps that the target names; none is an error. The number of a step's first part
 * stands for all of its parts. */
GPtrArray *target_steps(const target_job *what, GError **error);

/* Acts on each record in the core that `target` stands for. For an array that fails if it does for
 * all records, or for any with another cause than the state that it is in. */
bool targets_act_on_one(target_job *what, target_action *act, GError **error);

/* What a request means: TARGETS_OF(request->cancel_jobs). */
typedef struct {
	Target **targets;
	size_t count;
	const JobFilter *filter; /* or NULL */
} target_list;
#define TARGETS_OF(body) ((target_list){ (body)->targets, (body)->n_targets, (body)->filter })

/* Calls `act` with each target, and with one for each job that passes the filter; then answers the
 * request. Nothing can start in between. */
bool targets_answer(target_job *what, target_list meant, target_action *act, GError **error);
/* The same, with `act` called for each of each target's records. */
bool targets_act(peer *from, const Message *request, target_list meant, target_action *act,
		 GError **error);
