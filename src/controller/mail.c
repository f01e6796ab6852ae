/* Mail to a job's owner. As under Slurm, MailProg gets "-s SUBJECT ADDRESS", the job's variables
 * and no text. It runs after the commit, a few at a time, and no job waits for it. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/log.h"
#include "base/process.h"
#include "base/program.h"
#include "controller/commit.h"
#include "controller/internal.h"
#include "controller/records.h"
#include "core/job/array.h"
#include "node/launch/variables.h"

#define DEFAULT_PROGRAM "/usr/bin/mail"
#define MOST_AT_ONCE 8
#define TIMEOUT_MS 120000
#define NAME_MAX_BYTES 200

typedef struct {
	pid_t pid;
	controller *controller;
	char *subject, *address;
	environment *env;
	loop_timer *limit;
} outgoing_message;

struct mail_queue {
	GQueue waiting;
	unsigned running;
};

static const char *program_of(const controller *self)
{
	return self->config->mail_program ? self->config->mail_program : DEFAULT_PROGRAM;
}

bool mail_check(const controller *self, const JobSpec *spec, char **warning, GError **error)
{
	const char *address = spec->mail_user ? spec->mail_user : "";
	/* To a mail program these are options, files and pipes. */
	for (const char *at = address; *at; at++) {
		bool begins = at == address || at[-1] == ',' || at[-1] == ' ';
		if (g_ascii_iscntrl(*at) || strchr("|/`<>", *at) || (begins && strchr("-+~", *at)))
			return fail(error, ERROR_INVALID, "'%.100s' is not a mail address",
				    address);
	}
	if (warning && spec->mail_events && access(program_of(self), X_OK) < 0)
		*warning = g_strdup_printf("no mail will be sent: there is no %s (see MailProg)",
					   program_of(self));
	return true;
}

static void outgoing_free(outgoing_message *each)
{
	g_free(each->subject);
	g_free(each->address);
	environment_free(each->env);
	g_free(each);
}

static void post_next(controller *self);

static void on_program_exit(void *context, pid_t pid, int status, int signal)
{
	outgoing_message *sent = context;
	controller *self = sent->controller;
	if (status || signal)
		log_error("%s failed with status %d, signal %d, for: %s", program_of(self), status,
			  signal, sent->subject);
	loop_timer_free(sent->limit);
	outgoing_free(sent);
	self->mail->running--;
	post_next(self);
}

static void on_limit(void *context)
{
	kill(-((outgoing_message *)context)->pid, SIGKILL);
}

static void post_next(controller *self)
{
	while (self->mail->running < MOST_AT_ONCE && self->mail->waiting.length) {
		outgoing_message *next = g_queue_pop_head(&self->mail->waiting);
		char *argv[] = { (char *)program_of(self), "-s", next->subject, next->address,
				 NULL };
		program_spec mail = { argv, next->env, "/", { 0, STDERR_FILENO, STDERR_FILENO } };
		next->pid = program_start_on(self->loop, &mail, on_program_exit, next);
		if (!next->pid) {
			log_error("cannot run %s: %s", argv[0], g_strerror(errno));
			outgoing_free(next);
			continue;
		}
		self->mail->running++;
		next->limit = loop_timer_new(self->loop, on_limit, next);
		loop_timer_after(next->limit, TIMEOUT_MS);
	}
}

static void on_committed(void *context, bool committed)
{
	outgoing_message *written = context;
	controller *self = written->controller;
	if (!self->mail)
		self->mail = g_new0(struct mail_queue, 1);
	if (committed && self->mail->waiting.length < MAIL_MAX_WAITING) {
		g_queue_push_tail(&self->mail->waiting, written);
		post_next(self);
		return;
	}
	if (committed)
		log_error("too much mail is waiting, so this is not sent: %s", written->subject);
	outgoing_free(written);
}

static const char *event_text(mail_event event)
{
	static const struct {
		mail_event event;
		const char *text;
	} texts[] = {
		{ MAIL_BEGIN, "Began" },
		{ MAIL_END, "Ended" },
		{ MAIL_FAIL, "Failed" },
		{ MAIL_REQUEUE, "Requeued" },
		{ MAIL_TIME_LIMIT, "Reached time limit" },
		{ MAIL_TIME_LIMIT_90, "Reached 90% of time limit" },
		{ MAIL_TIME_LIMIT_80, "Reached 80% of time limit" },
		{ MAIL_TIME_LIMIT_50, "Reached 50% of time limit" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		if (texts[i].event == event)
			return texts[i].text;
	}
	return "Invalid dependency";
}

static void describe_array(GString *subject, const job_array *array, mail_event event)
{
	if (event == MAIL_BEGIN)
		return;
	const char *state = array->failed.count == array->tasks.count ? "FAILED" : "Mixed";
	g_string_append_printf(subject, ", %s, ExitCode [%d-%d]%s",
			       array->failed.count ? state : "COMPLETED",
			       process_shell_status(array->least_status),
			       process_shell_status(array->worst_status),
			       array->requeued ? ", with requeued tasks" : "");
}

static void describe_job(GString *subject, const job *about, mail_event event, environment *env)
{
	bool began = event == MAIL_BEGIN;
	int64_t end_us = about->end_us ? about->end_us : clock_now_us();
	int64_t span_us = began ? about->start_us - about->submit_us
				: end_us - about->start_us - about->suspended_us;
	g_autofree char *span = duration_format(about->start_us ? MAX(span_us, 0) / SECOND_US : 0);
	environment_set(env, began ? "SLURM_JOB_QUEUED_TIME" : "SLURM_JOB_RUN_TIME", span);
	if (event != MAIL_INVALID_DEPEND)
		g_string_append_printf(subject, ", %s time %s", began ? "Queued" : "Run", span);
	if (event != MAIL_END && event != MAIL_FAIL)
		return;
	g_string_append_printf(subject, ", %s", job_state_name(about->state));
	if (WIFEXITED(about->wait_status))
		g_string_append_printf(subject, ", ExitCode %d", WEXITSTATUS(about->wait_status));
}

static char *subject_of(const job *about, mail_event event, environment *env)
{
	bool of_array = job_mails_for_array(about) && event & (MAIL_BEGIN | MAIL_END | MAIL_FAIL);
	GString *subject = g_string_new("Slurm ");
	if (of_array)
		g_string_append_printf(subject, "Array Summary Job_id=%u_* (%u)", about->array->id,
				       about->id);
	else if (about->is_task)
		g_string_append_printf(subject, "Array Task Job_id=%u_%u (%u)", about->array->id,
				       job_task(about), about->id);
	else
		g_string_append_printf(subject, "Job_id=%u", about->id);
	g_string_append(subject, " Name=");
	/* A line break in a name would begin a header of the mail. */
	for (const char *at = about->spec->name; *at && at < about->spec->name + NAME_MAX_BYTES;
	     at++)
		g_string_append_c(subject, g_ascii_iscntrl(*at) ? ' ' : *at);
	g_string_append_printf(subject, " %s", event_text(event));
	if (of_array)
		describe_array(subject, about->array, event);
	else
		describe_job(subject, about, event, env);
	return g_string_free(subject, FALSE);
}

void mail_send(controller *self, const effect *what)
{
	g_autoptr(arena) pool = arena_new();
	const JobRecord *record = records_job(self, what->job, pool);
	const JobSpec *spec = record->spec;
	outgoing_message *written = NEW(outgoing_message, .controller = self,
					.env = variables_for_hook(record, spec->user_name, "mail"));
	environment_set(written->env, "SLURM_SCRIPT_CONTEXT", NULL);
	environment_set(written->env, "SLURM_JOB_MAIL_TYPE", event_text(what->mail));
	environment_set(written->env, "SLURM_JOB_STATE", job_state_name(record->state));
	variables_for_cluster(written->env, self->dir);
	written->subject = subject_of(what->job, what->mail, written->env);
	const char *address = spec->mail_user ? spec->mail_user : spec->user_name;
	const char *domain = strchr(address, '@') ? NULL : self->config->mail_domain;
	written->address = g_strconcat(address, domain ? "@" : NULL, domain, NULL);
	turn_defer(self, on_committed, written);
}
