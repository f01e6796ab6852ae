/* Slurm's options that have no effect here. They have rows so that they are refused by name, and
 * so that abbreviations mean what they do in Slurm. */
#include "spec/internal.h"

/* None of these can change what a job gets or does. */
static const option_row ignored[] = {
	{ "oversubscribe", 's', "", ALL_COMMANDS, IGNORED, NULL, NULL,
	  "it permits sharing CPUs with other jobs, which no partition does" },
	{ "switches", 0, "=N[@TIME]", ALL_COMMANDS, IGNORED, NULL, NULL,
	  "all nodes count as being on one switch" },
	{ "delay-boot", 0, "=MINUTES", ALL_COMMANDS, IGNORED, NULL, NULL,
	  "nodes are never rebooted for a job" },
	{ "acctg-freq", 0, "=INTERVALS", ALL_COMMANDS, IGNORED, NULL, NULL,
	  "JobAcctGatherFrequency says how often usage is sampled" },
	{ "prefer", 0, "=FEATURES", ALL_COMMANDS, IGNORED, NULL, NULL,
	  "it is a wish; --constraint is a need" },
	{ "tmp", 0, "=SIZE", ALL_COMMANDS, IGNORED, NULL, NULL, "disk space is not counted" },
	{ "network", 0, "=TYPE", ALL_COMMANDS, IGNORED, NULL, NULL, "the network is not managed" },
	{ "profile", 0, "=TYPES", ALL_COMMANDS, IGNORED, NULL, NULL,
	  "there is no profiling plug-in" },
	{ "core-spec", 'S', "=N", ALL_COMMANDS, IGNORED, NULL, NULL, "no CPUs are set aside" },
	{ "thread-spec", 0, "=N", ALL_COMMANDS, IGNORED, NULL, NULL, "no CPUs are set aside" },
	{ "bell", 0, "", SALLOC, IGNORED, NULL, NULL, "salloc rings no bell" },
	{ "no-bell", 0, "", SALLOC, IGNORED, NULL, NULL, "salloc rings no bell" },
	{ "msg-timeout", 0, "=SECONDS", SRUN, IGNORED, NULL, NULL,
	  "srun waits out an outage; SLIPWAY_RETRY_SECONDS says for how long" },
	{ "threads", 'T', "=N", SRUN, IGNORED, NULL, NULL, "srun needs no threads to start tasks" },
	{ "slurmd-debug", 0, "=LEVEL", SRUN, IGNORED, NULL, NULL,
	  "the nodes' logs have one level" },
};

const option_section ignored_options = OPTION_SECTION("Accepted, with no effect", ignored);

#define NO_BUFFERS "there are no burst buffers; stage files in the job itself"
#define NO_BROADCAST "keep the program on a file system that the nodes share"
#define NO_FREQUENCIES "clock rates and power caps stay as the nodes have them"
#define OWN_USER "a job runs as the user and group that submit it"
#define IN_SRUN "give it to the srun inside the allocation"

/* It is refused as by a Slurm that has none, whose sentence tools match on. A step takes
 * no notice of it, and templates leave it empty. In a nested cluster it is the site's
 * business, and the allocation has met it. */
static bool refuse_reservation(draft *self, const char *value)
{
	if (!*value || draft_is_step(self) || self->context->is_nested())
		return true;
	const option_row *row = self->current->option;
	draft_reject(self, "Requested reservation is invalid");
	return refusal_hint(self->why, "--%s is not supported: %s", row->name, row->help);
}

static const option_row refused[] = {
	{ "reservation", 0, "=NAME", ALL_COMMANDS, 0, refuse_reservation, "*_RESERVATION",
	  "there are no reservations; a partition can set nodes aside" },
	{ "gpu-freq", 0, "=RATES", ALL_COMMANDS, 0, NULL, "*_GPU_FREQ", NO_FREQUENCIES },
	{ "cpu-freq", 0, "=RATES", ALL_COMMANDS, 0, NULL, "SLURM_CPU_FREQ_REQ", NO_FREQUENCIES },
	{ "power", 0, "=FLAGS", ALL_COMMANDS, 0, NULL, "*_POWER", NO_FREQUENCIES },
	{ "batch", 0, "=FEATURES", SBATCH, 0, NULL, "SBATCH_BATCH",
	  "the script runs on the job's first node" },
	{ "cluster-constraint", 0, "=FEATURES", ALL_COMMANDS, 0, NULL, NULL,
	  "name the clusters with --clusters" },
	{ "bb", 0, "=SPEC", ALL_COMMANDS, 0, NULL, "SALLOC_BURST_BUFFER SLURM_BURST_BUFFER",
	  NO_BUFFERS },
	{ "bbf", 0, "=FILE", ALL_COMMANDS, 0, NULL, NULL, NO_BUFFERS },
	{ "bcast", 0, "[=PATH]", SRUN, 0, NULL, "SLURM_BCAST", NO_BROADCAST },
	{ "bcast-exclude", 0, "=PATHS", SRUN, 0, NULL, "SLURM_BCAST_EXCLUDE", NO_BROADCAST },
	{ "compress", 0, "[=TYPE]", SRUN, 0, NULL, "SLURM_COMPRESS", NO_BROADCAST },
	{ "send-libs", 0, "[=yes|no]", SRUN, 0, NULL, "SLURM_SEND_LIBS", NO_BROADCAST },
	{ "reboot", 0, "", ALL_COMMANDS, 0, NULL, NULL, "nodes are never rebooted for a job" },
	{ "mcs-label", 0, "=LABEL", ALL_COMMANDS, 0, NULL, NULL,
	  "--exclusive keeps other jobs off the nodes" },
	{ "uid", 0, "=USER", ALL_COMMANDS, 0, NULL, NULL, OWN_USER },
	{ "gid", 0, "=GROUP", ALL_COMMANDS, 0, NULL, NULL, OWN_USER },
	{ "get-user-env", 0, "[=SECONDS]", SALLOC, 0, NULL, NULL, OWN_USER },
	{ "no-allocate", 'Z', "", SRUN, 0, NULL, NULL, "tasks run only inside an allocation" },
	{ "container", 0, "=BUNDLE", SALLOC, 0, NULL, "SALLOC_CONTAINER", IN_SRUN },
};

const option_section refused_options = OPTION_SECTION("Not supported", refused);
