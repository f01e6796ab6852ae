/* sbcast: copies a file to a job's nodes, on a step that overlaps whatever else runs there. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/hostlist.h"
#include "cmd/command.h"
#include "cmd/common/listing/flags.h"
#include "cmd/common/listing/query.h"
#include "cmd/common/listing/target.h"
#include "cmd/common/submission.h"
#include "cmd/slurm/sbcast/transfer.h"
#include "core/states.h"
#include "node/launch/plan.h"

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
	for (size_t i = 0; i < job->n_steps; i++) {
		const StepRecord *step = job->steps[i];
		if (step->state != JOB_RUNNING || (step->id != id && plan_step_id(step) != id))
			continue;
		for (size_t j = 0; j < step->n_shares; j++)
			g_hash_table_add(nodes, step->shares[j]->node);
	}
	guint count = 0;
	g_autofree const char **names =
		(const char **)g_hash_table_get_keys_as_array(nodes, &count);
	shape->nodelist = arena_adopt(pool, hostlist_fold(names, count));
	shape->min_nodes = shape->max_nodes = count;
	return count > 0;
}

/* NULL if the target has no nodes in this job, which may be one component of several. */
static StepSpec *describe_part(const JobRecord *job, const Target *where, arena *pool)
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
	JobQuery query = JOB_QUERY__INIT;
	message_set(&query, raw_ids, true);
	query.jobs = &where->job;
	query.n_jobs = 1;
	query.with_steps = where->has_step;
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
		StepSpec *part = describe_part(jobs->pdata[i], where, pool);
		if (part)
			create->parts[create->n_parts++] = part;
	}
	if (create->n_parts)
		return create;
	g_autofree char *name = target_format(where);
	fail(error, ERROR_JOB_ID, "%s is not running", name);
	return NULL;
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
	char **operands = NULL;
	int status = 0;
	if (!flags_parse(&options, argc, argv, &chosen, &operands, &status))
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
