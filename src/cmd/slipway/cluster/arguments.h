/* The command line of the commands that manage clusters, from one table of options. */
#pragma once

#include "cmd/slipway/nest/nest.h"
#include "config/saved_options.h"

#define EXIT_USAGE 2

typedef enum {
	FOR_UP = 1 << 0,
	FOR_ENV = 1 << 1,
	FOR_STATUS = 1 << 2,
	FOR_DOWN = 1 << 3,
	FOR_WITH = 1 << 4,
	FOR_INVITE = 1 << 5,
	FOR_JOIN = 1 << 6,
	FOR_REVOKE = 1 << 7,
	FOR_NEST = 1 << 8,
} cluster_command;

typedef struct {
	char *dir; /* absolute; without --dir, the usual cluster's, or NULL for `with` */
	saved_options *given;
	bool dir_is_named; /* by --dir or the variable */
	bool json, cancel, login, shared, foreground, joined;
	const char *node; /* to invite or revoke */
	nest_options nest;
	char **command;  /* of `with`; part of argv */
	int exit_status; /* where arguments_parse returns false */
	GError *error;   /* what is wrong with them */
} arguments;

/* Returns false if the command has no more to do: it has printed its help, or an error. */
bool arguments_parse(arguments *self, cluster_command command, const char *purpose, int argc,
		     char **argv);
/* For a node of a shared cluster: unless a folder was named, it is the system's. */
void arguments_prefer_system_node(arguments *self);
void arguments_clear(arguments *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(arguments, arguments_clear)
