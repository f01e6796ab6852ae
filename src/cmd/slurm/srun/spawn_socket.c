#include "cmd/slurm/srun/spawn_socket.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/file.h"
#include "base/install.h"
#include "base/program.h"
#include "config/folder.h"
#include "mpi/wireup.h"

/* Without the variables that srun takes for options: the order alone decides the step. */
static environment *make_environment(const char *dir)
{
	environment *env = environment_from_strv(environ);
	environment_unset_prefix(env, "SLURM_");
	environment_unset_prefix(env, "SRUN_");
	environment_set(env, FOLDER_VARIABLE, dir);
	return env;
}

int spawn_socket_start(const char *dir, int output, int errors, pid_t *pid, GError **error)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
		fail_errno(error, "cannot make a socket");
		return -1;
	}
	auto_close int ours = ends[0];
	auto_close int theirs = ends[1];
	g_autofree char *program = install_path(INSTALL_COMMAND);
	g_autoptr(environment) env = make_environment(dir);
	char *argv[] = { program, "srun", SPAWN_SOCKET_ARGUMENT, NULL };
	/* Ctrl-C is for the head to interpret. */
	program_spec srun = { argv, env, .fds = { 0, output, errors, [SPAWN_SOCKET_FD] = theirs },
			      .renamed = true, .leads = PROGRAM_OWN_SESSION };
	*pid = program_start(&srun, error);
	g_prefix_error(error, "cannot start another srun: ");
	return *pid ? file_steal(&ours) : -1;
}

Message *spawn_socket_wrap(arena *pool, const SpawnMessage *note)
{
	Routed *routed = message_new(pool, routed);
	routed->from = routed->to = WIREUP_HUB;
	routed->payload.data =
		arena_adopt(pool, g_bytes_unref_to_data(message_pack(note), &routed->payload.len));
	return arena_copy(pool, MESSAGE(ROUTED, routed, routed), sizeof(Message));
}

const SpawnMessage *spawn_socket_unwrap(arena *pool, const Message *message)
{
	const Routed *routed = message->body_case == MESSAGE__BODY_ROUTED ? message->routed : NULL;
	if (!routed || routed->from != WIREUP_HUB || routed->to != WIREUP_HUB)
		return NULL;
	return message_unpack(pool, &spawn_message__descriptor, routed->payload.data,
			      routed->payload.len);
}

StepStarted *spawn_socket_describe(arena *pool, const plan *step)
{
	StepKey key = plan_step_key(step, 0);
	StepStarted *started = message_new(pool, step_started);
	started->id = key.step;
	StepLayout *layout = started->layout = message_new(pool, step_layout);
	layout->nspace = arena_adopt(pool, wireup_nspace(key.job, key.step, step->launch->secret));
	layout->n_task_nodes = step->task_count;
	layout->task_nodes = step->task_nodes;
	return started;
}
