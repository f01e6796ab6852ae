/* slipway wait: shows the progress of jobs until they have ended. */
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/process.h"
#include "cmd/command.h"
#include "cmd/common/listing/listing.h"
#include "cmd/slipway/cluster/locate.h"
#include "cmd/slipway/wait/progress.h"

/* The exit status. Of several clusters it is the highest. */
typedef enum {
	ALL_COMPLETED,
	SOME_FAILED,
	SOME_STUCK,
	NO_TELLING,
} outcome;

typedef struct {
	const char *dir, *clusters;
	bool quiet, plain, patient;
	GArray *targets;
	int signals;
	int interrupt; /* the signal that has ended the wait, or 0 */
	outcome worst;
} settings;

static const flag flags[] = {
	{ "patient", 0, NULL, flag_set_true, offsetof(settings, patient),
	  "go on waiting for jobs that are held, or can never start" },
	{ "plain", 0, NULL, flag_set_true, offsetof(settings, plain),
	  "print lines rather than a bar, even on a terminal" },
	{ "quiet", 'q', NULL, flag_set_true, offsetof(settings, quiet),
	  "show no progress, but only the jobs that fail or are stuck" },
	{ "dir", 0, "DIR", flag_set_text, offsetof(settings, dir),
	  "the cluster's folder, instead of $SLIPWAY_DIR or -M" },
	{ "clusters", 'M', "LIST", flag_set_text, offsetof(settings, clusters),
	  "these clusters, or all, one after the other", "SLURM_CLUSTERS" },
	{ NULL },
};

static void add_help(help_page *page)
{
	help_add(page, PART_PROSE,
		 "A JOB looks like 45, 48+1, 12_3 or 12_[4-9]. With none, it waits for your jobs "
		 "that have not\nended yet, and for those that you submit meanwhile. The exit "
		 "status "
		 "is 0 if all of them\nhave completed, 1 if some have failed, 2 if some can never "
		 "start, and 3 after an error.");
}

static const flag_table table = { " [JOB...]", "Wait for jobs to end, and show their progress.",
				  flags, add_help };

static bool add_target(void *member, const char *word)
{
	Target target;
	if (!target_parse(word, &target))
		return refuse("an id looks like 45, 48+1, 12_3 or 12_[4-9]", "'%s' is not a job id",
			      word);
	if (target.has_step)
		return refuse("give its job's id", "%s is a step", word);
	g_array_append_val((GArray *)member, target);
	return true;
}

/* An empty word is most likely from an sbatch that failed, and must not come to mean all jobs. */
static bool add_targets(GArray *targets, char **operands)
{
	for (; *operands; operands++) {
		guint before = targets->len;
		if (!target_each_word(targets, *operands, add_target) ||
		    (targets->len == before && !add_target(targets, *operands)))
			return false;
	}
	return true;
}

/* One that is ignored, as under nohup, stays so. */
static int watch_signals(void)
{
	sigset_t set = process_heeded_signals(SIGNALS(SIGINT, SIGTERM, SIGHUP));
	sigaddset(&set, SIGWINCH);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void unblock_signals(void)
{
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static bool is_settled(const settings *self, const Progress *progress)
{
	return progress && (!progress_left(progress) || (progress->n_stuck && !self->patient));
}

static void name_failed_jobs(const display *out, const char *dir, const Progress *progress)
{
	g_autoptr(client) link = client_new(dir, CLIENT_PROBES);
	failed_jobs_name(out, link, progress);
	failed_jobs_name_stuck(out, link, progress);
}

/* Until the jobs are settled, a signal comes, or the controller has been gone for too long. */
static bool follow(settings *self, client *link, subscription *source, display *out, GError **error)
{
	subscription_ask(source, link, error);
	bool was_stuck = false;
	while (!*error && !self->interrupt && !is_settled(self, subscription_latest(source))) {
		g_autoptr(arena) pool = arena_new();
		int redraw_ms = self->quiet ? -1 : display_show(out);
		Message *message = client_await(link, self->signals, redraw_ms, pool, error);
		struct signalfd_siginfo info;
		if (read(self->signals, &info, sizeof(info)) > 0 && info.ssi_signo != SIGWINCH)
			self->interrupt = (int)info.ssi_signo;
		if (!subscription_take(source, message, error))
			continue;
		const Progress *progress = subscription_latest(source);
		display_note(out, progress);
		if (self->patient && progress->n_stuck && !was_stuck)
			report_info("what is left cannot start until it is released or changed; "
				    "waiting for that");
		was_stuck = progress->n_stuck;
	}
	return !*error;
}

/* The job in which this command runs, if that is one of the cluster in `dir`; else 0. */
static uint32_t own_job(const char *dir)
{
	const char *text = getenv("SLURM_JOB_ID");
	bool own = false;
	g_autofree char *usual = text ? locate_cluster(&own) : NULL;
	uint32_t id = 0;
	if (text && g_str_equal(usual, dir))
		number_parse_u32(text, 1, UINT32_MAX, &id);
	return id;
}

static outcome wait_in(settings *self, const char *dir)
{
	/* It waits through an outage as long as `sbatch --wait` does; given a folder, it starts no
	 * cluster. */
	g_autoptr(client) link = client_new(dir, CLIENT_SUBMITS);
	g_autoptr(subscription) source = subscription_new(self->targets, own_job(dir));
	g_autoptr(display) out =
		display_new(&(display_place){ STDOUT_FILENO, getpgrp(), self->plain });
	g_autoptr(GError) error = NULL;
	self->signals = watch_signals();
	bool followed = follow(self, link, source, out, &error);
	const Progress *progress = subscription_latest(source);
	bool has_jobs = progress && progress_left(progress) + progress_ended(progress) > 0;
	if (has_jobs && !self->quiet)
		display_finish(out);
	file_close(&self->signals);
	unblock_signals();
	if (self->interrupt) {
		if (isatty(STDERR_FILENO))
			report_info("stopped waiting; the jobs go on");
		/* A shell ends its script only if the command has died of the signal. */
		raise(self->interrupt);
	}
	if (!followed)
		report_failure(NULL, error);
	if (!followed || !progress)
		return NO_TELLING;
	if (!has_jobs && !self->quiet)
		display_say(out, "no jobs to wait for");
	name_failed_jobs(out, dir, progress);
	return progress->n_stuck ? SOME_STUCK : progress->failed ? SOME_FAILED : ALL_COMPLETED;
}

static bool wait_in_cluster(client *link, void *context)
{
	settings *self = context;
	fflush(stdout);
	outcome result = wait_in(self, self->dir ? self->dir : client_dir(link));
	self->worst = MAX(self->worst, result);
	return true;
}

int wait_main(int argc, char **argv)
{
	g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(Target));
	settings self = { .targets = targets };
	int status = 0;
	char **operands = flags_parse(&table, argv, &self, &status);
	if (!operands)
		return status ? NO_TELLING : 0;
	if (!add_targets(targets, operands) ||
	    !query_each_cluster(self.dir ? NULL : self.clusters, !self.quiet, wait_in_cluster,
				&self))
		return NO_TELLING;
	return (int)self.worst;
}
