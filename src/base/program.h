/* Starting another program, with default signal handlers and an empty signal mask. The shepherd
 * alone does without this, because it has work of its own to do between fork and exec. */
#pragma once

#include <sys/types.h>
#include <uv.h>

#include "base/environment.h"
#include "base/error.h"

#define PROGRAM_FDS 5

typedef struct {
	char *const *argv;      /* a name with no slash is looked up in the new PATH */
	const environment *env; /* NULL is the caller's */
	const char *dir;        /* NULL is the caller's */
	/* What become its first descriptors. 0 is /dev/null for a standard stream, else none. */
	int fds[PROGRAM_FDS];
	bool renamed; /* argv[0] only names the file, and the program gets argv from [1] on */

	/* These are for program_start only. */
	int *pipes[3]; /* in place of a stream's entry in `fds`; it gets the caller's end */
	enum {
		PROGRAM_IN_GROUP,
		PROGRAM_OWN_GROUP,
		PROGRAM_OWN_SESSION,
		PROGRAM_DAEMON, /* also a session, and no child of the caller's */
	} leads;
	/* Its signal mask, if not an empty one.  */
	const sigset_t *mask;
} program_spec;

/* Returns its pid, for the caller to reap; or 0. It inherits no other descriptor. A standard
 * stream of the caller's can be passed only under its own number. */
pid_t program_start(const program_spec *self, GError **error);
/* The user's own command, in the foreground: it inherits every descriptor, and with a `mask` the
 * signals that are ignored too. It joins the process group `group`, unless that is 0. If it cannot
 * run, the child exits with what `failed` returns, which is given the folder or the program to
 * blame, and errno. Returns its pid, or -1 with errno. */
pid_t program_start_command(const program_spec *self, pid_t group,
			    int (*failed)(const char *name, bool is_folder));
/* Reaps it, and returns the wait status. */
int program_wait(pid_t pid);

typedef void program_callback(void *context, pid_t pid, int status, int signal);
/* Starts it in a session of its own, and has the loop reap it and call `exited`, which may be NULL.
 * Returns its pid, or 0 with errno. */
pid_t program_start_on(uv_loop_t *loop, const program_spec *self, program_callback *exited,
		       void *context);
