/* What the tasks use. The kernel gives exact figures for a task that has ended, but knows only the
 * peak of its largest process; samples add up those that live side by side. */
#include <unistd.h>

#include "base/clock.h"
#include "base/limits.h"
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

void usage_sample(shepherd *self)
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
