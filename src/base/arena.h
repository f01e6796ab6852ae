/* Memory that is freed all at once. Messages are built and decoded in one, so that their many
 * small parts need no owner of their own. */
#pragma once

#include "base/base.h"

typedef struct arena arena;

arena *arena_new(void);
void arena_free(arena *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(arena, arena_free)

/* Zeroed, and aligned for any type. */
void *arena_alloc(arena *pool, size_t size);
void *arena_copy(arena *pool, const void *data, size_t size);
/* NULL stays NULL. */
char *arena_strdup(arena *pool, const char *text);
/* Takes over a block from g_malloc, and returns it. */
void *arena_adopt(arena *pool, void *block);

#define arena_array(pool, type, count) ((type *)arena_alloc(pool, sizeof(type) * (count)))
/* Takes over `other`, whose blocks stay where they are. Nothing more can be put in it. */
void arena_absorb(arena *pool, arena *other);

/* For decoding what a stranger has sent. The allowance is without limit until it is set, and only
 * arena_try_alloc draws on it, which returns NULL when it is spent. */
void arena_set_allowance(arena *pool, size_t bytes);
void *arena_try_alloc(arena *pool, size_t size);
