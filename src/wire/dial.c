#include "wire/dial.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "wire/frame.h"
#include "wire/socket.h"

/* Numbers are big-endian. */
typedef struct {
	char magic[2];
	uint16_t version;
	uint32_t job, attempt, step;
} dial_preamble;
G_STATIC_ASSERT(sizeof(dial_preamble) == DIAL_PREAMBLE_BYTES);

int dial_step(const char *address, const StepKey *key, GError **error)
{
	dial_preamble preamble = { { 'S', 'D' },
				   GUINT16_TO_BE(WIRE_VERSION),
				   GUINT32_TO_BE(key->job),
				   GUINT32_TO_BE(key->attempt),
				   GUINT32_TO_BE(key->step) };
	auto_close int socket = socket_connect(address, SOCK_STREAM | SOCK_NONBLOCK, error);
	if (socket < 0)
		return -1;
	if (send(socket, &preamble, sizeof(preamble), MSG_NOSIGNAL) == sizeof(preamble))
		return file_steal(&socket);
	fail_errno(error, "cannot write to %s", address);
	return -1;
}

bool dial_parse(const uint8_t preamble[DIAL_PREAMBLE_BYTES], StepKey *key)
{
	dial_preamble fields;
	memcpy(&fields, preamble, sizeof(fields));
	step_key__init(key);
	key->job = GUINT32_FROM_BE(fields.job);
	key->attempt = GUINT32_FROM_BE(fields.attempt);
	key->step = GUINT32_FROM_BE(fields.step);
	return fields.magic[0] == 'S' && fields.magic[1] == 'D' &&
	       abs(GUINT16_FROM_BE(fields.version) - WIRE_VERSION) <= 1;
}
