#include "node/contain/gauge.h"

#include "base/file.h"
#include "node/contain/cgroup.h"
#include "node/contain/proc_scan.h"

bool gauge_read_cpu_us(const char *gauge, uint64_t *cpu_us)
{
	if (g_file_test(gauge, G_FILE_TEST_IS_DIR))
		return cgroup_read_key(gauge, "cpu.stat", "usage_usec", cpu_us);
	pid_t shepherd = file_lock_holder(gauge);
	cpu_time used;
	if (shepherd <= 0 || !proc_scan_cpu_time(shepherd, &used))
		return false;
	*cpu_us = used.user_us + used.system_us;
	return true;
}
