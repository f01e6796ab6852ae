/* A process environment under construction. Its packed form, which travels and is stored, is
 * NAME=VALUE strings that each end in a NUL. */
#pragma once

#include "base/base.h"

typedef struct environment environment;

environment *environment_new(void);
environment *environment_from_strv(char *const *variables);
environment *environment_unpack(const void *data, size_t size);
environment *environment_copy(const environment *env);
void environment_free(environment *env);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(environment, environment_free)

/* NULL if unset. Valid until the variable next changes. */
const char *environment_get(const environment *env, const char *name);
/* A NULL value unsets. */
void environment_set(environment *env, const char *name, const char *value);
void environment_setf(environment *env, const char *name, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
/* Sets a variable only if it is unset. */
void environment_default(environment *env, const char *name, const char *value);
/* Takes "NAME=VALUE". Text with no name or no "=" is skipped. */
void environment_put(environment *env, const char *variable);
void environment_unset_prefix(environment *env, const char *prefix);

/* For execve. Valid until the next change. */
char *const *environment_strv(const environment *env);
GBytes *environment_pack(const environment *env);
