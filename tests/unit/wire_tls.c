/* TLS from bytes to bytes, endpoints, and tokens. */
#include <dlfcn.h>
#include <openssl/ssl.h>

#include "unit.h"

#include "wire/invitation.h"
#include "wire/tcp.h"
#include "wire/tls.h"

static const uint8_t the_key[TLS_KEY_BYTES] = { 1, 2, 3 };
static const uint8_t other_key[TLS_KEY_BYTES] = { 1, 2, 4 };

typedef struct {
	tls_session *session;
	GByteArray *heard;
	GError *error;
} side;

static void side_clear(side *self)
{
	tls_free(self->session);
	g_byte_array_unref(self->heard);
	g_clear_error(&self->error);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(side, side_clear)

static bool find_key(void *context, const char *name, uint8_t key[TLS_KEY_BYTES], GError **error)
{
	memcpy(key, the_key, TLS_KEY_BYTES);
	return !strcmp(name, "n1") || fail(error, ERROR_DENIED, "who is %s?", name);
}

static side caller_with(const char *name, const uint8_t *key)
{
	return (side){ tls_call(name, key, NULL), g_byte_array_new() };
}

static side new_answerer(void)
{
	return (side){ tls_answer(find_key, NULL, NULL), g_byte_array_new() };
}

/* A byte at a time, since TCP may cut anywhere. */
static void deliver(side *to, GBytes *output)
{
	ProtobufCBinaryData bytes = message_bytes(output);
	for (size_t i = 0; i < bytes.len && !to->error; i++)
		tls_receive(to->session, bytes.data + i, 1, to->heard, &to->error);
}

static bool pass(side *from, side *to)
{
	g_autoptr(GBytes) output = tls_take_output(from->session);
	if (output)
		deliver(to, output);
	return output;
}

static void talk(side *caller, side *answerer)
{
	while (pass(caller, answerer) && pass(answerer, caller))
		continue;
}

TEST(holders_of_the_key_talk_in_secret)
{
	g_auto(side) caller = caller_with("n1", the_key);
	g_auto(side) answerer = new_answerer();
	talk(&caller, &answerer);
	assert_true(tls_is_established(caller.session) && tls_is_established(answerer.session));
	tls_send(caller.session, "hello", sizeof("hello"));
	g_autoptr(GBytes) sealed = tls_take_output(caller.session);
	ProtobufCBinaryData bytes = message_bytes(sealed);
	assert_null(memmem(bytes.data, bytes.len, "hello", strlen("hello")));
	deliver(&answerer, sealed);
	assert_string_equal((char *)answerer.heard->data, "hello");

	deliver(&answerer, sealed);
	assert_non_null(answerer.error);
	assert_int_equal(answerer.heard->len, sizeof("hello"));
}

TEST(the_key_exchanges_on_offer_are_x25519_and_p256)
{
	/* Extensions of the ClientHello: type, length and value. */
	static const uint8_t groups[] = { 0, 10, 0, 6, 0, 4, 0, 29, 0, 23 };
	static const uint8_t versions[] = { 0, 43, 0, 3, 2, 3, 4 };
	static const uint8_t modes[] = { 0, 45, 0, 2, 1, 1 };
	g_auto(side) caller = caller_with("n1", the_key);
	g_autoptr(GBytes) hello = tls_take_output(caller.session);
	ProtobufCBinaryData bytes = message_bytes(hello);
	assert_non_null(memmem(bytes.data, bytes.len, groups, sizeof(groups)));
	assert_non_null(memmem(bytes.data, bytes.len, versions, sizeof(versions)));
	assert_non_null(memmem(bytes.data, bytes.len, modes, sizeof(modes)));
}

/* As OpenSSL's FIPS provider leaves it. A session begins with its SSL. */
static void keep_to_p256(const side *self)
{
	void *found = dlsym(dlopen("libssl.so.3", RTLD_LAZY), "SSL_ctrl");
	typeof(SSL_ctrl) *control = NULL;
	memcpy((void *)&control, (const void *)&found, sizeof(found));
	assert_true(control(*(SSL **)self->session, SSL_CTRL_SET_GROUPS_LIST, 0, "P-256"));
}

TEST(a_host_that_has_only_p256_is_reached)
{
	g_auto(side) caller = caller_with("n1", the_key);
	g_auto(side) answerer = new_answerer();
	keep_to_p256(&answerer);
	talk(&caller, &answerer);
	assert_true(tls_is_established(caller.session) && tls_is_established(answerer.session));
}

static void assert_refused(const char *name, const uint8_t *key, const char *reason)
{
	g_auto(side) caller = caller_with(name, key);
	g_auto(side) answerer = new_answerer();
	talk(&caller, &answerer);
	assert_false(tls_is_established(caller.session) || tls_is_established(answerer.session));
	assert_true(g_error_matches(caller.error, SLIPWAY_ERROR, ERROR_DENIED));
	assert_text(g_strdup(answerer.error ? answerer.error->message : NULL), reason);
}

TEST(a_wrong_key_or_name_is_refused)
{
	assert_refused("n1", other_key, "it has the wrong key for 'n1'");
	assert_refused("n2", the_key, "who is n2?");
}

TEST(a_handshake_that_is_played_again_gets_nowhere)
{
	g_auto(side) caller = caller_with("n1", the_key);
	g_auto(side) first = new_answerer();
	g_auto(side) second = new_answerer();
	g_autoptr(GBytes) hello = tls_take_output(caller.session);
	deliver(&first, hello);
	pass(&first, &caller);
	g_autoptr(GBytes) finished = tls_take_output(caller.session);
	deliver(&second, hello);
	deliver(&second, finished);
	assert_false(tls_is_established(second.session));
	assert_non_null(second.error);
}

TEST(endpoints_are_split_or_refused)
{
	static const struct {
		const char *text, *host;
		uint16_t port;
	} cases[] = {
		{ "head", "head" },
		{ "10.0.0.1:80", "10.0.0.1", 80 },
		{ "::", "::" },
		{ "fd00::1", "fd00::1" },
		{ "[fd00::1]", "fd00::1" },
		{ "[::1]:65535", "::1", 65535 },
		{ "head:0", "head" },
		{ "" },
		{ ":80" },
		{ "head:" },
		{ "head:65536" },
		{ "[::1" },
		{ "[::1]80" },
		{ "a:b:c" },
		{ "a b" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		uint16_t port = 0;
		g_autofree char *host = tcp_split(cases[i].text, &port, NULL);
		assert_int_equal(g_strcmp0(host, cases[i].host), 0);
		assert_int_equal(port, cases[i].port);
	}
}

POOL_TEST(a_token_that_is_cut_or_changed_is_refused)
{
	Invitation given = { MESSAGE_OF(invitation), .node = "n1",
			     .endpoints = (char *[]){ "[fd00::1]:7817" }, .n_endpoints = 1,
			     .key = (ProtobufCBinaryData){ sizeof(the_key), (uint8_t *)the_key } };
	g_autofree char *token = invitation_format(&given);
	assert_text(invitation_format(invitation_parse(token, pool, NULL)), token);
	for (size_t i = 0; token[i]; i++) {
		g_autofree char *changed = g_strdup(token);
		changed[i] = changed[i] == 'a' ? 'b' : 'a';
		assert_null(invitation_parse(changed, pool, NULL));
		changed[i] = '\0';
		assert_null(invitation_parse(changed, pool, NULL));
	}
}
