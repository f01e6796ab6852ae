/* The options of sbatch, salloc and srun as a command reads them: with its own process as their
 * context, and with help, warnings and errors printed. */
#pragma once

#include "spec/request.h"

/* Returns NULL when the command is over, with *exit_status set: after --help, or after an error,
 * which it has reported. */
request *request_parse(request_command command, int argc, char **argv, int *exit_status);

/* The status for a failure of the command itself: $SLURM_EXIT_ERROR, or else 1. */
int request_failure_status(void);
