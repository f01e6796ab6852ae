#include "wire/invitation.h"

#include "base/file.h"
#include "wire/tcp.h"
#include "wire/tls.h"

#define PREFIX "slipway1-"
/* Against slips in copying, so that those are not taken for a wrong key. */
#define CHECK_DIGITS 8

static char *check_digits(const char *body)
{
	char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, body, -1);
	sum[CHECK_DIGITS] = '\0';
	return sum;
}

char *invitation_format(const Invitation *invitation)
{
	g_autoptr(GBytes) packed = message_pack(invitation);
	ProtobufCBinaryData bytes = message_bytes(packed);
	g_autofree char *body = g_base64_encode(bytes.data, bytes.len);
	g_autofree char *check = check_digits(body);
	return g_strconcat(PREFIX, check, body, NULL);
}

static bool is_sound(const Invitation *invitation)
{
	for (size_t i = 0; i < invitation->n_endpoints; i++) {
		uint16_t port = 0;
		g_autofree char *host = tcp_split(invitation->endpoints[i], &port, NULL);
		if (!host || !port)
			return false;
	}
	return invitation->n_endpoints && invitation->key.len == TLS_KEY_BYTES;
}

Invitation *invitation_parse(const char *token, arena *pool, GError **error)
{
	g_auto(GStrv) pieces = g_strsplit_set(token, " \t\r\n", -1);
	g_autofree char *word = g_strjoinv("", pieces);
	if (!g_str_has_prefix(word, PREFIX)) {
		fail(error, ERROR_INVALID, "%s; 'slipway invite NODE' prints one",
		     *word ? "that is not a token" : "there is no token");
		return NULL;
	}
	const char *given = word + strlen(PREFIX);
	const char *body = given + strnlen(given, CHECK_DIGITS);
	g_autofree char *check = check_digits(body);
	gsize size = 0;
	g_autofree guchar *packed = g_base64_decode(body, &size);
	Invitation *invitation =
		g_str_has_prefix(given, check)
			? message_unpack(pool, &invitation__descriptor, packed, size)
			: NULL;
	if (invitation && is_sound(invitation))
		return invitation;
	fail(error, ERROR_INVALID, "the token is damaged; copy all of it, and nothing else");
	return NULL;
}

Invitation *invitation_load(const char *path, arena *pool, GError **error)
{
	g_autoptr(GString) text = file_read(path, INVITATION_MAX_BYTES, error);
	Invitation *invitation = text ? invitation_parse(text->str, pool, error) : NULL;
	if (text && !invitation)
		g_prefix_error(error, "%s: ", path);
	return invitation;
}
