#include "base/arena.h"

#include <stddef.h>
#include <string.h>

#define CHUNK_BYTES 1000 /* within what malloc keeps in its per-thread cache */

struct arena {
	GPtrArray *blocks;
	char *next;
	size_t left;
};

arena *arena_new(void)
{
	arena *pool = g_new0(arena, 1);
	pool->blocks = g_ptr_array_new_with_free_func(g_free);
	return pool;
}

void arena_free(arena *pool)
{
	if (!pool)
		return;
	g_ptr_array_unref(pool->blocks);
	g_free(pool);
}

void *arena_adopt(arena *pool, void *block)
{
	g_ptr_array_add(pool->blocks, block);
	return block;
}

void *arena_alloc(arena *pool, size_t size)
{
	size_t unit = _Alignof(max_align_t);
	size = (MAX(size, 1) + unit - 1) / unit * unit;
	if (size > CHUNK_BYTES / 2)
		return arena_adopt(pool, g_malloc0(size));
	if (size > pool->left) {
		pool->next = arena_adopt(pool, g_malloc0(CHUNK_BYTES));
		pool->left = CHUNK_BYTES;
	}
	void *block = pool->next;
	pool->next += size;
	pool->left -= size;
	return block;
}

void *arena_copy(arena *pool, const void *data, size_t size)
{
	void *copy = arena_alloc(pool, size);
	return size ? memcpy(copy, data, size) : copy;
}

char *arena_strdup(arena *pool, const char *text)
{
	return text ? arena_copy(pool, text, strlen(text) + 1) : NULL;
}
