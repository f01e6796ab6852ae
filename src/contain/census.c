#include "contain/census.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/process.h"

/* Places in /proc/PID/stat, as proc(5) numbers them. */
enum {
	STAT_PARENT = 4,
	STAT_GROUP = 5,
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

static bool read_entry(pid_t pid, census_entry *entry)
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
	*entry = (census_entry){
		.pid = pid,
		.parent = (pid_t)field[STAT_PARENT],
		.group = (pid_t)field[STAT_GROUP],
		.own = from_ticks(field[STAT_USER], field[STAT_SYSTEM]),
		.reaped = from_ticks(field[STAT_REAPED_USER], field[STAT_REAPED_SYSTEM]),
		.major_faults = field[STAT_MAJOR_FAULTS] + field[STAT_REAPED_MAJOR_FAULTS],
		.rss_kb = field[STAT_RESIDENT_PAGES] * ((uint64_t)getpagesize() / KIB),
		.virtual_kb = field[STAT_VIRTUAL_BYTES] / KIB,
	};
	return true;
}

GArray *census_take(pid_t ancestor)
{
	g_autoptr(GArray) pids = process_descendants(ancestor);
	GArray *entries = g_array_sized_new(FALSE, FALSE, sizeof(census_entry), pids->len);
	for (guint i = 0; i < pids->len; i++) {
		census_entry entry;
		if (read_entry(g_array_index(pids, pid_t, i), &entry))
			g_array_append_val(entries, entry);
	}
	return entries;
}

/* Parents are read first, so a child that is reaped meanwhile is missed, and never counted twice.
 */
bool census_cpu_time(pid_t subreaper, cpu_time *used)
{
	census_entry top;
	if (!read_entry(subreaper, &top))
		return false;
	*used = top.reaped;
	g_autoptr(GArray) all = census_take(subreaper);
	for (guint i = 0; i < all->len; i++) {
		const census_entry *each = &g_array_index(all, census_entry, i);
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

void census_add_io(pid_t pid, uint64_t *read_bytes, uint64_t *written_bytes)
{
	g_autoptr(GString) text = read_proc(pid, "io");
	*read_bytes += number_after(text, "rchar:");
	*written_bytes += number_after(text, "wchar:");
}

census_share census_weigh(const census_entry *process)
{
	g_autoptr(GString) text = read_proc(process->pid, "smaps_rollup");
	if (text) {
		uint64_t resident_kb = number_after(text, "\nPss:");
		uint64_t files_kb = MIN(number_after(text, "\nPss_File:"), resident_kb);
		return (census_share){ resident_kb,
				       resident_kb - files_kb + number_after(text, "\nSwapPss:") };
	}
	/* A process can keep its maps to itself, as a setuid program does. */
	text = read_proc(process->pid, "status");
	return (census_share){ number_after(text, "\nVmRSS:"),
			       number_after(text, "\nRssAnon:") + number_after(text, "\nVmSwap:") };
}
