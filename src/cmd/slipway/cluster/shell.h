/* The variables that point a program at a cluster. */
#pragma once

#include "base/environment.h"

/* This process's environment, with SLIPWAY_DIR set and nothing left of an enclosing job's. */
environment *shell_environment(const char *dir);
/* This process's PATH, with the Slurm-named commands first. */
char *shell_path(void);
