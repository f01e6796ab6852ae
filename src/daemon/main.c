/* slipwayd: the daemons, which `slipway up` starts. Each runs in the foreground and logs to
 * standard error. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/flags.h"
#include "base/log.h"
#include "base/rlimit.h"
#include "config/folder.h"
#include "controller/controller.h"
#include "energy/collector/collector.h"
#include "energy/meter/meter.h"
#include "node/agent/agent.h"
#include "node/contain/cgroup_root.h"
#include "node/launch/spawn.h"
#include "node/shepherd/spawner.h"

typedef struct {
	const char *dir, *node;
	bool paused;
} arguments;

static bool parse(char **argv, arguments *given)
{
	static const flag flags[] = {
		{ "dir", 0, "DIR", flag_set_text, offsetof(arguments, dir) },
		{ "node", 0, "NAME", flag_set_text, offsetof(arguments, node) },
		{ "paused", 0, NULL, flag_set_true, offsetof(arguments, paused) },
		{ 0 },
	};
	char **operands = flags_apply(flags, argv, given);
	return operands && !*operands && given->dir && g_path_is_absolute(given->dir);
}

static void prepare_process(void)
{
	file_open_standard();
	umask(077);
	/* A failed write is an error to handle, not a reason to die. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* The shell that happened to start the cluster should not bound it. Tasks get their own. */
	rlimit_raise_files();
	static const int lifted[] = { RLIMIT_AS,    RLIMIT_CPU,     RLIMIT_DATA,
				      RLIMIT_FSIZE, RLIMIT_MEMLOCK, RLIMIT_NPROC };
	for (size_t i = 0; i < G_N_ELEMENTS(lifted); i++) {
		struct rlimit limit;
		if (getrlimit(lifted[i], &limit) == 0)
			setrlimit(lifted[i], &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	}
}

static int usage(void)
{
	fprintf(stderr, "Usage: slipwayd controller --dir DIR [--paused]\n"
			"       slipwayd agent --dir DIR --node NAME\n"
			"       slipwayd unpack --dir DIR\n"
			"       slipwayd jobs\n"
			"       slipwayd collector --help\n"
			"       slipwayd meter --help\n\n"
			"DIR is an absolute path. 'slipway up' prepares it and starts these.\n");
	return 2;
}

/* Shepherds and tasks are its descendants, so where it goes, they do. */
static int run_spawner(void)
{
	g_autoptr(GError) error = NULL;
	if (!jobs_unit_enter(&error))
		log_error("jobs stay in their agent's unit: %s", error->message);
	return spawner_run(SPAWNER_FD);
}

static int hold_jobs_unit(void)
{
	g_autoptr(GError) error = NULL;
	if (jobs_unit_hold(&error))
		return 0;
	log_error("%s", error->message);
	return 1;
}

static int unpack(const char *dir)
{
	g_autoptr(GError) error = NULL;
	if (!controller_unpack(dir, &error))
		log_error("%s", error->message);
	return error != NULL;
}

int main(int argc, char **argv)
{
	const char *role = argc > 1 ? argv[1] : "";
	prepare_process();
	if (!strcmp(role, "spawner"))
		return run_spawner();
	if (!strcmp(role, "jobs"))
		return argc == 2 ? hold_jobs_unit() : usage();
	if (!strcmp(role, "collector"))
		return collector_main(argc - 1, argv + 1);
	if (!strcmp(role, "meter"))
		return meter_main(argc - 1, argv + 1);

	arguments given = { 0 };
	g_autoptr(GError) error = NULL;
	if (!strcmp(role, "unpack"))
		return parse(argv + 1, &given) ? unpack(given.dir) : usage();
	bool is_controller = !strcmp(role, "controller");
	if ((!is_controller && strcmp(role, "agent")) || !parse(argv + 1, &given) ||
	    (is_controller ? given.node != NULL : !given.node || given.paused))
		return usage();
	g_autofree char *log = folder_log(given.dir, given.node);
	log_rotate(log);
	/* For hooks, mail programs and the spawner; libuv has no other way in between. */
	pthread_atfork(NULL, NULL, rlimit_restore_files);
	if (is_controller ? controller_run(given.dir, given.paused, &error)
			  : agent_run(given.dir, given.node, &error))
		return 0;
	log_error("%s", error->message);
	return 1;
}
