#include "node/agent/meter_link.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/install.h"
#include "base/log.h"
#include "base/process.h"
#include "base/program.h"
#include "energy/meter_paths.h"
#include "wire/socket.h"

/* A meter ends itself when a source hangs. These are for one that cannot even do that. */
#define GRACE_MS 4000
#define LAST_CALL_MS 100
#define START_MS 45000
#define LONGEST_PAUSE_MS 5000
/* A meter that is dying may take one more dial with it. */
#define FAILURES_TO_TELL 3

struct meter_link {
	agent *agent;
	const meter_handlers *handlers;
	GStrv settings;
	char *own_node, *address, *lock;
	wire_link *connection;
	loop_timer *timer; /* to dial; or, with a link, for the meter's next sign of life */
	uint64_t pause_ms;
	bool overdue;
	unsigned failures; /* since the last report */
};

static void on_meter_exit(void *unused, pid_t pid, int status, int signal)
{
	if (status || signal)
		log_error("the meter has ended (status %d, signal %d)", status, signal);
}

static GStrv command_of(const meter_link *link)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_autofree char *program = install_path(INSTALL_DAEMON);
	process_add_arguments(words, program, "meter", "--dir", link->agent->dir, NULL);
	if (link->own_node)
		process_add_arguments(words, "--node", link->own_node, NULL);
	for (char **setting = link->settings; *setting; setting++)
		process_add_arguments(words, "--set", *setting, NULL);
	return g_strv_builder_end(words);
}

static bool spawn(const meter_link *link, int listener, int lock, GError **error)
{
	g_auto(GStrv) command = command_of(link);
	program_spec meter = { command, .fds = { [STDERR_FILENO] = STDERR_FILENO,
						 [METER_LISTENER_FD] = listener,
						 [METER_LOCK_FD] = lock } };
	return program_start_on(link->agent->loop, &meter, on_meter_exit, NULL) ||
	       fail_errno(error, "cannot start %s", command[0]);
}

/* Returns a socket, or -1. That is no error if another agent is starting the meter, or if the last
 * one has not quite gone. */
static int start(const meter_link *link, GError **error)
{
	auto_close int lock = open(link->lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (lock < 0)
		fail_errno(error, "cannot open %s", link->lock);
	if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) < 0)
		return -1;
	auto_close int listener = socket_listen(link->address, SOCK_STREAM, error);
	auto_close int socket =
		listener < 0 ? -1
			     : socket_connect(link->address, SOCK_STREAM | SOCK_NONBLOCK, error);
	return socket >= 0 && spawn(link, listener, lock, error) ? file_steal(&socket) : -1;
}

static void dial_later(meter_link *link, const char *failure)
{
	if (failure && ++link->failures == FAILURES_TO_TELL)
		link->handlers->failing(link->agent, failure);
	loop_timer_after(link->timer, link->pause_ms);
	link->pause_ms = MIN(2 * link->pause_ms + 1, LONGEST_PAUSE_MS);
}

static void on_received(void *context, Message *message)
{
	meter_link *link = context;
	if (message->body_case == MESSAGE__BODY_METER_REPORT) {
		link->pause_ms = link->failures = 0;
		link->overdue = false;
		loop_timer_after(link->timer, (uint64_t)message->meter_report->next_ms + GRACE_MS);
	}
	link->handlers->received(link->agent, message);
}

static void on_broken(void *context, const GError *why)
{
	meter_link *link = context;
	g_clear_pointer(&link->connection, link_abort);
	dial_later(link, "it ends before its first reading; see the node's log");
}

static void dial(meter_link *link)
{
	static const link_handlers handlers = { on_received, on_broken };
	g_autoptr(GError) error = NULL;
	int socket = socket_connect(link->address, SOCK_STREAM | SOCK_NONBLOCK, NULL);
	if (socket < 0)
		socket = start(link, &error);
	if (socket < 0) {
		dial_later(link, error ? error->message : NULL);
		return;
	}
	link->connection = link_open(link->agent->loop, socket, &handlers, link);
	link->overdue = false;
	loop_timer_after(link->timer, START_MS);
	link->handlers->linked(link->agent);
}

static void signal_meter(const meter_link *link, int signal)
{
	pid_t meter = file_lock_holder(link->lock);
	if (meter > 0)
		kill(meter, signal);
}

static void on_timer(void *context)
{
	meter_link *link = context;
	if (!link->connection) {
		dial(link);
		return;
	}
	/* If it is this process that was held up, a report is waiting. */
	if (!link->overdue) {
		link->overdue = true;
		loop_timer_after(link->timer, LAST_CALL_MS);
		return;
	}
	log_error("the meter is silent, so it is killed");
	signal_meter(link, SIGKILL);
	loop_timer_after(link->timer, START_MS);
}

static void clear_settings(meter_link *link)
{
	g_clear_pointer(&link->connection, link_abort);
	g_strfreev(link->settings);
	g_free(link->own_node);
	g_free(link->address);
	g_free(link->lock);
}

static void take_settings(meter_link *link)
{
	const agent *self = link->agent;
	g_autofree char *run = g_path_get_dirname(self->run_dir);
	link->settings = energy_config_format(&self->config->energy, self->node->name);
	link->own_node = g_strdup(meter_paths_own_node(&self->config->energy, self->node->name));
	g_autofree char *path = meter_paths_socket(run, link->own_node);
	link->address = socket_address_of_path(path);
	link->lock = g_strconcat(path, METER_LOCK_SUFFIX, NULL);
	loop_timer_after(link->timer, 0);
}

meter_link *meter_link_open(agent *self, const meter_handlers *handlers)
{
	meter_link *link = g_new(meter_link, 1);
	*link = (meter_link){ self, handlers };
	link->timer = loop_timer_new(self->loop, on_timer, link);
	take_settings(link);
	return link;
}

void meter_link_review(meter_link *link)
{
	const agent *self = link->agent;
	g_auto(GStrv) settings = energy_config_format(&self->config->energy, self->node->name);
	if (g_strv_equal((const char *const *)settings, (const char *const *)link->settings))
		return;
	signal_meter(link, SIGTERM);
	clear_settings(link);
	take_settings(link);
}

void meter_link_close(meter_link *link)
{
	/* One that is stopped would never see its agents go. */
	signal_meter(link, SIGCONT);
	clear_settings(link);
	loop_timer_free(link->timer);
	g_free(link);
}

void meter_link_send(meter_link *link, const Message *message)
{
	link_send(link->connection, message);
}

void meter_link_send_frame(meter_link *link, GBytes *frame)
{
	link_send_frame(link->connection, frame);
}
