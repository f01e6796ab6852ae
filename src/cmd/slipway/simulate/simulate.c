/* slipway simulate: what a scheduling policy makes of a trace. */
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/error.h"
#include "base/file.h"
#include "base/program.h"
#include "cmd/command.h"
#include "cmd/common/listing/flags.h"
#include "cmd/common/output.h"
#include "core/sched/scheduler.h"

/* Job traces in the Standard Workload Format, plain or compressed with gzip. */

#define TRACE_MAX_PROCESSORS 16777216U

typedef struct {
	int64_t submit_s, run_s, limit_s;
	uint32_t processors;
} trace_job;

typedef struct {
	uint32_t processors;
	GArray *jobs; /* in order of submission */
	uint64_t dropped;
} trace;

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

/* Set `processors` first to overrule the header. The trace must be cleared, after a failure too. */
static bool trace_read(trace *self, const char *path, GError **error)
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

static void trace_clear(trace *self)
{
	g_clear_pointer(&self->jobs, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(trace, trace_clear)

/* Drives the controller's core with a trace's jobs and a clock of its own. The core is told each
 * job's size and requested time as it arrives, and learns its run time only when it ends. */

typedef struct {
	uint64_t jobs, backfilled;
	double mean_wait_s, mean_bounded_slowdown, utilisation;
	int64_t max_wait_s;
} replay_figures;

/* To the core, a time of 0 is "not yet". */
#define EPOCH_S 1
/* A run shorter than this counts as this long in a slowdown. */
#define SLOWDOWN_BOUND_S 10

typedef struct {
	int64_t end_s;
	job *job;
} ending;

typedef struct {
	const trace *trace;
	core *core;
	uint32_t grain; /* processors to a CPU */
	GSequence *endings;
	int64_t now_s;
	double work;
	replay_figures *figures; /* sums, until the end */
} replayer;

/* Where all sizes are multiples of a number, smaller ones give the same schedule sooner. */
static uint32_t common_grain(const trace *source)
{
	uint32_t grain = source->processors;
	for (guint i = 0; i < source->jobs->len; i++) {
		for (uint32_t size = g_array_index(source->jobs, trace_job, i).processors; size;) {
			uint32_t rest = grain % size;
			grain = size;
			size = rest;
		}
	}
	return grain;
}

static core *one_node_core(uint32_t cpus, const policy_settings *settings)
{
	core *made = core_new(&(core_settings){ .next_job_id = 1,
						.max_jobs = UINT32_MAX,
						.ready_timeout_us = SECOND_US,
						.node_timeout_us = SECOND_US },
			      EPOCH_S * SECOND_US);
	node_size size = { .cpus = cpus, .sockets = 1, .threads_per_core = 1 };
	node *machine = core_put_node(made, &(node_terms){ "machine", &size });
	partition only = { "main", { &(uint64_t){ 1 }, 1 }, .up = true, .max_time_s = -1 };
	core_put_partition(made, &only, true);
	core_node_registered(made, machine, &(node_report){ .size = size, .epoch = "replay" });
	scheduler_configure(made, settings);
	return made;
}

static int by_end(const void *a, const void *b, void *unused)
{
	int64_t left = ((const ending *)a)->end_s;
	int64_t right = ((const ending *)b)->end_s;
	return (left > right) - (left < right);
}

static void note_start(replayer *self, job *started)
{
	const trace_job *source = &g_array_index(self->trace->jobs, trace_job, started->id - 1);
	replay_figures *sums = self->figures;
	int64_t wait_s = self->now_s - source->submit_s;
	double slowdown =
		(double)(wait_s + source->run_s) / (double)MAX(source->run_s, SLOWDOWN_BOUND_S);
	sums->jobs++;
	sums->mean_wait_s += (double)wait_s;
	sums->mean_bounded_slowdown += MAX(slowdown, 1);
	sums->max_wait_s = MAX(sums->max_wait_s, wait_s);
	self->work += (double)source->run_s * source->processors;
	ending *end = NEW(ending, self->now_s + source->run_s, started);
	g_sequence_insert_sorted(self->endings, end, by_end, NULL);
}

/* Plays an agent that answers at once. */
static void take_effects(replayer *self)
{
	for (effect next; core_next_effect(self->core, &next);) {
		if (next.kind == EFFECT_JOB_GRANTED)
			note_start(self, next.job);
		else if (next.kind == EFFECT_ALLOCATE)
			core_node_ready(self->core, next.node, next.key, NULL);
		else if (next.kind == EFFECT_RELEASE)
			core_node_released(self->core, next.node, next.key, NULL);
	}
}

static void finish_turn(replayer *self)
{
	take_effects(self);
	core_advance(self->core);
	take_effects(self);
	while (core_next_changed_job(self->core) || core_next_changed_node(self->core))
		continue;
	core_settle(self->core);
}

static const ending *first_ending(const replayer *self)
{
	GSequenceIter *first = g_sequence_get_begin_iter(self->endings);
	return g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
}

static bool submit(replayer *self, const trace_job *next, GError **error)
{
	Shape needs = { MESSAGE_OF(shape), .cpus_per_task = next->processors / self->grain };
	JobSpec spec = JOB_SPEC__INIT;
	spec.name = spec.user_name = "nobody";
	spec.shape = &needs;
	spec.time_limit_s = next->limit_s;
	return core_submit(self->core,
			   &(submission){ .owner = OWNER_NOBODY,
					  .components = &(JobSpec *){ &spec },
					  .component_count = 1 },
			   error);
}

/* Within one second, jobs end before others arrive. */
static bool play(replayer *self, GError **error)
{
	const trace_job *next = (const trace_job *)self->trace->jobs->data;
	const trace_job *end = next + self->trace->jobs->len;
	for (const ending *due = NULL; (due = first_ending(self)) || next < end;) {
		self->now_s =
			MIN(due ? due->end_s : INT64_MAX, next < end ? next->submit_s : INT64_MAX);
		if (self->now_s > INT64_MAX / SECOND_US / 2)
			return fail(error, ERROR_INVALID, "the trace would take too many years");
		core_set_time(self->core, (EPOCH_S + self->now_s) * SECOND_US);
		for (; due && due->end_s == self->now_s; due = first_ending(self)) {
			core_finish(self->core, due->job, 0, false);
			g_sequence_remove(g_sequence_get_begin_iter(self->endings));
		}
		take_effects(self);
		for (; next < end && next->submit_s == self->now_s; next++) {
			if (!submit(self, next, error))
				return false;
		}
		finish_turn(self);
	}
	return true;
}

static bool replay(const trace *jobs, const policy_settings *settings, replay_figures *figures,
		   GError **error)
{
	uint32_t grain = common_grain(jobs);
	g_autoptr(core) state = one_node_core(jobs->processors / grain, settings);
	g_autoptr(GSequence) endings = g_sequence_new(g_free);
	*figures = (replay_figures){ 0 };
	replayer self = { jobs, state, grain, endings, .figures = figures };
	if (!play(&self, error))
		return false;
	int64_t span_s = self.now_s - g_array_index(jobs->jobs, trace_job, 0).submit_s;
	figures->mean_wait_s /= (double)figures->jobs;
	figures->mean_bounded_slowdown /= (double)figures->jobs;
	figures->utilisation = self.work / jobs->processors / (double)span_s;
	figures->backfilled = scheduler_stats(state)->backfilled;
	return true;
}

/* The command. */

static const struct {
	const char *name;
	policy_settings settings;
} policies[] = {
	{ "default", { .backfill = BACKFILL_URGENCY } },
	{ "easy", { .backfill = BACKFILL_PRIORITY, .depth = UINT32_MAX } },
	{ "fcfs", { .backfill = BACKFILL_NONE } },
};

typedef struct {
	const char *policy;
	uint32_t processors;
	bool json;
} settings;

static const flag flags[] = {
	{ "policy", 0, "fcfs|easy|default", flag_set_text, offsetof(settings, policy),
	  "the last is what an unconfigured cluster runs" },
	{ "processors", 0, "N", flag_set_count, offsetof(settings, processors),
	  "the machine's size, instead of the trace's MaxProcs" },
	{ "json", 0, NULL, flag_set_true, offsetof(settings, json), "print the figures as JSON" },
	{ NULL },
};

static const flag_table options = {
	" TRACE.swf[.gz]",
	"Replay a trace in the Standard Workload Format through the controller's scheduler.", flags
};

static void print_figures(const settings *self, const char *name, const trace *source,
			  const replay_figures *found)
{
	if (self->json) {
		json_print(json_pack(
			"{ss sI sI sI sf sI sf sI sf}", "policy", name, "processors",
			(json_int_t)source->processors, "jobs", (json_int_t)found->jobs, "dropped",
			(json_int_t)source->dropped, "mean_wait_s", found->mean_wait_s,
			"max_wait_s", (json_int_t)found->max_wait_s, "mean_bounded_slowdown",
			found->mean_bounded_slowdown, "backfilled", (json_int_t)found->backfilled,
			"utilisation", found->utilisation));
		return;
	}
	printf("policy                 %s\n"
	       "processors             %u\n"
	       "jobs                   %" PRIu64 "\n"
	       "dropped                %" PRIu64 "\n"
	       "mean_wait_s            %.1f\n"
	       "max_wait_s             %" PRId64 "\n"
	       "mean_bounded_slowdown  %.2f\n"
	       "backfilled             %" PRIu64 "\n"
	       "utilisation            %.3f\n",
	       name, source->processors, found->jobs, source->dropped, found->mean_wait_s,
	       found->max_wait_s, found->mean_bounded_slowdown, found->backfilled,
	       found->utilisation);
}

static bool run(const settings *self, char **operands)
{
	size_t chosen = 0;
	while (chosen < G_N_ELEMENTS(policies) &&
	       g_ascii_strcasecmp(self->policy, policies[chosen].name))
		chosen++;
	if (chosen == G_N_ELEMENTS(policies))
		return refuse("give fcfs, easy or default", "there is no policy '%s'",
			      self->policy);
	if (!operands[0] || operands[1])
		return refuse("as in: slipway simulate log.swf.gz --policy easy", "give one trace");
	if (self->processors > TRACE_MAX_PROCESSORS)
		return refuse("give fewer", "a machine has at most %u processors",
			      TRACE_MAX_PROCESSORS);
	g_autoptr(GError) error = NULL;
	g_auto(trace) source = { self->processors };
	replay_figures found;
	if (!trace_read(&source, operands[0], &error) ||
	    !replay(&source, &policies[chosen].settings, &found, &error)) {
		report_failure(NULL, error);
		return false;
	}
	print_figures(self, policies[chosen].name, &source, &found);
	return true;
}

int simulate_main(int argc, char **argv)
{
	settings self = { "default" };
	int status = 0;
	char **operands = flags_parse(&options, argv, &self, &status);
	return operands ? !run(&self, operands) : status;
}
