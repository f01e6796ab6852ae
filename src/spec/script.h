/* A batch script, from a file, standard input or --wrap, made ready to run. */
#pragma once

#include "spec/request.h"

/* All of it lives in the arena. */
typedef struct {
	const char *text; /* starts with "#!"; may hold binary data, and has a NUL after it */
	size_t size;
	unsigned first_line; /* the number that the "#!" line has in the user's file */
	const char *label;   /* for messages */
	const char *name;    /* the job's default name */
	const char *path;    /* absolute, or "" if it did not come from a file */
} batch_script;

/* `path` is looked for in the current folder, then on PATH. NULL is standard input. */
bool script_read(const request_context *context, arena *pool, const char *path,
		 batch_script *script, refusal *why);
batch_script script_wrap(arena *pool, const char *command);
