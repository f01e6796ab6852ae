/* A host that has no process or memory left just after a task's fork, for LD_PRELOAD. While the
 * file $NO_PROCESS_WHILE exists, fork fails, and while $NO_MEMORY_WHILE does, execvp does.
 * Given to srun, these variables reach only the task's own process. */
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

static bool fails(const char *variable, int cause)
{
	const char *path = getenv(variable);
	if (!path || access(path, F_OK) < 0)
		return false;
	errno = cause;
	return true;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int execvp(const char *file, char *const argv[])
{
	return fails("NO_MEMORY_WHILE", ENOMEM) ? -1 : execvpe(file, argv, environ);
}

pid_t fork(void)
{
	pid_t (*real)(void) = NULL;
	*(void **)&real = dlsym(RTLD_NEXT, "fork");
	return fails("NO_PROCESS_WHILE", EAGAIN) ? -1 : real();
}
