/* Building, copying and decoding the messages of the .proto files in this folder. Generated types
 * are the CamelCase ones. */
#pragma once

#include "base/arena.h"
#include "base/bitset.h"
#include "base/error.h"
#include "wire/message.pb-c.h"

/* A pointer to a Message that lives to the end of the block: MESSAGE(SUBMIT, submit, &submit). */
#define MESSAGE(KIND, field, value)                                                                \
	(&(Message){ PROTOBUF_C_MESSAGE_INIT(&message__descriptor),                                \
		     .body_case = MESSAGE__BODY_##KIND, .field = (value) })
#define MESSAGE_EMPTY(KIND, field) MESSAGE(KIND, field, &(Empty)EMPTY__INIT)

/* For the initializer of a message whose other fields are zero, whatever their defaults:
 *   Terminate order = { MESSAGE_OF(terminate), .cause = cause, PRESENT(signal, SIGKILL) }; */
#define MESSAGE_OF(name) PROTOBUF_C_MESSAGE_INIT(&name##__descriptor)
#define PRESENT(field, value) .has_##field = true, .field = (value)

/* An empty message in `pool`: message_new(pool, job_record). */
#define message_new(pool, name) message_alloc(pool, &name##__descriptor)
void *message_alloc(arena *pool, const ProtobufCMessageDescriptor *type);

/* Sets an optional number or flag. */
#define message_set(message, field, value)                                                         \
	((message)->has_##field = true, (message)->field = (value))

/* A set of GPUs is sent as the words of a bitset. Builds up to 20dd152 send just one word, and
 * require it, so even the empty set has one. The first gives a view that lasts to the end of the
 * block. */
#define message_bitset(message, field)                                                             \
	(&(const bitset){ (message)->field, (uint32_t)(message)->n_##field })
#define message_set_bitset(pool, message, field, set)                                              \
	((message)->field = message_words(pool, set, &(message)->n_##field))
uint64_t *message_words(arena *pool, const bitset *set, size_t *count);

/* These take and return any message type. */
GBytes *message_pack(const void *message);
/* NULL if the bytes are not such a message. */
void *message_unpack(arena *pool, const ProtobufCMessageDescriptor *type, const void *data,
		     size_t size);
void *message_copy(arena *pool, const void *message);
/* protobuf-c keeps a field numbered 0 if its tag is padded, and then packs bytes that it cannot
 * read. Such a message must reach neither message_copy nor the store. */
bool message_can_be_repacked(const void *message);

/* How many values a message has in a field, and where the first of them is. */
static inline size_t message_values(const void *message, const ProtobufCFieldDescriptor *of,
				    const void **values)
{
	const void *quantifier = (const char *)message + of->quantifier_offset;
	*values = (const char *)message + of->offset;
	if (of->label == PROTOBUF_C_LABEL_REPEATED) {
		*values = *(const void *const *)*values;
		return *(const size_t *)quantifier;
	}
	bool in_oneof = of->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;
	if (in_oneof && *(const uint32_t *)quantifier != of->id)
		return 0;
	if (of->type == PROTOBUF_C_TYPE_MESSAGE || of->type == PROTOBUF_C_TYPE_STRING)
		return *(const void *const *)*values != NULL;
	return in_oneof || of->label == PROTOBUF_C_LABEL_REQUIRED ||
	       *(const protobuf_c_boolean *)quantifier;
}

/* A view of `bytes`, which must outlive it. */
ProtobufCBinaryData message_bytes(GBytes *bytes);
/* The name of a Message's body, for logs. */
const char *message_kind(const Message *message);

/* A Failure that points into `error`, and the way back. The latter returns false. */
Failure failure_from_error(const GError *error);
bool failure_to_error(const Failure *failure, GError **error);
