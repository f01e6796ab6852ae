/* sbcast: copies a file to a job's nodes, on a step that overlaps whatever else runs there. */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hostlist.h"
#include "cmd/command.h"
#include "cmd/common/diagnostics.h"
#include "cmd/common/job_link.h"
#include "cmd/common/listing/listing.h"
#include "cmd/common/submission.h"
#include "core/states.h"
#include "node/launch/branches.h"
#include "node/launch/plan.h"

/* Sends a file down the tree of a step that has one task on each node. */

typedef struct {
	int fd;
	const char *name;
	Broadcast *destination;
	uint32_t fanout; /* 0 is the cluster's TreeWidth */
} transfer_source;

#define RECORD_WAIT_MS 2000

typedef struct {
	job_link *to;
	const transfer_source *source;
	const plan *plan;
	branches *tree;
	size_t nodes_ready, nodes_done;
	uint64_t bytes_sent;
	bool all_sent, told_of_wait;
	int status;
} transfer;

static LaunchPart *describe_part(StepPart *granted, arena *pool)
{
	static char *argv[] = { "sbcast" };
	LaunchPart *part = message_new(pool, launch_part);
	part->granted = granted;
	part->tasks = message_new(pool, task_spec);
	part->tasks->argv = argv;
	part->tasks->n_argv = 1;
	part->tasks->work_dir = "/";
	part->tasks->streams = message_new(pool, streams);
	part->n_task_nodes = granted->step->n_allocs;
	part->task_nodes = arena_array(pool, uint32_t, part->n_task_nodes);
	for (uint32_t i = 0; i < part->n_task_nodes; i++)
		part->task_nodes[i] = i;
	return part;
}

static Launch *describe(const StepGranted *granted, const transfer_source *source, arena *pool)
{
	Launch *message = message_new(pool, launch);
	message->n_parts = granted->n_parts;
	message->parts = arena_array(pool, LaunchPart *, granted->n_parts);
	for (size_t i = 0; i < granted->n_parts; i++)
		message->parts[i] = describe_part(granted->parts[i], pool);
	message->tree_width = source->fanout ? source->fanout : granted->tree_width;
	message->secret = "";
	message->broadcast = source->destination;
	return message;
}

/* SIGTERM lets each node remove its piece. */
static void give_up(transfer *self, int status)
{
	if (self->status)
		return;
	self->status = status;
	Terminate order = { MESSAGE_OF(terminate), .cause = CAUSE_TASK_FAILURE };
	branches_send(self->tree, MESSAGE(TERMINATE, terminate, &order), NULL);
}

static void send_chunk(transfer *self)
{
	const transfer_source *source = self->source;
	char chunk[STREAM_CHUNK_BYTES];
	ssize_t got = TEMP_FAILURE_RETRY(read(source->fd, chunk, sizeof(chunk)));
	self->bytes_sent += (uint64_t)MAX(got, 0);
	self->all_sent = got == 0;
	if (got < 0) {
		report_error("Can't read `%s`: %s", source->name, g_strerror(errno));
		give_up(self, 1);
	} else if (self->all_sent && self->bytes_sent != source->destination->bytes) {
		report_error("`%s` changed its size while it was being sent", source->name);
		give_up(self, 1);
	} else {
		branches_send_input(self->tree, chunk, (size_t)got);
	}
}

static void on_progress(void *context)
{
	transfer *self = context;
	if (branches_finished(self->tree)) {
		job_link_wake(self->to);
		return;
	}
	while (self->nodes_ready == self->plan->node_count && !self->status && !self->all_sent &&
	       branches_input_backlog(self->tree) < STREAM_WINDOW_BYTES)
		send_chunk(self);
}

static void on_output(void *context, branch *from, const Output *output)
{
	transfer *self = context;
	branch_credit(from, output->stream, output->data.len);
	if (output->stream == STDOUT_FILENO)
		self->nodes_ready += output->data.len;
	on_progress(self);
}

static void on_exit_of_node(transfer *self, const TasksExited *exited)
{
	int status = exited->wait_status;
	self->nodes_done += !status;
	if (!status || self->status || exited->node >= self->plan->node_count)
		return;
	const Broadcast *file = self->source->destination;
	int cause = WIFEXITED(status) ? WEXITSTATUS(status) : ECANCELED;
	report_error("REQUEST_FILE_BCAST(%s): %s", self->plan->node_names[exited->node],
		     g_strerror(cause));
	if (cause != EEXIST)
		report_hint("that node could not write %s", file->path);
	else if (file->replace)
		report_hint("%s is not a regular file", file->path);
	else
		report_hint("--force replaces %s", file->path);
	give_up(self, cause);
}

static void on_message(void *context, branch *from, Message *message)
{
	transfer *self = context;
	if (message->body_case == MESSAGE__BODY_TASKS_EXITED) {
		on_exit_of_node(self, message->tasks_exited);
	} else if (message->body_case == MESSAGE__BODY_TERMINATE && !self->status) {
		const char *why = message->terminate->explanation;
		report_error("the copy was ended: %s", why ? why : "its step or job is over");
		give_up(self, 1);
	} else if (message->body_case == MESSAGE__BODY_NODE_LOST && !self->status &&
		   message->node_lost->node < self->plan->node_count) {
		report_error("Node failure on %s",
			     self->plan->node_names[message->node_lost->node]);
		report_hint("%s", message->node_lost->detail);
		give_up(self, 1);
	} else if (message->body_case == MESSAGE__BODY_NOTICE && !self->told_of_wait) {
		self->told_of_wait = true;
		report_info("%s", message->notice->text);
	}
}

static bool says_recorded(const event *next)
{
	return next->kind == EVENT_MESSAGE && next->message->body_case == MESSAGE__BODY_DONE;
}

/* Waits for the tree, and then a little for the step's record: a script that ends right after
 * sbcast would otherwise leave a step that looks cancelled. A second signal does not wait. */
static void await_end(transfer *self, const StepPart *first)
{
	Target step = { MESSAGE_OF(target), .job = first->job->id, PRESENT(step, first->step->id) };
	job_link_set_retry_forever(self->to, true);
	message_set(&step, owns_step, true);
	job_link_request(self->to, MESSAGE(AWAIT_STEP, await_step, &step));
	bool recorded = false;
	while (!branches_finished(self->tree)) {
		const event *next = job_link_wait(self->to);
		recorded |= says_recorded(next);
		if (recorded)
			branches_expect_end(self->tree);
		if (next->kind == EVENT_SIGNAL && self->status)
			return;
		if (next->kind == EVENT_SIGNAL)
			give_up(self, 128 + next->signal);
	}
	job_link_set_timeout(self->to, RECORD_WAIT_MS);
	while (!recorded && job_link_is_connected(self->to)) {
		const event *next = job_link_wait(self->to);
		if (next->kind == EVENT_SIGNAL || next->kind == EVENT_TIMEOUT)
			return;
		recorded = says_recorded(next);
	}
}

/* Reports what goes wrong, and returns sbcast's exit status: a node's errno, if it has one. */
static int transfer_run(job_link *to, const StepGranted *granted, const transfer_source *source)
{
	static const branch_handlers handlers = { on_output, on_message, on_progress };
	g_autoptr(arena) pool = arena_new();
	g_autoptr(GError) error = NULL;
	transfer self = { to, source, plan_new(describe(granted, source, pool), pool, &error) };
	if (!self.plan) {
		report_failure("Unable to launch the copy", error);
		return 1;
	}
	job_link_catch(to, SIGINT);
	job_link_catch(to, SIGTERM);
	job_link_catch(to, SIGHUP);
	self.tree = branches_open(uv_default_loop(), self.plan, 0, 1, &handlers, &self);
	await_end(&self, granted->parts[0]);
	branches_free(self.tree);
	if (!self.status && self.nodes_done != self.plan->node_count) {
		report_error("the file reached %zu of %u nodes", self.nodes_done,
			     self.plan->node_count);
		return 1;
	}
	return self.status;
}

/* The command: opening the file, and getting the step. */

/* Slurm's, for a source or a job that is not there. */
#define STATUS_NOT_FOUND 255

typedef struct {
	Target where;
	bool force, preserve, verbose;
	uint32_t fanout;
} settings;

static bool set_job(void *member, const char *value)
{
	return target_parse(value, member) || refuse(TARGET_FORMS, "Invalid job id: %s", value);
}

static bool set_send_libs(void *member, const char *value)
{
	return (value && g_ascii_tolower(*value) == 'n') ||
	       refuse("sbcast each library, or link the program statically",
		      "--send-libs is not supported");
}

#define AT(member) offsetof(settings, member)

static const flag flags[] = {
	{ "force", 'f', NULL, flag_set_true, AT(force), "replace DEST", "SBCAST_FORCE" },
	{ "preserve", 'p', NULL, flag_set_true, AT(preserve), "keep the times and all mode bits",
	  "SBCAST_PRESERVE" },
	{ "jobid", 'j', "JOB[.STEP]", set_job, AT(where), "to the nodes of this job or step",
	  "SLURM_JOB_ID" },
	{ "fanout", 'F', "COUNT", flag_set_count, AT(fanout), "how many nodes each one serves",
	  "SBCAST_FANOUT" },
	{ "verbose", 'v', NULL, flag_set_true, AT(verbose), "say what goes where" },
	/* These tune Slurm's own messages, and the same file arrives without them. */
	{ "compress", 'C', "[LIBRARY]", flag_accept },
	{ "size", 's', "SIZE", flag_accept },
	{ "timeout", 't', "SECONDS", flag_accept },
	{ "send-libs", 0, "[yes|no]", set_send_libs, .variable = "SBCAST_SEND_LIBS" },
	{ "exclude", 0, "PATHS" },
	{ NULL },
};

static const flag_table options = { " SOURCE DEST", "Copy a file to every node of a job.", flags };

static bool check_arguments(const settings *chosen, char **operands)
{
	if (g_strv_length(operands) != 2)
		return refuse("write: sbcast SOURCE DEST", "Need two file names, have %u names",
			      g_strv_length(operands));
	if (!*operands[1] || g_str_has_suffix(operands[1], "/"))
		return refuse("give the copy's whole name",
			      "Target filename cannot be a directory.");
	return chosen->where.job || refuse("run it inside a job, or name one with --jobid",
					   "Need a job id to run this command.");
}

static FileTime *describe_time(struct timespec time, arena *pool)
{
	FileTime *made = message_new(pool, file_time);
	made->seconds = time.tv_sec;
	made->nanoseconds = (uint32_t)time.tv_nsec;
	return made;
}

static Broadcast *describe_file(const settings *chosen, const struct stat *source, const char *path,
				arena *pool)
{
	g_autofree char *here = g_get_current_dir();
	Broadcast *file = message_new(pool, broadcast);
	file->path =
		arena_adopt(pool, g_path_is_absolute(path) ? g_strdup(path)
							   : g_build_filename(here, path, NULL));
	file->bytes = (uint64_t)source->st_size;
	file->mode = source->st_mode & (chosen->preserve ? ALLPERMS : ACCESSPERMS);
	file->replace = chosen->force;
	if (chosen->preserve) {
		file->accessed = describe_time(source->st_atim, pool);
		file->modified = describe_time(source->st_mtim, pool);
	}
	return file;
}

/* O_NONBLOCK, or a FIFO would wait for a writer before it could be refused. */
static int open_source(const char *path, struct stat *facts)
{
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 || fstat(fd, facts) < 0)
		report_error("Can't open `%s`: %s", path, g_strerror(errno));
	else if (!S_ISREG(facts->st_mode))
		refuse("tar can make one file of a folder", "`%s` is not a regular file", path);
	else
		return file_steal(&fd);
	return -1;
}

/* Keeps the copy to the nodes of a step's parts. False if none of them runs in this job. */
static bool follow_step(Shape *shape, const JobRecord *job, uint32_t id, arena *pool)
{
	g_autoptr(GHashTable) nodes = g_hash_table_new(g_str_hash, g_str_equal);
	FOR_REPEATED (const StepRecord *, step, job, steps) {
		if (step->state != JOB_RUNNING || (step->id != id && plan_step_id(step) != id))
			continue;
		for (size_t j = 0; j < step->n_allocs; j++)
			g_hash_table_add(nodes, step->allocs[j]->node);
	}
	guint count = 0;
	g_autofree const char **names =
		(const char **)g_hash_table_get_keys_as_array(nodes, &count);
	shape->nodelist = arena_adopt(pool, hostlist_fold(names, count));
	shape->min_nodes = shape->max_nodes = count;
	return count > 0;
}

/* NULL if the target has no nodes in this job, which may be one component of several. */
static StepSpec *describe_component(const JobRecord *job, const Target *where, arena *pool)
{
	if (where->has_het_offset && where->het_offset != job->het_offset)
		return NULL;
	StepSpec *spec = message_new(pool, step_spec);
	spec->job = job->id;
	spec->has_het_offset = job->het_leader != 0;
	spec->het_offset = job->het_offset;
	spec->name = "sbcast";
	spec->overlap = true;
	spec->shape = message_new(pool, shape);
	spec->shape->tasks_per_node = 1;
	return !where->has_step || follow_step(spec->shape, job, where->step, pool) ? spec : NULL;
}

static gboolean is_running(const void *job, const void *unused)
{
	return ((const JobRecord *)job)->state == JOB_RUNNING;
}

static CreateStep *describe_step(Target *where, arena *pool, GError **error)
{
	g_autoptr(client) link = client_new(NULL, CLIENT_ASKS);
	JobQuery query = { MESSAGE_OF(job_query), PRESENT(raw_ids, true), .jobs = &where->job,
			   .n_jobs = 1, .with_steps = where->has_step };
	g_autoptr(GPtrArray) jobs = query_jobs(link, &query, pool, error);
	if (!jobs)
		return NULL;
	CreateStep *create = message_new(pool, create_step);
	create->request_id = submission_new_id(pool);
	create->parts = arena_array(pool, StepSpec *, jobs->len);
	/* A job goes on without a component that has ended. If none runs, the controller says why.
	 */
	bool goes_on = !where->has_het_offset &&
		       g_ptr_array_find_with_equal_func(jobs, NULL, is_running, NULL);
	for (guint i = 0; i < jobs->len; i++) {
		if (goes_on && !is_running(jobs->pdata[i], NULL))
			continue;
		StepSpec *part = describe_component(jobs->pdata[i], where, pool);
		if (part)
			create->parts[create->n_parts++] = part;
	}
	if (create->n_parts)
		return create;
	g_autofree char *name = target_format(where);
	return fail_null(error, ERROR_JOB_ID, "%s is not running", name);
}

static const StepGranted *obtain_step(job_link *to, Target *where, arena *pool, GError **error)
{
	CreateStep *create = describe_step(where, pool, error);
	if (!create)
		return NULL;
	job_link_request(to, MESSAGE(CREATE_STEP, create_step, create));
	for (;;) {
		const event *next = job_link_wait(to);
		if (next->kind == EVENT_FAILURE) {
			g_propagate_error(error, g_error_copy(next->error));
			return NULL;
		}
		if (next->message && next->message->body_case == MESSAGE__BODY_STEP_GRANTED)
			return message_copy(pool, next->message->step_granted);
	}
}

static int broadcast(settings *chosen, const transfer_source *source, arena *pool)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(job_link) to = job_link_new(uv_default_loop(), client_new(NULL, CLIENT_ASKS));
	const StepGranted *granted = obtain_step(to, &chosen->where, pool, &error);
	if (!granted) {
		g_autofree char *doing =
			g_strdup_printf("Slurm job %u lookup error", chosen->where.job);
		report_failure(doing, error);
		return STATUS_NOT_FOUND;
	}
	for (size_t i = 0; chosen->verbose && i < granted->n_parts; i++)
		report_info("sending %" PRIu64 " bytes to %s on %s", source->destination->bytes,
			    source->destination->path, granted->parts[i]->step->nodelist);
	return transfer_run(to, granted, source);
}

int sbcast_main(int argc, char **argv)
{
	settings chosen = { TARGET__INIT };
	int status = 0;
	char **operands = flags_parse(&options, argv, &chosen, &status);
	if (!operands)
		return status;
	if (!check_arguments(&chosen, operands))
		return 1;
	struct stat facts;
	auto_close int fd = open_source(operands[0], &facts);
	if (fd < 0)
		return STATUS_NOT_FOUND;
	g_autoptr(arena) pool = arena_new();
	transfer_source source = { fd, operands[0],
				   describe_file(&chosen, &facts, operands[1], pool),
				   chosen.fanout };
	return broadcast(&chosen, &source, pool);
}
