/* The answers that the controller keeps, for requests that may be sent again. */
#pragma once

#include "store/store.h"

/* `record` is a packed ReplyRecord; NULL deletes the one that has `key`. */
void store_put_reply(store_batch *batch, const char *key, GBytes *record);
/* Packed ReplyRecords, as GBytes, in the order in which they were first put. */
GPtrArray *store_read_replies(store *self, GError **error);
