/* A step that has run out of memory. Under a cgroup the kernel kills a process, and the rest go on.
 * Without one, the agent has the whole step ended. Slurm's words are kept, for the tools that look
 * for them in a job's output. */
#include <inttypes.h>
#include <signal.h>

#include "base/size.h"
#include "node/shepherd/internal.h"

static char *step_name(const shepherd *self)
{
	const StepKey *key = self->spawn->grant->key;
	return key->step == STEP_BATCH ? g_strdup_printf("StepId=%u.batch", key->job)
				       : g_strdup_printf("StepId=%u.%u", key->job, key->step);
}

void memory_exceeded(shepherd *self, const char *figures)
{
	if (self->recorded)
		return;
	usage_sample(self);
	self->over_memory = true;
	g_autofree char *name = step_name(self);
	output_note(self, "%s exceeded memory limit (%s), being killed", name, figures);
	Terminate order = TERMINATE__INIT;
	order.cause = CAUSE_OUT_OF_MEMORY;
	message_set(&order, signal, SIGKILL);
	message_set(&order, exit_status, 1);
	shepherd_terminate(self, &order, NULL);
	/* A step that was ending already has no use for the rest of KillWait. */
	loop_timer_after(self->kill_timer, 0);
}

static uint64_t count_kills(const shepherd *self)
{
	return self->over_memory ? 1 : self->method->count_oom_kills(&self->processes);
}

/* The process that was killed may have been a task's child, which the task need not notice. So if
 * no task fails, the last one answers for it. */
int memory_task_status(shepherd *self, int wait_status)
{
	bool is_last = true;
	for (uint32_t i = 0; !wait_status && is_last && i < self->task_count; i++)
		is_last = !self->tasks[i].pid && self->tasks[i].wait_status != WAIT_OUT_OF_MEMORY;
	return is_last && count_kills(self) ? WAIT_OUT_OF_MEMORY : wait_status;
}

static char *explain(const shepherd *self)
{
	const Grant *grant = self->spawn->grant;
	bool is_own = grant->share && grant->share->memory_mb;
	const Share *share = is_own ? grant->share : grant->job_share;
	if (!share || !share->memory_mb)
		return g_strdup_printf("%s ran out of memory", self->spawn->node);
	g_autofree char *size = size_format_mb(share->memory_mb);
	return g_strdup_printf("the %s has %s of memory on %s; ask for more with --mem",
			       is_own ? "step" : "job", size, self->spawn->node);
}

void memory_conclude(shepherd *self)
{
	uint64_t kills = count_kills(self);
	if (!kills)
		return;
	g_autofree char *name = step_name(self);
	char *explanation = arena_adopt(self->pool, explain(self));
	output_note(self, "Detected %" PRIu64 " oom-kill event(s) in %s. %s", kills, name,
		    self->over_memory ? "Exceeded job memory limit."
				      : "Some of your processes may have been killed by the cgroup "
					"out-of-memory handler.");
	output_note(self, "%s", explanation);
	end_cause cause = self->result.cause;
	if (cause != CAUSE_NONE && cause != CAUSE_TASK_FAILURE && cause != CAUSE_OUT_OF_MEMORY)
		return;
	self->result.cause = CAUSE_OUT_OF_MEMORY;
	self->result.wait_status = WAIT_OUT_OF_MEMORY;
	self->result.explanation = explanation;
}
