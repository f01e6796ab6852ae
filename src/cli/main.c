/* One program for every command: `slipway sbatch ...`, or `sbatch ...` through a link. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "cli/command.h"
#include "cli/report.h"

typedef struct {
	const char *name;
	int (*run)(int argc, char **argv);
	bool is_slurm;
	const char *summary;
} command;

static const command commands[] = {
	{ "up", up_main, false, "start a cluster, or the daemons that it lacks" },
	{ "env", env_main, false, "print the export lines that point a shell at a cluster" },
	{ "status", status_main, false, "list a cluster's daemons" },
	{ "down", down_main, false, "stop a cluster; its queue and history stay" },
	{ "with", with_main, false, "run a command against a throw-away cluster" },
	{ "nest", nest_main, false, "the same, on the nodes of the enclosing allocation" },
	{ "invite", invite_main, false, "print the token with which another host joins a cluster" },
	{ "join", join_main, false, "join a cluster, with a token from standard input" },
	{ "revoke", revoke_main, false, "withdraw the key of a host that was invited" },
	{ "backup", backup_main, false, "copy the queue and the history while the cluster runs" },
	{ "check-config", check_config_main, false,
	  "read a slurm.conf, and list its keys that have no effect" },
	{ "energy", energy_main, false, "show the energy of jobs, or of the whole cluster" },
	{ "accounting", accounting_main, false, "show how the export to PostgreSQL stands" },
	{ "why", why_main, false, "say what a job waits for, or why it ended" },
	{ "wait", wait_main, false, "wait for jobs, with a progress bar" },
	{ "report", page_main, false, "write a page of charts: jobs, waits, power and energy" },
	{ "metrics", metrics_main, false, "print the cluster's state for Prometheus" },
	{ "doctor", doctor_main, false, "check a cluster and its hosts, and say how to mend them" },
	{ "simulate", simulate_main, false, "replay a trace of jobs through the scheduler" },
	{ "mpi-check", mpi_check_main, false, "measure the latency of MPI wire-up between nodes" },
	{ "sbatch", sbatch_main, true, "submit a batch script" },
	{ "srun", srun_main, true, "run parallel tasks" },
	{ "salloc", salloc_main, true, "hold an allocation while a command runs" },
	{ "sattach", sattach_main, true, "join the standard streams of a running step" },
	{ "sbcast", sbcast_main, true, "copy a file to every node of a job" },
	{ "squeue", squeue_main, true, "list jobs in the queue" },
	{ "scancel", scancel_main, true, "cancel or signal jobs" },
	{ "sinfo", sinfo_main, true, "list partitions and nodes" },
	{ "sacct", sacct_main, true, "list past and present jobs and their steps" },
	{ "sstat", sstat_main, true, "show what running steps have used so far" },
	{ "seff", seff_main, true, "show how well jobs have used their CPUs and memory" },
	{ "scontrol", scontrol_main, true, "show and change jobs and nodes" },
	{ "sacctmgr", sacctmgr_main, true, "show and change accounts, users and QOS" },
	{ "sshare", sshare_main, true, "list shares and usage" },
	{ "sprio", sprio_main, true, "list the priorities of waiting jobs" },
	{ "sdiag", sdiag_main, true, "show the scheduler's counts and timings" },
};

static const command *find_command(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (!strcmp(commands[i].name, name))
			return &commands[i];
	}
	return NULL;
}

static void print_usage(FILE *stream)
{
	fprintf(stream, "Usage: slipway COMMAND [ARGUMENTS]\n\nClusters:\n");
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (i && commands[i].is_slurm != commands[i - 1].is_slurm)
			fprintf(stream, "\nSlurm's commands:\n");
		fprintf(stream, "  %-12s %s\n", commands[i].name, commands[i].summary);
	}
	fprintf(stream, "\nEach takes --help.\n");
}

static int run_command(const command *chosen, int argc, char **argv)
{
	g_autofree char *name = g_strconcat(chosen->is_slurm ? "" : "slipway ", chosen->name, NULL);
	g_set_prgname(name);
	argv[0] = (char *)g_get_prgname();
	return chosen->run(argc, argv);
}

static int dispatch(int argc, char **argv)
{
	const command *chosen = argc > 0 ? find_command(basename(argv[0])) : NULL;
	if (chosen && chosen->is_slurm)
		return run_command(chosen, argc, argv);

	g_set_prgname("slipway");
	if (argc < 2) {
		print_usage(stderr);
		return 2;
	}
	chosen = find_command(argv[1]);
	if (chosen)
		return run_command(chosen, argc - 1, argv + 1);
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		print_usage(stdout);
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
