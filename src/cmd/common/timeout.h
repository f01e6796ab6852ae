/* Asking a controller that may hang, for the commands that have to answer all the same. */
#pragma once

#include "cmd/common/client.h"

/* A read or a write that makes no progress for so long then fails. */
void timeout_set(int socket, uint32_t seconds);

/* One question to the cluster in `dir`, on a link of its own, with no second try. */
Message *timeout_call(const char *dir, const Message *request, Message__BodyCase expected,
		      uint32_t seconds, arena *pool, GError **error);
