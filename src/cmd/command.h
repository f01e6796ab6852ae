/* The commands, and their entry points. argv[0] is the command's name; the result is the exit
 * status. */
#pragma once

typedef int command_main(int argc, char **argv);

typedef enum {
	FOR_CLUSTERS,
	FOR_LOOKING,
	FROM_SLURM
} command_group;

typedef struct {
	const char *name;
	command_main *run;
	command_group group;
	const char *summary;
} command_row;

/* Ends in one with no name. */
extern const command_row command_rows[];

/* NULL if there is none. */
const command_row *command_find(const char *name);
int command_run(const command_row *chosen, int argc, char **argv);
/* That of `slipway` itself. */
void command_print_help(void);

command_main up_main, env_main, status_main, down_main, with_main, nest_main, invite_main,
	join_main, revoke_main, backup_main, check_config_main, energy_main, accounting_main,
	why_main, wait_main, report_main, metrics_main, doctor_main, simulate_main, mpi_check_main;

command_main sbatch_main, srun_main, salloc_main, sattach_main, sbcast_main, squeue_main,
	scancel_main, sinfo_main, sacct_main, sstat_main, seff_main, scontrol_main, sacctmgr_main,
	sshare_main, sprio_main, sdiag_main;
