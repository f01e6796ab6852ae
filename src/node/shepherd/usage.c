/* What the tasks use. The kernel gives exact figures for a task that has ended, but knows only the
 * peak of its largest process; samples add up those that live side by side. */
#include <signal.h>
#include <unistd.h>

#include "base/size.h"
#include "node/launch/usage.h"
#include "node/shepherd/internal.h"

/* A step that is shorter takes no sample at all. */
#define FIRST_SAMPLE_MS 250
/* The pause after a sample is at least so many times the CPU time that it took. */
#define PAUSE_FACTOR 100

typedef struct {
	uint64_t used[USED_COUNT];
	uint64_t largest_rss_kb;
} task_sample;

static void raise_to(task *own, const uint64_t used[USED_COUNT])
{
	for (int i = 0; i < USED_COUNT; i++)
		own->used[i] = MAX(own->used[i], used[i]);
}

static uint64_t sum_us(cpu_time time)
{
	return time.user_us + time.system_us;
}

/* For each process the task that it counts for, or NULL. An orphan is known by its process group,
 * but a script has only one task, and no helper of the shepherd's beside it. */
static task **find_owners(const shepherd *self, const GArray *processes)
{
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
	for (uint32_t i = 0; i < self->task_count; i++) {
		if (self->tasks[i].pid)
			g_hash_table_insert(known, GINT_TO_POINTER(self->tasks[i].pid),
					    &self->tasks[i]);
	}
	task **owners = g_new0(task *, processes->len);
	for (guint i = 0; i < processes->len; i++) {
		const proc_entry *each = &g_array_index(processes, proc_entry, i);
		const pid_t kin[] = { each->pid, each->parent, each->group };
		owners[i] = self->wireup ? NULL : self->tasks;
		for (size_t k = 0; !owners[i] && k < G_N_ELEMENTS(kin); k++)
			owners[i] = g_hash_table_lookup(known, GINT_TO_POINTER(kin[k]));
		g_hash_table_insert(known, GINT_TO_POINTER(each->pid), owners[i]);
	}
	return owners;
}

static void add_process(task_sample *sum, const proc_entry *process)
{
	proc_io io = proc_scan_read_io(process->pid);
	sum->used[USED_CPU_US] += sum_us(process->own) + sum_us(process->reaped);
	sum->used[USED_RSS_KB] += process->rss_kb;
	sum->used[USED_VIRTUAL_KB] += process->virtual_kb;
	sum->used[USED_MAJOR_FAULTS] += process->major_faults;
	sum->used[USED_READ_BYTES] += io.read_bytes;
	sum->used[USED_WRITTEN_BYTES] += io.written_bytes;
	sum->largest_rss_kb = MAX(sum->largest_rss_kb, process->rss_kb);
}

/* The sum counts twice what a task's processes share. Finding out how much is slow, so it is left
 * where the answer would set no peak, or could differ by a tenth at most. */
static uint64_t resident_kb(const task *own, const task_sample *sum, const GArray *processes,
			    task *const *owners)
{
	uint64_t most_kb = sum->used[USED_RSS_KB];
	if (most_kb <= own->used[USED_RSS_KB] || sum->largest_rss_kb >= most_kb - most_kb / 10)
		return most_kb;
	uint64_t kb = 0;
	for (guint i = 0; i < processes->len; i++) {
		if (owners[i] == own)
			kb += proc_scan_memory(&g_array_index(processes, proc_entry, i))
				      .resident_kb;
	}
	return MAX(kb, sum->largest_rss_kb);
}

static void usage_sample(shepherd *self)
{
	if (!self->task_count)
		return;
	g_autoptr(GArray) processes = proc_scan_descendants(getpid());
	g_autofree task **owners = find_owners(self, processes);
	g_autofree task_sample *sums = g_new0(task_sample, self->task_count);
	for (guint i = 0; i < processes->len; i++) {
		if (owners[i])
			add_process(&sums[owners[i] - self->tasks],
				    &g_array_index(processes, proc_entry, i));
	}
	for (uint32_t i = 0; i < self->task_count; i++) {
		task *own = &self->tasks[i];
		sums[i].used[USED_RSS_KB] = resident_kb(own, &sums[i], processes, owners);
		raise_to(own, sums[i].used);
	}
}

static uint64_t microseconds(struct timeval time)
{
	return (uint64_t)time.tv_sec * SECOND_US + (uint64_t)time.tv_usec;
}

static cpu_time time_of(int who)
{
	struct rusage used = { 0 };
	getrusage(who, &used);
	return (cpu_time){ microseconds(used.ru_utime), microseconds(used.ru_stime) };
}

static void on_sample_due(void *context)
{
	shepherd *self = context;
	if (self->recorded)
		return;
	uint64_t before_us = sum_us(time_of(RUSAGE_SELF));
	usage_sample(self);
	uint64_t cost_us = sum_us(time_of(RUSAGE_SELF)) - before_us;
	loop_timer_after(self->sample_timer,
			 MAX(self->spawn->sample_ms, cost_us * PAUSE_FACTOR / 1000));
}

void usage_start(shepherd *self)
{
	if (!self->spawn->sample_ms)
		return;
	self->sample_timer = loop_timer_new(self->loop, on_sample_due, self);
	loop_timer_after(self->sample_timer, FIRST_SAMPLE_MS);
}

void usage_note_reaped(shepherd *self, task *own, const struct rusage *used)
{
	proc_io before = self->reaped_io;
	self->reaped_io = proc_scan_read_reaped_io();
	if (!own)
		return;
	uint64_t exact[USED_COUNT] = {
		[USED_CPU_US] = microseconds(used->ru_utime) + microseconds(used->ru_stime),
		[USED_RSS_KB] = (uint64_t)used->ru_maxrss,
		[USED_MAJOR_FAULTS] = (uint64_t)used->ru_majflt,
	};
	if (self->reaped_io.read_bytes > before.read_bytes)
		exact[USED_READ_BYTES] = self->reaped_io.read_bytes - before.read_bytes;
	if (self->reaped_io.written_bytes > before.written_bytes)
		exact[USED_WRITTEN_BYTES] = self->reaped_io.written_bytes - before.written_bytes;
	raise_to(own, exact);
}

/* The kernel's peak catches what falls between samples. Less all that may have been cache, it is
 * never too high. */
static void credit_only_task(task *own, cpu_time cpu, uint64_t peak_kb)
{
	uint64_t files_kb = (own->used[USED_READ_BYTES] + own->used[USED_WRITTEN_BYTES]) / KIB;
	raise_to(own, (uint64_t[USED_COUNT]){ [USED_CPU_US] = sum_us(cpu),
					      [USED_RSS_KB] = peak_kb - MIN(files_kb, peak_kb) });
}

/* Waiting for a process gives its time to the microsecond, but nothing of those that still live, or
 * of those whose parent ignored SIGCHLD. So the larger of the two counts is the better. */
Usage *usage_so_far(shepherd *self, arena *pool)
{
	if (self->unfinished)
		usage_sample(self);
	step_totals totals = self->method->count(&self->processes);
	cpu_time reaped = time_of(RUSAGE_CHILDREN);
	cpu_time cpu = sum_us(totals.cpu) > sum_us(reaped) ? totals.cpu : reaped;
	if (self->task_count == 1)
		credit_only_task(self->tasks, cpu, totals.peak_kb);
	step_usage sum = { cpu.user_us, cpu.system_us };
	for (uint32_t i = 0; i < self->task_count; i++) {
		if (self->tasks[i].used[USED_RSS_KB])
			usage_add_task(&sum, self->tasks[i].rank, self->tasks[i].used);
	}
	sum.max_rss_kb = sum.tallies[USED_RSS_KB].most.value;
	return usage_to_message(&sum, pool);
}

/* A step that has run out of memory. Under a cgroup the kernel kills a process, and the rest go on.
 * Without one, the agent has the whole step ended. Slurm's words are kept, for the tools that look
 * for them in a job's output. */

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
	Terminate order = { MESSAGE_OF(terminate), .cause = CAUSE_OUT_OF_MEMORY,
			    PRESENT(signal, SIGKILL), PRESENT(exit_status, 1) };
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
	bool is_own = grant->alloc && grant->alloc->memory_mb;
	const NodeAlloc *alloc = is_own ? grant->alloc : grant->job_alloc;
	if (!alloc || !alloc->memory_mb)
		return g_strdup_printf("%s ran out of memory", self->spawn->node);
	g_autofree char *size = size_format_mb(alloc->memory_mb);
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
