/* A copy of the store, made a piece at a time while commits go on between the pieces. */
#pragma once

#include "store/store.h"

typedef struct store_backup store_backup;

/* The copy gets its name only when it is whole. */
store_backup *store_backup_begin(store *source, const char *path, GError **error);
/* Copies the next piece. When it sets *done, the copy is on the disk. */
bool store_backup_continue(store_backup *self, bool *done, GError **error);
void store_backup_free(store_backup *self);
