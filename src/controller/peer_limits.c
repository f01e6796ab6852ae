/* No user can use up the controller's descriptors or its memory.
 *
 * Connections are given out in tiers of what the limit on open files allows. Commands that only
 * wait get the first part, and steps that can run some more, so waiting ones never keep out the
 * work that they wait for. The rest is for commands that ask and leave. A command that is turned
 * away hangs up, and tries again for as long as it takes.
 *
 * A user's bytes in flight are their requests that are incomplete or not yet committed, what is
 * kept for their listings and their waits, and the answers that they have not read. */
#include <sys/resource.h>

#include "base/log.h"
#include "controller/commit.h"
#include "controller/internal.h"
#include "wire/listener.h"

/* For the store, the log, hooks, mail and the export. */
#define OWN_FILES 40
#define LEAST_CONNECTIONS 16
/* A command asks as soon as it has connected, and one that is dropped connects again. */
#define IDLE_US (SECOND_US / 4)
#define STALLED_US (3 * SECOND_US)
#define LOG_PERIOD_US (60 * SECOND_US)
/* Smaller requests are bounded well enough by their number. */
#define LARGE_REQUEST_BYTES (16 * KIB)

/* It can be changed from outside. One look serves all the connections of a millisecond. */
static uint64_t open_files_limit(const controller *self)
{
	static struct rlimit files;
	static uint64_t read_ms;
	if (read_ms != uv_now(self->loop))
		getrlimit(RLIMIT_NOFILE, &files);
	read_ms = uv_now(self->loop);
	return files.rlim_cur;
}

/* Set aside are a descriptor for each node's agent, whether it is here or not, and a sixteenth of
 * all for connections that have yet to show a key. */
static unsigned most_connections(const controller *self)
{
	int64_t limit = (int64_t)MIN(open_files_limit(self), UINT32_MAX / 100);
	int64_t most = limit - limit / 16 - OWN_FILES - self->config->nodes->len;
	return (unsigned)MAX(most, LEAST_CONNECTIONS);
}

static unsigned used_percent(const controller *self)
{
	return (g_hash_table_size(self->peers) - self->agent_count) * 100 / most_connections(self);
}

static void log_shortage(const controller *self)
{
	static int64_t next_us;
	if (g_get_monotonic_time() < next_us)
		return;
	next_us = g_get_monotonic_time() + LOG_PERIOD_US;
	log_error("%u connections are near the limit of %" G_GUINT64_FORMAT
		  " open files, so commands that would wait are told to try again; raise the hard "
		  "limit (ulimit -Hn, or LimitNOFILE) and restart the controller",
		  g_hash_table_size(self->peers), open_files_limit(self));
}

static bool is_command(const peer *who)
{
	return !who->node && who->role != ROLE_HOST;
}

static bool is_quiet_for(const peer *who, int64_t period_us)
{
	return g_get_monotonic_time() - who->active_us > period_us;
}

/* To drop one that has a job or a step would end that. */
static bool is_stalled(const peer *who)
{
	return is_command(who) && !who->owns_job && !who->owns_step && link_in_flight(who->link) &&
	       is_quiet_for(who, STALLED_US);
}

static bool is_idle(const peer *who)
{
	return is_command(who) && !who->holds && !who->watched_job && !link_in_flight(who->link) &&
	       !g_ptr_array_find(who->controller->operators, who, NULL) &&
	       is_quiet_for(who, IDLE_US);
}

static void drop(peer *who)
{
	g_clear_pointer(&who->link, link_abort);
	peer_drop(who);
}

/* An srun that waits for a step, or sbatch --wait. It loses nothing by having to call again. */
static bool only_waits(const peer *who)
{
	return (who->waiting_step || who->wants_progress) && !who->owns_job && !who->owns_step;
}

/* More than their share can be waiting if the limit has been lowered. */
static void drop_dispensable(controller *self, unsigned most_waiting)
{
	log_shortage(self);
	g_autoptr(GList) peers = g_hash_table_get_keys(self->peers);
	unsigned waiting = 0;
	FOR_LIST (peer *, each, peers) {
		if (is_idle(each) || is_stalled(each) ||
		    (only_waits(each) && ++waiting > most_waiting))
			drop(each);
	}
}

static bool has_room(void *context)
{
	if (used_percent(context) < 100)
		return true;
	drop_dispensable(context, most_connections(context) * STAY_TO_WAIT / 100 + 1);
	return used_percent(context) < 100;
}

/* Something other than connections has taken the descriptors. */
static void on_exhausted(void *context)
{
	drop_dispensable(context, 0);
}

void peer_limits_start(controller *self)
{
	listener_guard_all(&(listener_guard){ has_room, on_exhausted, self });
}

bool peer_limits_may_stay(peer *who, stay_purpose purpose, size_t bytes, GError **error)
{
	/* What stays must leave its user room to list and to cancel. */
	if (who->use->bytes + bytes > USER_IN_FLIGHT_MAX_BYTES / 2 && bytes > LARGE_REQUEST_BYTES)
		return fail(error, ERROR_FULL,
			    "your waiting commands hold too much memory already");
	if (!who->owns_job && used_percent(who->controller) > purpose) {
		log_shortage(who->controller);
		return fail(error, ERROR_CONNECTIONS,
			    "the controller is near its limit on open files, and has no connection "
			    "to spare");
	}
	if (!who->owns_job && MAX(users_percent(who->use), who->relay_percent) > purpose)
		return fail(error, ERROR_CONNECTIONS,
			    "your other commands have all the connections that may stay open");
	who->use->bytes += bytes - who->kept_bytes;
	who->kept_bytes = bytes;
	return true;
}

void peer_limits_drop_stalled(controller *self, const user_use *user, const peer *spared)
{
	static int64_t next_us;
	if (user->bytes <= USER_IN_FLIGHT_MAX_BYTES / 2 || g_get_monotonic_time() < next_us)
		return;
	next_us = g_get_monotonic_time() + SECOND_US / 20;
	g_autoptr(GList) peers = g_hash_table_get_keys(self->peers);
	unsigned dropped = 0;
	FOR_LIST (peer *, each, peers) {
		if (each->use == user && each != spared && is_stalled(each)) {
			drop(each);
			dropped++;
		}
	}
	if (dropped)
		log_error("closed %u links from uid %u: they hold memory, and have stalled",
			  dropped, user->uid);
}

typedef struct {
	user_use *user;
	size_t bytes;
} uncommitted;

static void on_turn_over(void *context, bool committed)
{
	g_autofree uncommitted *request = context;
	request->user->bytes -= request->bytes;
}

bool peer_limits_admit(peer *from, size_t request_bytes, GError **error)
{
	if (!users_check_bytes(from->use, error))
		return false;
	if (request_bytes > LARGE_REQUEST_BYTES) {
		from->use->bytes += request_bytes;
		turn_defer(
			from->controller, on_turn_over,
			g_memdup2(&(uncommitted){ from->use, request_bytes }, sizeof(uncommitted)));
	}
	return true;
}
