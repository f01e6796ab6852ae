/* What kernel headers older than Linux 5.7, such as RHEL 8's, lack. The build includes it for them.
 * Whether the running kernel has it is found out by trying. */
#pragma once

#include <linux/sched.h>
#include <stdint.h>
#include <sys/syscall.h>

#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#define CLONE_INTO_CGROUP (1ULL << 33)

/* Linux 5.3 to 5.6 have a shorter one under this name. */
#define clone_args clone_args_with_cgroup
struct clone_args {
	uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls, set_tid,
		set_tid_size, cgroup;
};
