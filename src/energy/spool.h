/* Batches on disk, a file for each, until they have been committed. Files appear whole. They are
 * not synced: a crash of the host may lose the last batches, but never counts one twice. */
#pragma once

#include "wire/message.h"

char *energy_spool_path(const char *folder, const char *ledger, uint64_t sequence);
bool energy_spool_write(const char *folder, const EnergyBatch *batch, GError **error);
/* Full paths, with each ledger's batches in rising order. */
GPtrArray *energy_spool_list(const char *folder);
/* A file that holds no batch is ERROR_PROTOCOL. */
EnergyBatch *energy_spool_read(arena *pool, const char *path, GError **error);

/* The same for any message. */
bool energy_spool_put(const char *path, const Message *message, GError **error);
Message *energy_spool_get(arena *pool, const char *path, GError **error);
