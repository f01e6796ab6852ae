/* The keys of the hosts that have been invited. Only the controller has them, in its store. */
#pragma once

#include "base/error.h"

#define KEYRING_KEY_BYTES 32

typedef enum {
	KEY_OF_NODE,
	KEY_OF_LOGIN,
	KEY_REVOKED, /* kept, so that the log can say so */
} key_kind;

typedef struct {
	char *name;
	key_kind kind;
	uint8_t key[KEYRING_KEY_BYTES];
} keyring_entry;

/* From a host's name to its keyring_entry. */
typedef GHashTable keyring;

keyring *keyring_parse(const char *text, GError **error);
char *keyring_format(keyring *self);
/* NULL if the name has never had a key. */
const keyring_entry *keyring_find(keyring *self, const char *name);
/* Gives `name` a new random key, in place of any that it has. */
const keyring_entry *keyring_issue(keyring *self, const char *name, key_kind kind);
