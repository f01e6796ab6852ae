#include "launch/spawn.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "wire/frame.h"

#define SPOOL_BYTES 2048
#define EXPLANATION_MAX_BYTES 1800

bool spool_claim(int fd, GError **error)
{
	static const char zeroes[SPOOL_BYTES];
	struct flock lock = { .l_type = F_WRLCK };
	return (fcntl(fd, F_SETLK, &lock) == 0 && file_write_all(fd, zeroes, sizeof(zeroes))) ||
	       fail_errno(error, "cannot write the step's spool file");
}

bool spool_write_result(int fd, const StepResult *result, GError **error)
{
	StepResult brief = *result;
	g_autofree char *explanation = g_strndup(result->explanation, EXPLANATION_MAX_BYTES);
	brief.explanation = explanation;
	g_autoptr(GBytes) frame = frame_encode(MESSAGE(STEP_RESULT, step_result, &brief));
	ProtobufCBinaryData bytes = message_bytes(frame);
	return pwrite(fd, bytes.data, bytes.len, 0) == (ssize_t)bytes.len ||
	       fail_errno(error, "cannot write the step's result");
}

StepResult *spool_read_result(const char *path, bool *started, arena *pool)
{
	g_autoptr(GString) content = file_read(path, SPOOL_BYTES, NULL);
	*started = !content || content->len > 0;
	const Message *message =
		content ? frame_decode(pool, content->str, content->len, NULL) : NULL;
	return message && message->body_case == MESSAGE__BODY_STEP_RESULT ? message->step_result
									  : NULL;
}
