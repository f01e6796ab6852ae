#include "cli/client.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "cli/cluster/locate.h"
#include "cli/report.h"
#include "config/folder.h"
#include "wire/frame.h"
#include "wire/socket.h"

#define FIRST_PAUSE_MS 10
#define LONGEST_PAUSE_MS 1000
#define QUIET_US (SECOND_US / 2) /* a shorter outage is not worth a word */
#define ASKING_PATIENCE_S 10
#define SUBMITTING_PATIENCE_S 60
#define IN_JOB_PATIENCE_S 900 /* giving up there would cost the job its work */
#define ONE_OF_SEVERAL_ANSWER_S 5

struct client {
	char *dir;
	char *name;     /* if -M chose it */
	bool may_start; /* it is the user's own cluster */
	int64_t patience_us;
	int answer_wait_s; /* 0 is as long as it takes */
	int socket;

	bool stopped; /* the last attempt found no cluster, rather than a dead controller */
	int64_t outage_start_us; /* by the monotonic clock */
	int pause_ms;
	bool told;
};

static int64_t patience_us(client_purpose purpose)
{
	uint32_t seconds = purpose == CLIENT_ASKS ? ASKING_PATIENCE_S : SUBMITTING_PATIENCE_S;
	if (getenv("SLURM_JOB_ID"))
		seconds = IN_JOB_PATIENCE_S;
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
	self->patience_us = patience_us(purpose);
	self->socket = -1;
	return self;
}

client *client_new_named(const named_cluster *cluster, client_purpose purpose, bool one_of_several)
{
	client *self = client_new(cluster->dir, purpose);
	self->name = g_strdup(cluster->name);
	if (one_of_several) {
		self->patience_us = MIN(self->patience_us, QUIET_US / 2);
		self->answer_wait_s = ONE_OF_SEVERAL_ANSWER_S;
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
	self->patience_us = 0;
}

const char *client_dir(const client *self)
{
	return self->dir;
}

static int connect_once(client *self, GError **error)
{
	g_autoptr(GError) why = NULL;
	g_autofree char *path = folder_controller_socket(self->dir, &why);
	self->stopped = !path;
	if (!path) {
		fail(error, (error_code)why->code, "%s%s", why->message,
		     why->code == ERROR_UNREACHABLE ? "; 'slipway up' starts one" : "");
		return -1;
	}
	g_autofree char *address = socket_address_of_path(path);
	int socket = socket_connect(address, SOCK_STREAM, NULL);
	if (socket < 0 && errno == EACCES)
		fail(error, ERROR_DENIED, "the cluster in %s serves its owner alone", self->dir);
	else if (socket < 0)
		fail(error, ERROR_UNREACHABLE,
		     "the %s of %s is not running; 'slipway up' starts it",
		     folder_is_joined(self->dir) ? "agent" : "controller", self->dir);
	return socket;
}

int client_connect(client *self, GError **error)
{
	if (self->may_start) {
		/* Once only: a cluster that is stopped under a waiting client stays stopped. */
		self->may_start = false;
		if (!locate_start_own(self->dir, error))
			return -1;
	}
	int socket = connect_once(self, error);
	if (socket < 0 && self->name)
		g_prefix_error(error, "cluster '%s' cannot be reached: ", self->name);
	return socket;
}

int client_next_pause_ms(client *self, const GError *why)
{
	bool full = g_error_matches(why, SLIPWAY_ERROR, ERROR_FULL);
	if (!full && (self->stopped || !g_error_matches(why, SLIPWAY_ERROR, ERROR_UNREACHABLE)))
		return -1;
	int64_t now_us = g_get_monotonic_time();
	if (!self->outage_start_us)
		self->outage_start_us = now_us;
	int64_t waited_us = now_us - self->outage_start_us;
	if (waited_us >= self->patience_us)
		return -1;
	if (!self->told && waited_us >= QUIET_US) {
		self->told = true;
		report_info("the controller is %s; retrying for up to %d seconds",
			    full ? "full" : "down", (int)(self->patience_us / SECOND_US));
	}
	self->pause_ms = CLAMP(self->pause_ms * 2, FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
	return self->pause_ms;
}

void client_note_answer(client *self)
{
	self->outage_start_us = 0;
	self->pause_ms = 0;
	self->told = false;
}

/* A controller that hangs has been waited for long enough, so it gets no second try. */
static bool await_answer(client *self, GError **error)
{
	struct pollfd wanted = { self->socket, POLLIN };
	if (!self->answer_wait_s ||
	    TEMP_FAILURE_RETRY(poll(&wanted, 1, self->answer_wait_s * 1000)))
		return true;
	file_close(&self->socket);
	client_never_wait(self);
	return fail(error, ERROR_UNREACHABLE,
		    "cluster '%s' cannot be reached: its controller gave no answer in %d s",
		    self->name, self->answer_wait_s);
}

Message *client_receive(client *self, arena *pool, GError **error)
{
	if (!await_answer(self, error))
		return NULL;
	Message *message = frame_receive(self->socket, pool, error);
	if (!message) {
		file_close(&self->socket);
		g_prefix_error(error, "lost the controller of %s: ", self->dir);
		return NULL;
	}
	if (message->body_case != MESSAGE__BODY_FAILURE)
		return message;
	/* A relay that cannot reach the controller says so, and hangs up. */
	if (message->failure->code == ERROR_UNREACHABLE)
		file_close(&self->socket);
	failure_to_error(message->failure, error);
	return NULL;
}

static Message *call_once(client *self, Message *request, arena *pool, GError **error)
{
	if (self->socket < 0)
		self->socket = client_connect(self, error);
	if (self->socket < 0)
		return NULL;
	/* If sending fails, the controller may have said why before it hung up. */
	frame_send(self->socket, request, NULL);
	message_set(request, repeat, true);
	return client_receive(self, pool, error);
}

Message *client_call(client *self, Message *request, arena *pool, GError **error)
{
	for (;;) {
		g_autoptr(GError) why = NULL;
		Message *answer = call_once(self, request, pool, &why);
		if (answer) {
			client_note_answer(self);
			return answer;
		}
		int pause_ms = client_next_pause_ms(self, why);
		if (pause_ms < 0) {
			g_propagate_error(error, g_steal_pointer(&why));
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
