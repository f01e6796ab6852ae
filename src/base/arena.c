#include "base/arena.h"

/* Within what malloc keeps in its per-thread cache, which calloc would pass by. */
#define CHUNK_BYTES 1024
#define UNIT_BYTES _Alignof(max_align_t)

/* A block to free. Each note lies in the chunk that it names, or in a chunk that was noted earlier.
 */
typedef struct note {
	_Alignas(UNIT_BYTES) struct note *earlier;
	void *block;
} note;

/* It lies at the start of its first chunk. */
struct arena {
	_Alignas(UNIT_BYTES) note *latest;
	char *next;
	size_t left;
	size_t allowance;
};

arena *arena_new(void)
{
	arena *pool = g_malloc(CHUNK_BYTES);
	*pool = (arena){ NULL, (char *)(pool + 1), CHUNK_BYTES - sizeof(*pool), SIZE_MAX };
	return pool;
}

void arena_free(arena *pool)
{
	for (note *at = pool ? pool->latest : NULL; at;) {
		note done = *at;
		g_free(done.block);
		at = done.earlier;
	}
	g_free(pool);
}

/* `size` is in whole units, and at most half a chunk. */
static void *take(arena *pool, size_t size)
{
	if (size > pool->left) {
		note *chunk = g_malloc(CHUNK_BYTES);
		*chunk = (note){ pool->latest, chunk };
		*pool = (arena){ chunk, (char *)(chunk + 1), CHUNK_BYTES - sizeof(*chunk),
				 pool->allowance };
	}
	void *block = pool->next;
	pool->next += size;
	pool->left -= size;
	return block;
}

void *arena_adopt(arena *pool, void *block)
{
	note *added = take(pool, sizeof(*added));
	*added = (note){ pool->latest, block };
	pool->latest = added;
	return block;
}

void arena_absorb(arena *pool, arena *other)
{
	arena_adopt(pool, other);
	note **end = &other->latest;
	while (*end)
		end = &(*end)->earlier;
	*end = pool->latest;
	pool->latest = other->latest;
}

void *arena_alloc(arena *pool, size_t size)
{
	size = (MAX(size, 1) + UNIT_BYTES - 1) / UNIT_BYTES * UNIT_BYTES;
	if (size > CHUNK_BYTES)
		return arena_adopt(pool, g_malloc0(size));
	void *block = size > CHUNK_BYTES / 2 ? arena_adopt(pool, g_malloc(size)) : take(pool, size);
	return memset(block, 0, size);
}

void arena_set_allowance(arena *pool, size_t bytes)
{
	pool->allowance = bytes;
}

void *arena_try_alloc(arena *pool, size_t size)
{
	if (size + UNIT_BYTES > pool->allowance)
		return NULL;
	pool->allowance -= size + UNIT_BYTES;
	return arena_alloc(pool, size);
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
