/* srun --prolog and --epilog: programs that run on srun's own host, before and after its step. */
#pragma once

#include "cmd/common/options/request.h"

/* Runs `program`, unless it is NULL, with the step's command as its arguments and no input. As in
 * Slurm, a failure does not stop the step; it is reported. */
void prolog_epilog_run(const char *program, const request *asked, uint32_t job);
