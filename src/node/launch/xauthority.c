/* In an Xauthority file, an entry is a family, and then four fields that each follow their length:
 * address, display number in decimal, scheme, key. Families and lengths are two bytes,
 * big-endian. */
#include "node/launch/xauthority.h"

#include <string.h>

typedef struct {
	const uint8_t *data;
	size_t size;
} span;

static void put_number(GString *out, size_t number)
{
	g_string_append_c(out, (char)(number >> 8));
	g_string_append_c(out, (char)number);
}

static void put_field(GString *out, const void *data, size_t size)
{
	put_number(out, size);
	g_string_append_len(out, data, (gssize)size);
}

GString *xauthority_format(uint32_t number, const uint8_t cookie[XAUTHORITY_COOKIE_BYTES])
{
	GString *out = g_string_new(NULL);
	g_autofree char *digits = g_strdup_printf("%u", number);
	put_number(out, XAUTHORITY_ANY);
	put_field(out, "", 0);
	put_field(out, digits, strlen(digits));
	put_field(out, XAUTHORITY_SCHEME, strlen(XAUTHORITY_SCHEME));
	put_field(out, cookie, XAUTHORITY_COOKIE_BYTES);
	return out;
}

static bool take(span *rest, size_t size, span *taken)
{
	if (rest->size < size)
		return false;
	*taken = (span){ rest->data, size };
	*rest = (span){ rest->data + size, rest->size - size };
	return true;
}

static bool take_number(span *rest, size_t *number)
{
	span bytes;
	if (!take(rest, 2, &bytes))
		return false;
	*number = (size_t)bytes.data[0] << 8 | bytes.data[1];
	return true;
}

static bool take_field(span *rest, span *field)
{
	size_t size = 0;
	return take_number(rest, &size) && take(rest, size, field);
}

static bool equals(span field, const void *data, size_t size)
{
	return field.size == size && !memcmp(field.data, data, size);
}

const uint8_t *xauthority_find(const GString *file, const xauthority_display *display)
{
	g_autofree char *digits = g_strdup_printf("%u", display->number);
	span rest = { (const uint8_t *)file->str, file->len };
	size_t family = 0;
	for (span address, number, scheme, key;
	     take_number(&rest, &family) && take_field(&rest, &address) &&
	     take_field(&rest, &number) && take_field(&rest, &scheme) && take_field(&rest, &key);) {
		bool same_host = family == XAUTHORITY_ANY ||
				 (family == display->family &&
				  equals(address, display->address, display->address_size));
		if (same_host && (!number.size || equals(number, digits, strlen(digits))) &&
		    equals(scheme, XAUTHORITY_SCHEME, strlen(XAUTHORITY_SCHEME)) &&
		    key.size == XAUTHORITY_COOKIE_BYTES)
			return key.data;
	}
	return NULL;
}
