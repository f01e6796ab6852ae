/* Immutable messages, of which equal ones are one object: like jobs share a specification, and
 * comparing two is comparing pointers. Their parts are interned too, so jobs that differ in one
 * argument still share their shape, streams and limits. Only one thread may use these. */
#pragma once

#include "wire/message.h"

/* Of one value of any field but `bytes`, in a generated struct. */
static inline size_t message_value_size(const ProtobufCFieldDescriptor *of)
{
	static const unsigned wide = 1U << PROTOBUF_C_TYPE_INT64 | 1U << PROTOBUF_C_TYPE_SINT64 |
				     1U << PROTOBUF_C_TYPE_UINT64 | 1U << PROTOBUF_C_TYPE_DOUBLE;
	if (of->type == PROTOBUF_C_TYPE_STRING || of->type == PROTOBUF_C_TYPE_MESSAGE)
		return sizeof(void *);
	return wide >> of->type & 1 ? sizeof(uint64_t) : sizeof(uint32_t);
}

/* A new reference to the message that equals this one. A number counts whether or not its has_ flag
 * is set. Unknown fields are dropped, and a type with a `bytes` field cannot be interned. */
const void *intern_message(const void *message);
/* These take what intern_message has returned, or NULL. */
const void *intern_ref(const void *message);
void intern_unref(const void *message);
