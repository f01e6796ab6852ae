/* The process that runs libpmix's server, as its shepherd sees it: starting it, stopping it, and
 * finding words for its death. libpmix has threads, is slow to start and can hang when it is
 * finalized, so it gets a process of its own that is simply killed. */
#pragma once

#include "mpi/pmix/channel.h"
#include "mpi/wireup.h"
#include "version.h"

#define HELPER_PROGRAM "libexec/slipway/pmix-server"
#define HELPER_BUILD_HINT                                                                          \
	"this Slipway was built without PMIx; build it again with libpmix " PMIX_FLOOR             \
	" or later "                                                                               \
	"(on Debian, libpmix-dev and libpmix2), or start Open MPI's programs with their mpirun"

/* A build that finds no libpmix, or too old a one, leaves the program out. */
bool helper_is_built(void);

/* All zeroes is one that is not running. */
typedef struct {
	pid_t pid;
	wire_link *link;
} helper;
