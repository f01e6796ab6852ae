/* An Invitation as a token: one word of text that can be pasted. It holds the node's key. */
#pragma once

#include "wire/message.h"

#define INVITATION_MAX_BYTES 65536

char *invitation_format(const Invitation *invitation);
/* Blanks and line breaks in the token are skipped. An error never quotes it. */
Invitation *invitation_parse(const char *token, arena *pool, GError **error);
Invitation *invitation_load(const char *path, arena *pool, GError **error);
