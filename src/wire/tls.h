/* TLS 1.3 with a pre-shared key and an X25519 exchange, from bytes to bytes: it does no I/O.
 * There are no certificates, tickets or early data. OpenSSL is loaded at the first use, so a
 * process that never leaves its host does not pay for it. */
#pragma once

#include "base/error.h"

#define TLS_KEY_BYTES 32

typedef struct tls_session tls_session;

/* Fills in the key that a caller's `name` stands for, or says why there is none. */
typedef bool tls_key_finder(void *context, const char *name, uint8_t key[TLS_KEY_BYTES],
			    GError **error);

/* The error says what to install. The constructors call this too. */
bool tls_load(GError **error);

/* `name` travels in the clear. */
tls_session *tls_call(const char *name, const uint8_t key[TLS_KEY_BYTES], GError **error);
tls_session *tls_answer(tls_key_finder *find, void *context, GError **error);
void tls_free(tls_session *self);

/* Takes bytes from the peer, and appends what they said to `plain`. A key that either side does
 * not accept is ERROR_DENIED. */
bool tls_receive(tls_session *self, const void *data, size_t size, GByteArray *plain,
		 GError **error);
/* Whether the peer has proved that it has the key. */
bool tls_is_established(const tls_session *self);
/* Only once it is established. */
void tls_send(tls_session *self, const void *data, size_t size);
/* What has to go to the peer after any of the above; NULL if nothing has. */
GBytes *tls_take_output(tls_session *self);
