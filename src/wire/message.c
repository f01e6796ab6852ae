#include "wire/message.h"

#include "wire/schema.h"

void *message_alloc(arena *pool, const ProtobufCMessageDescriptor *type)
{
	void *message = arena_alloc(pool, type->sizeof_message);
	protobuf_c_message_init(type, message);
	return message;
}

GBytes *message_pack(const void *message)
{
	size_t size = protobuf_c_message_get_packed_size(message);
	uint8_t *data = g_malloc(MAX(size, 1));
	protobuf_c_message_pack(message, data);
	return g_bytes_new_take(data, size);
}

static void *allocate(void *pool, size_t size)
{
	return arena_try_alloc(pool, size);
}

static void keep(void *pool, void *block)
{
}

void *message_unpack(arena *pool, const ProtobufCMessageDescriptor *type, const void *data,
		     size_t size)
{
	ProtobufCAllocator allocator = { .alloc = allocate, .free = keep, .allocator_data = pool };
	return protobuf_c_message_unpack(type, &allocator, size, data);
}

/* NOLINTNEXTLINE(misc-no-recursion): no message contains itself */
bool message_can_be_repacked(const void *message)
{
	const ProtobufCMessage *base = message;
	for (unsigned i = 0; i < base->n_unknown_fields; i++) {
		if (base->unknown_fields[i].tag == 0)
			return false;
	}
	for (unsigned i = 0; i < base->descriptor->n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &base->descriptor->fields[i];
		const void *parts = NULL;
		size_t count = field->type == PROTOBUF_C_TYPE_MESSAGE
				       ? message_values(message, field, &parts)
				       : 0;
		while (count > 0) {
			if (!message_can_be_repacked(((void *const *)parts)[--count]))
				return false;
		}
	}
	return true;
}

void *message_copy(arena *pool, const void *message)
{
	g_autoptr(GBytes) packed = message_pack(message);
	ProtobufCBinaryData bytes = message_bytes(packed);
	const ProtobufCMessage *base = message;
	return message_unpack(pool, base->descriptor, bytes.data, bytes.len);
}

ProtobufCBinaryData message_bytes(GBytes *bytes)
{
	return (ProtobufCBinaryData){ .len = g_bytes_get_size(bytes),
				      .data = (uint8_t *)g_bytes_get_data(bytes, NULL) };
}

const char *message_kind(const Message *message)
{
	const ProtobufCFieldDescriptor *field =
		protobuf_c_message_descriptor_get_field(&message__descriptor, message->body_case);
	return field ? field->name : "unknown";
}

Failure failure_from_error(const GError *error)
{
	Failure failure = FAILURE__INIT;
	failure.code = error->domain == SLIPWAY_ERROR ? (uint32_t)error->code : ERROR_SYSTEM;
	failure.detail = error->message;
	return failure;
}

bool failure_to_error(const Failure *failure, GError **error)
{
	if (schema_is_unknown_kind(failure))
		return schema_refuse("the controller", NULL, error);
	return fail(error, (error_code)failure->code, "%s", failure->detail);
}

uint64_t *message_words(arena *pool, const bitset *set, size_t *count)
{
	*count = MAX(set->word_count, 1);
	return arena_copy(pool, set->word_count ? set->words : &(uint64_t){ 0 },
			  *count * sizeof(uint64_t));
}
