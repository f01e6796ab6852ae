/* GPUs. */
#include "cli/options/draft.h"

#define GPUS_BY_NODE "ask for GPUs by node, with --gres=gpu:N or --gpus-per-node=N"
#define CPUS_BY_TASK "ask for CPUs with --ntasks-per-node, --cpus-per-task and --threads-per-core"

static const option_row rows[] = {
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
	{ "ntasks-per-core", 0, "=N", ALL_COMMANDS, 0, NULL, "SLURM_NTASKS_PER_CORE",
	  CPUS_BY_TASK },
	{ "ntasks-per-socket", 0, "=N", ALL_COMMANDS, 0, NULL, "SLURM_NTASKS_PER_SOCKET",
	  CPUS_BY_TASK },
	{ "sockets-per-node", 0, "=N", ALL_COMMANDS, 0, NULL, NULL, CPUS_BY_TASK },
	{ "cores-per-socket", 0, "=N", ALL_COMMANDS, 0, NULL, NULL, CPUS_BY_TASK },
	{ "extra-node-info", 'B', "=S[:C[:T]]", ALL_COMMANDS, 0, NULL, NULL, CPUS_BY_TASK },
	{ "mincpus", 0, "=N", ALL_COMMANDS, 0, NULL, NULL, CPUS_BY_TASK },
};

const option_section gpu_options = OPTION_SECTION("GPUs", rows);
