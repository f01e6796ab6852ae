/* Slurm's options that have no effect here. They have rows so that they are refused by name, and
 * so that abbreviations mean what they do in Slurm. */
#include "cli/options/draft.h"

/* None of these can change what a job gets or does. */
static const option_row ignored[] = {
	{ "oversubscribe", 's', "", ALL_COMMANDS, IGNORED, NULL, NULL,
	  "it permits sharing CPUs with other jobs, which no partition does" },
	{ "switches", 0, "=N[@TIME]", ALL_COMMANDS, IGNORED, NULL, NULL,
	  "all nodes count as being on one switch" },
	{ "delay-boot", 0, "=MINUTES", ALL_COMMANDS, IGNORED, NULL, NULL,
	  "nodes are never rebooted for a job" },
	{ "acctg-freq", 0, "=INTERVALS", ALL_COMMANDS, IGNORED, NULL, NULL,
	  "usage comes from the kernel's totals, not from samples" },
	{ "bell", 0, "", SALLOC, IGNORED, NULL, NULL, "salloc rings no bell" },
	{ "no-bell", 0, "", SALLOC, IGNORED, NULL, NULL, "salloc rings no bell" },
	{ "msg-timeout", 0, "=SECONDS", SRUN, IGNORED, NULL, NULL,
	  "srun waits out an outage; SLIPWAY_RETRY_SECONDS says for how long" },
	{ "threads", 'T', "=N", SRUN, IGNORED, NULL, NULL, "srun needs no threads to start tasks" },
	{ "slurmd-debug", 0, "=LEVEL", SRUN, IGNORED, NULL, NULL,
	  "the nodes' logs have one level" },
};

const option_section ignored_options = OPTION_SECTION("Accepted, with no effect", ignored);

#define NO_MAIL "no mail is sent; 'sbatch --wait' returns when a job has ended"
#define NO_DEPENDENCIES "submit with --hold and release the job later, or chain 'sbatch --wait'"
#define NO_PRIORITIES "jobs are taken in the order of their submission"
#define GPUS_BY_NODE "ask for GPUs by node, with --gres=gpu:N or --gpus-per-node=N"
#define CPUS_BY_TASK "ask for CPUs with --ntasks-per-node, --cpus-per-task and --threads-per-core"
#define NO_TOPOLOGY "choose nodes with --nodes, --nodelist or --constraint"
#define NO_BUFFERS "there are no burst buffers; stage files in the job itself"
#define NO_BROADCAST "keep the program on a file system that the nodes share"
#define NO_FREQUENCIES "clock rates and power caps stay as the nodes have them"
#define OWN_USER "a job runs as the user and group that submit it"
#define IN_SRUN "give it to the srun inside the allocation"

/* Tools match on the sentences with which a Slurm that has these switched off refuses them. */
static bool refuse_as(draft *self, const char *sentence)
{
	const option_row *row = self->current->option;
	draft_reject(self, sentence);
	return advise(self->why, "--%s is not supported: %s", row->name, row->help);
}

static bool refuse_array(draft *self, const char *value)
{
	return refuse_as(self, "Invalid job array specification");
}

static bool refuse_dependency(draft *self, const char *value)
{
	/* Scripts pass an empty one for the first job of a chain. */
	return !*value || refuse_as(self, "Job dependency problem");
}

/* These two pass the value that asks for nothing, which site templates often spell out. */
static bool refuse_mail(draft *self, const char *value)
{
	return !g_ascii_strcasecmp(value, "NONE") || draft_refuse_option(self);
}

static bool refuse_nice(draft *self, const char *value)
{
	return !g_strcmp0(value, "0") || draft_refuse_option(self);
}

static const option_row refused[] = {
	{ "array", 'a', "=INDEXES", SBATCH, 0, refuse_array, "SBATCH_ARRAY_INX",
	  "submit a job for each index" },
	{ "dependency", 'd', "=LIST", ALL_COMMANDS, 0, refuse_dependency, "SLURM_DEPENDENCY",
	  NO_DEPENDENCIES },
	{ "kill-on-invalid-dep", 0, "=yes|no", SBATCH, 0, NULL, NULL, NO_DEPENDENCIES },
	{ "mail-type", 0, "=EVENTS", ALL_COMMANDS, 0, refuse_mail, NULL, NO_MAIL },
	{ "mail-user", 0, "=ADDRESS", ALL_COMMANDS, 0, NULL, NULL, NO_MAIL },
	{ "nice", 0, "[=N]", ALL_COMMANDS, 0, refuse_nice, NULL, NO_PRIORITIES },
	{ "priority", 0, "=N", ALL_COMMANDS, 0, NULL, NULL, NO_PRIORITIES },
	{ "deadline", 0, "=WHEN", ALL_COMMANDS, 0, NULL, NULL, "--begin and --time bound a job" },
	{ "time-min", 0, "=TIME", ALL_COMMANDS, 0, NULL, NULL,
	  "a time limit is never lowered; give the one that you need with --time" },
	{ "reservation", 0, "=NAME", ALL_COMMANDS, 0, NULL, "*_RESERVATION",
	  "there are no reservations; a partition can set nodes aside" },
	{ "licenses", 'L', "=LIST", ALL_COMMANDS, 0, NULL, NULL, "licences are not counted" },
	{ "gpus", 'G', "=N", ALL_COMMANDS, 0, NULL, "*_GPUS", GPUS_BY_NODE },
	{ "gpus-per-task", 0, "=N", ALL_COMMANDS, 0, NULL, "*_GPUS_PER_TASK", GPUS_BY_NODE },
	{ "gpus-per-socket", 0, "=N", ALL_COMMANDS, 0, NULL, NULL, GPUS_BY_NODE },
	{ "ntasks-per-gpu", 0, "=N", ALL_COMMANDS, 0, NULL, "SLURM_NTASKS_PER_GPU", GPUS_BY_NODE },
	{ "cpus-per-gpu", 0, "=N", ALL_COMMANDS, 0, NULL, "*_CPUS_PER_GPU", CPUS_BY_TASK },
	{ "mem-per-gpu", 0, "=SIZE", ALL_COMMANDS, 0, NULL, "*_MEM_PER_GPU",
	  "ask for memory with --mem or --mem-per-cpu" },
	{ "gpu-bind", 0, "=TYPE", ALL_COMMANDS, 0, NULL, "*_GPU_BIND",
	  "each task sees all of its step's GPUs; choose one by SLURM_LOCALID" },
	{ "accel-bind", 0, "=OPTIONS", SRUN, 0, NULL, NULL,
	  "each task sees all of its step's GPUs; choose one by SLURM_LOCALID" },
	{ "gres-flags", 0, "=FLAGS", ALL_COMMANDS, 0, NULL, "*_GRES_FLAGS",
	  "GPUs are not tied to CPUs" },
	{ "gpu-freq", 0, "=RATES", ALL_COMMANDS, 0, NULL, "*_GPU_FREQ", NO_FREQUENCIES },
	{ "cpu-freq", 0, "=RATES", ALL_COMMANDS, 0, NULL, "SLURM_CPU_FREQ_REQ", NO_FREQUENCIES },
	{ "power", 0, "=FLAGS", ALL_COMMANDS, 0, NULL, "*_POWER", NO_FREQUENCIES },
	{ "ntasks-per-core", 0, "=N", ALL_COMMANDS, 0, NULL, "SLURM_NTASKS_PER_CORE",
	  CPUS_BY_TASK },
	{ "ntasks-per-socket", 0, "=N", ALL_COMMANDS, 0, NULL, "SLURM_NTASKS_PER_SOCKET",
	  CPUS_BY_TASK },
	{ "sockets-per-node", 0, "=N", ALL_COMMANDS, 0, NULL, NULL, CPUS_BY_TASK },
	{ "cores-per-socket", 0, "=N", ALL_COMMANDS, 0, NULL, NULL, CPUS_BY_TASK },
	{ "extra-node-info", 'B', "=S[:C[:T]]", ALL_COMMANDS, 0, NULL, NULL, CPUS_BY_TASK },
	{ "mincpus", 0, "=N", ALL_COMMANDS, 0, NULL, NULL, CPUS_BY_TASK },
	{ "core-spec", 'S', "=N", ALL_COMMANDS, 0, NULL, "*_CORE_SPEC", CPUS_BY_TASK },
	{ "thread-spec", 0, "=N", ALL_COMMANDS, 0, NULL, "*_THREAD_SPEC", CPUS_BY_TASK },
	{ "contiguous", 0, "", ALL_COMMANDS, 0, NULL, NULL, NO_TOPOLOGY },
	{ "spread-job", 0, "", ALL_COMMANDS, 0, NULL, "*_SPREAD_JOB", NO_TOPOLOGY },
	{ "prefer", 0, "=FEATURES", ALL_COMMANDS, 0, NULL, NULL, NO_TOPOLOGY },
	{ "batch", 0, "=FEATURES", SBATCH, 0, NULL, "SBATCH_BATCH",
	  "the script runs on the job's first node" },
	{ "tmp", 0, "=SIZE", ALL_COMMANDS, 0, NULL, NULL,
	  "disk space is not counted; choose nodes with --constraint" },
	{ "network", 0, "=TYPE", ALL_COMMANDS, 0, NULL, "*_NETWORK",
	  "the network is not managed; choose it in your MPI library" },
	{ "cluster-constraint", 0, "=FEATURES", ALL_COMMANDS, 0, NULL, NULL,
	  "name the clusters with --clusters" },
	{ "bb", 0, "=SPEC", ALL_COMMANDS, 0, NULL, "SALLOC_BURST_BUFFER SLURM_BURST_BUFFER",
	  NO_BUFFERS },
	{ "bbf", 0, "=FILE", ALL_COMMANDS, 0, NULL, NULL, NO_BUFFERS },
	{ "bcast", 0, "[=PATH]", SRUN, 0, NULL, "SLURM_BCAST", NO_BROADCAST },
	{ "bcast-exclude", 0, "=PATHS", SRUN, 0, NULL, "SLURM_BCAST_EXCLUDE", NO_BROADCAST },
	{ "compress", 0, "[=TYPE]", SRUN, 0, NULL, "SLURM_COMPRESS", NO_BROADCAST },
	{ "send-libs", 0, "[=yes|no]", SRUN, 0, NULL, "SLURM_SEND_LIBS", NO_BROADCAST },
	{ "prolog", 0, "=PROGRAM", SRUN, 0, NULL, "SLURM_PROLOG",
	  "run it before srun, or use --task-prolog" },
	{ "epilog", 0, "=PROGRAM", SRUN, 0, NULL, "SLURM_EPILOG",
	  "run it after srun, or use --task-epilog" },
	{ "profile", 0, "=TYPES", ALL_COMMANDS, 0, NULL, "*_PROFILE",
	  "no time series is recorded; sacct has a job's totals" },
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
