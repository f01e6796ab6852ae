#include "base/delta.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define LEAST_MATCH_BYTES 8
/* The search is quadratic, and a piece counts in 16 bits. */
#define LARGEST_BYTES 4096

/* Pieces follow it. With none, the record is the model itself. */
typedef struct {
	GBytes *model;
	size_t size;
} header;

/* `own` bytes follow it. After them come `shared` bytes of the model, from `offset`. */
typedef struct {
	uint16_t own, shared, offset;
} piece;

typedef struct {
	const uint8_t *data;
	size_t size;
} span;

static span span_of(GBytes *bytes)
{
	return (span){ g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes) };
}

/* The next piece, for a `rest` that is not empty. */
static piece find_piece(span model, span rest)
{
	for (size_t at = 0; at + LEAST_MATCH_BYTES <= rest.size; at += LEAST_MATCH_BYTES) {
		const uint8_t *found =
			memmem(model.data, model.size, rest.data + at, LEAST_MATCH_BYTES);
		if (!found)
			continue;
		size_t offset = (size_t)(found - model.data);
		for (; at && offset && rest.data[at - 1] == model.data[offset - 1]; at--)
			offset--;
		size_t shared = LEAST_MATCH_BYTES;
		while (at + shared < rest.size && offset + shared < model.size &&
		       rest.data[at + shared] == model.data[offset + shared])
			shared++;
		return (piece){ (uint16_t)at, (uint16_t)shared, (uint16_t)offset };
	}
	return (piece){ (uint16_t)rest.size };
}

/* Returns false if the pieces would save less than half. */
static bool add_pieces(GByteArray *out, span model, span whole)
{
	if (!model.size || !whole.size || MAX(model.size, whole.size) > LARGEST_BYTES)
		return false;
	for (span rest = whole; rest.size;) {
		piece next = find_piece(model, rest);
		g_byte_array_append(out, (const uint8_t *)&next, sizeof(next));
		g_byte_array_append(out, rest.data, next.own);
		size_t used = (size_t)next.own + next.shared;
		rest = (span){ rest.data + used, rest.size - used };
	}
	return out->len - sizeof(header) <= whole.size / 2;
}

static void free_delta(void *data)
{
	g_bytes_unref(((header *)data)->model);
	g_free(data);
}

GBytes *delta_new(GBytes **model, GBytes *whole)
{
	g_autoptr(GByteArray) out = g_byte_array_set_size(g_byte_array_new(), sizeof(header));
	if (!*model || !add_pieces(out, span_of(*model), span_of(whole))) {
		g_bytes_ref(whole);
		g_clear_pointer(model, g_bytes_unref);
		*model = whole;
		g_byte_array_set_size(out, sizeof(header));
	}
	header *made = g_memdup2(out->data, out->len);
	*made = (header){ g_bytes_ref(*model), g_bytes_get_size(whole) };
	return g_bytes_new_with_free_func(made, out->len, free_delta, made);
}

const void *delta_expand(GBytes *delta, arena *pool, size_t *size)
{
	const header *head = g_bytes_get_data(delta, NULL);
	const uint8_t *model = g_bytes_get_data(head->model, NULL);
	const uint8_t *at = (const uint8_t *)(head + 1);
	const uint8_t *end = (const uint8_t *)head + g_bytes_get_size(delta);
	*size = head->size;
	if (at == end)
		return model;
	uint8_t *whole = arena_alloc(pool, head->size);
	for (uint8_t *to = whole; at < end;) {
		piece next;
		memcpy(&next, at, sizeof(next));
		to = mempcpy(to, at + sizeof(next), next.own);
		to = mempcpy(to, model + next.offset, next.shared);
		at += sizeof(next) + next.own;
	}
	return whole;
}
