/* Accounts, their members, users and QOS, with their usage. */
#pragma once

#include "store/store.h"

/* A NULL record deletes. */
void store_put_account(store_batch *batch, uint32_t id, const AccountRecord *record);
/* AccountRecords, with their ids added to `ids` (uint32_t). */
GPtrArray *store_read_accounts(store *self, GArray *ids, arena *pool, GError **error);
