/* Whether this node can launch.
 *
 * A launch that fails through the node's fault takes the node out of service. The controller hears
 * of that before it hears of the launch, so the job that it puts back in the queue is not sent here
 * again. A full disk or process table sends no event when it has room, so from then on a timer does
 * what a launch would do: the agent makes the files, and the spawner the processes. When all of it
 * works, the node is back in service. */
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "node/agent/internal.h"

#define FIRST_PAUSE_MS 100
#define LONGEST_PAUSE_MS 10000
#define CHECK_EVERY_MS 500
/* Twice what a launch has open at once. */
#define LAUNCH_DESCRIPTORS 12
/* With more than this free on a disk, it is not worth trying whether files can be made there. */
#define AMPLE_BYTES (16 * MIB)
#define AMPLE_FILES 64

struct health {
	char *fault; /* NULL while the node is in service */
	loop_timer *check;
	/* Before the first check. It grows while launches fail that the checks let through. */
	uint64_t pause_ms;
	/* For the steps that wait, whose own dials may be what has used up the descriptors. */
	int spare[LAUNCH_DESCRIPTORS];
};

static bool take_descriptors(int fds[LAUNCH_DESCRIPTORS], GError **error)
{
	for (size_t i = 0; i < LAUNCH_DESCRIPTORS; i++)
		fds[i] = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	return fds[LAUNCH_DESCRIPTORS - 1] >= 0 || fail_errno(error, "its agent can open no more");
}

static void close_descriptors(int fds[LAUNCH_DESCRIPTORS])
{
	for (size_t i = 0; i < LAUNCH_DESCRIPTORS; i++)
		file_close(&fds[i]);
}

static bool check_descriptors(GError **error)
{
	int fds[LAUNCH_DESCRIPTORS];
	bool enough = take_descriptors(fds, error);
	close_descriptors(fds);
	return enough;
}

static void report(agent *self)
{
	const char *fault = self->health->fault;
	if (!self->has_old_controller)
		controller_link_send(self,
				     MESSAGE(NODE_FAULT, node_fault, (char *)(fault ? fault : "")));
}

void health_fail(agent *self, const char *fault)
{
	health *state = self->health;
	if (state->fault)
		return;
	log_error("out of service until a launch would work: %s", fault);
	state->fault = g_strdup(fault);
	report(self);
	loop_timer_after(state->check, state->pause_ms);
	state->pause_ms = MIN(2 * state->pause_ms, LONGEST_PAUSE_MS);
}

static void still_failing(agent *self, const char *fault)
{
	health *state = self->health;
	loop_timer_after(state->check, CHECK_EVERY_MS);
	if (g_str_equal(state->fault, fault))
		return;
	text_replace(&state->fault, fault);
	report(self);
}

static bool check_agent(agent *self, GError **error)
{
	return agent_check_sockets(self, error) && check_descriptors(error) &&
	       shepherd_check_files(self, error) && containment_check(self, error) &&
	       spawner_ensure(self, error);
}

bool health_check(agent *self)
{
	g_autoptr(GError) error = NULL;
	if (!self->health->fault && !check_agent(self, &error))
		health_fail(self, error->message);
	return !self->health->fault;
}

/* A file system that counts no files reports none. */
static bool has_ample_room(const char *folder)
{
	struct statvfs disk;
	return statvfs(folder, &disk) == 0 && !(disk.f_flag & ST_RDONLY) &&
	       disk.f_bavail * disk.f_frsize >= AMPLE_BYTES &&
	       (!disk.f_files || disk.f_favail >= AMPLE_FILES);
}

void health_check_quickly(agent *self)
{
	if (!has_ample_room(self->run_dir) || !has_ample_room(self->steps_dir) ||
	    !check_descriptors(NULL))
		health_check(self);
}

static void on_check_due(void *context)
{
	agent *self = context;
	health *state = self->health;
	close_descriptors(state->spare);
	steps_start_waiting(self);
	take_descriptors(state->spare, NULL);
	g_autoptr(GError) error = NULL;
	if (!check_agent(self, &error) || !spawner_check(self, &error))
		still_failing(self, error->message);
}

void health_spawner_said(agent *self, const char *fault)
{
	health *state = self->health;
	if (fault && state->fault) {
		still_failing(self, fault);
	} else if (fault) {
		health_fail(self, fault);
	} else if (state->fault) {
		log_info("back in service");
		g_clear_pointer(&state->fault, g_free);
		loop_timer_stop(state->check);
		report(self);
		steps_start_waiting(self);
	}
}

void health_step_ran(agent *self)
{
	self->health->pause_ms = FIRST_PAUSE_MS;
}

const char *health_fault(const agent *self)
{
	return self->health->fault;
}

void health_start(agent *self)
{
	health *state = self->health = g_new(health, 1);
	*state = (health){ NULL, loop_timer_new(self->loop, on_check_due, self), FIRST_PAUSE_MS };
	take_descriptors(state->spare, NULL);
}
