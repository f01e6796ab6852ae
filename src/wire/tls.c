#include "wire/tls.h"

#include <dlfcn.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#define LIBRARY "libssl.so.3"
#define CIPHER "TLS_AES_128_GCM_SHA256"
#define RECORD_BYTES (16 * KIB)

/* clang-format off */
#define FUNCTIONS(X)                                                                               \
	X(BIO_ctrl_pending) X(BIO_new) X(BIO_read) X(BIO_s_mem) X(BIO_write) X(ERR_clear_error)    \
	X(ERR_peek_error) X(ERR_reason_error_string) X(SSL_CIPHER_find) X(SSL_CTX_ctrl)            \
	X(SSL_CTX_free) X(SSL_CTX_new) X(SSL_CTX_set_ciphersuites) X(SSL_CTX_set_num_tickets)      \
	X(SSL_CTX_set_psk_find_session_callback) X(SSL_CTX_set_psk_use_session_callback)           \
	X(SSL_SESSION_free) X(SSL_SESSION_new) X(SSL_SESSION_set1_master_key)                      \
	X(SSL_SESSION_set_cipher) X(SSL_SESSION_set_protocol_version) X(SSL_clear_options)         \
	X(SSL_do_handshake) X(SSL_free) X(SSL_get_error) X(SSL_get_ex_data) X(SSL_new) X(SSL_read) \
	X(SSL_session_reused) X(SSL_set_accept_state) X(SSL_set_bio) X(SSL_set_connect_state)      \
	X(SSL_set_ex_data) X(SSL_set_verify) X(SSL_write) X(TLS_method)
/* clang-format on */

static struct {
#define DECLARE(name) typeof(name) *name; /* NOLINT(bugprone-macro-parentheses) */
	FUNCTIONS(DECLARE)
	SSL_CTX *context;
} lib;

struct tls_session {
	SSL *ssl;
	BIO *in, *out; /* the SSL's */
	char *name;    /* NULL until the caller has given one */
	uint8_t key[TLS_KEY_BYTES];
	tls_key_finder *find; /* NULL for the caller */
	void *context;
	GError *refusal; /* by `find` */
	bool established;
};

static SSL_SESSION *session_of_key(SSL *ssl, const uint8_t key[TLS_KEY_BYTES])
{
	static const uint8_t cipher_id[] = { 0x13, 0x01 };
	SSL_SESSION *made = lib.SSL_SESSION_new();
	if (made && lib.SSL_SESSION_set1_master_key(made, key, TLS_KEY_BYTES) &&
	    lib.SSL_SESSION_set_cipher(made, lib.SSL_CIPHER_find(ssl, cipher_id)) &&
	    lib.SSL_SESSION_set_protocol_version(made, TLS1_3_VERSION))
		return made;
	lib.SSL_SESSION_free(made);
	return NULL;
}

static int offer_key(SSL *ssl, const EVP_MD *digest, const unsigned char **name, size_t *length,
		     SSL_SESSION **session)
{
	const tls_session *self = lib.SSL_get_ex_data(ssl, 0);
	*name = (const unsigned char *)self->name;
	*length = strlen(self->name);
	*session = session_of_key(ssl, self->key);
	return *session != NULL;
}

static int look_up_key(SSL *ssl, const unsigned char *name, size_t length, SSL_SESSION **session)
{
	tls_session *self = lib.SSL_get_ex_data(ssl, 0);
	g_free(self->name);
	self->name = g_strndup((const char *)name, MIN(length, NODE_NAME_MAX_BYTES + 1));
	g_clear_error(&self->refusal);
	bool found = self->find(self->context, self->name, self->key, &self->refusal);
	*session = found ? session_of_key(ssl, self->key) : NULL;
	return *session != NULL;
}

static const char *last_reason(void)
{
	const char *reason = lib.ERR_reason_error_string(lib.ERR_peek_error());
	return reason ? reason : "the connection was closed";
}

static bool find_functions(GError **error)
{
	static const struct {
		const char *name;
		void *place;
	} wanted[] = {
#define WANT(name) { #name, (void *)&lib.name },
		FUNCTIONS(WANT)
	};
	void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
	for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++) {
		void *function = library ? dlsym(library, wanted[i].name) : NULL;
		if (!function)
			return fail(error, ERROR_SYSTEM,
				    "links between hosts need OpenSSL 3; install libssl3 (Debian, "
				    "Ubuntu) or openssl-libs (Fedora, RHEL): %s",
				    dlerror());
		memcpy(wanted[i].place, (const void *)&function, sizeof(function));
	}
	return true;
}

/* X25519 is the faster, but FIPS does not approve it, and OpenSSL refuses a whole list for one
 * group that its providers lack. */
static bool set_groups(SSL_CTX *context)
{
	return lib.SSL_CTX_ctrl(context, SSL_CTRL_SET_GROUPS_LIST, 0, "X25519:P-256") ||
	       lib.SSL_CTX_ctrl(context, SSL_CTRL_SET_GROUPS_LIST, 0, "P-256");
}

bool tls_load(GError **error)
{
	if (lib.context)
		return true;
	if (!find_functions(error))
		return false;
	SSL_CTX *made = lib.SSL_CTX_new(lib.TLS_method());
	if (!made ||
	    !lib.SSL_CTX_ctrl(made, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_3_VERSION, NULL) ||
	    !set_groups(made) || !lib.SSL_CTX_set_ciphersuites(made, CIPHER) ||
	    !lib.SSL_CTX_set_num_tickets(made, 0)) {
		fail(error, ERROR_SYSTEM, "OpenSSL offers no TLS 1.3 with P-256 and %s: %s", CIPHER,
		     last_reason());
		lib.SSL_CTX_free(made);
		return false;
	}
	lib.SSL_CTX_ctrl(made, SSL_CTRL_MODE, SSL_MODE_RELEASE_BUFFERS, NULL);
	lib.SSL_CTX_set_psk_use_session_callback(made, offer_key);
	lib.SSL_CTX_set_psk_find_session_callback(made, look_up_key);
	lib.context = made;
	return true;
}

static tls_session *session_new(GError **error)
{
	if (!tls_load(error))
		return NULL;
	tls_session *self =
		NEW(tls_session, .ssl = lib.SSL_new(lib.context),
		    .in = lib.BIO_new(lib.BIO_s_mem()), .out = lib.BIO_new(lib.BIO_s_mem()));
	if (!self->ssl || !self->in || !self->out || !lib.SSL_set_ex_data(self->ssl, 0, self))
		g_error("OpenSSL is out of memory");
	lib.SSL_set_bio(self->ssl, self->in, self->out);
	/* The host's openssl.cnf could have allowed it. */
	lib.SSL_clear_options(self->ssl, SSL_OP_ALLOW_NO_DHE_KEX);
	return self;
}

tls_session *tls_call(const char *name, const uint8_t key[TLS_KEY_BYTES], GError **error)
{
	tls_session *self = session_new(error);
	if (!self)
		return NULL;
	self->name = g_strdup(name);
	memcpy(self->key, key, TLS_KEY_BYTES);
	/* No authority is trusted, so a peer that shows a certificate instead of the key fails. */
	lib.SSL_set_verify(self->ssl, SSL_VERIFY_PEER, NULL);
	lib.SSL_set_connect_state(self->ssl);
	lib.SSL_do_handshake(self->ssl);
	return self;
}

tls_session *tls_answer(tls_key_finder *find, void *context, GError **error)
{
	tls_session *self = session_new(error);
	if (!self)
		return NULL;
	self->find = find;
	self->context = context;
	lib.SSL_set_accept_state(self->ssl);
	return self;
}

void tls_free(tls_session *self)
{
	if (!self)
		return;
	lib.SSL_free(self->ssl);
	g_clear_error(&self->refusal);
	g_free(self->name);
	explicit_bzero(self->key, sizeof(self->key));
	g_free(self);
}

static bool explain(tls_session *self, GError **error)
{
	if (self->established)
		return fail(error, ERROR_UNREACHABLE, "TLS failed: %s", last_reason());
	if (self->refusal) {
		g_propagate_error(error, g_steal_pointer(&self->refusal));
		return false;
	}
	if (self->find && self->name)
		return fail(error, ERROR_DENIED, "it has the wrong key for '%s'", self->name);
	bool alerted = ERR_GET_REASON(lib.ERR_peek_error()) >= SSL_AD_REASON_OFFSET;
	if (!self->find && alerted)
		return fail(error, ERROR_DENIED, "it does not accept the key of '%s'", self->name);
	return fail(error, ERROR_PROTOCOL, "it does not speak Slipway's TLS: %s", last_reason());
}

static bool wants_more(tls_session *self, int result, GError **error)
{
	return lib.SSL_get_error(self->ssl, result) == SSL_ERROR_WANT_READ || explain(self, error);
}

bool tls_receive(tls_session *self, const void *data, size_t size, GByteArray *plain,
		 GError **error)
{
	lib.ERR_clear_error();
	lib.BIO_write(self->in, data, (int)size);
	if (!self->established) {
		int result = lib.SSL_do_handshake(self->ssl);
		if (result != 1)
			return wants_more(self, result, error);
		if (!lib.SSL_session_reused(self->ssl))
			return fail(error, ERROR_DENIED, "it has not shown that it has the key");
		self->established = true;
	}
	for (;;) {
		uint8_t record[RECORD_BYTES];
		int got = lib.SSL_read(self->ssl, record, sizeof(record));
		if (got <= 0)
			return wants_more(self, got, error);
		g_byte_array_append(plain, record, (guint)got);
	}
}

bool tls_is_established(const tls_session *self)
{
	return self->established;
}

/* It writes to memory, so it fails only after an error that tls_receive has reported. */
void tls_send(tls_session *self, const void *data, size_t size)
{
	lib.SSL_write(self->ssl, data, (int)size);
}

GBytes *tls_take_output(tls_session *self)
{
	size_t size = lib.BIO_ctrl_pending(self->out);
	if (!size)
		return NULL;
	void *data = g_malloc(size);
	lib.BIO_read(self->out, data, (int)size);
	return g_bytes_new_take(data, size);
}
