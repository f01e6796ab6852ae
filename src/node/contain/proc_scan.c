#include "node/contain/proc_scan.h"

#include <linux/kcmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"

#define FLAG_EXITING 4 /* the kernel's PF_EXITING */

/* Places in /proc/PID/stat, as proc(5) numbers them. */
enum {
	STAT_PARENT = 4,
	STAT_GROUP = 5,
	STAT_FLAGS = 9,
	STAT_MAJOR_FAULTS = 12,
	STAT_REAPED_MAJOR_FAULTS = 13,
	STAT_USER = 14,
	STAT_SYSTEM = 15,
	STAT_REAPED_USER = 16,
	STAT_REAPED_SYSTEM = 17,
	STAT_VIRTUAL_BYTES = 23,
	STAT_RESIDENT_PAGES = 24,
};

static GString *read_proc(pid_t pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
	return file_read(path, 16 * KIB, NULL);
}

static cpu_time from_ticks(uint64_t user, uint64_t system)
{
	uint64_t tick_us = SECOND_US / (uint64_t)sysconf(_SC_CLK_TCK);
	return (cpu_time){ user * tick_us, system * tick_us };
}

static bool read_entry(pid_t pid, proc_entry *entry)
{
	g_autoptr(GString) text = read_proc(pid, "stat");
	/* The program's name comes before this, and may hold anything. */
	char *at = text ? strrchr(text->str, ')') : NULL;
	if (!at || strlen(at) < strlen(") S "))
		return false;
	at += strlen(") S");
	uint64_t field[STAT_RESIDENT_PAGES + 1];
	for (size_t i = STAT_PARENT; i < G_N_ELEMENTS(field); i++)
		field[i] = g_ascii_strtoull(at, &at, 10);
	*entry = (proc_entry){
		.pid = pid,
		.parent = (pid_t)field[STAT_PARENT],
		.group = (pid_t)field[STAT_GROUP],
		.own = from_ticks(field[STAT_USER], field[STAT_SYSTEM]),
		.reaped = from_ticks(field[STAT_REAPED_USER], field[STAT_REAPED_SYSTEM]),
		.major_faults = field[STAT_MAJOR_FAULTS] + field[STAT_REAPED_MAJOR_FAULTS],
		.rss_kb = field[STAT_RESIDENT_PAGES] * ((uint64_t)getpagesize() / KIB),
		.virtual_kb = field[STAT_VIRTUAL_BYTES] / KIB,
		.is_exiting = field[STAT_FLAGS] & FLAG_EXITING,
	};
	return true;
}

GArray *proc_scan_descendants(pid_t ancestor)
{
	g_autoptr(GArray) pids = process_descendants(ancestor);
	GArray *entries = g_array_sized_new(FALSE, FALSE, sizeof(proc_entry), pids->len);
	for (guint i = 0; i < pids->len; i++) {
		proc_entry entry;
		if (read_entry(g_array_index(pids, pid_t, i), &entry))
			g_array_append_val(entries, entry);
	}
	return entries;
}

/* /proc may hide the processes of other users. */
bool proc_scan_is_ending(pid_t pid)
{
	proc_entry entry;
	return read_entry(pid, &entry) ? entry.is_exiting : kill(pid, 0) < 0 && errno == ESRCH;
}

/* Parents are read first, so a child that is reaped meanwhile is missed, and never counted twice.
 */
bool proc_scan_cpu_time(pid_t subreaper, cpu_time *used)
{
	proc_entry top;
	if (!read_entry(subreaper, &top))
		return false;
	*used = top.reaped;
	g_autoptr(GArray) all = proc_scan_descendants(subreaper);
	FOR_ELEMENTS (const proc_entry *, each, all) {
		used->user_us += each->own.user_us + each->reaped.user_us;
		used->system_us += each->own.system_us + each->reaped.system_us;
	}
	return true;
}

static uint64_t number_after(const GString *text, const char *label)
{
	const char *at = text ? strstr(text->str, label) : NULL;
	return at ? g_ascii_strtoull(at + strlen(label), NULL, 10) : 0;
}

static proc_io parse_io(const GString *text)
{
	return (proc_io){ number_after(text, "rchar:"), number_after(text, "wchar:") };
}

proc_io proc_scan_read_io(pid_t pid)
{
	g_autoptr(GString) text = read_proc(pid, "io");
	return parse_io(text);
}

/* A zombie's own file is for root alone. The first reading here counts in the second. */
proc_io proc_scan_read_reaped_io(void)
{
	g_autoptr(GString) text = file_read("/proc/thread-self/io", KIB, NULL);
	proc_io own = parse_io(text);
	proc_io all = proc_scan_read_io(getpid());
	own.read_bytes += text ? text->len : 0;
	return (proc_io){ all.read_bytes - MIN(own.read_bytes, all.read_bytes),
			  all.written_bytes - MIN(own.written_bytes, all.written_bytes) };
}

/* Of each mapping's share, no more than its anonymous pages can be the process's own. The rest is
 * files and shared memory, and the latter is at most what the process has resident of it. */
uint64_t proc_scan_estimate_files_kb(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/smaps", pid);
	FILE *mappings = fopen(path, "re");
	if (!mappings)
		return 0;
	uint64_t share_kb = 0;
	uint64_t backed_kb = 0;
	char *line = NULL;
	for (size_t size = 0; getline(&line, &size, mappings) > 0;) {
		if (g_str_has_prefix(line, "Pss:")) {
			share_kb = g_ascii_strtoull(line + strlen("Pss:"), NULL, 10);
		} else if (g_str_has_prefix(line, "Anonymous:")) {
			uint64_t own_kb = g_ascii_strtoull(line + strlen("Anonymous:"), NULL, 10);
			backed_kb += share_kb - MIN(own_kb, share_kb);
		}
	}
	free(line);
	fclose(mappings);
	g_autoptr(GString) status = read_proc(pid, "status");
	return backed_kb - MIN(number_after(status, "\nRssShmem:"), backed_kb);
}

proc_memory proc_scan_memory(const proc_entry *process)
{
	/* Between vfork and exec, a child lives in its parent's memory. */
	if (syscall(SYS_kcmp, process->pid, process->parent, KCMP_VM, 0L, 0L) == 0)
		return (proc_memory){ 0 };
	g_autoptr(GString) text = read_proc(process->pid, "smaps_rollup");
	if (text) {
		uint64_t resident_kb = number_after(text, "\nPss:");
		uint64_t files_kb = strstr(text->str, "\nPss_File:")
					    ? number_after(text, "\nPss_File:")
					    : proc_scan_estimate_files_kb(process->pid);
		files_kb = MIN(files_kb, resident_kb);
		return (proc_memory){ resident_kb,
				      resident_kb - files_kb + number_after(text, "\nSwapPss:") };
	}
	/* A process can keep its maps to itself, as a setuid program does. */
	text = read_proc(process->pid, "status");
	return (proc_memory){ number_after(text, "\nVmRSS:"),
			      number_after(text, "\nRssAnon:") + number_after(text, "\nVmSwap:") };
}
