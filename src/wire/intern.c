/* An interned message is one block: a header, the generated struct, its arrays and its strings. It
 * holds a reference to each message within it. */
#include "wire/intern.h"

typedef struct {
	uint32_t users;
	guint hash;
} header;

/* A message that is looked for has no header. */
static struct {
	GHashTable *set;
	const void *sought;
	guint sought_hash;
} table;

#define FOR_FIELDS(field, message)                                                                 \
	const ProtobufCMessageDescriptor *type =                                                   \
		((const ProtobufCMessage *)(message))->descriptor;                                 \
	for (const ProtobufCFieldDescriptor *(field) = type->fields;                               \
	     (field) < type->fields + type->n_fields; (field)++)

static header *header_of(const void *message)
{
	return (header *)message - 1;
}

static bool is_list(const ProtobufCFieldDescriptor *field)
{
	return field->label == PROTOBUF_C_LABEL_REPEATED;
}

static bool is_pointer(const ProtobufCFieldDescriptor *field)
{
	return field->type == PROTOBUF_C_TYPE_MESSAGE || field->type == PROTOBUF_C_TYPE_STRING;
}

/* A field's count of values, or its has_ flag; and where the values are. */
typedef struct {
	size_t quantity, count;
	void *first;
} values;

static inline values values_of(const void *message, const ProtobufCFieldDescriptor *field)
{
	void *place = G_STRUCT_MEMBER_P(message, field->offset);
	if (is_list(field)) {
		size_t count = G_STRUCT_MEMBER(size_t, message, field->quantifier_offset);
		return (values){ count, count, *(void **)place };
	}
	if (is_pointer(field))
		return (values){ *(void **)place != NULL, *(void **)place != NULL, place };
	bool is_set = !field->quantifier_offset ||
		      G_STRUCT_MEMBER(protobuf_c_boolean, message, field->quantifier_offset);
	return (values){ is_set, 1, place };
}

static inline uint64_t number_at(const ProtobufCFieldDescriptor *field, values all, size_t index)
{
	return message_value_size(field) == sizeof(uint64_t) ? ((uint64_t *)all.first)[index]
							     : ((uint32_t *)all.first)[index];
}

/* NOLINTNEXTLINE(misc-no-recursion): no message contains itself */
static uint64_t hash_of(const void *message)
{
	uint64_t hash = 0;
	FOR_FIELDS (field, message) {
		values all = values_of(message, field);
		for (size_t i = 0; i < all.count; i++) {
			if (field->type == PROTOBUF_C_TYPE_MESSAGE)
				hash += hash_of(((void **)all.first)[i]);
			else if (field->type == PROTOBUF_C_TYPE_STRING)
				hash += g_str_hash(((char **)all.first)[i]);
			else
				hash += number_at(field, all, i);
			hash = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15) + 1;
		}
	}
	return hash >> 32;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static gboolean are_equal(const void *a, const void *b)
{
	FOR_FIELDS (field, a) {
		if (a == b || type != ((const ProtobufCMessage *)b)->descriptor)
			return a == b;
		values left = values_of(a, field);
		values right = values_of(b, field);
		bool same = left.quantity == right.quantity;
		for (size_t i = 0; same && i < left.count; i++) {
			if (field->type == PROTOBUF_C_TYPE_MESSAGE)
				same = are_equal(((void **)left.first)[i],
						 ((void **)right.first)[i]);
			else if (field->type == PROTOBUF_C_TYPE_STRING)
				same = !strcmp(((char **)left.first)[i], ((char **)right.first)[i]);
			else
				same = number_at(field, left, i) == number_at(field, right, i);
		}
		if (!same)
			return false;
	}
	return true;
}

static guint known_hash(const void *message)
{
	return message == table.sought ? table.sought_hash : header_of(message)->hash;
}

static size_t aligned(size_t size)
{
	return (size + sizeof(uint64_t) - 1) & ~(sizeof(uint64_t) - 1);
}

static size_t block_size(const void *message)
{
	size_t size = 0;
	FOR_FIELDS (field, message) {
		g_assert(field->type != PROTOBUF_C_TYPE_BYTES);
		values all = values_of(message, field);
		size += is_list(field) ? aligned(all.count * message_value_size(field)) : 0;
		for (size_t i = 0; field->type == PROTOBUF_C_TYPE_STRING && i < all.count; i++)
			size += aligned(strlen(((char **)all.first)[i]) + 1);
	}
	return sizeof(header) + type->sizeof_message + size;
}

static void *append(char **end, const void *data, size_t size)
{
	void *start = *end;
	*end += aligned(size);
	return size ? memcpy(start, data, size) : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void *copy_of(const void *message, guint hash)
{
	header *block = g_malloc(block_size(message));
	*block = (header){ 1, hash };
	char *end = (char *)(block + 1);
	const ProtobufCMessage *source = message;
	ProtobufCMessage *copy = append(&end, source, source->descriptor->sizeof_message);
	copy->n_unknown_fields = 0;
	FOR_FIELDS (field, copy) {
		values all = values_of(copy, field);
		if (is_list(field))
			all.first = G_STRUCT_MEMBER(void *, copy, field->offset) =
				append(&end, all.first, all.count * message_value_size(field));
		for (size_t i = 0; is_pointer(field) && i < all.count; i++) {
			const void **each = (const void **)all.first + i;
			*each = field->type == PROTOBUF_C_TYPE_MESSAGE
					? intern_message(*each)
					: append(&end, *each, strlen(*each) + 1);
		}
	}
	return copy;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
const void *intern_message(const void *message)
{
	if (!table.set)
		table.set = g_hash_table_new(known_hash, are_equal);
	guint hash = table.sought_hash = (guint)hash_of(message);
	table.sought = message;
	void *known = g_hash_table_lookup(table.set, message);
	table.sought = NULL;
	if (known)
		return intern_ref(known);
	void *copy = copy_of(message, hash);
	g_hash_table_add(table.set, copy);
	return copy;
}

const void *intern_ref(const void *message)
{
	if (message)
		header_of(message)->users++;
	return message;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
void intern_unref(const void *message)
{
	if (!message || --header_of(message)->users)
		return;
	g_hash_table_remove(table.set, message);
	FOR_FIELDS (field, message) {
		values all = values_of(message, field);
		for (size_t i = 0; field->type == PROTOBUF_C_TYPE_MESSAGE && i < all.count; i++)
			intern_unref(((void **)all.first)[i]);
	}
	g_free(header_of(message));
}
