/* Where Slipway's own programs are. Paths follow from the running program's, so the build folder
 * and any install prefix work alike:
 *
 *   PREFIX/bin/slipway, slipwayd
 *   PREFIX/libexec/slipway/...       helper programs
 *   PREFIX/libexec/slipway/bin/      links under Slurm's command names
 */
#pragma once

#include "base/base.h"

#define INSTALL_COMMAND "bin/slipway"
#define INSTALL_DAEMON "bin/slipwayd"
#define INSTALL_SLURM_COMMANDS "libexec/slipway/bin"

/* PREFIX/relative, for a program that lives in PREFIX/bin. */
char *install_path(const char *relative);
