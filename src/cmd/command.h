/* The commands, and their entry points. argv[0] is the command's name; the result is the exit
 * status. */
#pragma once

typedef enum {
	FOR_CLUSTERS,
	FOR_LOOKING,
	FROM_SLURM
} command_group;

typedef struct {
	const char *name;
	int (*run)(int argc, char **argv);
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

int up_main(int argc, char **argv);
int env_main(int argc, char **argv);
int status_main(int argc, char **argv);
int down_main(int argc, char **argv);
int with_main(int argc, char **argv);
int nest_main(int argc, char **argv);
int invite_main(int argc, char **argv);
int join_main(int argc, char **argv);
int revoke_main(int argc, char **argv);
int backup_main(int argc, char **argv);
int check_config_main(int argc, char **argv);
int energy_main(int argc, char **argv);
int accounting_main(int argc, char **argv);
int why_main(int argc, char **argv);
int wait_main(int argc, char **argv);
int report_main(int argc, char **argv);
int metrics_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int simulate_main(int argc, char **argv);
int mpi_check_main(int argc, char **argv);

int sbatch_main(int argc, char **argv);
int srun_main(int argc, char **argv);
int salloc_main(int argc, char **argv);
int sattach_main(int argc, char **argv);
int sbcast_main(int argc, char **argv);
int squeue_main(int argc, char **argv);
int scancel_main(int argc, char **argv);
int sinfo_main(int argc, char **argv);
int sacct_main(int argc, char **argv);
int sstat_main(int argc, char **argv);
int seff_main(int argc, char **argv);
int scontrol_main(int argc, char **argv);
int sacctmgr_main(int argc, char **argv);
int sshare_main(int argc, char **argv);
int sprio_main(int argc, char **argv);
int sdiag_main(int argc, char **argv);
