/* Whether the cluster's daemons run, and its store has room. */
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/limits.h"
#include "cmd/common/client.h"
#include "cmd/slipway/cluster/daemons.h"
#include "cmd/slipway/doctor/check.h"
#include "config/folder.h"

#define LITTLE_ROOM_MB 100

static void check_room(const check_context *self)
{
	struct statvfs disk;
	if (statvfs(self->dir, &disk) < 0 || !disk.f_blocks)
		return;
	uint64_t free_mb = (uint64_t)disk.f_bavail * disk.f_frsize / MIB;
	if (free_mb < LITTLE_ROOM_MB)
		finding(free_mb ? FINDING_WARNING : FINDING_PROBLEM,
			"free some space there; PurgeJobAfter bounds the history",
			"the disk of %s has %u MB left, and a full one takes no jobs", self->dir,
			(unsigned)free_mb);
}

static void check_export(const check_context *self)
{
	const Message *answer =
		client_ask_once(self->dir, MESSAGE_EMPTY(EXPORT_QUERY, export_query),
				MESSAGE__BODY_EXPORT_STATE, self->timeout_s, self->pool, NULL);
	if (answer && answer->export_state->error)
		finding(FINDING_WARNING,
			"start the database, or correct AccountingDatabase; nothing is lost "
			"meanwhile",
			"the export to PostgreSQL fails: %s", answer->export_state->error);
}

static void explain_silence(const check_context *self)
{
	g_autofree char *config_path = folder_config(self->dir);
	g_autofree char *log = folder_log(self->dir, NULL);
	g_autofree char *run = folder_run(self->dir, NULL);
	g_autoptr(GError) error = NULL;
	g_autoptr(daemons) set = daemons_load(self->dir, &error);
	const char *why = self->silence ? self->silence->message : "the controller gives no answer";
	bool is_joined = folder_is_joined(self->dir);
	if (g_error_matches(self->silence, SLIPWAY_ERROR, ERROR_DENIED)) {
		finding(FINDING_PROBLEM, "ask its owner, or unset SLIPWAY_DIR for your own", "%s",
			why);
	} else if (!set && access(config_path, R_OK) == 0) {
		finding(FINDING_PROBLEM, "correct it, or write it anew with 'slipway up'", "%s",
			error->message);
	} else if (!run) {
		finding(FINDING_NOTE, NULL, "none is running in %s; 'slipway up' starts one",
			self->dir);
	} else if (!set && access(config_path, F_OK) == 0) {
		/* Another user's: only its owner can tell which daemons run, or start them. */
		finding(FINDING_PROBLEM, "tell its owner, for whom 'slipway doctor' says more",
			"%s", why);
	} else if (is_joined && set && daemons_count_running(set)) {
		finding(FINDING_PROBLEM,
			"run 'slipway doctor' on the controller's host, and let this one reach its "
			"port",
			"%s", why);
	} else if (set && daemons_pid(set, 0)) {
		g_autofree char *cure = g_strdup_printf(
			"see %s; or kill process %d and run 'slipway up', which harms no job", log,
			daemons_pid(set, 0));
		finding(FINDING_PROBLEM, cure, "%s", why);
	} else {
		g_autofree char *cure = g_strdup_printf(
			"'slipway up' starts it again; the logs in %s/log may say why it ended",
			self->dir);
		finding(FINDING_PROBLEM, cure, "the %s of %s is not running",
			is_joined ? "agent" : "controller", self->dir);
	}
}

void check_cluster(const check_context *self)
{
	if (self->cluster) {
		finding(FINDING_OK, NULL, "the controller of %s answers, in %s",
			self->cluster->name, self->dir);
		check_export(self);
	} else {
		explain_silence(self);
	}
	check_room(self);
}
