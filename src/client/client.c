/* One state machine that never blocks; the calls that do block only poll it. At any time the
 * client waits either to send its request again (`resend_us`), or for the controller. Every failure
 * goes through retry_or_fail, which holds the one rule for what is tried again, and for how long.
 */
#include "client/client.h"

#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "config/config.h"
#include "config/folder.h"
#include "wire/frame.h"
#include "wire/schema.h"
#include "wire/socket.h"

#define FIRST_PAUSE_US (SECOND_US / 100)
#define LONGEST_PAUSE_US SECOND_US
#define ENDLESS_PAUSE_US (SECOND_US / 5) /* between retries that have no limit */
#define QUIET_US (SECOND_US / 2)         /* a shorter outage is not worth a word */
#define PINGS_IN_TIMEOUT 8
#define LONGEST_PING_INTERVAL_US (30 * SECOND_US)
#define PING_ANSWER_US (2 * SECOND_US) /* after which the user is told */
#define REQUEST_ID_BYTES 12

/* Why an attempt has failed. */
typedef enum {
	FAILED_STOPPED, /* there is no cluster, rather than a dead controller */
	FAILED_DOWN,    /* nobody listens, or the link has broken */
	FAILED_BACKLOG, /* the controller accepts no more connections */
	FAILED_SILENT,  /* it hangs, and gets no second try */
	FAILED_REFUSED, /* it has sent a Failure, or a relay has */
} failure_kind;

/* Times are by the monotonic clock. */
struct client {
	client_settings given;
	bool retry_forever;

	Message request; /* with no body once it is not to be sent again */
	char *request_id;
	bool is_standing, is_answered;
	int64_t first_attempt_us;
	int64_t resend_us; /* or 0 */

	int socket;
	GByteArray *outgoing;
	size_t sent;
	uint8_t *incoming; /* a frame's header, and once that is known the whole frame */
	size_t received, wanted;

	int64_t outage_start_us, pause_us;
	bool told, told_of_connections;

	/* Silence is the sum of the waits since the controller's last message. None counts for
	 * longer than it was meant to last, so a command that was itself stopped blames nobody. */
	int64_t silence_us, wait_start_us, wait_us;
	int64_t ping_interval_us; /* it grows while the pings are answered */
	bool pinged;
};

client *client_open(const client_settings *settings)
{
	client *self = NEW(client, *settings, .socket = -1, .outgoing = g_byte_array_new(),
			   .incoming = g_malloc(FRAME_HEADER_BYTES), .wanted = FRAME_HEADER_BYTES);
	self->given.dir = g_strdup(settings->dir);
	self->given.name = g_strdup(settings->name);
	self->given.is_deadline |= settings->timeout_us == TIME_NEVER;
	self->ping_interval_us = MIN(SECOND_US, settings->timeout_us / PINGS_IN_TIMEOUT);
	return self;
}

void client_free(client *self)
{
	if (!self)
		return;
	file_close(&self->socket);
	g_byte_array_unref(self->outgoing);
	g_free(self->incoming);
	g_free(self->request_id);
	g_free((char *)self->given.dir);
	g_free((char *)self->given.name);
	g_free(self);
}

const char *client_dir(const client *self)
{
	return self->given.dir;
}

void client_limit(client *self, int64_t retry_us, int64_t timeout_us)
{
	self->given.retry_us = MIN(self->given.retry_us, retry_us);
	self->given.timeout_us = MIN(self->given.timeout_us, timeout_us);
}

void client_set_retry_forever(client *self, bool retry_forever)
{
	self->retry_forever = retry_forever;
}

bool client_is_connected(const client *self)
{
	return self->socket >= 0;
}

int client_detach(client *self)
{
	self->sent = self->received = 0;
	self->wanted = FRAME_HEADER_BYTES;
	self->pinged = false;
	g_byte_array_set_size(self->outgoing, 0);
	return file_steal(&self->socket);
}

static void disconnect(client *self)
{
	int socket = client_detach(self);
	file_close(&socket);
}

G_GNUC_PRINTF(2, 3) static void tell(const client *self, const char *format, ...)
{
	g_autofree char *text = FORMATTED(format);
	if (self->given.tell)
		self->given.tell(text);
}

/* ---- Retries ---- */

static int64_t grow_pause_us(client *self)
{
	return self->pause_us = CLAMP(self->pause_us * 2, FIRST_PAUSE_US, LONGEST_PAUSE_US);
}

/* Returns 0 to give up. */
static int64_t next_pause_us(client *self, failure_kind kind, const GError *why)
{
	bool is_full = why->code == ERROR_FULL;
	bool is_absent = why->code == ERROR_UNREACHABLE && kind <= FAILED_DOWN;
	if (self->retry_forever || (self->given.is_starting && is_absent))
		return ENDLESS_PAUSE_US;
	if (self->given.is_starting && kind == FAILED_REFUSED)
		return 0;
	/* Waiting for a connection is part of waiting for the job, so it has no end of its own. */
	if (why->code == ERROR_CONNECTIONS && self->given.retry_us) {
		if (!self->told_of_connections && self->pause_us == LONGEST_PAUSE_US)
			tell(self, "%s; waiting for one", why->message);
		self->told_of_connections |= self->pause_us == LONGEST_PAUSE_US;
		self->outage_start_us = 0;
		return grow_pause_us(self);
	}
	if (kind == FAILED_STOPPED || kind == FAILED_SILENT ||
	    (!is_full && why->code != ERROR_UNREACHABLE))
		return 0;
	int64_t now_us = g_get_monotonic_time();
	/* An outage that began in silence has lasted since then. */
	if (!self->outage_start_us)
		self->outage_start_us = now_us - MAX(self->silence_us - self->ping_interval_us, 0);
	int64_t waited_us = now_us - self->outage_start_us;
	if (waited_us >= self->given.retry_us)
		return 0;
	if (!self->told && waited_us >= QUIET_US) {
		self->told = true;
		const char *state = kind == FAILED_BACKLOG ? "does not respond" : "is down";
		tell(self, "the controller %s; retrying for up to %d seconds",
		     is_full ? "is full" : state, (int)(self->given.retry_us / SECOND_US));
	}
	return grow_pause_us(self);
}

static bool retry_or_fail(client *self, failure_kind kind, const GError *why, GError **error)
{
	const Message *request = &self->request;
	/* After these two, the controller or the relay is done with the link. */
	if (kind != FAILED_REFUSED || why->code == ERROR_UNREACHABLE ||
	    why->code == ERROR_CONNECTIONS)
		disconnect(self);
	int64_t pause_us = request->body_case ? next_pause_us(self, kind, why) : 0;
	if (pause_us) {
		self->resend_us = g_get_monotonic_time() + pause_us;
		return true;
	}
	bool changes = request->request_id ||
		       (request->body_case == MESSAGE__BODY_SUBMIT && !request->submit->test_only);
	self->request.body_case = MESSAGE__BODY__NOT_SET;
	return fail(error, (error_code)why->code, "%s%s", why->message,
		    changes && kind == FAILED_SILENT && !self->is_answered
			    ? "; if it has read the request, that may still be carried out"
			    : "");
}

/* ---- Connecting ---- */

/* To a cleaner of /tmp; the daemons then make them again. A lock that cannot be read may be held.
 */
static bool may_have_lost_sockets(const client_settings *given)
{
	g_autofree char *link = folder_run_link(given->dir);
	g_autofree char *lock = folder_lock(given->dir, NULL);
	return g_file_test(link, G_FILE_TEST_IS_SYMLINK) &&
	       (given->in_job || file_lock_holder(lock) ||
		(access(lock, R_OK) < 0 && errno == EACCES));
}

static bool connect_once(client *self, failure_kind *kind, GError **error)
{
	const char *dir = self->given.dir;
	g_autoptr(GError) why = NULL;
	g_autofree char *path = self->given.is_collector
					? g_build_filename(dir, COLLECTOR_SOCKET, NULL)
					: folder_controller_socket(dir, &why);
	*kind = !why || may_have_lost_sockets(&self->given) ? FAILED_DOWN : FAILED_STOPPED;
	if (why)
		return fail(error, (error_code)why->code, "%s%s", why->message,
			    why->code == ERROR_UNREACHABLE ? "; 'slipway up' starts one" : "");
	g_autofree char *address = socket_address_of_path(path);
	self->socket = socket_connect(address, SOCK_STREAM | SOCK_NONBLOCK, &why);
	if (self->socket >= 0)
		return true;
	if (self->given.is_collector)
		return fail(error, ERROR_UNREACHABLE,
			    "%s; is 'slipwayd collector' running on this host?", why->message);
	if (errno == EACCES)
		return fail(error, ERROR_DENIED, "the cluster in %s serves its owner alone", dir);
	if (errno != EAGAIN)
		return fail(error, ERROR_UNREACHABLE,
			    "the %s of %s is not running; 'slipway up' starts it",
			    folder_is_joined(dir) ? "agent" : "controller", dir);
	*kind = FAILED_BACKLOG;
	return fail(error, ERROR_UNREACHABLE,
		    "the controller of %s takes no more calls; it may hang", dir);
}

static bool connect_with_hooks(client *self, failure_kind *kind, GError **error)
{
	client_settings *given = &self->given;
	bool is_ready =
		!given->before_first_attempt || given->before_first_attempt(given->dir, error);
	/* Once only: a cluster that is stopped under a waiting client stays stopped. */
	given->before_first_attempt = NULL;
	if (!is_ready || connect_once(self, kind, error))
		return is_ready;
	GError *why = NULL;
	int hope = given->on_absence && *kind != FAILED_BACKLOG
			   ? given->on_absence(given->dir, &why)
			   : 0;
	if (!hope)
		return false;
	g_clear_error(error);
	bool connected = hope > 0 && connect_once(self, kind, &why);
	*kind = hope > 0 ? FAILED_DOWN : FAILED_STOPPED;
	*error = why;
	return connected;
}

/* ---- Sending ---- */

/* Returns whether some has gone. If the link has broken, reading tells, and may bring the reason.
 */
static bool flush(client *self)
{
	size_t left = self->outgoing->len - self->sent;
	ssize_t sent =
		left ? send(self->socket, self->outgoing->data + self->sent, left, MSG_NOSIGNAL)
		     : 0;
	self->sent += (size_t)MAX(sent, 0);
	if (self->sent == self->outgoing->len || (sent < 0 && errno != EAGAIN)) {
		g_byte_array_set_size(self->outgoing, 0);
		self->sent = 0;
	}
	return sent > 0;
}

static void send_message(client *self, const Message *message)
{
	g_autoptr(GBytes) frame = frame_encode(message);
	ProtobufCBinaryData bytes = message_bytes(frame);
	g_byte_array_append(self->outgoing, bytes.data, (guint)bytes.len);
	flush(self);
}

static bool send_request(client *self, GError **error)
{
	g_autoptr(GError) why = NULL;
	failure_kind kind = FAILED_DOWN;
	if (self->resend_us && self->request_id)
		message_set(&self->request, waited_us,
			    g_get_monotonic_time() - self->first_attempt_us);
	self->resend_us = 0;
	if (self->socket < 0 && !connect_with_hooks(self, &kind, &why)) {
		if (self->given.name)
			g_prefix_error(&why, "cluster '%s' cannot be reached: ", self->given.name);
		return retry_or_fail(self, kind, why, error);
	}
	send_message(self, &self->request);
	message_set(&self->request, repeat, true);
	return true;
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
	case MESSAGE__BODY_CREATE:
	case MESSAGE__BODY_DELETE_NODES:
	case MESSAGE__BODY_DELETE_PARTITION:
	case MESSAGE__BODY_CHANGE_ACCOUNTS:
		return true;
	default:
		return false;
	}
}

bool client_subscribe(client *self, const Message *request, GError **error)
{
	g_free(self->request_id);
	self->request = *request;
	self->request.request_id = self->request_id =
		needs_id(request) ? text_random_hex(REQUEST_ID_BYTES) : NULL;
	self->is_standing = true;
	self->is_answered = false;
	self->first_attempt_us = g_get_monotonic_time();
	return send_request(self, error);
}

/* ---- Receiving ---- */

/* NULL with no error until a whole frame has come. It reads nothing beyond that. */
static Message *read_message(client *self, arena *pool, GError **error)
{
	while (self->received < self->wanted) {
		ssize_t got = read(self->socket, self->incoming + self->received,
				   self->wanted - self->received);
		if (got == 0 || (got < 0 && errno != EAGAIN))
			fail(error, ERROR_UNREACHABLE, "%s",
			     got ? g_strerror(errno) : "the connection was closed");
		if (got <= 0)
			return NULL;
		self->received += (size_t)got;
		if (self->received != FRAME_HEADER_BYTES)
			continue;
		if (!frame_measure(self->incoming, &self->wanted, error))
			return NULL;
		self->incoming = g_realloc(self->incoming, self->wanted);
	}
	size_t size = self->wanted;
	self->received = 0;
	self->wanted = FRAME_HEADER_BYTES;
	return frame_decode(pool, self->incoming, size, error);
}

/* Returns NULL for a message that is not for the caller. */
static Message *take_message(client *self, Message *message, GError **error)
{
	const Failure *failure =
		message->body_case == MESSAGE__BODY_FAILURE ? message->failure : NULL;
	/* The controller of 20dd152 refuses a ping. If it is the request that it has refused here,
	 * the ping's refusal follows, in the same words. */
	bool is_ping = self->pinged && (failure ? schema_is_unknown_kind(failure)
						: message->body_case == MESSAGE__BODY_PING);
	/* That code is a relay's word, and no sign of the controller. */
	if (!failure || failure->code != ERROR_UNREACHABLE)
		self->silence_us = 0;
	if (failure && !is_ping) {
		g_autoptr(GError) why = NULL;
		failure_to_error(failure, &why);
		retry_or_fail(self, FAILED_REFUSED, why, error);
		return NULL;
	}
	self->outage_start_us = self->pause_us = 0;
	self->told = false;
	if (is_ping) {
		self->pinged = false;
		self->ping_interval_us = MIN(
			self->ping_interval_us * 2,
			MIN(self->given.timeout_us / PINGS_IN_TIMEOUT, LONGEST_PING_INTERVAL_US));
		return NULL;
	}
	self->is_answered = true;
	if (!self->is_standing)
		self->request.body_case = MESSAGE__BODY__NOT_SET;
	return message;
}

static const char *daemon_name(const client *self)
{
	return self->given.is_collector ? "collector" : "controller";
}

static void mind_silence(client *self, GError **error)
{
	const client_settings *given = &self->given;
	int timeout_s = (int)(given->timeout_us / SECOND_US);
	if (self->silence_us >= given->timeout_us) {
		g_autoptr(GError) why = NULL;
		if (given->name)
			fail(&why, ERROR_UNREACHABLE,
			     "cluster '%s' cannot be reached: its controller gave no answer in %d "
			     "s",
			     given->name, timeout_s);
		else
			fail(&why, ERROR_UNREACHABLE, "the %s of %s gave no answer in %d s%s",
			     daemon_name(self), given->dir, timeout_s,
			     given->is_deadline ? ""
						: "; it may be stopped, or waiting for its disk");
		self->silence_us = 0;
		retry_or_fail(self, FAILED_SILENT, why, error);
		return;
	}
	if (given->is_deadline || self->silence_us < self->ping_interval_us)
		return;
	if (!self->told && self->silence_us >= self->ping_interval_us + PING_ANSWER_US) {
		self->told = true;
		tell(self, "the controller does not respond; waiting for up to %d seconds",
		     timeout_s);
	}
	if (!self->pinged)
		send_message(self, MESSAGE_EMPTY(PING, ping));
	self->pinged = true;
}

static bool counts_silence(const client *self)
{
	return self->socket >= 0 && !self->resend_us && !self->retry_forever &&
	       self->given.timeout_us != TIME_NEVER;
}

int client_prepare(client *self, struct pollfd *event)
{
	*event = (struct pollfd){ self->socket, self->outgoing->len ? POLLIN | POLLOUT : POLLIN };
	self->wait_start_us = g_get_monotonic_time();
	self->wait_us = 0;
	if (self->resend_us)
		return (int)divide_up((uint64_t)MAX(self->resend_us - self->wait_start_us, 0),
				      1000);
	if (!counts_silence(self))
		return -1;
	int64_t until_ping_us = self->ping_interval_us - self->silence_us;
	int64_t until_end_us = MIN(self->given.timeout_us - self->silence_us, SECOND_US);
	self->wait_us =
		MAX(!self->pinged && until_ping_us > 0 ? until_ping_us : until_end_us, 1000);
	return (int)divide_up((uint64_t)self->wait_us, 1000);
}

Message *client_serve(client *self, arena *pool, GError **error)
{
	int64_t now_us = g_get_monotonic_time();
	self->silence_us += MIN(now_us - self->wait_start_us, self->wait_us);
	self->wait_us = 0;
	if (self->resend_us && now_us >= self->resend_us && !send_request(self, error))
		return NULL;
	if (self->socket < 0)
		return NULL;
	/* No ping can go into the middle of a long request. That it is being read is sign enough.
	 */
	if (flush(self))
		self->silence_us = 0;
	g_autoptr(GError) why = NULL;
	Message *message = read_message(self, pool, &why);
	if (message)
		return take_message(self, message, error);
	if (why) {
		g_prefix_error(&why, "lost the %s of %s: ", daemon_name(self), self->given.dir);
		retry_or_fail(self, FAILED_DOWN, why, error);
	} else if (counts_silence(self)) {
		mind_silence(self, error);
	}
	return NULL;
}

Message *client_await(client *self, int interrupt, int timeout_ms, arena *pool, GError **error)
{
	int64_t end_us = g_get_monotonic_time() + timeout_ms * INT64_C(1000);
	for (;;) {
		struct pollfd events[] = { { -1 }, { interrupt, POLLIN } };
		int wait_ms = client_prepare(self, events);
		int left_ms = (int)divide_up((uint64_t)MAX(end_us - self->wait_start_us, 0), 1000);
		bool is_last = timeout_ms >= 0 && (wait_ms < 0 || left_ms <= wait_ms);
		int ready = poll(events, G_N_ELEMENTS(events), is_last ? left_ms : wait_ms);
		GError *why = NULL;
		Message *message = client_serve(self, pool, &why);
		if (why)
			g_propagate_error(error, why);
		if (message || why || events[1].revents || (is_last && !ready))
			return message;
	}
}

Message *client_receive(client *self, arena *pool, GError **error)
{
	if (self->socket >= 0 || self->resend_us)
		return client_await(self, -1, -1, pool, error);
	return fail_null(error, ERROR_UNREACHABLE, "lost the controller of %s", self->given.dir);
}

Message *client_call(client *self, const Message *request, arena *pool, GError **error)
{
	bool is_sent = client_subscribe(self, request, error);
	self->is_standing = false;
	return is_sent ? client_receive(self, pool, error) : NULL;
}

Message *client_check_kind(Message *message, Message__BodyCase expected, GError **error)
{
	if (!message || message->body_case == expected)
		return message;
	return fail_null(error, ERROR_PROTOCOL, "the controller sent '%s' instead of '%s'",
			 message_kind(message), message_kind(&(Message){ .body_case = expected }));
}

Message *client_expect(client *self, const Message *request, Message__BodyCase expected,
		       arena *pool, GError **error)
{
	return client_check_kind(client_call(self, request, pool, error), expected, error);
}
