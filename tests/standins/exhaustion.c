/* A host that has no process or memory left just after a task's fork, for LD_PRELOAD. While the
 * file $NO_PROCESS_WHILE exists, a bare clone fails, and while $NO_MEMORY_WHILE does, execvp does.
 * Given to srun, these variables reach only the task's own process. */
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SYSCALL_ARGUMENTS 6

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

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
long syscall(long number, ...)
{
	if (number == SYS_clone && fails("NO_PROCESS_WHILE", EAGAIN))
		return -1;
	long given[SYSCALL_ARGUMENTS];
	va_list args;
	va_start(args, number);
	for (int i = 0; i < SYSCALL_ARGUMENTS; i++)
		given[i] = va_arg(args, long);
	va_end(args);
	long (*real)(long, ...) = NULL;
	*(void **)&real = dlsym(RTLD_NEXT, "syscall");
	return real(number, given[0], given[1], given[2], given[3], given[4], given[5]);
}
