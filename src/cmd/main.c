/* One program for every command: `slipway sbatch ...`, or `sbatch ...` through a link. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "cmd/command.h"
#include "cmd/common/diagnostics.h"
#include "cmd/manual/helptext.h"

typedef enum {
	FOR_CLUSTERS,
	FOR_LOOKING,
	FROM_SLURM
} command_group;

static const char *const group_titles[] = {
	[FOR_CLUSTERS] = "Commands that run a cluster",
	[FOR_LOOKING] = "Commands that look at one",
	[FROM_SLURM] = "Slurm's commands",
};

typedef struct {
	const char *name;
	int (*run)(int argc, char **argv);
	command_group group;
	const char *summary;
} command;

static const command commands[] = {
	{ "up", up_main, FOR_CLUSTERS, "start a cluster, or the daemons that it lacks" },
	{ "env", env_main, FOR_CLUSTERS, "print the export lines that point a shell at a cluster" },
	{ "status", status_main, FOR_CLUSTERS, "list a cluster's daemons" },
	{ "down", down_main, FOR_CLUSTERS, "stop a cluster; its queue and history stay" },
	{ "with", with_main, FOR_CLUSTERS, "run a command against a throw-away cluster" },
	{ "nest", nest_main, FOR_CLUSTERS,
	  "run a command against a cluster made of an allocation's nodes" },
	{ "invite", invite_main, FOR_CLUSTERS,
	  "print the token with which another host joins a cluster" },
	{ "join", join_main, FOR_CLUSTERS, "join a cluster, with a token from standard input" },
	{ "revoke", revoke_main, FOR_CLUSTERS, "withdraw the key of a host that was invited" },
	{ "backup", backup_main, FOR_CLUSTERS,
	  "copy the queue and the history while the cluster runs" },
	{ "check-config", check_config_main, FOR_CLUSTERS,
	  "read a slurm.conf, and list its keys that have no effect" },
	{ "energy", energy_main, FOR_LOOKING, "show the energy of jobs, or of the whole cluster" },
	{ "accounting", accounting_main, FOR_LOOKING, "show how the export to PostgreSQL stands" },
	{ "why", why_main, FOR_LOOKING, "say what a job waits for, or why it ended" },
	{ "wait", wait_main, FOR_LOOKING, "wait for jobs, with a progress bar" },
	{ "report", report_main, FOR_LOOKING,
	  "write a page of charts: jobs, waits, power and energy" },
	{ "metrics", metrics_main, FOR_LOOKING, "print the cluster's state for Prometheus" },
	{ "doctor", doctor_main, FOR_LOOKING,
	  "check a cluster and its hosts, and say how to mend them" },
	{ "simulate", simulate_main, FOR_LOOKING, "replay a trace of jobs through the scheduler" },
	{ "mpi-check", mpi_check_main, FOR_LOOKING,
	  "measure the latency of MPI wire-up between nodes" },
	{ "sbatch", sbatch_main, FROM_SLURM, "submit a batch script" },
	{ "srun", srun_main, FROM_SLURM, "run parallel tasks" },
	{ "salloc", salloc_main, FROM_SLURM, "hold an allocation while a command runs" },
	{ "sattach", sattach_main, FROM_SLURM, "join the standard streams of a running step" },
	{ "sbcast", sbcast_main, FROM_SLURM, "copy a file to every node of a job" },
	{ "squeue", squeue_main, FROM_SLURM, "list jobs in the queue" },
	{ "scancel", scancel_main, FROM_SLURM, "cancel or signal jobs" },
	{ "sinfo", sinfo_main, FROM_SLURM, "list partitions and nodes" },
	{ "sacct", sacct_main, FROM_SLURM, "list past and present jobs and their steps" },
	{ "sstat", sstat_main, FROM_SLURM, "show what running steps have used so far" },
	{ "seff", seff_main, FROM_SLURM, "show how well jobs have used their CPUs and memory" },
	{ "scontrol", scontrol_main, FROM_SLURM, "show and change jobs and nodes" },
	{ "sacctmgr", sacctmgr_main, FROM_SLURM, "show and change accounts, users and QOS" },
	{ "sshare", sshare_main, FROM_SLURM, "list shares and usage" },
	{ "sprio", sprio_main, FROM_SLURM, "list the priorities of waiting jobs" },
	{ "sdiag", sdiag_main, FROM_SLURM, "show the scheduler's counts and timings" },
};

static const command *find_command(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (!strcmp(commands[i].name, name))
			return &commands[i];
	}
	return NULL;
}

static void print_help(void)
{
	puts("Usage: slipway COMMAND [ARGUMENTS]\n"
	     "Run batch jobs and MPI programs, with Slurm's command line and no set-up.\n"
	     "'slipway sbatch job.sh' starts your own cluster on this host if there is none.\n"
	     "Each command takes --help, and has a man page such as slipway-sbatch(1).\n");
	helptext_print_option('V', "version", "print the version");
	helptext_print_option('h', "help", "print this");
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (!i || commands[i].group != commands[i - 1].group)
			printf("\n%s:\n", group_titles[commands[i].group]);
		helptext_print_entry(commands[i].name, commands[i].summary);
	}
	puts("\nEnvironment:");
	helptext_print_entry("SLIPWAY_DIR", "the cluster's folder; by default a shared cluster's, "
					    "or else your own");
	helptext_print_entry("SLIPWAY_CLUSTERS", "the folder of links in which -M looks for names");
	helptext_print_entry("SLIPWAY_RETRY_SECONDS", "how long to wait for a dead controller");
}

static int run_command(const command *chosen, int argc, char **argv)
{
	g_autofree char *name =
		g_strconcat(chosen->group == FROM_SLURM ? "" : "slipway ", chosen->name, NULL);
	g_set_prgname(name);
	argv[0] = (char *)g_get_prgname();
	return chosen->run(argc, argv);
}

static int dispatch(int argc, char **argv)
{
	const command *chosen = argc > 0 ? find_command(basename(argv[0])) : NULL;
	if (chosen && chosen->group == FROM_SLURM)
		return run_command(chosen, argc, argv);

	g_set_prgname("slipway");
	if (argc < 2) {
		dup2(STDERR_FILENO, STDOUT_FILENO); /* for it is no answer */
		print_help();
		return 2;
	}
	chosen = find_command(argv[1]);
	if (chosen)
		return run_command(chosen, argc - 1, argv + 1);
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		chosen = argc > 2 ? find_command(argv[2]) : NULL;
		if (chosen)
			return run_command(chosen, 2, (char *[]){ NULL, "--help", NULL });
		print_help();
		return 0;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		report_version();
		return 0;
	}
	report_error("there is no command '%s'", argv[1]);
	report_hint("'slipway --help' lists the commands");
	return 2;
}

int main(int argc, char **argv)
{
	file_open_standard();
	/* A parent may have left this ignored, and then no child could be waited for. */
	signal(SIGCHLD, SIG_DFL);
	int status = dispatch(argc, argv);
	if (fflush(stdout) != 0 || ferror(stdout)) {
		report_error("cannot write to standard output");
		return status ? status : 1;
	}
	return status;
}
