/* What a build understands, so that no request is carried out in part.
 *
 * A daemon refuses a request with a field or an enum value that its own .proto files lack. The
 * daemons of 20dd152 pass over such things in silence, and refuse only an unknown kind of request.
 * So what they know is recorded here, and a request with anything more is sent inside the `strict`
 * kind. A new field needs no entry anywhere. */
#pragma once

#include "wire/message.h"

/* A schema is text: for each type " NAME:" and its numbers, rising, as in " NodeAlloc:1-7,9". */
extern const char schema_of_20dd152[];
/* Of these types, which end in NULL, and of all within them. The caller frees it. */
char *schema_describe(const ProtobufCMessageDescriptor *const *types);
/* Of this build's Allocate, Grant and Launch: what an agent says that it understands. */
const char *schema_of_work(void);

/* The first part of a message of any type that a reader does not know, such as "JobSpec.extra"; or
 * NULL. With no schema, the reader is this build. The caller frees it. */
char *schema_find_unknown(const char *schema, const void *message);

/* Refuses a request that this build does not wholly understand. `daemon` is "the controller". */
bool schema_check(const Message *request, const char *daemon, GError **error);
/* The refusal, with its cure. `part` may be NULL. Returns false. */
bool schema_refuse(const char *daemon, const char *part, GError **error);

/* Whether the daemons of 20dd152 would carry this out in part. */
bool schema_needs_strict(const Message *message);
/* Whether this is their answer to a kind of request that they do not know. */
bool schema_is_unknown_kind(const Failure *failure);
