/* What /proc says of processes. Any of them may end at any moment. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
	uint64_t user_us, system_us;
} cpu_time;

typedef struct {
	pid_t pid, parent, group;
	cpu_time own, reaped;  /* the latter is that of the children that it has waited for */
	uint64_t major_faults; /* with theirs */
	uint64_t rss_kb, virtual_kb;
	bool is_exiting;
} proc_entry;

/* The descendants of a process, parents first. */
GArray *proc_scan_descendants(pid_t ancestor);

/* Whether it is gone, or has begun to exit. */
bool proc_scan_is_ending(pid_t pid);

/* Of all descendants that a subreaper has and has had. False if it is gone. */
bool proc_scan_cpu_time(pid_t subreaper, cpu_time *used);

/* The bytes that have passed through read, write and the like, whatever the device. */
typedef struct {
	uint64_t read_bytes, written_bytes;
} proc_io;

/* Of a process and the children that it has waited for. */
proc_io proc_scan_read_io(pid_t pid);
/* Of the children that the caller, which has one thread, has waited for. */
proc_io proc_scan_read_reaped_io(void);

/* A page that processes share counts a part for each. */
typedef struct {
	uint64_t resident_kb;
	uint64_t held_kb; /* with swap, and without the pages of files, which can be dropped */
} proc_memory;

/* It walks the process's page tables, at some milliseconds for each GB. */
proc_memory proc_scan_memory(const proc_entry *process);
/* Its share of the pages of files, for kernels before 5.3, which do not sum that up. It is too low
 * only where the process also shares shared memory with others. */
uint64_t proc_scan_estimate_files_kb(pid_t pid);
