/* A wall clock that a test can set, for LD_PRELOAD: it is ahead by the seconds that the target of
 * the link $CLOCK_STEP says. Tests may not set the machine's. The monotonic clock is ahead by
 * $MONOTONIC_STEP in the same way, which cuts a long wait short. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static long step_s(const char *variable)
{
	const char *link = getenv(variable);
	char text[32] = "";
	return link && readlink(link, text, sizeof(text) - 1) > 0 ? strtol(text, NULL, 10) : 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int clock_gettime(clockid_t clock, struct timespec *now)
{
	int status = (int)syscall(SYS_clock_gettime, clock, now);
	now->tv_sec += clock == CLOCK_REALTIME ? step_s("CLOCK_STEP") : 0;
	now->tv_sec += clock == CLOCK_MONOTONIC ? step_s("MONOTONIC_STEP") : 0;
	return status;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int gettimeofday(struct timeval *restrict now, void *restrict zone)
{
	int status = (int)syscall(SYS_gettimeofday, now, zone);
	now->tv_sec += step_s("CLOCK_STEP");
	return status;
}
