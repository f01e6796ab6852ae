#include "cmd/slipway/simulate/trace.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/file.h"
#include "base/program.h"

#define LINE_MAX_BYTES 65536
#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The first fields of a line. */
enum {
	JOB,
	SUBMIT,
	WAIT,
	RUN,
	ALLOCATED,
	CPU_TIME,
	MEMORY,
	REQUESTED,
	LIMIT,
	FIELDS
};

typedef struct {
	trace *made;
	uint32_t max_processors, max_nodes;
} reader;

static void read_header(const char *line, const char *key, uint32_t *value)
{
	line += strspn(line, ";" BLANKS);
	if (g_ascii_strncasecmp(line, key, strlen(key)))
		return;
	double number = g_ascii_strtod(line + strlen(key), NULL);
	if (number >= 1 && number <= TRACE_MAX_PROCESSORS)
		*value = (uint32_t)number;
}

/* Moves *rest past them. */
static bool read_fields(const char **rest, double *fields, GError **error)
{
	const char *line = *rest;
	for (int i = 0; i < FIELDS; i++) {
		char *end = NULL;
		fields[i] = g_ascii_strtod(line, &end);
		if (end == line || !strchr(BLANKS, *end) || !isfinite(fields[i]))
			return fail(error, ERROR_INVALID, "field %d is missing or not a number",
				    i + 1);
		if ((i == SUBMIT || i == RUN || i == LIMIT) && fields[i] > (double)DURATION_MAX_S)
			return fail(error, ERROR_INVALID, "field %d is over 100 years", i + 1);
		line = end;
	}
	*rest = line;
	return true;
}

/* A job that ran in pieces has a line for the whole, and one for each piece with a status of 2, 3
 * or 4. That is the second of the fields after ours, which a line may lack. */
static bool is_partial_execution(const char *rest)
{
	char *after_memory = NULL;
	g_ascii_strtod(rest, &after_memory);
	double status = g_ascii_strtod(after_memory, NULL);
	return status >= 2 && status <= 4;
}

static bool read_job(reader *self, const char *line, GError **error)
{
	trace *made = self->made;
	double fields[FIELDS] = { 0 };
	if (!read_fields(&line, fields, error))
		return false;
	if (is_partial_execution(line))
		return true;
	if (!made->processors)
		made->processors = self->max_processors ? self->max_processors : self->max_nodes;
	if (!made->processors)
		return fail(
			error, ERROR_INVALID,
			"no '; MaxProcs: N' of 1 to %u comes before the jobs; give --processors",
			TRACE_MAX_PROCESSORS);
	double size = fields[REQUESTED] >= 1 ? fields[REQUESTED] : fields[ALLOCATED];
	if (size < 1 || MAX(fields[REQUESTED], fields[ALLOCATED]) > made->processors ||
	    fields[RUN] <= 0 || fields[LIMIT] <= 0 || fields[SUBMIT] < 0) {
		made->dropped++;
		return true;
	}
	trace_job added = { (int64_t)fields[SUBMIT], (int64_t)ceil(MIN(fields[RUN], fields[LIMIT])),
			    (int64_t)ceil(fields[LIMIT]), (uint32_t)size };
	g_array_append_val(made->jobs, added);
	return true;
}

static bool read_lines(trace *made, FILE *stream, const char *path, GError **error)
{
	reader self = { made };
	g_autofree char *buffer = g_malloc(LINE_MAX_BYTES);
	for (size_t number = 1; fgets(buffer, LINE_MAX_BYTES, stream); number++) {
		const char *line = buffer;
		if (g_str_has_prefix(line, BYTE_ORDER_MARK))
			line += strlen(BYTE_ORDER_MARK);
		line += strspn(line, BLANKS);
		if (*line == ';') {
			read_header(line, "MaxProcs:", &self.max_processors);
			read_header(line, "MaxNodes:", &self.max_nodes);
		} else if (*line && !read_job(&self, line, error)) {
			g_prefix_error(error, "%s:%zu: ", path, number);
			return false;
		}
	}
	return !ferror(stream) || fail_errno(error, "cannot read %s", path);
}

static bool read_descriptor(trace *made, int *fd, const char *path, GError **error)
{
	FILE *stream = fdopen(*fd, "r");
	if (!stream)
		return fail_errno(error, "cannot read %s", path);
	file_steal(fd);
	bool read = read_lines(made, stream, path, error);
	fclose(stream);
	return read;
}

/* Running gzip spares every other command the loading of zlib. */
static bool read_compressed(trace *made, int fd, const char *path, GError **error)
{
	g_autoptr(GError) why = NULL;
	auto_close int output = -1;
	program_spec gzip = { (char *[]){ "gzip", "-dc", NULL }, .fds = { fd },
			      .pipes[1] = &output };
	pid_t child = program_start(&gzip, &why);
	if (!child)
		return fail(error, ERROR_SYSTEM, "%s needs gzip: %s", path, why->message);
	bool read = read_descriptor(made, &output, path, &why);
	file_close(&output);
	int status = program_wait(child);
	if (WIFEXITED(status) && WEXITSTATUS(status) == 1)
		return fail(error, ERROR_INVALID, "%s is damaged: gzip cannot read all of it",
			    path);
	return read || fail(error, ERROR_INVALID, "%s", why->message);
}

static int by_submission(const void *a, const void *b)
{
	int64_t left = ((const trace_job *)a)->submit_s;
	int64_t right = ((const trace_job *)b)->submit_s;
	return (left > right) - (left < right);
}

bool trace_read(trace *self, const char *path, GError **error)
{
	self->jobs = g_array_new(FALSE, FALSE, sizeof(trace_job));
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail_errno(error, "cannot read %s", path);
	char magic[2] = { 0 };
	bool is_compressed = pread(fd, magic, 2, 0) == 2 && !memcmp(magic, "\x1f\x8b", 2);
	if (!(is_compressed ? read_compressed(self, fd, path, error)
			    : read_descriptor(self, &fd, path, error)))
		return false;
	/* GLib's sort is stable. */
	g_array_sort(self->jobs, by_submission);
	return self->jobs->len > 0 ||
	       fail(error, ERROR_INVALID,
		    "%s has no job with a size that fits, a run time and a requested time", path);
}

void trace_clear(trace *self)
{
	g_clear_pointer(&self->jobs, g_array_unref);
}
