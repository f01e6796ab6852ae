/* A disk whose syncs a test can hold up, for LD_PRELOAD. While the file $SYNC_GATE exists, a sync
 * does its work and then does not return. It makes the file $SYNC_GATE.reached to say so. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAUSE_US 10000

static int pass_gate(int status)
{
	const char *gate = getenv("SYNC_GATE");
	if (!gate || access(gate, F_OK) < 0)
		return status;
	char reached[PATH_MAX];
	snprintf(reached, sizeof(reached), "%s.reached", gate);
	close(open(reached, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
	while (access(gate, F_OK) == 0)
		usleep(PAUSE_US);
	return status;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int fsync(int fd)
{
	return pass_gate((int)syscall(SYS_fsync, fd));
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int fdatasync(int fd)
{
	return pass_gate((int)syscall(SYS_fdatasync, fd));
}
