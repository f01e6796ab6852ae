#include "cmd/command.h"

#include "cmd/common/help.h"

static const char *const group_titles[] = {
	[FOR_CLUSTERS] = "Commands that run a cluster",
	[FOR_LOOKING] = "Commands that look at one",
	[FROM_SLURM] = "Slurm's commands",
};

const command_row command_rows[] = {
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
	{ NULL },
};

const command_row *command_find(const char *name)
{
	for (const command_row *each = command_rows; each->name; each++) {
		if (!strcmp(each->name, name))
			return each;
	}
	return NULL;
}

void command_print_help(void)
{
	help_page *page = help_new("COMMAND [ARGUMENTS]");
	help_add(page, PART_PROSE,
		 "Run batch jobs and MPI programs, with Slurm's command line and no set-up.\n"
		 "'slipway sbatch job.sh' starts your own cluster on this host if there is none.\n"
		 "Each command takes --help, and has a man page such as slipway-sbatch(1).");
	help_add_option(page, 'V', "version", "", "print the version", NULL);
	help_add_option(page, 'h', "help", "", "print this", NULL);
	for (const command_row *each = command_rows; each->name; each++) {
		if (each == command_rows || each->group != each[-1].group)
			help_add(page, PART_TITLE, group_titles[each->group]);
		help_add_command(page, each->name, NULL, "", each->summary);
	}
	help_add(page, PART_TITLE, "Environment");
	help_add_entry(page, "SLIPWAY_DIR",
		       "the cluster's folder; by default a shared cluster's, or else your own");
	help_add_entry(page, "SLIPWAY_CLUSTERS", "the folder of links in which -M looks for names");
	help_add_entry(page, "SLIPWAY_RETRY_SECONDS", "how long to wait for a dead controller");
	help_show(page);
}

int command_run(const command_row *chosen, int argc, char **argv)
{
	g_autofree char *name =
		g_strconcat(chosen->group == FROM_SLURM ? "" : "slipway ", chosen->name, NULL);
	g_set_prgname(name);
	argv[0] = (char *)g_get_prgname();
	return chosen->run(argc, argv);
}
