/* Finding and ending the processes below one of ours. A subreaper inherits every orphan among its
 * descendants, so setsid and double forks do not get away from it. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "base/base.h"

void process_become_subreaper(void);

/* Arrays of pid_t. Parents come before their children. Zombies are included. */
GArray *process_children(pid_t parent);
GArray *process_descendants(pid_t ancestor);

typedef enum {
	PROCESS_LIVES,
	PROCESS_DYING, /* it was sent SIGKILL, and may still hold its locks and sockets */
	PROCESS_GONE,  /* or a zombie */
} process_state;

process_state process_fate(pid_t pid);
/* Whether `ps` shows it under that name. */
bool process_is_named(pid_t pid, const char *name);

/* Returns how many there were. */
unsigned process_signal_descendants(pid_t ancestor, int signal);
/* For a signal that is sent once: it misses no process that is being forked, and reaches none that
 * a handler forks. Stopped processes are continued, so that they act on it. */
void process_terminate_descendants(pid_t ancestor, int signal);
/* Kills a process and then its descendants, so that no parent acts on the death of its child.
 * Returns whether it could. */
bool process_kill_tree(pid_t top);
/* Kills and reaps every descendant of the caller, a subreaper. Returns when it has no child. */
void process_end_descendants(void);
/* Kills the processes whose environment began with `variable` ("NAME=VALUE") in it, and their
 * descendants. It reads all of /proc: this is the last resort when a subreaper itself has died. */
void process_kill_marked(const char *variable);

/* fork, with every signal blocked in the child until it calls process_reset_signals: so none is
 * lost, or goes to a handler of the parent's. */
pid_t process_fork_blocked(void);
/* Sets of signals, from lists that end in 0. The second blocks them, and the third leaves out any
 * that this process ignores, as under nohup. */
#define SIGNALS(...) ((const int[]){ __VA_ARGS__, 0 })
sigset_t process_signal_set(const int *numbers);
sigset_t process_block_signals(const int *numbers);
sigset_t process_heeded_signals(const int *numbers);
/* Default handlers and an empty mask, as a new program expects. Safe between fork and exec. */
void process_reset_signals(void);
/* As a shell reports it: the exit code, or 128 and the signal. */
int process_shell_status(int wait_status);
/* A number or a name ("USR1", "sigusr1"). -1 if it is neither. */
int process_signal_parse(const char *text);

/* Appends strings up to a NULL. GLib has such a function only from 2.70 on. */
void process_add_arguments(GStrvBuilder *argv, ...) G_GNUC_NULL_TERMINATED;
