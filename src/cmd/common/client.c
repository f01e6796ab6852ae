#include "cmd/common/client.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "cmd/common/diagnostics.h"
#include "cmd/slipway/cluster/locate.h"
#include "cmd/slipway/cluster/nest_folder.h"
#include "config/folder.h"
#include "wire/frame.h"
#include "wire/schema.h"
#include "wire/socket.h"

#define FIRST_PAUSE_MS 10
#define LONGEST_PAUSE_MS 1000
#define QUIET_US (SECOND_US / 2) /* a shorter outage is not worth a word */
#define QUERY_RETRY_S 10
#define SUBMIT_RETRY_S 60
#define IN_JOB_RETRY_S 900 /* giving up there would cost the job its work */
#define ONE_OF_SEVERAL_ANSWER_S 5
#define LEAST_TIMEOUT_US (2 * SECOND_US) /* even a client that retries nothing waits so long */
#define PINGS_IN_TIMEOUT 8
#define LONGEST_PING_INTERVAL_US (30 * SECOND_US)
#define PING_ANSWER_US (2 * SECOND_US) /* after which the user is told */
#define REQUEST_ID_BYTES 12

struct client {
	char *dir;
	char *name;     /* if -M chose it */
	bool may_start; /* it is the user's own cluster */
	int64_t retry_timeout_us;
	int socket;

	bool stopped; /* the last attempt found no cluster, rather than a dead controller */
	bool backlog_full;
	int64_t outage_start_us; /* by the monotonic clock */
	int pause_ms;
	bool told, told_of_connections;

	/* Silence is the sum of the waits since the controller's last message. None counts for
	 * longer than it was meant to last, so a command that was itself stopped blames nobody. */
	int64_t timeout_us, silence_us;
	int64_t wait_start_us, wait_us;
	int64_t ping_interval_us; /* it grows while the pings are answered */
	bool pinged;
	bool gave_up;
};

static int64_t retry_timeout_us(client_purpose purpose)
{
	uint32_t seconds = purpose == CLIENT_ASKS ? QUERY_RETRY_S : SUBMIT_RETRY_S;
	if (getenv("SLURM_JOB_ID"))
		seconds = IN_JOB_RETRY_S;
	const char *setting = getenv("SLIPWAY_RETRY_SECONDS");
	if (setting && !number_parse_u32(setting, 0, UINT32_MAX, &seconds))
		report_info("SLIPWAY_RETRY_SECONDS=%s is not a number; using %u", setting, seconds);
	return seconds * SECOND_US;
}

client *client_new(const char *dir, client_purpose purpose)
{
	client *self = g_new0(client, 1);
	bool own = false;
	self->dir = dir ? g_strdup(dir) : locate_cluster(&own);
	self->may_start = own && purpose == CLIENT_SUBMITS;
	self->retry_timeout_us = retry_timeout_us(purpose);
	self->socket = -1;
	self->timeout_us = MAX(self->retry_timeout_us, LEAST_TIMEOUT_US);
	self->ping_interval_us = MIN(SECOND_US, self->timeout_us / PINGS_IN_TIMEOUT);
	return self;
}

void client_limit_timeout(client *self, int64_t timeout_us)
{
	self->timeout_us = MIN(self->timeout_us, timeout_us);
}

client *client_new_named(const named_cluster *cluster, client_purpose purpose, bool one_of_several)
{
	client *self = client_new(cluster->dir, purpose);
	self->name = g_strdup(cluster->name);
	if (one_of_several) {
		self->retry_timeout_us = MIN(self->retry_timeout_us, QUIET_US / 2);
		client_limit_timeout(self, ONE_OF_SEVERAL_ANSWER_S * SECOND_US);
	}
	return self;
}

void client_free(client *self)
{
	if (!self)
		return;
	file_close(&self->socket);
	g_free(self->dir);
	g_free(self->name);
	g_free(self);
}

void client_never_wait(client *self)
{
	self->retry_timeout_us = 0;
}

const char *client_dir(const client *self)
{
	return self->dir;
}

/* To a cleaner of /tmp; the daemons then make them again. A lock that cannot be read may be held.
 */
static bool may_have_lost_sockets(const client *self)
{
	g_autofree char *link = folder_run_link(self->dir);
	g_autofree char *lock = folder_lock(self->dir, NULL);
	return g_file_test(link, G_FILE_TEST_IS_SYMLINK) &&
	       (getenv("SLURM_JOB_ID") || file_lock_holder(lock) ||
		(access(lock, R_OK) < 0 && errno == EACCES));
}

static int connect_once(client *self, GError **error)
{
	g_autoptr(GError) why = NULL;
	g_autofree char *path = folder_controller_socket(self->dir, &why);
	self->stopped = !path && !may_have_lost_sockets(self);
	if (!path) {
		fail(error, (error_code)why->code, "%s%s", why->message,
		     why->code == ERROR_UNREACHABLE ? "; 'slipway up' starts one" : "");
		return -1;
	}
	g_autofree char *address = socket_address_of_path(path);
	int socket = socket_connect(address, SOCK_STREAM | SOCK_NONBLOCK, NULL);
	self->backlog_full = socket < 0 && errno == EAGAIN;
	self->pinged = self->gave_up = false;
	if (self->backlog_full)
		fail(error, ERROR_UNREACHABLE,
		     "the controller of %s takes no more calls; it may hang", self->dir);
	else if (socket < 0 && errno == EACCES)
		fail(error, ERROR_DENIED, "the cluster in %s serves its owner alone", self->dir);
	else if (socket < 0)
		fail(error, ERROR_UNREACHABLE,
		     "the %s of %s is not running; 'slipway up' starts it",
		     folder_is_joined(self->dir) ? "agent" : "controller", self->dir);
	return socket;
}

/* The socket does not block. */
static int start_and_connect(client *self, GError **error)
{
	if (self->may_start) {
		/* Once only: a cluster that is stopped under a waiting client stays stopped. */
		self->may_start = false;
		if (!locate_start_own(self->dir, error))
			return -1;
	}
	int socket = connect_once(self, error);
	if (socket < 0 && !self->backlog_full && nest_folder_exists(self->dir)) {
		g_clear_error(error);
		bool has_hope = nest_folder_start(self->dir, error);
		socket = has_hope ? connect_once(self, error) : -1;
		self->stopped = !has_hope;
	}
	if (socket < 0 && self->name)
		g_prefix_error(error, "cluster '%s' cannot be reached: ", self->name);
	return socket;
}

int client_connect(client *self, GError **error)
{
	int socket = start_and_connect(self, error);
	if (socket >= 0)
		file_set_nonblocking(socket, false);
	return socket;
}

int client_begin_wait(client *self)
{
	int64_t until_ping_us = self->ping_interval_us - self->silence_us;
	int64_t until_end_us = MIN(self->timeout_us - self->silence_us, SECOND_US);
	self->wait_us =
		MAX(!self->pinged && until_ping_us > 0 ? until_ping_us : until_end_us, 1000);
	self->wait_start_us = g_get_monotonic_time();
	return (int)divide_up((uint64_t)self->wait_us, 1000);
}

static void count_wait(client *self)
{
	self->silence_us += MIN(g_get_monotonic_time() - self->wait_start_us, self->wait_us);
	self->wait_us = 0;
}

wait_outcome client_end_wait(client *self, GError **error)
{
	count_wait(self);
	int timeout_s = (int)(self->timeout_us / SECOND_US);
	if (self->silence_us >= self->timeout_us) {
		self->gave_up = true;
		self->silence_us = 0;
		if (self->name)
			fail(error, ERROR_UNREACHABLE,
			     "cluster '%s' cannot be reached: its controller gave no answer in %d "
			     "s",
			     self->name, timeout_s);
		else
			fail(error, ERROR_UNREACHABLE,
			     "the controller of %s gave no answer in %d s; it may be stopped, or "
			     "waiting for its disk",
			     self->dir, timeout_s);
		return WAIT_GIVE_UP;
	}
	if (!self->told && self->silence_us >= self->ping_interval_us + PING_ANSWER_US) {
		self->told = true;
		report_info("the controller does not respond; waiting for up to %d seconds",
			    timeout_s);
	}
	if (self->pinged || self->silence_us < self->ping_interval_us)
		return WAIT_AGAIN;
	self->pinged = true;
	return WAIT_PING;
}

bool client_end_wait_on(client *self, int socket, GError **error)
{
	wait_outcome next = client_end_wait(self, error);
	/* A socket that has no room holds a request, and the controller is not reading. */
	if (next == WAIT_PING && poll(&(struct pollfd){ socket, POLLOUT }, 1, 0) > 0)
		frame_send(socket, MESSAGE_EMPTY(PING, ping), NULL);
	else if (next == WAIT_PING)
		self->pinged = false;
	return next != WAIT_GIVE_UP;
}

bool client_note_message(client *self, const Message *message)
{
	bool is_failure = message->body_case == MESSAGE__BODY_FAILURE;
	/* The controller of 20dd152 refuses a ping. If it is the request that it has refused here,
	 * the ping's refusal follows, in the same words. */
	bool is_ping = message->body_case == MESSAGE__BODY_PING ||
		       (is_failure && self->pinged && schema_is_unknown_kind(message->failure));
	/* That is a relay's word, and no sign of the controller. */
	if (is_failure && message->failure->code == ERROR_UNREACHABLE)
		return true;
	self->silence_us = self->wait_us = 0;
	if (is_failure && !is_ping)
		return true;
	self->outage_start_us = 0;
	self->pause_ms = 0;
	self->told = false;
	if (!is_ping)
		return true;
	self->pinged = false;
	self->ping_interval_us =
		MIN(self->ping_interval_us * 2,
		    MIN(self->timeout_us / PINGS_IN_TIMEOUT, LONGEST_PING_INTERVAL_US));
	return false;
}

bool client_must_reconnect(const GError *why)
{
	return why->code == ERROR_UNREACHABLE || why->code == ERROR_CONNECTIONS;
}

static int grow_pause_ms(client *self)
{
	self->pause_ms = CLAMP(self->pause_ms * 2, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
	return self->pause_ms;
}

/* Waiting for a connection is part of waiting for the job, so it has no end of its own. */
static int wait_for_connection(client *self, const GError *why)
{
	if (!self->told_of_connections && self->pause_ms == LONGEST_PAUSE_MS) {
		self->told_of_connections = true;
		report_info("%s; waiting for one", why->message);
	}
	self->outage_start_us = 0;
	return grow_pause_ms(self);
}

int client_next_pause_ms(client *self, const GError *why)
{
	count_wait(self);
	if (g_error_matches(why, SLIPWAY_ERROR, ERROR_CONNECTIONS) && self->retry_timeout_us)
		return wait_for_connection(self, why);
	bool full = g_error_matches(why, SLIPWAY_ERROR, ERROR_FULL);
	if (self->gave_up ||
	    (!full && (self->stopped || !g_error_matches(why, SLIPWAY_ERROR, ERROR_UNREACHABLE))))
		return -1;
	int64_t now_us = g_get_monotonic_time();
	/* An outage that began in silence has lasted since then. */
	if (!self->outage_start_us)
		self->outage_start_us = now_us - MAX(self->silence_us - self->ping_interval_us, 0);
	int64_t waited_us = now_us - self->outage_start_us;
	if (waited_us >= self->retry_timeout_us)
		return -1;
	if (!self->told && waited_us >= QUIET_US) {
		self->told = true;
		const char *state = self->backlog_full ? "does not respond" : "is down";
		report_info("the controller %s; retrying for up to %d seconds",
			    full ? "is full" : state, (int)(self->retry_timeout_us / SECOND_US));
	}
	return grow_pause_ms(self);
}

static bool await_socket(void *context, int socket, short events, GError **error)
{
	client *self = context;
	bool sends = events == POLLOUT;
	/* No ping can go into the middle of a request. That the controller reads it is sign enough.
	 */
	self->pinged |= sends;
	while (poll(&(struct pollfd){ socket, events }, 1, client_begin_wait(self)) <= 0) {
		if (!client_end_wait_on(self, socket, error))
			return false;
	}
	if (sends) {
		self->silence_us = self->wait_us = 0;
		self->pinged = false;
	}
	return true;
}

Message *client_receive(client *self, arena *pool, GError **error)
{
	Message *message = NULL;
	do {
		message = frame_receive_waiting(self->socket, &(frame_waiter){ await_socket, self },
						pool, error);
	} while (message && !client_note_message(self, message));
	if (!message) {
		file_close(&self->socket);
		if (!self->gave_up)
			g_prefix_error(error, "lost the controller of %s: ", self->dir);
		return NULL;
	}
	if (message->body_case != MESSAGE__BODY_FAILURE)
		return message;
	if (client_must_reconnect(&(GError){ .code = (int)message->failure->code }))
		file_close(&self->socket);
	failure_to_error(message->failure, error);
	return NULL;
}

bool client_has_given_up(const client *self)
{
	return self->gave_up;
}

static Message *call_once(client *self, Message *request, arena *pool, GError **error)
{
	if (self->socket < 0)
		self->socket = start_and_connect(self, error);
	if (self->socket < 0)
		return NULL;
	g_autoptr(GError) why = NULL;
	frame_send_waiting(self->socket, request, &(frame_waiter){ await_socket, self }, &why);
	message_set(request, repeat, true);
	/* If sending has failed otherwise, the controller may have said why before it hung up. */
	if (!self->gave_up)
		return client_receive(self, pool, error);
	file_close(&self->socket);
	g_propagate_error(error, g_steal_pointer(&why));
	return NULL;
}

/* Those that would act again, or be refused, if they were carried out twice. A submission and a
 * step have ids of their own. */
static bool needs_id(const Message *request)
{
	switch (request->body_case) {
	case MESSAGE__BODY_CANCEL_JOBS:
	case MESSAGE__BODY_SIGNAL_JOBS:
	case MESSAGE__BODY_HOLD_JOBS:
	case MESSAGE__BODY_REQUEUE_JOBS:
	case MESSAGE__BODY_NOTIFY_JOBS:
	case MESSAGE__BODY_SUSPEND_JOBS:
	case MESSAGE__BODY_UPDATE_JOB:
	case MESSAGE__BODY_UPDATE_NODES:
	case MESSAGE__BODY_CHANGE_ACCOUNTS:
		return true;
	default:
		return false;
	}
}

Message *client_call(client *self, Message *request, arena *pool, GError **error)
{
	if (needs_id(request))
		request->request_id = arena_adopt(pool, text_random_hex(REQUEST_ID_BYTES));
	for (;;) {
		g_autoptr(GError) why = NULL;
		Message *answer = call_once(self, request, pool, &why);
		if (answer)
			return answer;
		int pause_ms = client_next_pause_ms(self, why);
		if (pause_ms < 0) {
			bool changes = request->request_id ||
				       (request->body_case == MESSAGE__BODY_SUBMIT &&
					!request->submit->test_only);
			fail(error, (error_code)why->code, "%s%s", why->message,
			     changes && self->gave_up
				     ? "; if it has read the request, that may still be carried out"
				     : "");
			return NULL;
		}
		g_usleep((gulong)pause_ms * 1000);
	}
}

Message *client_expect(client *self, Message *request, Message__BodyCase expected, arena *pool,
		       GError **error)
{
	Message *answer = client_call(self, request, pool, error);
	if (!answer || answer->body_case == expected)
		return answer;
	fail(error, ERROR_PROTOCOL, "the controller answered '%s' to '%s'", message_kind(answer),
	     message_kind(request));
	return NULL;
}
