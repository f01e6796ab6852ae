/* Getting an allocation, hearing about it, and giving it back: what srun and salloc share. */
#pragma once

#include "cmd/common/job_link.h"
#include "cmd/common/job_options.h"
#include "core/states.h"

typedef struct {
	uint32_t id;
	JobRecord **components; /* in the request's pool */
	size_t count;
	const JobUpdate *ready; /* the update that these came with */
	int64_t give_up_us;     /* under --immediate */
	bool was_put_back;
} allocation;

/* A link to the request's cluster, on which the signals that end a wait are events. NULL after an
 * error, which it has reported. */
job_link *allocation_connect(request *asked, job_owner owner);

/* Waits until the job's nodes are ready. Otherwise, and after --test-only, the command is over: it
 * has said why, left nothing allocated, and set *exit_status. `name` is for a job that has none. */
bool allocation_obtain(job_link *to, request *asked, Submit *submit, allocation *granted,
		       int *exit_status);

/* Likewise, for a job that had been obtained, and is back in the queue as `put_back` describes. */
bool allocation_obtain_again(job_link *to, request *asked, Submit *submit,
			     const JobRecord *put_back, allocation *granted, int *exit_status);

/* Returns when the job has ended, or when waiting for that is no longer worth it. */
void allocation_release(job_link *to, uint32_t id, int wait_status, bool withdraw);

/* Shows a message from the controller that is about a running job; skips any other. */
void allocation_report_event(const request *asked, const Message *message);

/* $SLURM_EXIT_IMMEDIATE, or 1. */
int allocation_immediate_status(void);
