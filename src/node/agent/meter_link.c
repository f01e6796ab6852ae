#include "node/agent/meter_link.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/install.h"
#include "base/log.h"
#include "base/process.h"
#include "energy/place.h"
#include "wire/socket.h"

/* A meter ends itself when a source hangs. These are for one that cannot even do that. */
#define GRACE_MS 4000
#define LAST_CALL_MS 100
#define START_MS 45000
#define LONGEST_PAUSE_MS 5000
/* A meter that is dying may take one more dial with it. */
#define FAILURES_TO_TELL 3

struct meter_line {
	agent *agent;
	const meter_handlers *handlers;
	GStrv settings;
	char *own_node, *address, *lock;
	wire_link *link;
	loop_timer *timer; /* to dial; or, with a link, for the meter's next sign of life */
	uint64_t pause_ms;
	bool overdue;
	unsigned failures; /* since the last report */
};

static void free_process(uv_handle_t *handle)
{
	g_free(handle);
}

static void on_meter_exit(uv_process_t *process, int64_t status, int signal)
{
	if (status || signal)
		log_error("the meter has ended (status %d, signal %d)", (int)status, signal);
	uv_close((uv_handle_t *)process, free_process);
}

static GStrv command_of(const meter_line *line)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_autofree char *program = install_path(INSTALL_DAEMON);
	process_add_arguments(words, program, "meter", "--dir", line->agent->dir, NULL);
	if (line->own_node)
		process_add_arguments(words, "--node", line->own_node, NULL);
	for (char **setting = line->settings; *setting; setting++)
		process_add_arguments(words, "--set", *setting, NULL);
	return g_strv_builder_end(words);
}

static bool spawn(const meter_line *line, int listener, int lock, GError **error)
{
	g_auto(GStrv) command = command_of(line);
	uv_stdio_container_t streams[] = {
		[STDIN_FILENO] = { UV_IGNORE },
		[STDOUT_FILENO] = { UV_IGNORE },
		[STDERR_FILENO] = { UV_INHERIT_FD, .data.fd = STDERR_FILENO },
		[METER_LISTENER_FD] = { UV_INHERIT_FD, .data.fd = listener },
		[METER_LOCK_FD] = { UV_INHERIT_FD, .data.fd = lock },
	};
	uv_process_options_t options = { .exit_cb = on_meter_exit,
					 .file = command[0],
					 .args = command,
					 .flags = UV_PROCESS_DETACHED,
					 .stdio_count = G_N_ELEMENTS(streams),
					 .stdio = streams };
	uv_process_t *process = g_new(uv_process_t, 1);
	int status = uv_spawn(line->agent->loop, process, &options);
	if (status == 0)
		return true;
	uv_close((uv_handle_t *)process, free_process);
	return fail(error, ERROR_SYSTEM, "cannot start %s: %s", command[0], uv_strerror(status));
}

/* Returns a socket, or -1. That is no error if another agent is starting the meter, or if the last
 * one has not quite gone. */
static int start(const meter_line *line, GError **error)
{
	auto_close int lock = open(line->lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (lock < 0)
		fail_errno(error, "cannot open %s", line->lock);
	if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) < 0)
		return -1;
	auto_close int listener = socket_listen(line->address, SOCK_STREAM, error);
	auto_close int socket =
		listener < 0 ? -1
			     : socket_connect(line->address, SOCK_STREAM | SOCK_NONBLOCK, error);
	return socket >= 0 && spawn(line, listener, lock, error) ? file_steal(&socket) : -1;
}

static void dial_later(meter_line *line, const char *failure)
{
	if (failure && ++line->failures == FAILURES_TO_TELL)
		line->handlers->failing(line->agent, failure);
	loop_timer_after(line->timer, line->pause_ms);
	line->pause_ms = MIN(2 * line->pause_ms + 1, LONGEST_PAUSE_MS);
}

static void on_received(void *context, Message *message)
{
	meter_line *line = context;
	if (message->body_case == MESSAGE__BODY_METER_REPORT) {
		line->pause_ms = line->failures = 0;
		line->overdue = false;
		loop_timer_after(line->timer, (uint64_t)message->meter_report->next_ms + GRACE_MS);
	}
	line->handlers->received(line->agent, message);
}

static void on_broken(void *context, const GError *why)
{
	meter_line *line = context;
	g_clear_pointer(&line->link, link_abort);
	dial_later(line, "it ends before its first reading; see the node's log");
}

static void dial(meter_line *line)
{
	static const link_handlers handlers = { on_received, on_broken };
	g_autoptr(GError) error = NULL;
	int socket = socket_connect(line->address, SOCK_STREAM | SOCK_NONBLOCK, NULL);
	if (socket < 0)
		socket = start(line, &error);
	if (socket < 0) {
		dial_later(line, error ? error->message : NULL);
		return;
	}
	line->link = link_open(line->agent->loop, socket, &handlers, line);
	line->overdue = false;
	loop_timer_after(line->timer, START_MS);
	line->handlers->linked(line->agent);
}

static void signal_meter(const meter_line *line, int signal)
{
	pid_t meter = file_lock_holder(line->lock);
	if (meter > 0)
		kill(meter, signal);
}

static void on_timer(void *context)
{
	meter_line *line = context;
	if (!line->link) {
		dial(line);
		return;
	}
	/* If it is this process that was held up, a report is waiting. */
	if (!line->overdue) {
		line->overdue = true;
		loop_timer_after(line->timer, LAST_CALL_MS);
		return;
	}
	log_error("the meter is silent, so it is killed");
	signal_meter(line, SIGKILL);
	loop_timer_after(line->timer, START_MS);
}

static void clear_settings(meter_line *line)
{
	g_clear_pointer(&line->link, link_abort);
	g_strfreev(line->settings);
	g_free(line->own_node);
	g_free(line->address);
	g_free(line->lock);
}

static void take_settings(meter_line *line)
{
	const agent *self = line->agent;
	g_autofree char *run = g_path_get_dirname(self->run_dir);
	line->settings = energy_config_format(&self->config->energy, self->node->name);
	line->own_node = g_strdup(place_own_node(&self->config->energy, self->node->name));
	g_autofree char *path = place_socket(run, line->own_node);
	line->address = socket_address_of_path(path);
	line->lock = g_strconcat(path, METER_LOCK_SUFFIX, NULL);
	loop_timer_after(line->timer, 0);
}

meter_line *meter_line_open(agent *self, const meter_handlers *handlers)
{
	meter_line *line = g_new(meter_line, 1);
	*line = (meter_line){ self, handlers };
	line->timer = loop_timer_new(self->loop, on_timer, line);
	take_settings(line);
	return line;
}

void meter_line_review(meter_line *line)
{
	const agent *self = line->agent;
	g_auto(GStrv) settings = energy_config_format(&self->config->energy, self->node->name);
	if (g_strv_equal((const char *const *)settings, (const char *const *)line->settings))
		return;
	signal_meter(line, SIGTERM);
	clear_settings(line);
	take_settings(line);
}

void meter_line_close(meter_line *line)
{
	/* One that is stopped would never see its agents go. */
	signal_meter(line, SIGCONT);
	clear_settings(line);
	loop_timer_free(line->timer);
	g_free(line);
}

void meter_line_send(meter_line *line, const Message *message)
{
	link_send(line->link, message);
}

void meter_line_send_frame(meter_line *line, GBytes *frame)
{
	link_send_frame(line->link, frame);
}
