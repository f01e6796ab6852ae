#include "node/launch/spawn.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "core/states.h"
#include "wire/frame.h"

#define EXPLANATION_MAX_BYTES 1800
#define NOT_BEGUN '-'

/* -1 if it cannot be locked. */
static off_t lock_and_measure(int fd)
{
	struct flock lock = { .l_type = F_WRLCK };
	struct stat status;
	return fcntl(fd, F_SETLK, &lock) == 0 && fstat(fd, &status) == 0 ? status.st_size : -1;
}

bool spool_claim(int fd, GError **error)
{
	static const char blank[SPOOL_BYTES] = { NOT_BEGUN };
	off_t size = lock_and_measure(fd);
	if (size > 0)
		return fail(error, ERROR_JOB_DONE, "its agent has stopped waiting for it");
	return (size == 0 && file_write_all(fd, blank, sizeof(blank))) ||
	       fail_errno(error, "cannot write the step's spool file");
}

bool spool_begin(int fd, GError **error)
{
	return pwrite(fd, "", 1, 0) == 1 || fail_errno(error, "cannot write the step's spool file");
}

bool spool_revoke(const char *path)
{
	auto_close int fd = open(path, O_RDWR | O_CLOEXEC);
	off_t size = fd < 0 ? -1 : lock_and_measure(fd);
	return size >= 0 && size < SPOOL_BYTES && ftruncate(fd, 1) == 0;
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

StepResult *spool_read_result(const char *path, bool *started, arena *pool, GError **error)
{
	g_autoptr(GError) why = NULL;
	g_autoptr(GString) content = file_read(path, SPOOL_BYTES, &why);
	if (why && why->code != ERROR_INVALID && (access(path, F_OK) == 0 || errno != ENOENT)) {
		g_propagate_error(error, g_steal_pointer(&why));
		return NULL;
	}
	*started = !content || content->len == SPOOL_BYTES;
	if (content && *started && content->str[0] == NOT_BEGUN) {
		StepResult *result = message_new(pool, step_result);
		result->cause = CAUSE_NOT_STARTED;
		result->end_us = clock_now_us();
		result->usage = message_new(pool, usage);
		result->explanation = "a shepherd died before it had started anything";
		return result;
	}
	const Message *message =
		content ? frame_decode(pool, content->str, content->len, NULL) : NULL;
	return message && message->body_case == MESSAGE__BODY_STEP_RESULT ? message->step_result
									  : NULL;
}
